"""Random small problems, and their answers by listing every assignment."""

from itertools import product

import torch

SHAPES = ("chain", "star", "tree", "forest", "single")
SCORES = ("normal", "ties", "forbidden", "huge", "tiny")
QUANTITIES = ("max", "max_marginals", "log_partition", "marginals", "edge_marginals", "entropy")


def random_heads(shape, size):
    """A tree of the given shape, with its nodes in random order."""
    choose = {
        "chain": lambda n: n - 1,
        "star": lambda n: 0,
        "forest": lambda n: int(torch.randint(-1, n, ())),
    }.get(shape, lambda n: int(torch.randint(n, ())))
    order = torch.randperm(size).tolist()
    heads = [-1] * size
    for n in range(1, size):
        head = choose(n)
        heads[order[n]] = order[head] if head >= 0 else -1
    return torch.tensor(heads)


def random_scores(kind, *shape):
    if kind == "ties":
        return torch.randint(2, shape).double()
    scores = torch.randn(shape, dtype=torch.float64)
    if kind == "normal":
        return scores
    scores = {"forbidden": scores, "huge": 1e6 * scores - 1e7, "tiny": 1e-6 * scores}[kind]
    return scores.masked_fill(torch.rand(shape) < 0.3, -torch.inf)


def random_problem(shape, kind, seed):
    torch.manual_seed(seed)
    size = 1 if shape == "single" else 2 + seed % 4
    states = 1 + (seed + 2) % 3
    node, edge = random_scores(kind, size, states), random_scores(kind, size, states, states)
    return node, edge, random_heads(shape, size)


def random_batch(*batch, size=5, states=3, kind="normal", seed=0):
    torch.manual_seed(seed)
    trees = [random_heads("forest", size) for _ in range(torch.Size(batch).numel())]
    node = random_scores(kind, *batch, size, states)
    edge = random_scores(kind, *batch, size, states, states)
    return node, edge, torch.stack(trees).view(*batch, size)


class Enumeration:
    """Each quantity of one unpadded tree, straight from its definition."""

    def __init__(self, node, edge, heads):
        size, count = node.shape
        self.states = torch.tensor(list(product(range(count), repeat=size)))
        self.node_used = torch.nn.functional.one_hot(self.states, count).bool()
        self.edge_used = self.node_used[:, heads, :, None] & self.node_used[:, :, None, :]
        self.edge_used[:, heads < 0] = False
        self.scores = node.where(self.node_used, 0).sum((1, 2))
        self.scores = self.scores + edge.where(self.edge_used, 0).sum((1, 2, 3))
        self.max = self.scores.max()
        self.possible = bool(self.max > -torch.inf)
        self.max_marginals = self.scores[:, None, None].where(self.node_used, -torch.inf).amax(0)
        self.log_partition = self.scores.logsumexp(0)
        self.probs = self.scores.softmax(0) if self.possible else torch.zeros_like(self.scores)
        self.marginals = (self.probs[:, None, None] * self.node_used).sum(0)
        self.edge_marginals = (self.probs[:, None, None, None] * self.edge_used).sum(0)
        self.entropy = torch.special.entr(self.probs).sum()

    def index(self, states):
        return self.states.tolist().index(states.tolist())


def gradients(value, *inputs):
    """Of a fixed uneven mix of all the entries, infinite ones too."""
    weights = torch.arange(1, value.numel() + 1).view(value.shape).to(value)
    return torch.autograd.grad(value, inputs, weights, retain_graph=True, materialize_grads=True)
