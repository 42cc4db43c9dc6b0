"""A reader's answer to one question."""

from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from pathlib import Path
from typing import Any

from mc_latent.data import Example
from mc_latent.explain.what_if import WhatIf
from mc_latent.model.decision import Decision
from mc_latent.model.evidence import Evidence
from mc_latent.model.snapshot import Snapshot
from mc_latent.text.document import Document


@dataclass(frozen=True)
class Prediction:
    """The chosen option, a score and a probability for each option, and the evidence."""

    example: Example
    index: int
    scores: list[float]
    probabilities: list[float]
    evidence: list[Evidence]
    """At most three sentences, best first. Empty if the model has support in none."""
    answerable: float | None = None
    """The probability that the passage settles the question; None if the model cannot say."""
    read: list[Evidence] = field(default_factory=list)
    """The sentences that a language model read, in the passage's order."""
    answer: str = field(init=False)
    origin: InitVar[tuple[Snapshot, Mapping[str, Document], Decision] | None] = None
    """The model that answered, any documents given in place of text, and what it decided."""

    def __post_init__(self, origin: Any) -> None:
        vars(self).update(answer=self.example.options[self.index], origin=origin)

    def to_record(self) -> dict[str, Any]:
        """The line that `mc-latent predict` writes. Among several sources, a span names its own."""
        named = bool(self.example.sources)
        return {
            "id": self.example.id,
            "index": self.index,
            "answer": self.answer,
            "scores": self.scores,
            "probabilities": self.probabilities,
            "answerable": self.answerable,
            "evidence": [
                {key: value for key, value in vars(each).items() if named or key != "source"}
                for each in self.evidence
            ],
            "read": [[each.start, each.end, *[each.source] * named] for each in self.read],
        }

    def explain(self) -> WhatIf:
        """The alignments and the score's parts, as pictures, tables and JSON, and open to edits.

        They are those of the model as it was when it answered.
        """
        answerer, parsed, decision = vars(self)["origin"]
        return WhatIf.of(answerer, self.example, parsed, made=decision)

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        return self.explain().to_html(path)

    def _repr_html_(self) -> str:
        return self.to_html()
