"""A reader's answer to one question."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mc_latent.data import Example
from mc_latent.model.answerer import Answerer
from mc_latent.model.evidence import Evidence
from mc_latent.text.document import Document

if TYPE_CHECKING:
    from mc_latent.explain.what_if import WhatIf


@dataclass(frozen=True)
class Prediction:
    """The chosen option, a score and a probability for each option, and the evidence."""

    example: Example
    index: int
    scores: list[float]
    probabilities: list[float]
    evidence: list[Evidence]
    """Best first."""
    reader: Answerer = field(repr=False, compare=False)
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
        from mc_latent.explain.what_if import WhatIf

        return WhatIf.of(self.reader, self.example, self.parsed)

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        return self.explain().to_html(path)

    def _repr_html_(self) -> str:
        return self.to_html()
