# @package _global_
# What `init=` uses unless `model=` is given: the checkpoint's own scorers and training settings.
model:
  scorers: from init
  vote: from init
  voters_apart: from init
optim:
  loss: from init
  optimizer: from init
  rate: from init
  weight_decay: from init
  batch_size: from init
trainer:
  epochs: from init
  shuffle: from init
  feature_scale: from init
