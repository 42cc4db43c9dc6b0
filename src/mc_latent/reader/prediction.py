"""A reader's answer to one question."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from mc_latent.data import Example
from mc_latent.explain.evidence import Evidence
from mc_latent.text.document import Document

if TYPE_CHECKING:
    from mc_latent.reader.reader import Reader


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
