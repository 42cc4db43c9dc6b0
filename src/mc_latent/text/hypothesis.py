"""The hypothesis q∘a: a question and an option, rewritten as one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from mc_latent.text.document import Document
from mc_latent.text.labels import universal_document

Origin = tuple[Literal["question", "option"], int] | None


@dataclass(frozen=True)
class Hypothesis:
    """The statement, and where each of its tokens came from; None for an inserted word."""

    document: Document
    origins: tuple[Origin, ...]


def make_hypotheses(question: Document, options: Sequence[Document]) -> list[Hypothesis]:
    """One statement for each option."""
    return [make_hypothesis(question, option) for option in options]


def make_hypothesis(question: Document, option: Document) -> Hypothesis:
    """The statement that the option answers the question."""
    size, shift = len(question.tokens), len(question.text) + 1
    moved = [
        replace(t, start=t.start + shift, end=t.end + shift, head=t.head + size * (t.head >= 0))
        for t in option.tokens
    ]
    text, tokens = f"{question.text} {option.text}", [*question.tokens, *moved]
    origins: list[Origin] = [("question", i) for i in range(size)]
    origins += [("option", i) for i in range(len(moved))]
    return Hypothesis(universal_document(text, tokens, one_sentence=True), tuple(origins))
