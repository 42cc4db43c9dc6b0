# @package _global_
# Algorithm 2, with the paper's C and M.
optim:
  loss: perceptron
  optimizer: null
  batch_size: null
  rate: 0.001
  weight_decay: 0.0
trainer:
  epochs: 10
  feature_scale: 10.0
