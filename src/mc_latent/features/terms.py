"""A document as the things that can match: terms, n-grams and dependency edges."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from mc_latent.text.document import Document, Token
from mc_latent.text.lexicon import FUNCTION_WORDS, stem

_UP_TO_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
_TENS = "thirty forty fifty sixty seventy eighty ninety"
_NUMERALS = {str(value): word for value, word in enumerate(_UP_TO_TWENTY.split())} | {
    str(10 * value): word for value, word in enumerate(_TENS.split(), 3)
}
_NUMBER = re.compile(r"(-?\d{1,3}(?:(?:,\d\d)*,\d{3})+|-?\d+)(?:\.0+|(\.\d+))?")
_INITIALS = re.compile(r"(?:[a-z]\.)+|(?:[a-z]\.)+[a-z]")
_LATIN_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_UNDECOMPOSED_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i"}
)
_PAIRED_SIBLINGS = 8  # More would make a long list's pairs grow with its square.


def folded(word: str) -> str:
    """One form for the ways to write a word: case, accents, initials' stops, digit groups.

    >>> [folded(word) for word in ("José", "U.S.", "1,000.00", "1,5")]
    ['jose', 'us', '1000', '1,5']
    """
    word = word.lower()
    if not word.isascii():
        letters = unicodedata.normalize("NFD", word).translate(_UNDECOMPOSED_LETTERS)
        word = _LATIN_ACCENTS.sub("", letters)
    if word.isalpha():
        return word
    if number := _NUMBER.fullmatch(word):
        return number[1].replace(",", "") + (number[2] or "")
    return word.replace(".", "") if _INITIALS.fullmatch(word) else word


@lru_cache(maxsize=1 << 16)
def term_of(lemma: str) -> str:
    """What a word must share with another to match it; empty for punctuation."""
    if not any(character.isalnum() for character in lemma):
        return ""
    # Options are fragments, so their lemmas are unreliable ("swimming" as a noun): stem them too.
    word = folded(lemma)
    return stem(_NUMERALS.get(word, word))


FUNCTION_TERMS = frozenset(map(term_of, FUNCTION_WORDS))


def _token_term(token: Token) -> str:
    """A noun or initials spelt like a function word ("Will", "a can") get a term of their own."""
    term = term_of(token.lemma)
    if term in FUNCTION_TERMS and (token.pos in ("NOUN", "PROPN") or "." in token.lemma):
        return term.upper()
    return term


def signs_differ(options: Sequence[Document]) -> bool:
    """Whether it takes a sign to tell options apart, as in "$5", "£5" and "5%"."""
    signs = {frozenset(filter(None, map(_sign_name, option.tokens))) for option in options}
    return len(signs - {frozenset()}) > 1


def spell_signs(document: Document) -> Document:
    """The document with "pound" as the lemma of "£", and so on, which makes the signs words."""
    tokens = (replace(token, lemma=_sign_name(token) or token.lemma) for token in document.tokens)
    return replace(document, tokens=tuple(tokens))


def _sign_name(token: Token) -> str:
    sign = token.lemma
    if len(sign) == 1 and (sign == "%" or unicodedata.category(sign) == "Sc"):
        return unicodedata.name(sign).removesuffix(" SIGN").split()[-1].lower()
    return ""


class Text:
    """A document whose resolved pronouns read as the words they stand for."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.tokens = document.tokens
        self.referents = {
            each.pronoun: each.referents for each in document.references or () if each.referents
        }
        """The words that each resolved pronoun stands for."""
        self.written_terms = list(map(_token_term, self.tokens))
        self.terms = self.written_terms.copy()
        """Each token's term; for a pronoun, that of its first referent."""
        self.scope: Sequence[int] = range(len(self.tokens))
        """The tokens that can match."""
        self.seams = [b.first for a, b in pairwise(document.sentences) if a.source != b.source]
        """The first token of each source after the first."""
        self.spellings = [token.spelling for token in self.tokens]
        for pronoun, (first, *_) in self.referents.items():
            self.terms[pronoun] = self.written_terms[first]
            self.spellings[pronoun] = self.tokens[first].spelling

    @cached_property
    def words(self) -> list[int]:
        """The tokens that are not punctuation."""
        return [index for index, term in enumerate(self.terms) if term]

    @cached_property
    def content_words(self) -> list[int]:
        return [index for index in self.words if self.terms[index] not in FUNCTION_TERMS]

    def words_read(self, coreference: bool = True) -> list[tuple[int, int]]:
        """(word, token) in order, without punctuation: the word that is read at each token.

        With `coreference`, a pronoun reads as each of its referents in turn.
        """
        referents = self.referents if coreference else {}
        return [
            (word, token)
            for token in self.scope
            for word in referents.get(token, (token,))
            if self.written_terms[word]
        ]

    def mentions(self) -> Iterator[tuple[str, int]]:
        """(term, token) for each word; "they" mentions each of its referents."""
        return ((self.written_terms[word], token) for word, token in self.words_read())


Items = Callable[[Text], list[tuple[Hashable, int]]]
"""Lists a text's matchable items, each with a token that places it in a sentence."""


def unigrams(text: Text) -> list[tuple[Hashable, int]]:
    return [mention for mention in text.mentions() if mention[0] not in FUNCTION_TERMS]


def _ngrams(text: Text, size: int) -> list[tuple[Hashable, int]]:
    # Punctuation has an empty term, so no n-gram runs across it into the next sentence.
    grams = zip(*(text.terms[shift:] for shift in range(size)), strict=False)
    across = {seam - shift for seam in text.seams for shift in range(1, size)}
    return [
        (gram, index)
        for index, gram in enumerate(grams)
        if all(gram) and not FUNCTION_TERMS.issuperset(gram) and index not in across
    ]


def bigrams(text: Text) -> list[tuple[Hashable, int]]:
    return _ngrams(text, 2)


def trigrams(text: Text) -> list[tuple[Hashable, int]]:
    return _ngrams(text, 3)


def edges(text: Text) -> list[tuple[Hashable, int]]:
    """(head, dependent) for each content word. Labels vary too much with wording to match on."""
    tokens, terms = text.tokens, text.terms
    return [
        ((terms[tokens[index].head], terms[index]), index)
        for index in text.content_words
        if tokens[index].head >= 0
    ]


def edge_bigrams(text: Text) -> list[tuple[Hashable, int]]:
    """Two connected edges: a word's, and its head's or the preceding sibling's."""
    edge_of = {index: edge for edge, index in edges(text)}
    pairs: list[tuple[Hashable, int]] = []
    siblings: dict[int, list[Hashable]] = {}
    for index, edge in edge_of.items():
        head = text.tokens[index].head
        if head in edge_of:
            pairs.append(((edge_of[head], edge), index))
        earlier = siblings.setdefault(head, [])
        pairs.extend((frozenset((sibling, edge)), index) for sibling in earlier[-_PAIRED_SIBLINGS:])
        earlier.append(edge)
    return pairs
