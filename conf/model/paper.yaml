# @package _global_
# Li, Wu and Lan 2018: the sum of Equation 6.
model:
  scorers: [lexical, question_tree, answer_tree, frame, sentence_pair]
  vote: false
  voters_apart: ${.vote}
  settings:  # The readings that cross-validation chose; docs/paper.md explains them.
    lexical:
      windows: best_of_each_size
      ngrams_apart: true
      absolute_gap: true
      mean_cosine: true
      by_length: true
      negation: unless_stated
    question_tree: {negation: unless_stated}
    answer_tree: {negation: unless_stated}
    frame: {negation: unless_stated}
    sentence_pair: {candidates: matches, negation: unless_stated}
optim:
  rate: 0.001
trainer:
  epochs: 10
  feature_scale: 40
