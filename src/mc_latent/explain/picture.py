"""The picture: HTML and SVG in which radio buttons and CSS do what scripts usually do."""

import re
from functools import cache
from string import ascii_uppercase as LETTERS
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from mc_latent.explain import marks
from mc_latent.explain.arcs import PlacedArc
from mc_latent.explain.comparison import compare, decisive, rival_of
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.grid import make_grid, worst_shortfall
from mc_latent.explain.numbers import Numbers, percent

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
    environment.filters.update(percent=percent, clip=marks.clip)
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


def body(explanation: Explanation, editable: bool = False) -> str:
    """The picture without its style sheet. `editable` adds what the widget listens to."""
    options = range(len(explanation.options))
    comparisons = [compare(explanation, option) for option in options]
    leads = [
        abs(row.lead) for rows in comparisons for each in rows for row in (each, *each.features)
    ]
    return render(
        "picture.html",
        why=explanation,
        editable=editable,
        numbers=Numbers.to_fit(explanation.scores),
        comparisons=comparisons,
        longest_lead=max(leads) or 1,
        grids=[
            {name: make_grid(explanation, each) for name, each in explanation.supports(n).items()}
            for n in options
        ],
        scales={name: worst_shortfall(explanation, name) for name in explanation.supports()},
    )


def fragment(explanation: Explanation) -> str:
    """For a notebook or another page. Where styles are stripped, the text form shows instead."""
    return render("fragment.html", picture=Markup(body(explanation)), text=explanation.to_text())


def page(explanation: Explanation) -> str:
    return render(
        "page.html", title=explanation.example.question, picture=Markup(body(explanation))
    )


def _arc_path(placed: PlacedArc, base: float) -> str:
    """Up, across and down with round corners, then an arrowhead."""
    turn = _CORNER if placed.end > placed.start else -_CORNER
    return (
        f"M{placed.start:g} {base:g}v{_CORNER - placed.height:g}q0 -{_CORNER} {turn} -{_CORNER}"
        f"H{placed.end - turn:g}q{turn} 0 {turn} {_CORNER}V{base - 1:g}l-2.5 -4.5m5 0l-2.5 4.5"
    )
