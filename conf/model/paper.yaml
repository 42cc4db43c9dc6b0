# @package _global_
# Li, Wu and Lan 2018: the sum of Equation 6, with VOTE.
model:
  scorers: [lexical, question_tree, answer_tree, frame, sentence_pair]
  vote: true
optim:
  rate: 0.001
trainer:
  epochs: 10
