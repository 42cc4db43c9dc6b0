"""One multiple-choice question about a passage, and the checks that every question passes."""

import operator
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

import regex

from mc_latent.errors import InputError, brief

MAX_PASSAGE_CHARACTERS = 2_000_000
"""For several sources, in all."""
MAX_SOURCES = 1_000
MAX_QUESTION_CHARACTERS = 5_000
MAX_OPTION_CHARACTERS = 5_000

_VISIBLE = regex.compile(
    r"[^\s\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\N{BRAILLE PATTERN BLANK}]"
)
_BETWEEN_SOURCES = "\n\n---\n\n"


class Source(NamedTuple):
    """One of several texts that a question is about, and where it lies in `Example.passage`."""

    name: Any
    """Its key in the mapping that was given, or its index in the list."""
    start: int
    end: int


@dataclass(frozen=True)
class Example:
    """A question, its options and, when known, its gold labels.

    Text is kept exactly as given, so that offsets hold in the user's original.

    Examples:
        >>> Example("Ada ran.", "Who ran?", ["Ada", "Bo", "Ada"], answer=0).right_options
        (0, 2)
        >>> Example("Ada ran.", "Who ran?", ["Ada"])
        Traceback (most recent call last):
        mc_latent.errors.InputError: a question needs 2 to 26 options, not 1
    """

    passage: str
    question: str
    options: tuple[str, ...]
    answer: int | None = None
    """The right option's 0-based index."""
    id: str | None = None
    evidence: tuple[tuple[int, int], ...] = ()
    """Gold evidence, as (start, end) character offsets into the passage."""
    kind: str | None = None
    """MCTest's label for how many sentences the answer needs: "one" or "multiple"."""
    sources: tuple[Source, ...] = ()
    """The texts that `from_sources` joined into the passage; none for a lone text."""

    @classmethod
    def from_sources(
        cls, sources: Any, question: str, options: Sequence[str], **labels: Any
    ) -> "Example":
        """A question about a text, a list of texts, or a mapping from names to texts.

        Models read each source on its own: no sentence, pronoun, context or distance runs from one
        into the next.

        >>> both = Example.from_sources({"memo": "Ada ran.", "faq": "Bo sat."}, "Who?", ["A", "B"])
        >>> both.texts, both.source_at(both.passage.index("Bo")).name
        (('Ada ran.', 'Bo sat.'), 'faq')
        """
        if not isinstance(sources, Mapping | list | tuple):
            return cls(sources, question, options, **labels)  # type: ignore[arg-type]
        if not 1 <= len(sources) <= MAX_SOURCES:
            raise InputError(f"expected 1 to {MAX_SOURCES:,} sources, not {len(sources):,}")
        texts = sources if isinstance(sources, Mapping) else dict(enumerate(sources))
        placed, start = [], 0
        for name, text in texts.items():
            check_text(text, f"source {brief(name)}", MAX_PASSAGE_CHARACTERS)
            placed.append(Source(name, start, start + len(text)))
            start += len(text) + len(_BETWEEN_SOURCES)
        if placed[-1].end > MAX_PASSAGE_CHARACTERS:
            raise InputError(
                f"the sources take {placed[-1].end:,} characters together; "
                f"the limit is {MAX_PASSAGE_CHARACTERS:,}"
            )
        passage = _BETWEEN_SOURCES.join(texts.values())
        return cls(passage, question, options, sources=tuple(placed), **labels)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        check_text(self.passage, "the passage", MAX_PASSAGE_CHARACTERS)
        check_text(self.question, "the question", MAX_QUESTION_CHARACTERS)
        object.__setattr__(self, "options", _checked_options(self.options))
        object.__setattr__(self, "evidence", _checked_spans(self.evidence, len(self.passage)))
        if self.sources and self.sources[-1].end != len(self.passage):
            raise InputError("the sources are not this passage's; use Example.from_sources")
        if self.answer is not None:
            object.__setattr__(self, "answer", _checked_answer(self.answer, len(self.options)))
        for name, label in (("the id", self.id), ("the kind", self.kind)):
            if label is not None:
                check_text(label, name, MAX_QUESTION_CHARACTERS)

    @property
    def texts(self) -> tuple[str, ...]:
        """Each source's text, or the lone passage."""
        return tuple(self.passage[start:end] for _, start, end in self.sources) or (self.passage,)

    def source_at(self, offset: int) -> Source:
        """The source that holds this character of the passage. A lone text's name is None."""
        sources = self.sources or (Source(None, 0, len(self.passage)),)
        return sources[bisect_right(sources, offset, key=lambda source: source.start) - 1]

    def source_start(self, name: Any) -> int:
        """What to add to an offset into this source, for one into the passage."""
        return next((source.start for source in self.sources if source.name == name), 0)

    @property
    def right_options(self) -> tuple[int, ...]:
        """The answer's index and those of its duplicates; empty when the answer is unknown."""
        if self.answer is None:
            return ()
        right = self.options[self.answer].split()
        return tuple(index for index, text in enumerate(self.options) if text.split() == right)


def check_text(text: object, name: str, limit: int) -> None:
    if text is None:
        raise InputError(f"{name} is missing")
    if not isinstance(text, str):
        raise InputError(f"{name} must be text, not {type(text).__name__}")
    if len(text) > limit:
        raise InputError(f"{name} has {len(text):,} characters; the limit is {limit:,}")
    if not _VISIBLE.search(text):
        raise InputError(f"{name} is empty" + ", but for invisible characters" * bool(text.strip()))
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{name} is not valid Unicode: a lone surrogate at character {error.start}"
        ) from None


def _checked_options(options: Any) -> tuple[str, ...]:
    # A string would become its letters, a mapping its keys, and a set has no order.
    if isinstance(options, str | bytes | Mapping | Set) or not isinstance(options, Collection):
        raise InputError(f"the options must be a list of texts, not {type(options).__name__}")
    if not 2 <= len(options) <= len(LETTERS):
        raise InputError(f"a question needs 2 to {len(LETTERS)} options, not {len(options)}")
    for letter, option in zip(LETTERS, options, strict=False):
        check_text(option, f"option {letter}", MAX_OPTION_CHARACTERS)
    return tuple(options)


def _checked_answer(answer: Any, count: int) -> int:
    if isinstance(answer, bool) or not hasattr(answer, "__index__"):
        raise InputError(f"the answer must be a 0-based index, not {type(answer).__name__}")
    if not 0 <= answer < count:
        raise InputError(
            f"answer {brief(answer)} is out of range: {count} options have indices 0 to {count - 1}"
        )
    return operator.index(answer)


def _checked_spans(evidence: Any, length: int) -> tuple[tuple[int, int], ...]:
    try:
        spans = tuple((operator.index(start), operator.index(end)) for start, end in evidence)
    except (TypeError, ValueError):
        raise InputError("the evidence must be a list of start and end offsets") from None
    for span in spans:
        if not 0 <= span[0] < span[1] <= length:
            raise InputError(
                f"evidence {brief(span)} is not a span of the passage's {length:,} characters"
            )
    return spans
