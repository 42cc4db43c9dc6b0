"""Why a reader chose an option, in every form that it is shown or stored in."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from mc_latent.errors import InputError
from mc_latent.explain.findings import Findings
from mc_latent.explain.picture import body
from mc_latent.explain.rendering import styled
from mc_latent.explain.terminal import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

FORMAT = 1
"""A new key with a default leaves it as it is. A key that goes or changes its meaning raises it."""


class Explanation(Findings):
    """Findings with their picture, text, tables, figures and JSON.

    pandas and Matplotlib are imported on first use, since each takes longer than a picture.
    """

    @staticmethod
    def from_json(text: str | bytes) -> "Explanation":
        """What `to_json` wrote. It needs no model, and takes no edits."""
        try:
            version = msgspec.json.decode(text, type=_Stored).format
            if version != FORMAT:
                raise InputError(
                    f"the explanation has format {version}; this version reads {FORMAT}"
                )
            return msgspec.json.decode(text, type=Explanation)
        except msgspec.DecodeError as error:
            raise InputError(f"not an explanation: {error}") from error

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        return styled(body(self), as_text(self), self.example.question, path)

    def to_text(self, width: int = 100) -> str:
        """The form for a terminal."""
        return as_text(self, width)

    def to_json(self) -> str:
        facts = {each.name: getattr(self, each.name) for each in fields(Findings)}
        return msgspec.json.encode({"format": FORMAT, **facts}).decode()

    def table(self, name: str) -> "DataFrame":
        """Some of the facts as a tidy DataFrame.

        Args:
            name: "options" has scores, probabilities and evidence. In "scorers" and "features", an
                option's rows add up to its score. "alignments", "arcs" and "max_marginals" hold
                the trees, and "sentences" the passage. "verdicts" are a judge's, and "attention"
                is a language model's.
        """
        from mc_latent.explain.tables import table

        return table(self, name)

    def plot_tree(self, scorer: str | None = None, option: int | str | None = None) -> "Figure":
        """The words, their arcs and their support sentences, for `savefig("tree.pdf")`."""
        from mc_latent.explain.figures import tree_figure

        return tree_figure(self, self.support(scorer, option))

    def plot_heat_map(self, scorer: str | None = None, option: int | str | None = None) -> "Figure":
        """The max-marginals of words by sentences, for `savefig("heat.pdf")`."""
        from mc_latent.explain.figures import heat_map_figure

        return heat_map_figure(self, self.support(scorer, option), scorer or self.main_scorer)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Explanation of {self.answer!r} for {self.example.question!r}>"

    def _repr_html_(self) -> str:
        return self.to_html()


class _Stored(msgspec.Struct):
    format: int
