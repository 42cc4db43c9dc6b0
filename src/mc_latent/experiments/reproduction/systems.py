"""The models that the papers' rows name."""

from pathlib import Path
from typing import Any

from mc_latent.reader import Architecture
from mc_latent.scorers.catalog import BUILT_IN

_MC160_WEIGHTS = {"whole_story": 1.0, "distance": 10.0}
_RULES = ("coreference", "negation", "stemming")
ENTAILMENT_WEIGHTS = {"mc160": 50.0, "mc500": 19.0}
"""Those of Smith et al.'s released system."""

SW_D = Architecture(("sliding_window",), settings={"sliding_window": {"fixed": True}})


def li(row: str, settings: dict[str, dict[str, Any]], voters: bool = False) -> Architecture:
    """The sum that a row of Li et al.'s Table 3 spells out, with or without `voters` to train.

    >>> li("h_g + h'_t (VOTE)", {}, voters=True)
    Architecture(scorers=('lexical', 'answer_tree'), vote=True, settings={}, voters_apart=True)
    """
    names = {getattr(scorer, "symbol", None): name for name, scorer in BUILT_IN.items()}
    symbols = row.removesuffix(" (VOTE)").split(" + ")
    return Architecture(tuple(names[symbol] for symbol in symbols), "VOTE" in row, settings, voters)


def smith(row: str, corpus: str) -> Architecture:
    """A row of Smith et al.'s Table 1, under their weights for the corpus."""
    if row == "SW+D":
        return SW_D
    rules = {rule: row == "Final system" or rule in row for rule in _RULES}
    weights = _MC160_WEIGHTS if corpus == "mc160" else {}
    settings = {"reading": "authors", "fixed": True, **rules, **weights}
    return Architecture(("smith",), settings={"smith": settings})


def with_scores(base: Architecture, files: list[Path], weight: float) -> Architecture:
    """`base` plus the scores in these files."""
    added = {"score_file": {"files": [str(path) for path in files], "weight": weight}}
    return Architecture((*base.scorers, "score_file"), settings=base.settings | added)
