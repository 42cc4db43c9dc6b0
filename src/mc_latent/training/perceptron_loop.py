"""Algorithms 1 and 2 of Li, Wu and Lan as one compiled loop, over the arrays of a `Packed`."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mc_latent.struct.cpu.compiling import compile_cached

_SIGNATURE = (
    "void(f4[::1], i8[:, :, ::1], i8[:, ::1], i8[:, :, ::1], i8[::1], i8[::1], i8[::1], "
    "i8[::1], i8[:, ::1], i8[::1], f8, f8[:, ::1], i8, f8[:, ::1])"
)


@cache
def perceptron_loop() -> Callable[..., None]:
    return compile_cached(_loop, "perceptron", _SIGNATURE)


def _loop(
    rows: np.ndarray,
    strides: np.ndarray,
    terms: np.ndarray,
    trees: np.ndarray,
    heads: np.ndarray,
    order: np.ndarray,
    sentences: np.ndarray,
    sizes: np.ndarray,
    questions: np.ndarray,
    visits: np.ndarray,
    margin: float,
    vectors: np.ndarray,
    steps: int,
    scores: np.ndarray,
) -> None:
    """Visit these questions, after `steps` earlier ones, and fill in a row of `scores` for each.

    `vectors` holds the weights, their lag, scale, prior and rate. The first two are updated as
    `AveragedPerceptron.step` would. The helpers are closures, which Numba inlines.
    """
    weights, lag, scale, prior, rate = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    theta = weights * scale + prior
    phi = np.empty((scores.shape[1] + 1, len(theta)))
    most_nodes, most_states = trees[:, :, 1].max(), trees[:, :, 2].max()
    most_cells = (trees[:, :, 1] * trees[:, :, 2]).max()
    beliefs, pointers = np.empty(most_cells), np.empty(most_cells, np.int64)
    best, line = np.empty(most_nodes, np.int64), np.empty(most_states)

    def row_of(q: int, term: int, option: int, node: int, above: int, sentence: int) -> int:
        """Where a term's rows start, given the head's state and its sentence."""
        start = strides[q, term, 0] + option * strides[q, term, 1] + node * strides[q, term, 2]
        return start + above * strides[q, term, 3] + sentence * strides[q, term, 4]

    def add_scores(q: int, term: int, start: int, place: int, states: int) -> None:
        """Add a term to the `line` of a node's states, whose sentences start at `place`."""
        # An unsigned index needs no test for counting from the end.
        first, width = np.uint64(terms[term, 2]), np.uint64(terms[term, 3])
        by_state, by_sentence = strides[q, term, 5], strides[q, term, 6]
        for state in range(states):
            sentence = sentences[np.uint64(place + state)]
            if sentence >= 0:
                row, total = np.uint64(start + state * by_state + sentence * by_sentence), 0.0
                for feature in range(width):
                    total += rows[row + feature] * theta[first + feature]
                line[state] += total

    def align(q: int, scorer: int, option: int, held: int, slot: int) -> float:
        """Algorithm 1: a scorer's best score. Its features are added to `phi[slot]`."""
        own, nodes, states, words, head, place, size = trees[q, scorer]
        tree = min(option, own - 1)
        head, size = head + tree * nodes, max(sizes[size + tree], 1)
        place += tree * words * states + held * (len(sentences) // 2)
        for at in range(nodes * states):
            beliefs[at] = 0 if sentences[place + at] >= 0 else -np.inf
        count, total = 0, 0.0
        while count < nodes and order[head + count] >= 0:
            node, count = order[head + count], count + 1
            at, up = node * states, heads[head + node]
            for state in range(states):
                line[state] = beliefs[at + state]
            for term in range(len(terms)):
                if terms[term, 0] == scorer and not terms[term, 1]:
                    add_scores(q, term, row_of(q, term, option, node, 0, 0), place + at, states)
            for state in range(states):
                beliefs[at + state] = line[state]
            for above in range(states if up >= 0 else 1):
                sentence = sentences[place + up * states + above] if up >= 0 else 0
                if sentence < 0:
                    continue
                for term in range(len(terms) if up >= 0 else 0):
                    if terms[term, 0] == scorer and terms[term, 1]:
                        start = row_of(q, term, option, node, above, sentence)
                        add_scores(q, term, start, place + at, states)
                choice, top = 0, -np.inf
                for state in range(states):
                    if line[state] > top:
                        choice, top = state, line[state]
                    line[state] = beliefs[np.uint64(at + state)]
                pointers[at + above] = choice
                if up >= 0:
                    beliefs[up * states + above] += top
                else:
                    total += top
        for position in range(count - 1, -1, -1):
            node = order[head + position]
            at, up = node * states, heads[head + node]
            above = best[up] if up >= 0 else 0
            sentence = sentences[place + up * states + above] if up >= 0 else 0
            best[node] = state = pointers[at + above]
            for term in range(len(terms)):
                if terms[term, 0] == scorer and (up >= 0 or not terms[term, 1]):
                    row = row_of(q, term, option, node, above, max(sentence, 0))
                    row += state * strides[q, term, 5]
                    row += max(sentences[place + at + state], 0) * strides[q, term, 6]
                    for feature in range(terms[term, 3]):
                        phi[slot, terms[term, 2] + feature] += rows[row + feature] / size
        return total / size

    for step, q in enumerate(visits):
        options, answer, is_marked = questions[q]
        guess, lead = 0, -np.inf
        phi[: options + 1] = 0
        # The slot after the options is for the right one, held to its marked evidence.
        for slot in range(options + is_marked):
            held, total = int(slot == options), 0.0
            for scorer in range(trees.shape[1]):
                total += align(q, scorer, answer if held else slot, held, slot)
            if not held:
                scores[step, slot] = total
                if total + margin * (slot != answer) > lead:
                    guess, lead = slot, total + margin * (slot != answer)
        right = options if is_marked else answer
        if answer >= 0 and guess != right:
            for at in range(len(theta)):
                move = rate[at] * scale[at] * (phi[guess, at] - phi[right, at])
                weights[at] -= move
                lag[at] += move * (steps + step)
                theta[at] = weights[at] * scale[at] + prior[at]
