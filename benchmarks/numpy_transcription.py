"""Algorithms 1 and 2 of Li, Wu and Lan 2018 in plain NumPy, one question and option at a time.

It shares the feature arrays with the library and nothing else. The tests hold training to it,
weight for weight, and the benchmarks time against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mc_latent.features.batch import Encoded
from mc_latent.features.structures import Variables

Vectors = dict[str, np.ndarray]
"""Θ or Φ, in parts named as in the library's state dict."""

ETA = "scorers.lexical.potential"
PHI_T = "scorers.frame.node"
THETA = "scorers.sentence_pair.edge"
TREES = {"question_tree": ("question tree", "q"), "answer_tree": ("answer tree", "a")}


@dataclass(frozen=True)
class Tree:
    """One option's tree, without padding."""

    parent: list[int]
    children_first: list[int]
    candidates: list[np.ndarray]
    """The sentence of each state of each word."""
    same_relation: list[np.ndarray]
    """[parent's states, word's states]"""
    size: int


@dataclass(frozen=True)
class Option:
    """One (x, y)."""

    eta: np.ndarray
    phi_n: np.ndarray
    phi_e: np.ndarray
    phi_t: np.ndarray
    trees: dict[str, Tree]


def prepare(question: Encoded) -> list[Option]:
    """Unpack a question's arrays once, in float64, so that training does only arithmetic."""
    features = {name: values.astype(np.float64) for name, values in question.features.items()}
    frames = question.variables["question frames"]
    return [
        Option(
            features["η"][y],
            features["φ_n"][y],
            features["φ_e"][y],
            features["φ_t on q"][y, 0, frames.sentences[0, 0] >= 0],
            {
                scorer: _tree(question.variables[structure], features[f"φ_e on {span}"], y)
                for scorer, (structure, span) in TREES.items()
            },
        )
        for y in range(len(question.example.options))
    ]


def _tree(variables: Variables, same_relation: np.ndarray, y: int) -> Tree:
    y = min(y, len(variables.heads) - 1)
    candidates = [row[row >= 0] for row in variables.sentences[y] if row[0] >= 0]
    parent = variables.heads[y, : len(candidates)].tolist()

    def depth(u: int) -> int:
        return 0 if parent[u] < 0 else 1 + depth(parent[u])

    words = range(len(parent))
    relations = [
        same_relation[y, u, : len(candidates[parent[u]]), : len(candidates[u]), 0] for u in words
    ]
    order = sorted(words, key=depth, reverse=True)
    return Tree(parent, order, candidates, relations, variables.size[y])


def message_passing(option: Option, scorer: str, theta: Vectors) -> Vectors:
    """Algorithm 1, with back-pointers. Returns φ(x, y, z) at the best z."""
    tree = option.trees[scorer]
    node, pair, same = (f"scorers.{scorer}.{part}" for part in ("node", "edge.0", "edge.1"))
    node_scores = option.phi_n @ theta[node]
    pair_scores = option.phi_e @ theta[pair]
    beliefs = [node_scores[candidates] for candidates in tree.candidates]
    pointers = {}
    for u in tree.children_first:
        v = tree.parent[u]
        if v >= 0:
            table = pair_scores[tree.candidates[v][:, None], tree.candidates[u]]
            table = table + theta[same] * tree.same_relation[u] + beliefs[u]
            pointers[u] = table.argmax(1)
            beliefs[v] = beliefs[v] + table.max(1)
    phi = {part: np.zeros(len(theta[part])) for part in (node, pair, same)}
    z = {}
    for u in reversed(tree.children_first):
        v = tree.parent[u]
        z[u] = beliefs[u].argmax() if v < 0 else pointers[u][z[v]]
        phi[node] += option.phi_n[tree.candidates[u][z[u]]]
        if v >= 0:
            phi[pair] += option.phi_e[tree.candidates[v][z[v]], tree.candidates[u][z[u]]]
            phi[same] += tree.same_relation[u][z[v], z[u]]
    return {part: values / tree.size for part, values in phi.items()}


def best_features(option: Option, theta: Vectors) -> Vectors:
    """Line 7 of Algorithm 2: Φ(x, y, z_y)."""
    pairs = option.phi_e.reshape(-1, option.phi_e.shape[-1])
    phi = {ETA: option.eta, THETA: pairs[(pairs @ theta[THETA]).argmax()]}
    if len(option.phi_t):
        phi[PHI_T] = option.phi_t[(option.phi_t @ theta[PHI_T]).argmax()]
    else:
        phi[PHI_T] = np.zeros(len(theta[PHI_T]))
    for scorer in TREES:
        phi.update(message_passing(option, scorer, theta))
    return phi


def train(
    questions: Sequence[list[Option]],
    answers: Sequence[int],
    state: Vectors,
    epochs: int = 10,
    rate: float = 1e-3,
) -> Vectors:
    """Algorithm 2, from the initial weights, feature scales and priors in a model's `state`."""
    parts = [key.removesuffix(".weight") for key in state if key.endswith(".weight")]
    weights = {part: state[f"{part}.weight"].copy() for part in parts}
    scales = {part: state[f"{part}.scale"] for part in parts}
    priors = {part: state[f"{part}.prior"] for part in parts}
    total = {part: np.zeros_like(weights[part]) for part in parts}
    for _ in range(epochs):
        for options, right in zip(questions, answers, strict=True):
            theta = {part: weights[part] * scales[part] + priors[part] for part in parts}
            phi = [best_features(option, theta) for option in options]
            guess = int(
                np.argmax([sum(theta[part] @ each[part] for part in parts) for each in phi])
            )
            for part in parts:
                if guess != right:
                    weights[part] += rate * scales[part] * (phi[right][part] - phi[guess][part])
                total[part] += weights[part]
    return {f"{part}.weight": total[part] / (epochs * len(questions)) for part in parts}
