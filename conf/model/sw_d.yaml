# @package _global_
# Richardson et al. 2013: the sliding window, less the distance.
model:
  scorers: [sliding_window]
  settings:
    sliding_window:
      distance: 1
      fixed: true
trainer:
  epochs: 0
