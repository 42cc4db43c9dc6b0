# @package _global_
# Smith et al. 2015 with a pretrained entailment model in place of BIUTEE, so that it answers any
# text. Training fits only that model's weight and the temperature.
defaults:
  - smith
  - _self_

model:
  scorers: [smith, entailment]
  settings:
    smith:  # A twentieth of their MC500 weights: the same answers, on the scale of log-odds.
      windows: 0.05
      whole_story: 0.3
      two_sentences: 0.05
      distance: 0.55
