data:
  corpora:
  - sample
  train: train
  dev: dev
  test: test
  columns:
    passage: null
    question: null
    options: null
    answer: null
    label: null
    id: null
    evidence: null
    kind: null
  label_base: null
annotator:
  kind: spacy
  model: en_core_web_lg
  resolver: null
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
  settings:
    lexical:
      windows: best_of_each_size
      ngrams_apart: true
      absolute_gap: true
      mean_cosine: true
      negation: true
    question_tree:
      negation: true
    answer_tree:
      negation: true
    frame:
      negation: true
    sentence_pair:
      negation: true
  voters_apart: false
optim:
  rate: 0.001
  loss: perceptron
  optimizer: null
  weight_decay: 0.0
  batch_size: null
  rate_factors: {}
trainer:
  seeds: 0
  folds: null
  use_dev: false
  device: cpu
  validate_epochs: null
  tensorboard: false
  epochs: 10
  shuffle: null
  patience: null
  feature_scale: 10.0
  distance_weight: -0.5
  without: []
  only: []
  use_evidence: true
output: paper-run
init: null
