"""What is known of English words apart from any parser: function words, stems, common words."""

from functools import cache
from importlib.resources import files

import Stemmer

_FUNCTION_WORDS = """a an the this that these those some any be have do will would can could shall
    should may might must i me my mine you your yours he him his she her hers it its we us our ours
    they them their theirs myself yourself himself herself itself ourselves themselves what which
    who whom whose where when why how to of in on at by for with from as into onto about and or but
    so if because than then there 's ' very too also just"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
"""Lemmas that say too little to match on."""


def stem(word: str) -> str:
    """The Snowball stem of a word in lower case."""
    return Stemmer.Stemmer("english").stemWord(word)  # A stemmer must not be shared by threads.


def is_common_word(word: str) -> bool:
    """Whether this shares its stem with one of the 20,000 commonest English words."""
    return stem(word.lower()) in _common_stems()


@cache
def _common_stems() -> frozenset[str]:
    text = files(__package__).joinpath("common_words.txt").read_text(encoding="utf-8")
    _credit, words = text.split("\n\n")
    return frozenset(map(stem, words.split()))
