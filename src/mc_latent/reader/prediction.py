"""A reader's answer to one question."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mc_latent.data import Example
from mc_latent.explain.evidence import Evidence
from mc_latent.text.document import Document

if TYPE_CHECKING:
    from mc_latent.reader.reader import Reader
    from mc_latent.reader.what_if import WhatIf


@dataclass(frozen=True)
class Prediction:
    """The chosen option, a score and a probability for each option, and the evidence."""

    example: Example
    index: int
    scores: list[float]
    probabilities: list[float]
    evidence: list[Evidence]
    """Best first."""
    reader: "Reader" = field(repr=False, compare=False)
    parsed: Mapping[str, Document] = field(repr=False, compare=False)
    """The documents that the caller supplied in place of text."""

    @property
    def answer(self) -> str:
        return self.example.options[self.index]

    def to_record(self) -> dict[str, Any]:
        """The line that `mc-latent predict` writes."""
        return {
            "id": self.example.id,
            "index": self.index,
            "answer": self.answer,
            "scores": self.scores,
            "probabilities": self.probabilities,
            "evidence": [asdict(sentence) for sentence in self.evidence],
        }

    def explain(self) -> "WhatIf":
        """The alignments and the score's parts, as pictures, tables and JSON, and open to edits."""
        from mc_latent.reader.what_if import WhatIf

        return WhatIf.of(self.reader, self.example, self.parsed)

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        return self.explain().to_html(path)

    def _repr_html_(self) -> str:
        return self.to_html()


def option_probabilities(chances: Sequence[float], places: Sequence[int]) -> list[float]:
    """The chances of `canonical` options, in the user's order. Repeated options share theirs."""
    shares = [chances[place] / places.count(place) for place in places]
    return [share / sum(shares) for share in shares]
