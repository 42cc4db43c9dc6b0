# Algorithm 2, with the paper's C.
rate: 0.001
