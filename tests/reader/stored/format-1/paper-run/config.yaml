data:
  corpora:
  - sample
  train: train
  dev: dev
  test: null
annotator:
  kind: spacy
  model: en_core_web_lg
vectors:
  kind: spacy
  model: en_core_web_lg
model:
  scorers:
  - lexical
  - question_tree
  - answer_tree
  - frame
  - sentence_pair
  vote: false
  settings: {}
optim:
  rate: 0.001
  loss: perceptron
  weight_decay: 0.0
trainer:
  seeds: 0
  folds: null
  use_dev: false
  device: cpu
  validate_epochs: null
  tensorboard: false
  epochs: 10
  feature_scale: 10.0
  distance_weight: -0.5
  without: []
output: paper-run
