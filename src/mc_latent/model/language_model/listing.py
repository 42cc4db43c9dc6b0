"""A question's options as a language model is shown them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mc_latent.features.option_kinds import kind_of, listing, references
from mc_latent.text.normalization import normalize

_ABSTAIN = "not enough information"
"""QuAIL's wording, which Flan-T5 was tuned on."""
_NONE = "None of the above"
_USUAL_ABSTENTION = -6.0
"""The median log-odds of abstaining on answerable questions; stands in where it is not offered."""


class Listing(NamedTuple):
    """The lines of a prompt, in an order that the user's does not sway."""

    lines: list[str]
    places: list[int]
    """Each option's line."""
    abstains: bool = False
    """Whether the last line says that the passage does not tell."""

    def abstention(self, logits: np.ndarray) -> float:
        """The log-odds of that line."""
        if not self.abstains or len(self.lines) == 1:
            return _USUAL_ABSTENTION
        *answers, last = logits[: len(self.lines)]
        return float(last - logsumexp(answers))

    def option_logits(self, logits: np.ndarray) -> np.ndarray:
        found = logits[self.places]
        if self.abstains and _NONE in self.lines and len(self.lines) - 1 not in self.places:
            # With no better place for it, abstaining is a way to say "none of these".
            nones = [self.lines[place] == _NONE for place in self.places]
            found[nones] = np.logaddexp(found[nones], logits[len(self.lines) - 1])
        return found


def plain_listing(options: Sequence[str]) -> Listing:
    lines = sorted(set(options))
    return Listing(lines, [lines.index(option) for option in options])


def full_listing(options: Sequence[str], labels: int) -> Listing:
    """Ordinary options, those about them, and a way to abstain if one of the `labels` is free."""
    about, kinds = references(options), list(map(kind_of, options))
    texts = [normalize(option).text for option in options]
    for at, kind in enumerate(kinds):
        if kind == "unstated":
            texts[at] = _ABSTAIN
        elif kind == "all" and at in about:
            texts[at] = listing([texts[other] for other in about[at][1]])
        elif kind == "none" and at in about:
            texts[at] = _NONE
    later = {texts[at] for at in about}
    lines = sorted(set(texts), key=lambda text: (text == _ABSTAIN, text in later, text))
    # A third choice costs yes-or-no questions about five points.
    if _ABSTAIN not in lines and len(lines) < labels and set(kinds) != {"yes", "no"}:
        lines.append(_ABSTAIN)
    return Listing(lines, [lines.index(text) for text in texts], lines[-1] == _ABSTAIN)
