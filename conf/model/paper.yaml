# @package _global_
# Li, Wu and Lan 2018: the sum of Equation 6. VOTE loses in cross-validation, so it is off.
model:
  scorers: [lexical, question_tree, answer_tree, frame, sentence_pair]
  vote: false
optim:
  rate: 0.001
trainer:
  epochs: 10
