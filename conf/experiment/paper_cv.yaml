# @package _global_
# The paper's model, cross-validated on MC500 train+dev.
defaults:
  - override /data: mc500
  - override /model: paper
  - override /trainer: cross_validation
