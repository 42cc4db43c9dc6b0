"""Count verdicts on claims, and grade them by a file's own labels."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from mc_latent.data.rows.columns import normalise
from mc_latent.errors import brief

_NOT_SUPPORTED = "not supported"
"""A label that does not say whether the claim is contradicted."""
_SPELLINGS = {
    "supported": "supported supports support entailment entailed true yes",
    "contradicted": "contradicted contradicts contradiction refuted refutes",
    "not stated": "not_stated neutral not_enough_info not_enough_information nei",
    _NOT_SUPPORTED: "not_supported unsupported partially_supported not_entailment false no",
}
_MEANINGS = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split()}


@dataclass
class Tally:
    """No number is guessed at: 1 is "supported" in some data sets, and the reverse in others."""

    supported: str | None = None
    """The file's label for a supported claim. Every other then means not supported."""
    counts: Counter[str] = field(default_factory=Counter)
    labelled: list[tuple[str, float, str]] = field(default_factory=list)
    """The verdict's label and probability, and the file's label."""

    def add(self, record: dict[str, Any]) -> dict[str, Any]:
        self.counts[record["label"]] += 1
        if (gold := record.get("gold_label")) is not None:
            self.labelled.append((record["label"], record["probability"], gold))
        return record

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {label}" for label, count in self.counts.most_common())
        return f"Claims: {counts}." + (f" {self._grades()}" if self.labelled else "")

    def _meaning(self, gold: str) -> str | None:
        if self.supported is None:
            return _MEANINGS.get(normalise(gold))
        # A spreadsheet writes 1 as 1.0.
        one, other = (each.strip().lower().removesuffix(".0") for each in (gold, self.supported))
        return "supported" if one == other else _NOT_SUPPORTED

    def _grades(self) -> str:
        from scipy.stats import mannwhitneyu

        labels, probabilities, written = zip(*self.labelled, strict=True)
        if None in (golds := list(map(self._meaning, written))):
            return (
                f"Not graded: the label {brief(written[golds.index(None)])} is not known; "
                "name the one that means supported with --supported."
            )
        if self.supported is not None and "supported" not in golds:
            return f"Not graded: no row has the label {brief(self.supported)}."
        pairs = list(zip(labels, golds, strict=True))
        right = fmean((label == "supported") == (gold == "supported") for label, gold in pairs)
        text = f"Of {len(pairs):,} with a label, {right:.1%} are right as supported or not"
        if _NOT_SUPPORTED not in golds:
            text += f", and {fmean(label == gold for label, gold in pairs):.1%} exactly"
        yes = [p for p, gold in zip(probabilities, golds, strict=True) if gold == "supported"]
        no = [p for p, gold in zip(probabilities, golds, strict=True) if gold != "supported"]
        if yes and no:
            area = mannwhitneyu(yes, no, method="asymptotic").statistic / (len(yes) * len(no))
            text += f"; the area under the ROC curve is {100 * area:.1f}"
        return text + "."
