# @package _global_
# Smith et al. 2015 with a pretrained entailment model in place of BIUTEE, so that it answers any
# text. Training fits only that model's weight and the temperature.
defaults:
  - smith
  - _self_

model:
  scorers: [smith, entailment]
  settings:
    smith:  # A fifth of their MC500 weights: the same answers, and the judge's weight lies in 0..1.
      windows: 0.2
      whole_story: 1.2
      two_sentences: 0.2
      distance: 2.2
