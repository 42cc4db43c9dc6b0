# @package _global_
# What `mc-latent reproduce` starts from. The training settings are those of model=paper.
defaults:
  - override /data: mctest
  - override /model: paper

trainer:
  seeds: [0, 1, 2, 3, 4]
