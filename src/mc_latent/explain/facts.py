"""What an explanation is made of. Options count from 0; sentences from 1, as in the picture."""

from msgspec import Struct

Offsets = tuple[int, int]
REMAINDER = "remainder"
"""The name of the contribution that holds what the features leave of a score."""


class Sentence(Struct, frozen=True):
    """`passage[start:end]`."""

    number: int
    start: int
    end: int
    status: str = ""
    """"forbidden" or "removed" after that edit."""
    source: str = ""
    """Which of several sources it is in."""


class Pronoun(Struct, frozen=True):
    """`passage[start:end]`, and the words that it was read as."""

    start: int
    end: int
    referent: str


class Word(Struct, frozen=True):
    """A token of the aligned text, or one of h_s's two sentence variables."""

    text: str
    frame: str = ""
    sentence: int | None = None
    """Its support; None for a word with no hidden variable."""
    match: Offsets | None = None
    """The offsets of the passage word that it matches there."""
    max_marginals: dict[int, float] = {}
    """By sentence: the scorer's best score with the word there, before any pin."""
    pinned: bool = False
    share: float | None = None
    """What its own potential adds to the scorer's score."""
    unmatched: bool = False
    """It had to go somewhere, and the passage word at `match` is not like it."""
    unsupported: bool = False
    """It is a claim's, and the sources do not bear it out."""


class Arc(Struct, frozen=True):
    """A dependency or a frame's role, between positions in `WordAlignment.words`."""

    head: int
    dependent: int
    label: str
    share: float | None = None
    """What the edge between its two words adds to the scorer's score."""


class WordAlignment(Struct, frozen=True):
    """One latent scorer's alignment for one option."""

    words: list[Word]
    arcs: list[Arc]
    rank: int = 1
    """1 for the best alignment, 2 for the next."""
    is_last: bool = False
    """Whether no alignment ranks below it."""

    @property
    def aligned(self) -> list[Word]:
        return [word for word in self.words if word.sentence is not None]

    @property
    def matches(self) -> set[Offsets]:
        """The offsets of the passage words that its words match."""
        return {word.match for word in self.words if word.match and not word.unmatched}

    @property
    def shortfalls(self) -> dict[tuple[int, int], float]:
        """By (position, sentence): how far that max-marginal is below the best score."""
        cells = {
            (position, sentence): score
            for position, word in enumerate(self.words)
            for sentence, score in word.max_marginals.items()
        }
        best = max(cells.values(), default=0.0)
        return {cell: best - score for cell, score in cells.items()}


class Contribution(Struct, frozen=True):
    """What one feature adds to a scorer's score."""

    table: str
    feature: str
    group: str
    score: float
    description: str = ""


class Part(Struct, frozen=True):
    """What one scorer adds to one option's final score."""

    scorer: str
    symbol: str
    score: float
    features: list[Contribution]
    """They add up to `score`. Empty for a scorer that weighs no features, such as VOTE."""
    support: WordAlignment | None
    description: str = ""


class Option(Struct, frozen=True):
    """An option, and the parts that add up to its score."""

    text: str
    score: float
    probability: float
    evidence: list[int]
    """Sentence numbers, best first. It may be empty."""
    parts: list[Part]
    anchor: int | None = None
    """For one with no words to align, such as "no": the option whose alignment it takes."""
    statement: str = ""
    """The question and this option as the one sentence that a judge was given."""
    verdict: dict[str, float] = {}
    """The judge's probabilities of "supported", "contradicted" and "not stated"."""
    attention: dict[int, float] = {}
    """By sentence: where a language model looked, swayed a little by the scorers' support."""

    @property
    def matches(self) -> set[Offsets]:
        return {span for part in self.parts if part.support for span in part.support.matches}
