# @package _global_
# Optuna searches the learning rate by cross-validation. Needs the `sweeps` extra.
defaults:
  - override /hydra/sweeper: optuna

trainer:
  folds: 5

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 20
    params:
      optim.rate: tag(log, interval(0.0001, 0.1))
