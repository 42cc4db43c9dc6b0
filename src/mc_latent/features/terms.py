"""A document as the things that can match: terms, n-grams and dependency edges."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, lru_cache

import Stemmer

from mc_latent.text.document import Document, Token

_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
_NUMERALS = {str(value): word for value, word in enumerate(_NUMBER_WORDS.split())}
_FUNCTION_WORDS = """a an the this that these those some any be have do will would can could shall
    should may might must i me my mine you your yours he him his she her hers it its we us our ours
    they them their theirs myself yourself himself herself itself ourselves themselves what which
    who whom whose where when why how to of in on at by for with from as into onto about and or but
    so if because than then there 's ’s ' very too also just"""


@lru_cache(maxsize=1 << 16)
def term_of(lemma: str) -> str:
    """What a word must share with another to match it; empty for punctuation."""
    if not any(character.isalnum() for character in lemma):
        return ""
    # Options are fragments, so their lemmas are unreliable ("swimming" as a noun): stem them too.
    return Stemmer.Stemmer("english").stemWord(_NUMERALS.get(lemma, lemma))


FUNCTION_TERMS = frozenset(map(term_of, _FUNCTION_WORDS.split()))


def _token_term(token: Token) -> str:
    """A noun spelt like a function word ("Will", "a can") gets a term of its own."""
    term = term_of(token.lemma)
    return term.upper() if term in FUNCTION_TERMS and token.pos in ("NOUN", "PROPN") else term


class Text:
    """A document whose resolved pronouns read as the words they stand for."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.tokens = document.tokens
        literal = list(map(_token_term, self.tokens))
        self.terms = literal.copy()
        self.spellings = [token.text for token in self.tokens]
        self._further_referents: dict[int, list[str]] = {}
        for reference in document.references or ():
            if reference.referents:
                first, *rest = reference.referents
                self.terms[reference.pronoun] = literal[first]
                self.spellings[reference.pronoun] = self.tokens[first].text
                self._further_referents[reference.pronoun] = [literal[index] for index in rest]

    @cached_property
    def words(self) -> list[int]:
        """The tokens that are not punctuation."""
        return [index for index, term in enumerate(self.terms) if term]

    @cached_property
    def content_words(self) -> list[int]:
        return [index for index in self.words if self.terms[index] not in FUNCTION_TERMS]

    def mentions(self) -> Iterator[tuple[str, int]]:
        """(term, token) for each word; "they" mentions each of its referents."""
        for index in self.words:
            yield self.terms[index], index
        for index, terms in self._further_referents.items():
            for term in terms:
                yield term, index


Items = Callable[[Text], list[tuple[Hashable, int]]]
"""Lists a text's matchable items, each with a token that places it in a sentence."""


def unigrams(text: Text) -> list[tuple[Hashable, int]]:
    return [mention for mention in text.mentions() if mention[0] not in FUNCTION_TERMS]


def _ngrams(text: Text, size: int) -> list[tuple[Hashable, int]]:
    # Punctuation has an empty term, so no n-gram runs across it into the next sentence.
    grams = zip(*(text.terms[shift:] for shift in range(size)), strict=False)
    return [
        (gram, index)
        for index, gram in enumerate(grams)
        if all(gram) and not FUNCTION_TERMS.issuperset(gram)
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
        pairs.extend((frozenset((sibling, edge)), index) for sibling in earlier[-8:])
        earlier.append(edge)
    return pairs
