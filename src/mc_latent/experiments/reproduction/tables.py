"""The papers' tables, cell by cell."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from mc_latent.data import Example
from mc_latent.experiments.evaluation import class_members
from mc_latent.experiments.reproduction import published, systems
from mc_latent.experiments.reproduction.systems import DEVELOPMENT, Corpus, Splits
from mc_latent.features.question_classes import CLASSES
from mc_latent.reader import Architecture
from mc_latent.scorers.score_file import scores_for

FULL = "h_g + h_t + h'_t + h_f + h_s"
LATENT_ALONE = "h_t + h'_t + h_f + h_s"
"""Not a row of Table 3, but the text says that it is about 10 points worse."""
STAND_IN = "Final system + NLI (a modern stand-in)"
_BASELINE_ENTAILMENT_WEIGHTS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)


@dataclass(frozen=True)
class Cell:
    """One figure of a table, with what it is the mean of."""

    row: str
    corpus: str
    part: str
    published: float | None
    examples: Sequence[Example]
    credits: np.ndarray
    """[seeds, questions]"""


def architectures(corpus: Corpus) -> list[Architecture]:
    """Models that between them read every feature of every table."""
    found = [systems.smith(row, corpus.name) for row in published.SMITH_TABLE_1]
    if files := corpus.score_files("biutee"):
        found.append(systems.with_scores(systems.SW_D, files, 1.0))
    return [systems.li(FULL, corpus.settings.model.settings), *found]


def li_table_3(corpus: Corpus) -> Iterator[Cell]:
    examples = corpus.examples(corpus.graded)
    for row in (*published.LI_TABLE_3, LATENT_ALONE):
        # A row shares its training with its VOTE twin.
        voters = f"{row.removesuffix(' (VOTE)')} (VOTE)" in published.LI_TABLE_3
        architecture = systems.li(row, corpus.settings.model.settings, voters)
        credits = corpus.credits(corpus.trained(architecture, corpus.graded), corpus.graded)
        figures = _on_test(published.LI_TABLE_3, row, corpus) or (None, None, None)
        for kind, figure in zip(published.KINDS, figures, strict=True):
            inside = [kind in ("all", example.kind) for example in examples]
            yield from _subset(Cell(row, corpus.name, kind, figure, examples, credits), inside)


def li_table_4(corpus: Corpus) -> Iterator[Cell]:
    if corpus.name == "mc160" and "mc500" in corpus.settings.data.corpora:
        return
    for without in ((), *((group,) for group in published.LI_TABLE_4)):
        known = without and corpus.name == "mc500"
        figures = published.LI_TABLE_4[without[0]] if known else (None, None)
        for (part, suffix), figure in zip((("all", ""), ("VOTE", " (VOTE)")), figures, strict=True):
            architecture = systems.li(f"h_g + h_t{suffix}", corpus.settings.model.settings, True)
            credits = corpus.credits(corpus.trained(architecture, ("dev",), without), ("dev",))
            row = f"without {without[0]}" if without else "all features"
            yield Cell(row, corpus.name, part, figure, corpus.examples(("dev",)), credits)


def smith_table_1(corpus: Corpus) -> Iterator[Cell]:
    for row in published.SMITH_TABLE_1:
        credits = corpus.credits(corpus.fixed(systems.smith(row, corpus.name)), DEVELOPMENT)
        figure = _figure(published.SMITH_TABLE_1, row, corpus)
        yield Cell(row, corpus.name, "all", figure, corpus.examples(DEVELOPMENT), credits)


def smith_table_2(corpus: Corpus) -> Iterator[Cell]:
    rows = {row: systems.smith(row, corpus.name) for row in ("SW+D", "Final system")}
    if files := corpus.score_files("biutee"):
        # The baseline's weight is not published, so it is chosen on train+dev.
        rows["SW+D + RTE"] = max(
            (systems.with_scores(systems.SW_D, files, w) for w in _BASELINE_ENTAILMENT_WEIGHTS),
            key=lambda architecture: corpus.credits(corpus.fixed(architecture), DEVELOPMENT).mean(),
        )
        rows["Final system + RTE"] = _final_system(corpus)
    if corpus.entailment:
        rows[STAND_IN] = systems.smith_rte(corpus.name, corpus.settings.model.settings)
    for row, architecture in rows.items():
        figure = _on_test(published.SMITH_TABLE_2, row, corpus)
        credits = corpus.credits(corpus.fixed(architecture), corpus.graded)
        yield Cell(row, corpus.name, "all", figure, corpus.examples(corpus.graded), credits)


def smith_table_3(corpus: Corpus) -> Iterator[Cell]:
    examples = corpus.examples(corpus.graded)
    credits = corpus.credits(corpus.fixed(_final_system(corpus)), corpus.graded)
    members = dict(
        zip(CLASSES, class_members(corpus.encoded(corpus.graded)).T.tolist(), strict=True)
    )
    for row in published.SMITH_TABLE_3:
        figure = _on_test(published.SMITH_TABLE_3, row, corpus)
        inside = members.get(row) or [example.kind == row for example in examples]
        yield from _subset(Cell(row, corpus.name, "all", figure, examples, credits), inside)


def authors_scores(corpus: Corpus, splits: Splits = DEVELOPMENT) -> Iterator[tuple[float, ...]]:
    """What Smith et al.'s own system, without RTE, gave these questions."""
    for split in splits:
        for path in corpus.score_files("norte", (split,)):
            yield from scores_for(path, corpus.examples((split,)))


def smith_agreement(corpus: Corpus) -> Iterator[Cell]:
    """Here a question earns credit if we pick what the authors' system picked, right or wrong."""
    on_test = corpus.graded == ("test",) and any(corpus.score_files("norte", ("test",), False))
    for splits in (DEVELOPMENT, *[corpus.graded] * on_test):
        if theirs := list(authors_scores(corpus, splits)):
            ours = corpus.scores(corpus.fixed(systems.smith("Final system", corpus.name)), splits)
            same = np.argmax(theirs, 1) == np.argmax(ours, -1).T
            row = "+".join(splits)
            yield Cell(row, corpus.name, "all", None, corpus.examples(splits), same)


def _final_system(corpus: Corpus) -> Architecture:
    """With entailment, if its scores were given."""
    final, files = systems.smith("Final system", corpus.name), corpus.score_files("biutee")
    if not files:
        return final
    return systems.with_scores(final, files, systems.ENTAILMENT_WEIGHTS[corpus.name])


def _figure(table: Mapping[str, Any], row: str, corpus: Corpus) -> Any:
    if row not in table or corpus.name not in published.CORPORA:
        return None
    return table[row][published.CORPORA.index(corpus.name)]


def _on_test(table: Mapping[str, Any], row: str, corpus: Corpus) -> Any:
    """A published test figure never stands beside one of ours from dev."""
    return _figure(table, row, corpus) if corpus.graded == ("test",) else None


def _subset(cell: Cell, inside: list[bool]) -> Iterator[Cell]:
    if any(inside):
        examples = list(compress(cell.examples, inside))
        yield replace(cell, examples=examples, credits=cell.credits[:, inside])
