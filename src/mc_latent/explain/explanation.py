"""Why a reader chose an option: the facts, and every form that they are shown in."""

from dataclasses import dataclass, fields
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import TYPE_CHECKING

import msgspec

from mc_latent.data import Example, open_output
from mc_latent.errors import InputError
from mc_latent.explain.facts import Option, Pronoun, Sentence, Support

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

FORMAT = 1


@dataclass(frozen=True, repr=False)
class Explanation:
    """Plain data, with no tensor and no model. An `option` is an index or a letter."""

    example: Example
    classes: list[str]
    sentences: list[Sentence]
    pronouns: list[Pronoun]
    options: list[Option]
    index: int
    """The chosen option."""
    edits: tuple[str, ...] = ()
    """What-if changes, in words."""
    scores_before: tuple[float, ...] = ()
    """Each option's score before those changes."""

    @property
    def answer(self) -> str:
        return self.options[self.index].text

    @property
    def scores(self) -> list[float]:
        return [option.score for option in self.options]

    @property
    def runner_up(self) -> int:
        """The best option that does not repeat the chosen one, if there is any."""
        others = [index for index in range(len(self.options)) if index != self.index]
        chosen = self.answer.split()
        return max(others, key=lambda n: (self.options[n].text.split() != chosen, self.scores[n]))

    @property
    def margin(self) -> float:
        """The chosen option's lead over the runner-up, in probability."""
        return self.options[self.index].probability - self.options[self.runner_up].probability

    def option_index(self, option: int | str | None) -> int:
        """An index or a letter as an index; None is the chosen option."""
        letters = list(LETTERS[: len(self.options)])
        if option is None:
            return self.index
        if isinstance(option, str) and option.upper() in letters:
            return letters.index(option.upper())
        if option not in range(len(letters)):
            last = len(letters) - 1
            raise InputError(f"no option {option!r}; use A to {letters[last]}, or 0 to {last}")
        return int(option)

    def supports(self, option: int | str | None = None) -> dict[str, Support]:
        """An option's alignments, by scorer."""
        parts = self.options[self.option_index(option)].parts
        return {part.scorer: part.support for part in parts if part.support is not None}

    def support(self, scorer: str | None = None, option: int | str | None = None) -> Support:
        """One scorer's alignment; by default that of `main_scorer`."""
        supports = self.supports(option)
        name = scorer or self.main_scorer
        if name not in supports:
            choices = f"choose from {', '.join(supports)}" if supports else "the model has none"
            raise InputError(f"no scorer {f'{name!r} ' if name else ''}with alignments; {choices}")
        return supports[name]

    @property
    def main_scorer(self) -> str:
        """The scorer that aligns the most words for the chosen option; empty if none aligns."""
        supports = self.supports()
        return max(supports, key=lambda name: len(supports[name].aligned), default="")

    def sentence_text(self, number: int) -> str:
        sentence = self.sentences[number - 1]
        return self.example.passage[sentence.start : sentence.end]

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        from mc_latent.explain.picture import fragment, page

        if path is not None:
            with open_output(path) as file:
                file.write(page(self))
        return fragment(self)

    def to_text(self, width: int = 100) -> str:
        """The form for a terminal."""
        from mc_latent.explain.terminal import as_text

        return as_text(self, width)

    def to_json(self) -> str:
        facts = {each.name: getattr(self, each.name) for each in fields(Explanation)}
        return msgspec.json.encode({"format": FORMAT, **facts}).decode()

    def table(self, name: str) -> "DataFrame":
        """One of "options", "scorers", "features", "alignments", "max_marginals", "sentences"."""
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
