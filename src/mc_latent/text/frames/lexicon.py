"""The shipped frame lexicon, which scripts/build_frame_lexicon.py derives from FrameNet 1.7."""

import gzip
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

LEXICON_FILE = "frame_lexicon.json.gz"

RoleCounts = dict[str, tuple[str, int]]
"""From a dependency path to a frame element ("" for none) and the percentage that it fills."""


class Sense(Struct, array_like=True, omit_defaults=True, gc=False):
    """A word or phrase that evokes a frame. `before` and `after` are a phrase's other words."""

    frame: str
    word_class: str
    bias: int = 0
    weights: dict[str, int] = {}
    roles: RoleCounts = {}
    """Only where they differ from the frame's."""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class Lexicon(Struct):
    """Senses, a linear model that chooses among them, and the paths to their arguments."""

    version: Literal[1]
    senses: list[Sense]
    words: dict[str, tuple[int, ...]]
    """From "lemma.class", such as "buy.v", to indices into `senses`."""
    phrases: dict[str, tuple[int, ...]]
    """The same, from the head words of phrases."""
    event_nouns: frozenset[str]
    """Nouns such as "walk" and "decision", which make "take" or "make" a light verb."""
    frame_weights: dict[str, dict[str, int]] = {}
    """For each frame, the weight of each context feature."""
    link_weights: dict[str, int] = {}
    """For each way in which a phrase's other words can be tied to its head."""
    roles: dict[str, RoleCounts] = {}
    """For each "Frame.class"."""


@cache
def shipped_lexicon() -> Lexicon:
    packed = files(__package__).joinpath(LEXICON_FILE).read_bytes()
    return msgspec.json.decode(gzip.decompress(packed), type=Lexicon)
