"""What the numbers in an answer column mean. It is decided once, from all of them together.

A number may count from 0, count from 1, or be an option's own text. Each row rules out the
meanings that do not fit it, and the rows' shape chooses among those that remain.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain, islice, tee
from typing import Literal

from mc_latent.data.example import Example
from mc_latent.data.rows.keys import Key, Row, Series, only, options_that_say
from mc_latent.errors import InputError, brief, located

LOOKAHEAD = 1_000
"""How many rows may be held while waiting for a 0. A later row that disagrees is refused."""
SUSPICIOUS_COUNT = 20
"""So many 0-based labels of four options hold no 0 in only 0.3% of files."""

Meaning = Literal[0, 1, "text"]

_STATE_IT = (
    "say what the first option's number is with --label-base 0 or 1 "
    "(label_base= in Python, data.label_base= in training)"
)


@dataclass
class Numbering:
    """Gives rows their answers. Sources that belong together share one."""

    base: int | None = None
    """As stated by the user. Then every number is a position."""
    earlier: dict[Series, int] = field(default_factory=dict)
    """The bases of earlier sources, which a small dev set cannot show by itself."""

    def __post_init__(self) -> None:
        if self.base not in (None, 0, 1):
            raise InputError(f"label_base must be 0 or 1, not {brief(self.base)}")

    def answered(self, rows: Iterable[Row], strict: bool = True) -> Iterator[Example]:
        """Unless `strict`, a key that cannot be read is left unknown, with one warning."""
        decided: dict[Series, Sequence[Meaning]] = {}
        worded: set[Series] = set()
        has_warned = False
        [items] = tee(_until_error(rows), 1)
        for row in items:
            if isinstance(row, InputError):
                raise row
            try:
                with located(row.place):
                    for key in row.keys:
                        if key.number is None:
                            worded.add(key.series)
                        elif key.series not in decided:
                            decided[key.series] = ()  # It stays unreadable if deciding fails.
                            decided[key.series] = self._decide(key.series, row, items, worded)
                    example = _with_answer(row, decided)
            except InputError as error:
                if strict:
                    raise
                if not has_warned:
                    warnings.warn(f"answers left unknown: {error}", stacklevel=2)
                example, has_warned = row.example, True
            yield example

    def _decide(
        self, series: Series, row: Row, later: Iterator[Row | InputError], worded: set[Series]
    ) -> list[Meaning]:
        if self.base is not None:
            return [1 if self.base else 0]
        if series.is_text and series in worded:
            return ["text"]
        fitting, usual = _survey(series, chain([row], islice(copy(later), LOOKAHEAD)))
        bases = {self.earlier[series]} if series in self.earlier else set(usual)
        if len(fitting) == 1 or (series.is_text and "text" in fitting and bases == {None}):
            fitting = fitting[-1:]
        elif not usual:  # Every key is out of range, and will say so.
            fitting = [0]
        elif fitting[:2] == [0, 1]:
            if bases == {0} and len(usual) >= SUSPICIOUS_COUNT:
                raise InputError(
                    f"none of {len(usual):,} answers under {brief(series.column)} is 0, so they "
                    f"could count from 0 or from 1; {_STATE_IT}"
                )
            if bases not in ({0}, {1}):
                raise InputError(
                    f"the numbers under {brief(series.column)} could count from 0 or from 1; "
                    f"give letters, or {_STATE_IT}"
                )
            fitting.remove(0 if bases == {1} else 1)
        if usual and fitting in ([0], [1]):
            self.earlier[series] = int(fitting[0])
        return fitting


def _survey(
    series: Series, rows: Iterable[Row | InputError]
) -> tuple[list[Meaning], list[int | None]]:
    """The meanings that fit every key, and the base that each key's row suggests."""
    every: list[Meaning] = [0, 1, "text"] if series.may_be_text else [0, 1]
    usual: list[int | None] = []
    fitting, highest = every, ""
    keys = ((row, key) for row in rows if isinstance(row, Row) for key in row.keys)
    for row, key in keys:
        if key.series != series or (key.number is None and not series.is_text):
            continue
        if key.number is None:  # Among letters and texts, a number is a text too.
            return ["text"], usual
        possible = [each for each in fitting if _indices(key, each, row.example.options)]
        if not possible and key.number == 0:
            raise InputError(
                f"the numbers under {brief(series.column)} count neither from 0 nor from 1: "
                f"{highest} is past the last index, and {row.place} has 0"
            )
        if possible:  # A key that fits nothing is refused in its turn.
            if 0 in fitting and 0 not in possible:
                highest = f"{key.number} ({row.place})"
            fitting = possible
            usual.append(key.usual_base)
        if fitting in ([0], ["text"]):
            break
    return list(fitting), usual


def _indices(key: Key, meaning: Meaning, options: Sequence[str]) -> list[int]:
    if meaning == "text":
        return options_that_say(key.value, options)
    return [index for index in range(len(options)) if index + meaning == key.number]


def _with_answer(row: Row, decided: dict[Series, Sequence[Meaning]]) -> Example:
    if not row.keys:
        return row.example
    options = row.example.options
    indices = [
        key.worded_index(options)
        if key.number is None
        else _numbered_index(key, decided[key.series], options)
        for key in row.keys
    ]
    for key, index in zip(row.keys, indices, strict=True):
        if options[index].split() != options[indices[0]].split():
            both = (
                f"{brief(each.series.column)} {brief(each.value)}" for each in (row.keys[0], key)
            )
            raise InputError(f"{' and '.join(both)} name different options")
    return replace(row.example, answer=indices[0])


def _numbered_index(key: Key, meanings: Sequence[Meaning], options: Sequence[str]) -> int:
    found = [
        only(indices, key.value, options)
        for meaning in meanings
        if (indices := _indices(key, meaning, options))
    ]
    if len({tuple(options[index].split()) for index in found}) > 1:
        raise InputError(
            f"answer {key.number} is ambiguous: it could be an index or the option {key.number}; "
            f"give a letter, or if it is an index, {_STATE_IT}"
        )
    if found:
        return found[0]
    if not meanings or (base := meanings[0]) == "text":
        raise InputError(
            f"answer {brief(key.value)} is no option's text; if it is a position, {_STATE_IT}"
        )
    raise InputError(
        f"answer {brief(key.number)} is out of range: the answers count from {base}, "
        f"so {len(options)} options are {base} to {len(options) - 1 + base}"
    )


def _until_error(rows: Iterable[Row]) -> Iterator[Row | InputError]:
    """Looking ahead must not raise a later row's error before the good rows are out."""
    try:
        yield from rows
    except InputError as error:
        yield error
