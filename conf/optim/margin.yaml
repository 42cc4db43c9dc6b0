# @package _global_
# Adam on a hinge over each option's best alignment.
optim:
  loss: margin
  optimizer: null
  batch_size: null
  rate: 0.02
  weight_decay: 0.02
trainer:
  epochs: 8
  feature_scale: 1.0
