# @package _global_
# One tree over q∘a and nothing else, with potentials from a frozen encoder's word states.
model:
  scorers: [neural]
optim:
  loss: softmax
  optimizer: adamw
  rate: 0.01
  weight_decay: 0.3
trainer:
  epochs: 6
