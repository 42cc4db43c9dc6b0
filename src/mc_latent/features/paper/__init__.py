"""Table 2 of Li, Wu and Lan 2018, row by row. Its first, η, is in `lexical`."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np

from mc_latent.features.padding import pad
from mc_latent.features.paper.lexical import LEXICAL as LEXICAL
from mc_latent.features.question import Question, TextKind
from mc_latent.features.similarity import Cosine, Overlap, cos, dep, lex
from mc_latent.features.structures import Structure, Variables, trigger_tuples, widened, word_trees
from mc_latent.features.table import Feature, Table

Operator = Callable[[Question, TextKind], Overlap | Cosine]
_OPERATORS: dict[str, Operator] = {"lex": lex, "cos": cos, "dep": dep}
_SPANS: tuple[TextKind, ...] = ("q∘a", "a")
_NEIGHBOURS = {"z": 0, "z-1": -1, "z+1": 1}
_COMPARISONS = {
    "lex": "Words and short phrases that {} shares with {}.",
    "cos": "How close in meaning {} is to {}.",
    "dep": "Grammatical links that {} shares with {}.",
}
_IN_WORDS = {
    "q∘a": "the stated answer",
    "a": "the option",
    "z": "a word's support sentence",
    "z-1": "the sentence before a word's support",
    "z+1": "the sentence after a word's support",
    "z ∪ z'": "two support sentences together",
    "∪ z": "a frame's support sentences together",
}


def _compared(
    operator: str, span: TextKind, part: str, compute: Callable[..., np.ndarray]
) -> Feature:
    says = _COMPARISONS[operator].format(_IN_WORDS[span], _IN_WORDS[part])
    return Feature(f"{operator}({span}, {part})", operator, compute, description=says)


def _bridging(part: str, compute: Callable[[Question], np.ndarray]) -> Feature:
    says = f"Whether words of both the question and the option are in {_IN_WORDS[part]}."
    return Feature(f"{part} overlaps q and a", "others", compute, description=says)


def at_sentence(values: np.ndarray, question: Question, shift: int = 0) -> np.ndarray:
    """Per-sentence values read at, before or after each shortlisted sentence; 0 off the ends."""
    beside = (question.shortlist + shift).clip(0, values.shape[1] - 1)
    return values[:, beside] * (question.passage.steps(beside, question.shortlist) == shift)


def _with_sentence(
    operator: Operator, span: TextKind, shift: int, question: Question
) -> np.ndarray:
    return at_sentence(operator(question, span).sentences, question, shift)


def _overlaps_both(read: Callable[[Overlap], np.ndarray], question: Question) -> np.ndarray:
    return (read(lex(question, "q")) > 0) & (read(lex(question, "a")) > 0)


NODE = Table(
    "φ_n",
    "sentence",
    (
        *(
            _compared(name, span, z, partial(_with_sentence, operator, span, shift))
            for (z, shift), (name, operator), span in product(
                _NEIGHBOURS.items(), _OPERATORS.items(), _SPANS
            )
        ),
        _bridging(
            "z",
            lambda x: _overlaps_both(lambda shared: shared.sentences[:, x.shortlist], x),
        ),
    ),
)


def _with_union(operator: Operator, span: TextKind, question: Question) -> np.ndarray:
    return operator(question, span).unions


def sentence_distance(question: Question) -> np.ndarray:
    passage, numbers = question.passage, question.shortlist
    return np.abs(passage.steps(numbers[:, None], numbers, passage.longest_source))[None]


PAIR = Table(
    "φ_e",
    "sentence pair",
    (
        *(
            _compared(name, span, "z ∪ z'", partial(_with_union, operator, span))
            for (name, operator), span in product(_OPERATORS.items(), _SPANS)
        ),
        _bridging("z ∪ z'", partial(_overlaps_both, lambda shared: shared.unions)),
        Feature(
            "distance(z, z')",
            "others",
            sentence_distance,
            prior=-1.0,
            description="How many sentences apart two support sentences are.",
        ),
    ),
)
"""φ_e less its one feature that depends on the words; also ϑ."""


def _matching_pair(question: Question) -> Variables:
    asked, offered = (lex(question, span).sentences[:, question.shortlist] for span in ("q", "a"))

    def holders(counts: np.ndarray) -> np.ndarray:
        return np.flatnonzero(counts >= min(1, counts.max()))

    sentences = pad([pad([holders(asked[0]), holders(each)], -1) for each in offered], -1)
    heads, nothing = np.tile([-1, 0], (len(offered), 1)), np.full_like(sentences, -1)
    return Variables(heads, nothing[..., 0], sentences, nothing, np.ones(len(offered), int))


MATCHING_PAIR = Structure("matching sentence pair", None, _matching_pair)
"""A sentence with a word of the question, and one with a word of the option; any, if none has."""


def keeps_relation(span: TextKind, similarity: float | None, question: Question) -> np.ndarray:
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


def same_relation(span: TextKind, similarity: float | None = None) -> Table:
    """The rest of φ_e, for the tree of one span."""
    feature = Feature(
        "same relation",
        "others",
        partial(keeps_relation, span, similarity),
        description="Whether two linked words are linked the same way in the passage.",
    )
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
            _compared("lex", "q∘a", "∪ z", lambda x: with_unions(x, lex(x, "q∘a"))),
            _compared("lex", "a", "∪ z", lambda x: with_unions(x, lex(x, "a"))),
            _bridging("∪ z", lambda x: _overlaps_both(partial(with_unions, x), x)),
        ),
    )


def triggers(span: TextKind) -> Table:
    """φ_t, for the frames of one span."""
    return union_table(f"φ_t on {span}", lambda x: trigger_tuples(x, span).sentences[:, None])
