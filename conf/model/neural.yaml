# @package _global_
# One tree over q∘a, with potentials from a frozen encoder. `wording` adds 0 to ordinary options.
model:
  scorers: [neural, wording]
optim:
  loss: softmax
  optimizer: adamw
  batch_size: 16
  rate: 0.007
  weight_decay: 0.3
trainer:
  epochs: 5
