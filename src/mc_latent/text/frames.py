"""FrameNet frames, from the shipped lexicon."""

import gzip
from functools import cache
from importlib.resources import files

import msgspec

from mc_latent.text.document import Document, Frame

_WORD_CLASSES = {"VERB": "v", "NOUN": "n", "ADJ": "a", "ADV": "adv", "NUM": "num"}


@cache
def _lexicon() -> dict[str, str]:
    data = files("mc_latent.text").joinpath("frame_lexicon.json.gz").read_bytes()
    return msgspec.json.decode(gzip.decompress(data), type=dict[str, str])


def find_frames(document: Document, *, arguments: bool = True) -> Document:
    """Fill `frames`. A document that has them already is returned as it is."""
    if document.frames is not None:
        return document
    lexicon = _lexicon()
    frames = tuple(
        Frame(name, index)
        for index, token in enumerate(document.tokens)
        if (name := lexicon.get(f"{token.lemma}.{_WORD_CLASSES.get(token.pos)}"))
    )
    return msgspec.structs.replace(document, frames=frames)
