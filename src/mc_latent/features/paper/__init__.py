"""Table 2 of Li, Wu and Lan 2018, row by row."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.question import Question, Span
from mc_latent.features.similarity import Cosine, Overlap, cos, dep, lex
from mc_latent.features.structures import trigger_tuples, widened, word_trees
from mc_latent.features.table import Feature, Table

Operator = Callable[[Question, Span], Overlap | Cosine]
_OPERATORS: dict[str, Operator] = {"lex": lex, "cos": cos, "dep": dep}
_SPANS: tuple[Span, ...] = ("q∘a", "a")
_NEIGHBOURS = {"z": 0, "z-1": -1, "z+1": 1}


def _best_sentence_gap(question: Question) -> np.ndarray:
    return lex(question, "a").sentences.argmax(1) - lex(question, "q").sentences.argmax(1)


def _growing(name: str, group: str, compute: Callable[[Question], np.ndarray]) -> Feature:
    """A feature that grows with the passage, which is shrunk to the length of its shortlist."""
    return Feature(
        name, group, lambda x: compute(x) * (len(x.shortlist) / x.passage.sentence_count)
    )


LEXICAL = Table(
    "η",
    "option",
    (
        _growing("Σ lex(q∘a, window)", "lex", lambda x: lex(x, "q∘a").window_sum()),
        _growing("Σ cos(q∘a, window)", "cos", lambda x: cos(x, "q∘a").window_sum()),
        Feature("max lex(q∘a, t)", "lex", lambda x: lex(x, "q∘a").sentences.max(1)),
        Feature("max lex(q∘a, t ∪ t+1)", "lex", lambda x: lex(x, "q∘a").adjacent().max(1)),
        _growing("Σ cos(q∘a, t)", "cos", lambda x: cos(x, "q∘a").sentences.sum(1)),
        _growing("Σ dep(q∘a, t)", "dep", lambda x: dep(x, "q∘a").sentences.sum(1)),
        _growing("argmax lex(a, t) - argmax lex(q, t)", "lex", _best_sentence_gap),
    ),
)


def at_sentence(values: np.ndarray, question: Question, shift: int = 0) -> np.ndarray:
    """Per-sentence values read at, before or after each shortlisted sentence; 0 off the ends."""
    padded = np.zeros((len(values), values.shape[1] + 2), np.float32)
    padded[:, 1:-1] = values
    return padded[:, question.shortlist + (1 + shift)]


def _with_sentence(operator: Operator, span: Span, shift: int, question: Question) -> np.ndarray:
    return at_sentence(operator(question, span).sentences, question, shift)


def _overlaps_both(read: Callable[[Overlap], np.ndarray], question: Question) -> np.ndarray:
    return (read(lex(question, "q")) > 0) & (read(lex(question, "a")) > 0)


NODE = Table(
    "φ_n",
    "sentence",
    (
        *(
            Feature(f"{name}({span}, {z})", name, partial(_with_sentence, operator, span, shift))
            for (z, shift), (name, operator), span in product(
                _NEIGHBOURS.items(), _OPERATORS.items(), _SPANS
            )
        ),
        Feature(
            "z overlaps q and a",
            "others",
            lambda x: _overlaps_both(lambda shared: shared.sentences[:, x.shortlist], x),
        ),
    ),
)


def _with_union(operator: Operator, span: Span, question: Question) -> np.ndarray:
    return operator(question, span).unions


def sentence_distance(question: Question) -> np.ndarray:
    return np.abs(question.shortlist[:, None] - question.shortlist)[None]


PAIR = Table(
    "φ_e",
    "sentence pair",
    (
        *(
            Feature(f"{name}({span}, z ∪ z')", name, partial(_with_union, operator, span))
            for (name, operator), span in product(_OPERATORS.items(), _SPANS)
        ),
        Feature(
            "z ∪ z' overlaps q and a",
            "others",
            partial(_overlaps_both, lambda shared: shared.unions),
        ),
        Feature("distance(z, z')", "others", sentence_distance, prior=-1.0),
    ),
)
"""φ_e less its one feature that depends on the words; also ϑ."""


def keeps_relation(span: Span, similarity: float | None, question: Question) -> np.ndarray:
    """Whether a word's occurrence hangs from its head's occurrence by the span's own relation."""
    tree, tokens = word_trees(question, span, similarity), question.passage.tokens
    kept = np.zeros((*tree.sentences.shape, tree.sentences.shape[-1]), bool)
    for option, text in enumerate(question.texts(span)):
        words, occurrences = tree.words[option].tolist(), tree.occurrences[option].tolist()
        for node, head in enumerate(tree.heads[option].tolist()):
            if head < 0 or text.tokens[words[node]].head != words[head]:
                continue
            relation = text.tokens[words[node]].relation
            for state, token in enumerate(occurrences[node]):
                same = token >= 0 and tokens[token].relation == relation
                if same and tokens[token].head in occurrences[head]:
                    kept[option, node, occurrences[head].index(tokens[token].head), state] = True
    return kept


def same_relation(span: Span, similarity: float | None = None) -> Table:
    """The rest of φ_e, for the tree of one span."""
    feature = Feature("same relation", "others", partial(keeps_relation, span, similarity))
    return Table(widened(f"φ_e on {span}", similarity), "state pair", (feature,))


def union_table(name: str, unions: Callable[[Question], Iterable[Iterable[np.ndarray]]]) -> Table:
    """φ_t's features of a union of sentences.

    `unions` gives, for each option or for all, each variable's states as [members, K] sentences.
    """

    def with_unions(question: Question, shared: Overlap) -> np.ndarray:
        counts = [
            pad([shared.tuples(slots[slots[:, 0] >= 0]) for slots in variables], 0).swapaxes(0, 1)
            for variables in unions(question)
        ]
        if len(counts) == 1:
            return counts[0]
        # Each option has its own unions; a count against the question has one row for all.
        return pad([rows[option % len(rows)] for option, rows in enumerate(counts)], 0)

    return Table(
        name,
        "state",
        (
            Feature("lex(q∘a, ∪ z)", "lex", lambda x: with_unions(x, lex(x, "q∘a"))),
            Feature("lex(a, ∪ z)", "lex", lambda x: with_unions(x, lex(x, "a"))),
            Feature(
                "∪ z overlaps q and a",
                "others",
                lambda x: _overlaps_both(partial(with_unions, x), x),
            ),
        ),
    )


def triggers(span: Span) -> Table:
    """φ_t, for the frames of one span."""
    return union_table(f"φ_t on {span}", lambda x: trigger_tuples(x, span).sentences[:, None])
