"""Tells when text is plainly not English, so that an English model need not guess at it."""

from functools import cache, lru_cache

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from mc_latent.data import Example
from mc_latent.errors import InputError, brief
from mc_latent.text.lexicon import FUNCTION_WORDS, is_common_word
from mc_latent.text.normalization import normalize

_NAMES = {"de": "German", "es": "Spanish", "fr": "French", "it": "Italian", "pt": "Portuguese"}
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]+")
_LATIN = regex.compile(r"\p{Latin}")
_QUOTED = regex.compile(r"""(?<!\w)(["']).{1,200}?\1(?!\w)""")
_SAMPLES, _SAMPLE_CHARACTERS = 4, 1_000
_ENGLISH_FUNCTION_SHARE = 0.25  # No other language has as many of English's function words.
_ENGLISH_COMMON_SHARE = 0.75  # Nor as many of its common words.
_FEWEST_WORDS, _FEWEST_OTHER_LETTERS = 6, 6
_OTHER_LETTERS_PER_LATIN = 10  # So that "met" between two names in another script is enough.
_LIKELY, _UNLIKELY = 0.4, 0.001


def require_english(example: Example, asked: str = "the question") -> None:
    """Refuse a passage or question in another language. Options may be in any: they are short."""
    names = [f"source {brief(source.name)}" for source in example.sources] or ["the passage"]
    for name, text in zip([*names, asked], [*example.texts, example.question], strict=True):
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
    words = _WORD.findall(_QUOTED.sub(" ", normalize(sample).text))
    unnamed = (word for word in words if word.lower() in FUNCTION_WORDS or not word[0].isupper())
    plain = list(map(str.lower, unnamed))
    latin = [word for word in plain if _LATIN.match(word)]
    latin_letters = sum(map(len, latin))
    other_letters = sum(map(len, plain)) - latin_letters
    if other_letters >= max(_FEWEST_OTHER_LETTERS, _OTHER_LETTERS_PER_LATIN * latin_letters):
        return "another script"
    if (  # Most text is settled without the identifier, which takes 100 MB.
        len(latin) < _FEWEST_WORDS
        or sum(word in FUNCTION_WORDS for word in latin) >= _ENGLISH_FUNCTION_SHARE * len(latin)
        or sum(map(is_common_word, latin)) > _ENGLISH_COMMON_SHARE * len(latin)
    ):
        return None
    (code, chance), *_ = chances = _identifier().rank(" ".join(latin))
    is_other = chance >= _LIKELY and dict(chances)["en"] < _UNLIKELY
    return _NAMES.get(code, f"the language with the ISO code {code}") if is_other else None


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
