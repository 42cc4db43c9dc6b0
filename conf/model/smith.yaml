# @package _global_
# Smith et al. 2015 under their MC500 weights. For MC160 they used whole_story=1, distance=10.
model:
  scorers: [smith]
  settings:
    smith:
      reading: authors
      fixed: true
trainer:
  epochs: 0
