# @package _global_
# Li, Wu and Lan 2018: the sum of Equation 6. VOTE loses in cross-validation, so it is off.
model:
  scorers: [lexical, question_tree, answer_tree, frame, sentence_pair]
  vote: false
  voters_apart: ${.vote}
  settings:  # The readings that cross-validation chose; docs/paper.md has what each is worth.
    lexical:
      windows: best_of_each_size
      ngrams_apart: true
      absolute_gap: true
      mean_cosine: true
      negation: true
    question_tree: {negation: true}
    answer_tree: {negation: true}
    frame: {negation: true}
    sentence_pair: {negation: true}
optim:
  rate: 0.001
trainer:
  epochs: 10
