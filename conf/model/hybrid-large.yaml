# @package _global_
# `hybrid`, which hands the questions that it is unsure of to a larger language model.
defaults:
  - hybrid
  - _self_

model:
  settings:
    language_model:
      larger_model: google/flan-t5-large
