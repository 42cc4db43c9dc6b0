# @package _global_
# `structured` picks the evidence, and a language model reads it where the answer is in doubt.
defaults:
  - structured
  - _self_

model:
  scorers: [joint_tree, match, smith, language_model]
  settings:
    language_model:
      model: google/flan-t5-base
      evidence_tokens: 190
      skip_margin: 3.0
      precision: auto
