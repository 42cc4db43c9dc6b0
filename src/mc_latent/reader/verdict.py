"""A reader's verdict on a claim."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from math import prod
from pathlib import Path
from typing import Any

from mc_latent.explain.claims import claim_picture, claim_text
from mc_latent.explain.rendering import styled
from mc_latent.model.entailment.judge import CONTRADICTED, LABELS, NOT_STATED, SUPPORTED
from mc_latent.model.evidence import Evidence
from mc_latent.reader.prediction import Prediction


@dataclass(frozen=True)
class Span:
    """Words of a claim: `text == claim[start:end]`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Verdict(Span):
    """Whether sources bear out a claim, or one sentence of it."""

    label: str
    """"supported", "contradicted" or "not stated"."""
    probability: float
    """That the sources support all of it."""
    evidence: list[Evidence]
    """For each sentence of the claim, up to three of the sources, best first."""
    unsupported: list[Span]
    """The words that have no support. Their offsets are into the whole claim."""
    read: list[Evidence]
    """All that the judge read."""
    disagreement: dict[Any, str] = field(default_factory=dict)
    """Where one source supports a sentence and another contradicts it: their labels, by source."""
    sentences: list["Verdict"] = field(default_factory=list)
    """A verdict for each sentence of the claim. Theirs are empty."""
    prediction: Prediction | None = field(default=None, repr=False, compare=False)
    """The sentence as the one option of a question, for `explain()`. None for a whole claim."""
    unsupported_tokens: frozenset[int] = field(default=frozenset(), repr=False, compare=False)
    """`unsupported`, as positions among the words of that prediction's alignment."""

    @classmethod
    def of_sentences(cls, claim: str, sentences: Sequence["Verdict"]) -> "Verdict":
        """A claim is supported if every sentence is, and contradicted if any is."""
        labels = {each.label for each in sentences}
        worst_first = (LABELS[at] for at in (CONTRADICTED, NOT_STATED, SUPPORTED))
        return cls(
            0,
            len(claim),
            claim,
            next(label for label in worst_first if label in labels),
            prod(each.probability for each in sentences),
            distinct([one for each in sentences for one in each.evidence]),
            [span for each in sentences for span in each.unsupported],
            distinct([one for each in sentences for one in each.read]),
            {name: label for each in sentences for name, label in each.disagreement.items()},
            list(sentences),
        )

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        return styled(claim_picture(self), str(self), self.text, path)

    def __str__(self) -> str:
        return claim_text(self)

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_record(self) -> dict[str, Any]:
        """What `mc-latent check` writes."""
        record = {
            "text": self.text,
            "label": self.label,
            "probability": self.probability,
            "evidence": list(map(asdict, self.evidence)),
            "unsupported": list(map(asdict, self.unsupported)),
            "disagreement": [{"source": k, "label": v} for k, v in self.disagreement.items()],
        }
        if self.sentences:
            return record | {"sentences": [each.to_record() for each in self.sentences]}
        return record | {"start": self.start, "end": self.end}


def distinct(sentences: Sequence[Evidence]) -> list[Evidence]:
    """The first of each sentence."""
    by_place: dict[Any, Evidence] = {}
    for each in sentences:
        by_place.setdefault((each.source, each.start), each)
    return list(by_place.values())
