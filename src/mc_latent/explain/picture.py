"""The picture of an answer: its options, bars, passage and alignments."""

from itertools import groupby

from mc_latent.explain.comparison import compare, rival_of, what_decided
from mc_latent.explain.facts import Sentence
from mc_latent.explain.findings import Findings
from mc_latent.explain.formatting import Numbers
from mc_latent.explain.grid import make_grid, worst_shortfall
from mc_latent.explain.rendering import render

_SHOWN_WHOLE = 1_500
"""Characters. A longer passage opens only the sentences that matter."""


def body(why: Findings, editable: bool = False, empty_folds: bool = False) -> str:
    """The picture without its style sheet.

    `editable` adds what the widget listens to. `empty_folds` leaves the folded sentences to the
    report, which holds them once for all of a passage's questions.
    """
    options, numbers = range(len(why.options)), Numbers.to_fit(why.scores)
    comparisons = [compare(why, option) for option in options]
    rows = [row for each in comparisons for row in each.values()]
    supports, leads = why.supports(), {k: row.lead for k, row in comparisons[why.index].items()}
    return render(
        "picture.html",
        why=why,
        editable=editable,
        empty_folds=empty_folds,
        numbers=numbers,
        runs=runs(why, open_edited=not editable),
        comparisons=[
            (rival_of(why, n), each.values(), what_decided(each.values()))
            for n, each in enumerate(comparisons)
        ],
        longest_lead=max(
            (abs(each.lead) for row in rows for each in (row, *row.features)), default=0
        )
        or 1,
        grids=[
            {name: make_grid(why.passage, each, numbers) for name, each in why.supports(n).items()}
            for n in options
        ],
        scales={name: worst_shortfall(why.support(name, n) for n in options) for name in supports},
        first_tab=max(
            supports,
            key=lambda name: (bool(supports[name].aligned), leads.get(name, 0)),
            default="",
        ),
    )


def runs(why: Findings, open_edited: bool = True) -> list[tuple[list[Sentence], bool]]:
    """The whole passage as runs of sentences, and whether each is folded until asked for.

    The widget leaves an edited sentence in its fold, so that it stays under the pointer.
    """
    if len(why.example.passage) <= _SHOWN_WHOLE:
        return [(why.sentences, False)]
    wanted = {n + step for n in why.options[why.index].evidence for step in (-1, 0, 1)}
    wanted.update(why.gold, *(option.evidence for option in why.options))
    wanted.update(why.read if why.read_in_part else ())
    wanted.update(each.number for each in why.sentences if open_edited and each.status)
    groups = groupby(why.sentences, lambda each: each.number in wanted)
    found = ((shown, list(group)) for shown, group in groups)
    return [(run, not shown and len(run) > 1) for shown, run in found]
