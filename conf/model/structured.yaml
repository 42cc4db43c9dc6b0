# @package _global_
# One tree over q∘a, soft word matches weighed by question class, and Smith et al.'s windows.
model:
  scorers: [joint_tree, match, smith, wording]
optim:
  loss: softmax
  rate: 0.02
  weight_decay: 0.02
trainer:
  epochs: 8
  feature_scale: 1.0
