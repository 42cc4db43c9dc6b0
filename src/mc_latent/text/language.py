"""Tells when text is plainly not English, so that an English model need not guess at it."""

from functools import cache, lru_cache
from importlib import import_module

import regex

from mc_latent.data import Example
from mc_latent.errors import InputError, brief
from mc_latent.text.lexicon import FUNCTION_WORDS, is_common_word
from mc_latent.text.normalization import normalize

_LANGUAGES = {
    "af": "Afrikaans", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "German",
    "es": "Spanish", "et": "Estonian", "eu": "Basque", "fi": "Finnish", "fr": "French",
    "hr": "Croatian", "hu": "Hungarian", "id": "Indonesian", "is": "Icelandic", "it": "Italian",
    "lt": "Lithuanian", "lv": "Latvian", "nb": "Norwegian", "nl": "Dutch", "pl": "Polish",
    "pt": "Portuguese", "ro": "Romanian", "sk": "Slovak", "sl": "Slovene", "sq": "Albanian",
    "sv": "Swedish", "tl": "Tagalog", "tr": "Turkish", "vi": "Vietnamese",
}  # fmt: skip
"""Written in Latin letters, with stop words in spaCy."""

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_LATIN = regex.compile(r"\p{Latin}")
_QUOTED = regex.compile(r"""(?<!\w)(["']).{1,200}?\1(?!\w)""")
_BORROWED = regex.compile(
    r"\b(?:et al|et cetera|per (?:os|se|cent|capita)|de (?:facto|jure|novo))\b"
)
_SAMPLES, _SAMPLE_CHARACTERS = 4, 1_000
_ENGLISH_FUNCTION_SHARE = 0.25  # No other language has as many of English's function words.
_ENGLISH_COMMON_SHARE = 0.75  # Nor as many of its common words.
_FOREIGN_SHARE = 0.1  # Even Finnish and Turkish have more stop words of their own.
_FEWEST_STOP_WORDS = 3
_FEWEST_OTHER_LETTERS = 6
_OTHER_LETTERS_PER_LATIN = 10  # So that "met" between two names in another script is enough.
_SHORTEST_TELLING_WORD = 4  # Most shorter strings are a word in English and elsewhere too.


def require_english(example: Example) -> None:
    """Refuse a passage or question in another language. Options may be in any: they are short."""
    names = [f"source {brief(source.name)}" for source in example.sources] or ["the passage"]
    for name, text in zip(
        [*names, "the question"], [*example.texts, example.question], strict=True
    ):
        if language := other_language(text):
            place = f"{example.id}: " if example.id else ""
            raise InputError(
                f"{place}{name} is not English (it looks like {language}), and the shipped "
                "models read only English; translate it, or train a model with a parser for it"
            )


@lru_cache(maxsize=8)  # A passage comes back with each of its questions.
def other_language(text: str) -> str | None:
    """What the text is plainly written in, or None if it could be English.

    It takes evidence of another language. A lack of English is not enough, and names count for
    nothing, so lists, formulas and jargon pass.

    >>> other_language("Der Hund ist nicht mit ihr in den Garten gegangen.")
    'German'
    >>> other_language("Ludwig van der Rohe, José de la Cruz, Bacillus subtilis") is None
    True
    """
    step = max(len(text) // _SAMPLES, _SAMPLE_CHARACTERS)
    sample = " ".join(text[at : at + _SAMPLE_CHARACTERS] for at in range(0, len(text), step))
    words = _WORD.findall(_BORROWED.sub(" ", _QUOTED.sub(" ", normalize(sample).text)))
    plain = _without_names(words)
    latin = [word for word in plain if _LATIN.match(word)]
    latin_letters = sum(map(len, latin))
    other_letters = sum(map(len, plain)) - latin_letters
    if other_letters >= max(_FEWEST_OTHER_LETTERS, _OTHER_LETTERS_PER_LATIN * latin_letters):
        return "another script"
    if sum(word in FUNCTION_WORDS for word in latin) >= _ENGLISH_FUNCTION_SHARE * len(latin):
        return None
    if sum(map(is_common_word, latin)) > _ENGLISH_COMMON_SHARE * len(latin):
        return None
    counts = {code: sum(word in _telling_words(code) for word in latin) for code in _LANGUAGES}
    code = max(counts, key=counts.__getitem__)
    return _LANGUAGES[code] if _outweighs_english(code, latin) else None


def _without_names(words: list[str]) -> list[str]:
    """The words in lower case. "van der" and "de la" are parts of names between two capitals."""
    kinds = "".join("n" if word[0].isupper() else "p" if len(word) <= 3 else "w" for word in words)
    names = {at for name in regex.finditer("n(?:p{0,2}n)*", kinds) for at in range(*name.span())}
    lowered = enumerate(map(str.lower, words))
    return [word for at, word in lowered if at not in names or word in FUNCTION_WORDS]


def _outweighs_english(code: str, words: list[str]) -> bool:
    foreign = [word for word in words if word in _telling_words(code)]
    english = sum(map(_is_english, (word for word in words if word not in _stop_words(code))))
    enough = max(_FOREIGN_SHARE * len(words), 1.5 * english)
    return len(set(foreign)) >= _FEWEST_STOP_WORDS and len(foreign) > enough


def _is_english(word: str) -> bool:
    return word in FUNCTION_WORDS or (len(word) >= _SHORTEST_TELLING_WORD and is_common_word(word))


@cache
def _telling_words(code: str) -> set[str]:
    return _stop_words(code) - _stop_words("en")


def _stop_words(code: str) -> set[str]:
    return import_module(f"spacy.lang.{code}.stop_words").STOP_WORDS
