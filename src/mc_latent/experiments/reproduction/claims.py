"""The papers' claims, each a difference between two cells, against the noise of the sample."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mc_latent.experiments.reproduction.published import LI_TABLE_4
from mc_latent.experiments.reproduction.tables import FULL, LATENT_ALONE, STAND_IN, Cell
from mc_latent.experiments.significance import compare

_Row = tuple[str, str]
"""A table's name, and a row of it."""

_NO_PAIRS = "h_g + h_t + h'_t + h_f"


def _within(table: str, *claims: tuple[str, str, str]) -> dict[str, tuple[_Row, _Row]]:
    return {claim: ((table, better), (table, worse)) for claim, better, worse in claims}


CLAIMS: dict[str, tuple[_Row, _Row]] = {
    **_within(
        "li_table_3",
        *((f"{h} adds to h_g", f"h_g + {h}", "h_g") for h in ("h_t", "h'_t", "h_f", "h_s")),
        ("All four add to h_g", FULL, "h_g"),
        ("h_g adds to the other four", FULL, LATENT_ALONE),
        ("VOTE adds, without h_s", f"{_NO_PAIRS} (VOTE)", _NO_PAIRS),
        ("VOTE adds to the full model", f"{FULL} (VOTE)", FULL),
    ),
    "h_g beats Smith et al.": (("li_table_3", "h_g"), ("smith_table_2", "Final system")),
    "The full model with VOTE beats Smith et al.": (
        ("li_table_3", f"{FULL} (VOTE)"),
        ("smith_table_2", "Final system"),
    ),
    **_within(
        "li_table_4",
        *((f'"{group}" features add', "all features", f"without {group}") for group in LI_TABLE_4),
    ),
    **_within(
        "smith_table_1",
        ("Many windows beat one", "Enhanced SW+D", "SW+D"),
        ("Coreference adds", "Enhanced + coreference", "Enhanced SW+D"),
        ("The negation rule adds", "Enhanced + negation", "Enhanced SW+D"),
        ("Stemming adds", "Enhanced + stemming", "Enhanced SW+D"),
    ),
    **_within(
        "smith_table_2",
        ("Smith et al. beat SW+D", "Final system", "SW+D"),
        ("Smith et al. with RTE beat SW+D", "Final system + RTE", "SW+D"),
        ("RTE adds to Smith et al.", "Final system + RTE", "Final system"),
        ("A modern stand-in for RTE adds", STAND_IN, "Final system"),
    ),
}
"""For each claim, the row that should be higher and the row that should be lower."""


def judge_claims(tables: Mapping[str, Sequence[Cell]]) -> Iterator[dict[str, Any]]:
    """A record for each claim and corpus. Each is judged alone, with no correction."""
    rows: dict[_Row, dict[str, Cell]] = {}
    for name, cells in tables.items():
        for cell in cells:
            if cell.part == "all":
                rows.setdefault((name, cell.row), {})[cell.corpus] = cell
    for claim, (higher, lower) in CLAIMS.items():
        for corpus, first in rows.get(higher, {}).items():
            second = rows[lower][corpus]
            result = compare(first.examples, first.credits, second.credits)
            assert result.interval is not None
            low, high = result.interval
            yield {
                "claim": claim,
                "corpus": corpus,
                "published": _gain(first.published, second.published),
                "ours": result.difference,
                "low": low,
                "high": high,
                "mcnemar_p": result.mcnemar_p,
                "verdict": "holds" if low > 0 else "reversed" if high < 0 else "within noise",
            }


def _gain(higher: float | None, lower: float | None) -> float | None:
    return None if higher is None or lower is None else higher - lower
