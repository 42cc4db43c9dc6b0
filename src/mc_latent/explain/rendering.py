"""The templates: HTML and SVG in which radio buttons and CSS do what scripts usually do."""

import re
from functools import cache
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mc_latent.data import open_output
from mc_latent.explain.formatting import clip, percent, sentence_list, source_name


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
        percent=percent,
        clip=clip,
        sentence_list=sentence_list,
        source_name=source_name,
        preformatted=_preformatted,
        set=set,
    )
    environment.globals.update(LETTERS=LETTERS, asset=asset)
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


def styled(picture: str, text: str, title: str, path: str | Path | None = None) -> str:
    """For a notebook or another page. Where styles are stripped, `text` shows instead.

    With `path`, it is also saved as a page of its own.
    """
    if path is not None:
        with open_output(path) as file:
            file.write(page(picture, title))
    return render("fragment.html", picture=Markup(picture), text=text)


def page(picture: str, title: str) -> str:
    return render("page.html", title=title, picture=Markup(picture))


def _preformatted(text: str) -> Markup:
    """For a <pre>. A blank line would end the block in Markdown, and sanitisers escape <br>."""
    return escape(text).replace("\n", Markup("&#10;"))
