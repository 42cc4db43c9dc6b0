# @package _global_
# A guided tree aligns each option, and two judges read the sentences that it chose.
defaults:
  - neural
  - _self_

model:
  scorers: [neural, entailment]
  settings:
    neural:
      guide: google/flan-t5-base
    entailment:
      model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
      second_judge: google/flan-t5-base
