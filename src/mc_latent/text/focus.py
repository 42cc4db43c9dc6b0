"""What a question asks about."""

from dataclasses import dataclass

from mc_latent.text.document import Document


@dataclass(frozen=True)
class Focus:
    """A question's wh-phrase, as indices into its tokens, and its polarity."""

    word: str | None
    phrase: tuple[int, ...]
    noun: int | None
    negated: bool


def question_focus(question: Document) -> Focus:
    """Find the wh-phrase, and whether the question asks for what is not so."""
    negated = any(token.lemma in ("not", "never", "except") for token in question.tokens)
    for index, token in enumerate(question.tokens):
        if token.tag.startswith("W"):
            return Focus(token.text.lower(), (index,), None, negated)
    return Focus(None, (), None, negated)
