# @package _global_
# `structured` picks the sentences, and a language model reads them.
defaults:
  - structured
  - _self_

model:
  scorers: [joint_tree, match, smith, wording, language_model]
  settings:
    language_model:
      model: google/flan-t5-base
      evidence_tokens: 290
      whole_tokens: 512
      skip_margin: null
      larger_model: null
      larger_below: 0.9
      plain_prompt: false
      precision: auto
