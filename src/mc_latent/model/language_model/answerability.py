"""Signs that a passage settles a question. A logistic regression weighs them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mc_latent.text.document import Document

SIGNS = ("constant", "abstention", "question's words", "with the answer's words", "names")
NO_EVIDENCE_BELOW = 0.1
_CONTENT = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "NUM"})


def signs(
    documents: Mapping[Any, Sequence[Document]], chosen: int, abstention: float
) -> list[float]:
    """The `SIGNS`: the language model's log-odds of abstaining, and shares of words found."""
    question, answer = documents["q"][0], documents["a"][chosen]
    names = covered(documents, [question], frozenset({"PROPN"}))
    return [1.0, abstention, covered(documents), covered(documents, [question, answer]), names]


def covered(
    documents: Mapping[Any, Sequence[Document]],
    texts: Sequence[Document] = (),
    kinds: frozenset[str] = _CONTENT,
) -> float:
    """The share of the texts' words, by default the question's, that the passage has."""
    [passage] = documents["passage"]
    known = {form for token in passage.tokens for form in (token.lemma, token.text.lower())}
    words = [
        token for text in texts or documents["q"] for token in text.tokens if token.pos in kinds
    ]
    hits = [token.lemma in known or token.text.lower() in known for token in words]
    return float(np.mean(hits)) if hits else 1.0
