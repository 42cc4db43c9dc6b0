"""The picture: HTML and SVG in which radio buttons and CSS do what scripts usually do."""

import re
from functools import cache
from string import ascii_uppercase as LETTERS
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mc_latent.explain import marks
from mc_latent.explain.arcs import PlacedArc
from mc_latent.explain.comparison import compare, decisive, rival_of
from mc_latent.explain.findings import Findings
from mc_latent.explain.grid import make_grid, worst_shortfall
from mc_latent.explain.numbers import Numbers, percent
from mc_latent.explain.terminal import as_text

_CORNER = 7


@cache
def templates() -> Environment:
    """Every value that a template prints is escaped."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
    )
    environment.filters.update(
        percent=percent, clip=marks.clip, preformatted=_preformatted, set=set
    )
    environment.globals.update(
        LETTERS=LETTERS,
        marks=marks,
        arc_path=_arc_path,
        rival_of=rival_of,
        decisive=decisive,
        asset=asset,
    )
    # On anything that takes focus: otherwise JupyterLab keeps the arrow and Enter keys for itself.
    environment.globals["OWN_KEYS"] = "data-lm-suppress-shortcuts"
    return environment


@cache
def asset(name: str) -> Markup:
    """A style sheet or script from the templates' folder."""
    return Markup(templates().get_template(name).render())


def render(template: str, **values: Any) -> str:
    # A blank line would end the HTML block in Markdown, and indentation is a third of the size.
    return re.sub(r"(?<=>)\n\s*(?=<)", "", templates().get_template(template).render(values))


def body(why: Findings, editable: bool = False, empty_folds: bool = False) -> str:
    """The picture without its style sheet.

    `editable` adds what the widget listens to. `empty_folds` leaves the folded sentences to the
    report, which holds them once for all of a passage's questions.
    """
    options = range(len(why.options))
    comparisons = [compare(why, option) for option in options]
    leads = [
        abs(row.lead) for rows in comparisons for each in rows for row in (each, *each.features)
    ]
    return render(
        "picture.html",
        why=why,
        editable=editable,
        empty_folds=empty_folds,
        numbers=Numbers.to_fit(why.scores),
        comparisons=comparisons,
        longest_lead=max(leads) or 1,
        grids=[
            {name: make_grid(why, each) for name, each in why.supports(n).items()} for n in options
        ],
        scales={name: worst_shortfall(why, name) for name in why.supports()},
    )


def fragment(why: Findings) -> str:
    """For a notebook or another page. Where styles are stripped, the text form shows instead."""
    return render("fragment.html", picture=Markup(body(why)), text=as_text(why))


def page(why: Findings) -> str:
    return render("page.html", title=why.example.question, picture=Markup(body(why)))


def _preformatted(text: str) -> Markup:
    """For a <pre>. A blank line would end the block in Markdown, and sanitisers escape <br>."""
    return escape(text).replace("\n", Markup("&#10;"))


def _arc_path(placed: PlacedArc, base: float) -> str:
    """Up, across and down with round corners, then an arrowhead."""
    turn = _CORNER if placed.end > placed.start else -_CORNER
    return (
        f"M{placed.start:g} {base:g}v{_CORNER - placed.height:g}q0 -{_CORNER} {turn} -{_CORNER}"
        f"H{placed.end - turn:g}q{turn} 0 {turn} {_CORNER}V{base - 1:g}l-2.5 -4.5m5 0l-2.5 4.5"
    )
