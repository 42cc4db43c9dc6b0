"""A question's options as a language model is shown them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mc_latent.features.option_kinds import kind_of, listing, references
from mc_latent.text.normalization import normalize

_ABSTAIN = "not enough information"
"""QuAIL's wording, which Flan-T5 was tuned on."""
USUAL_ABSTENTION = -6.0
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
            return USUAL_ABSTENTION
        *answers, last = logits[: len(self.lines)]
        return float(last - logsumexp(answers))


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
    later = {texts[at] for at, (affirms, _) in about.items() if affirms}
    lines = sorted(set(texts), key=lambda text: (text == _ABSTAIN, text in later, text))
    # Abstaining costs accuracy beside "none of these", and as a third choice after yes and no.
    is_complete = _ABSTAIN in lines or "none" in kinds or set(kinds) == {"yes", "no"}
    if len(lines) < labels and not is_complete:
        lines.append(_ABSTAIN)
    return Listing(lines, [lines.index(text) for text in texts], lines[-1] == _ABSTAIN)
