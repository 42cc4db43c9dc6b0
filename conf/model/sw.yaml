# @package _global_
# Richardson et al. 2013: the sliding window alone.
model:
  scorers: [sliding_window]
  settings:
    sliding_window:
      distance: 0
      fixed: true
trainer:
  epochs: 0
