# Algorithm 2, with the paper's C.
loss: perceptron
rate: 0.001
weight_decay: 0.0
