"""Held-out questions must not be among those that a model learns from."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from mc_latent.data.example import Example
from mc_latent.errors import InputError, brief


def check_held_out(
    train: Iterable[Example], held_out: Sequence[Example], names: tuple[str, str] = ("train", "dev")
) -> None:
    """Refuse questions that are in both sets, whatever their ids, case, spacing and option order.

    >>> seen = Example("Ada ran.", "Who ran?", ["Ada", "Bo"])
    >>> check_held_out([seen], [Example("Ada ran.", "Did Bo run?", ["Yes", "No"])])
    """
    numbers = {_content(example): number for number, example in enumerate(train, 1)}
    shared = [(n, each) for n, each in enumerate(held_out, 1) if _content(each) in numbers]
    if shared:
        number, example = shared[0]
        raise InputError(
            f"{names[1]} shares {len(shared):,} of its {len(held_out):,} questions with "
            f"{names[0]}, so its accuracy would mislead: its question {number} "
            f"({brief(example.question)}) is question {numbers[_content(example)]} there; "
            "keep each question in one of the two"
        )


def _content(example: Example) -> tuple[str, str, frozenset[str]]:
    return _fold(example.passage), _fold(example.question), frozenset(map(_fold, example.options))


@lru_cache(maxsize=32)  # A passage's questions follow one another.
def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
