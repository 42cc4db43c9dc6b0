# @package _global_
# One tree over q∘a and nothing else, with potentials from a frozen encoder's word states.
model:
  scorers: [neural]
optim:
  loss: softmax
  optimizer: adamw
  batch_size: 16
  rate: 0.007
  weight_decay: 0.3
trainer:
  epochs: 5
