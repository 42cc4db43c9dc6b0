# One model from train+dev, graded on test.
use_dev: true
