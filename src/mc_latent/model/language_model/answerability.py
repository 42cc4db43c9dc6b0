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
    (passage,), (question,) = documents["passage"], documents["q"]
    known = {form for token in passage.tokens for form in (token.lemma, token.text.lower())}

    def found(kinds: frozenset[str], *texts: Document) -> float:
        words = [token for text in texts for token in text.tokens if token.pos in kinds]
        hits = [token.lemma in known or token.text.lower() in known for token in words]
        return float(np.mean(hits)) if hits else 1.0

    both = (question, documents["a"][chosen])
    names = found(frozenset({"PROPN"}), question)
    return [1.0, abstention, found(_CONTENT, question), found(_CONTENT, *both), names]
