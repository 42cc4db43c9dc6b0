"""An edit as the call that made it: the words that it means, and how it is said or refused."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.errors import InputError
from mc_latent.explain.edits import Edits
from mc_latent.explain.facts import Word
from mc_latent.explain.findings import Findings


@dataclass(frozen=True)
class Call:
    """A method of `WhatIf`, its arguments, and what it did in words."""

    note: str
    method: str
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def holds(self, edits: Edits) -> bool:
        """False for a rank that a pin or another rank has undone."""
        if self.method != "alternative":
            return True
        key = self.keywords["scorer"], LETTERS.index(self.keywords["option"])
        return edits.ranks.get(key) == self.arguments[0]

    def __str__(self) -> str:
        named = (f"{key}={value!r}" for key, value in self.keywords.items() if value is not None)
        return f".{self.method}({', '.join([*map(repr, self.arguments), *named])})"


def as_python(name: str, calls: Sequence[Call]) -> str:
    """One expression, with a line for each call if there are several.

    >>> as_python("why", [Call("", "pin", ("Ada", 2), {"scorer": None, "option": "B"})])
    "why.pin('Ada', 2, option='B')"
    """
    if len(calls) < 2:
        return name + "".join(map(str, calls))
    return "\n    ".join(["(", name, *map(str, calls)]) + "\n)"


def aligned_words(
    why: Findings, word: str | int, scorer: str | None, option: int | str | None
) -> dict[tuple[str, int, int], Word]:
    """The aligned words meant, under their keys in `Edits.pins`."""
    if scorer is not None or not isinstance(word, str) or not why.supports():
        why.support(scorer, option)
        scorer = scorer or why.main_scorer
    options: Sequence[int] = range(len(why.options))
    aligned = {
        (name, why.aligned_option(index), position): each
        for index in (options if option is None else [why.option_index(option)])
        for name, support in why.supports(index).items()
        for position, each in enumerate(support.words)
        if each.sentence is not None and scorer in (None, name)
    }
    wanted = word.casefold() if isinstance(word, str) else word
    found = [item for item in aligned.items() if wanted in (item[0][2], item[1].text.casefold())]
    if not found:
        choices = ", ".join(dict.fromkeys(each.text for each in aligned.values())) or "none"
        raise InputError(f"word {word!r} has no hidden variable; those with one: {choices}")
    return dict(found)


def named(
    why: Findings,
    found: Mapping[tuple[str, int, int], Word],
    word: str | int,
    scorer: str | None,
    option: int | str | None,
) -> tuple[str, str | int]:
    """The text of the words `found`, and how code should name them: by text if that is enough."""
    text = next(iter(found.values())).text
    return text, text if aligned_words(why, text, scorer, option).keys() == found.keys() else word


def scoped(
    why: Findings,
    note: str,
    method: str,
    given: Sequence[Any],
    scorer: str | None,
    option: int | str | None,
) -> Call:
    """A call that may be limited to one scorer or option."""
    letter = None if option is None else LETTERS[why.option_index(option)]
    note += (f" in {scorer.replace('_', ' ')}" if scorer else "") + (
        f" for {letter}" if letter else ""
    )
    # NumPy's integers, as from a table, would not print as plain Python.
    arguments = tuple(each if isinstance(each, str) else int(each) for each in given)
    return Call(note, method, arguments, {"scorer": scorer, "option": letter})


@contextmanager
def refusing(note: str) -> Iterator[None]:
    """Name the edit in any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot {note}: {error}") from None
