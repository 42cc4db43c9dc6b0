"""All that is known about one decision. Pictures, tables and figures are functions of it."""

from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_uppercase as LETTERS

import torch

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.explain.facts import Option, Pronoun, Sentence, WordAlignment
from mc_latent.explain.marks import MarkedText
from mc_latent.features.canonical import canonical
from mc_latent.model.decision import best_options


@dataclass(frozen=True, repr=False)
class Findings:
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
    off: tuple[str, ...] = ()
    """The scorers that those changes turned off."""
    answerable: float | None = None
    """The probability that the passage settles the question; None if the model cannot say."""
    read: tuple[int, ...] = ()
    """The sentences that a language model or a judge read."""
    guide: dict[int, float] = field(default_factory=dict)
    """By sentence: a guide's probability that it holds the answer, before any option is seen."""

    @property
    def answer(self) -> str:
        return self.options[self.index].text

    @property
    def scores(self) -> list[float]:
        return [option.score for option in self.options]

    @cached_property
    def runner_up(self) -> int:
        """The best option that does not repeat the chosen one, if there is any."""
        others = [index for index in range(len(self.options)) if index != self.index]
        repeats = self._repeats(self.index)
        return max(others, key=lambda n: (n not in repeats, self.scores[n]))

    @property
    def margin(self) -> float:
        """The chosen option's lead over the runner-up in probability, each with its repeats."""
        chosen, rival = (
            sum(self.options[n].probability for n in self._repeats(index))
            for index in (self.index, self.runner_up)
        )
        return max(chosen - rival, 0.0)

    @cached_property
    def tied(self) -> list[int]:
        """The options that share the best score; empty if the chosen one stands alone."""
        best = best_options(torch.tensor(self.scores, dtype=torch.float64)).tolist()
        shared = best[self.runner_up] and self.runner_up not in self._repeats(self.index)
        return [index for index, is_best in enumerate(best) if shared and is_best]

    @property
    def is_wrong(self) -> bool:
        """Whether the right option is known, and is neither chosen nor tied with the chosen."""
        right = set(self.example.right_options)
        return bool(right) and right.isdisjoint([self.index, *self.tied])

    @cached_property
    def weighed(self) -> list[str]:
        """The parts that add to some option's score."""
        by_part = zip(*(option.parts for option in self.options), strict=True)
        return [parts[0].scorer for parts in by_part if any(part.score for part in parts)]

    @cached_property
    def passage(self) -> MarkedText:
        example = self.example
        return MarkedText(example.passage, self.sentences, self.pronouns, example.evidence)

    @cached_property
    def gold(self) -> list[int]:
        """The sentences that overlap the example's gold evidence."""
        passage, spans = self.example.passage, self.example.evidence
        return [
            each.number
            for each in self.sentences
            if any(
                passage[max(start, each.start) : min(end, each.end)].strip() for start, end in spans
            )
        ]

    @property
    def read_in_part(self) -> bool:
        return 0 < len(self.read) < sum(each.status != "removed" for each in self.sentences)

    @property
    def read_by(self) -> str:
        return "judge" if any(option.verdict for option in self.options) else "language model"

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

    def aligned_option(self, option: int | str | None) -> int:
        """The option itself, or the one whose alignment it takes."""
        index = self.option_index(option)
        return index if (anchor := self.options[index].anchor) is None else anchor

    def supports(self, option: int | str | None = None) -> dict[str, WordAlignment]:
        """An option's alignments, by scorer."""
        parts = self.options[self.option_index(option)].parts
        return {part.scorer: part.support for part in parts if part.support is not None}

    def support(self, scorer: str | None = None, option: int | str | None = None) -> WordAlignment:
        """One scorer's alignment; by default that of `main_scorer`."""
        supports = self.supports(option)
        name = scorer or self.main_scorer
        if name not in supports:
            choices = f"choose from {', '.join(supports)}" if supports else "the model has none"
            if self.read and not supports:
                choices = f"the {self.read_by} read all there is to read, and decided alone"
            raise InputError(f"no scorer {f'{name!r} ' if name else ''}with alignments; {choices}")
        return supports[name]

    @property
    def main_scorer(self) -> str:
        """The scorer that aligns the most words for the chosen option; empty if none aligns."""
        supports = self.supports()
        return max(supports, key=lambda name: len(supports[name].aligned), default="")

    def sentence_text(self, number: int) -> str:
        return self.passage.sentence(number)

    def _repeats(self, index: int) -> list[int]:
        """The options that the model cannot tell from this one, itself included."""
        places = canonical(self.example)[1]
        return [n for n, place in enumerate(places) if place == places[index]]
