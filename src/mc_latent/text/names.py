"""Names and acronyms that a parser takes for function words: Will, May, IT, vitamin A.

A wrong tag spoils the whole tree, so such a text is parsed again with plain names standing in.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from mc_latent.text.coreference.words import first_names
from mc_latent.text.document import Document, Token
from mc_latent.text.lexicon import FUNCTION_WORDS
from mc_latent.text.outline import Outline

ParseTexts = Callable[[Sequence[str]], list[Document]]

# Each stand-in is as long as its word, which keeps the offsets.
_NAMES = {
    "Will": "Bill",
    "May": "Amy",
    "Can": "Dan",
    "An": "Jo",
    "Do": "Jo",
    "He": "Jo",
    "So": "Jo",
}
_ACRONYMS = {"IT": "UK", "US": "UK", "WHO": "FBI"}
_STAND_INS = _NAMES | _ACRONYMS | {"A": "B", "I": "V"}
_MODALS = ("Will", "May", "Can")
_TITLES = ("Mr", "Mrs", "Ms", "Miss", "Dr", "Professor")
_NOUNS = ("NOUN", "PROPN")
_OPENS_PHRASE = (*_NOUNS, "ADJ", "NUM")


def parse_with_names(parse: ParseTexts, texts: Sequence[str]) -> list[Document]:
    """`parse(texts)`, with such names as proper nouns."""
    return mend_names(parse, parse(texts))


def mend_names(parse: ParseTexts, documents: Sequence[Document]) -> list[Document]:
    """The documents, with those that misread a name parsed again."""
    return [_reparsed(parse, each, _misread_names(each.tokens)) for each in documents]


def _reparsed(parse: ParseTexts, document: Document, names: Sequence[Token]) -> Document:
    if not names:
        return document
    if len(document.tokens) == 1:
        return replace(document, tokens=(_as_name(names[0], names[0].text),))
    characters = list(document.text)
    for name in names:
        characters[name.start : name.end] = _STAND_INS[name.text]
    [second] = parse(["".join(characters)])
    starts = {name.start for name in names}
    tokens = list(second.tokens)
    modals = set()
    for index, token in enumerate(tokens):
        if token.start in starts:
            tokens[index] = _as_name(token, document.text[token.start : token.end])
            if _is_subjectless_modal(tokens, index):
                modals.add(token.start)
    if modals:
        return _reparsed(parse, document, [name for name in names if name.start not in modals])
    sentences = second.sentences
    if any(each.rendering for each in sentences):  # They have the stand-ins too.
        own = Outline(document.text).sentence
        sentences = tuple(own(each.first, each.stop, each.start, each.end) for each in sentences)
    return replace(second, text=document.text, tokens=tuple(tokens), sentences=sentences)


def _as_name(token: Token, text: str) -> Token:
    return replace(token, text=text, lemma=text.lower(), pos="PROPN", tag="NNP")


def _misread_names(tokens: Sequence[Token]) -> list[Token]:
    if len(tokens) == 1 and tokens[0].text.isupper():  # A whole option, such as the state "OR".
        is_lost = tokens[0].text.lower() in FUNCTION_WORDS and tokens[0].pos not in _NOUNS
        return list(tokens) if is_lost else []
    return [
        token
        for index, token in enumerate(tokens)
        if token.text in _STAND_INS
        and (token.pos not in _NOUNS or token.relation.startswith("aux"))
        and _is_name(tokens, index)
    ]


def _is_name(tokens: Sequence[Token], index: int) -> bool:
    word = tokens[index].text
    before = tokens[index - 1] if index else None
    after = tokens[index + 1] if index + 1 < len(tokens) else None
    if word in _MODALS:
        return not _is_plainly_modal(tokens, index)
    if word in _NAMES:
        return len(tokens) == 1 or (before is not None and before.text.rstrip(".") in _TITLES)
    if word in _ACRONYMS:
        is_shouted = any(len(t.text) > 1 and t.text.isupper() for t in (before, after) if t)
        asks = word == "WHO" and _opens_sentence(tokens, index) and _in_question(tokens, index)
        return not (is_shouted or asks)
    if before is None or before.pos not in _NOUNS:
        return False
    if word == "A":  # "vitamin A", but not "Tom A big dog came".
        return after is None or after.pos not in (*_OPENS_PHRASE, "ADV", "PUNCT")
    # "Charles I ruled", but not "I told Tom I ruled" or "On Monday I ruled".
    is_whole_subject = _opens_sentence(tokens, index - 1) and before.lemma in first_names()
    ends_phrase = after is None or after.tag in (".", "POS")
    return before.pos == "PROPN" and (ends_phrase or is_whole_subject)


def _is_plainly_modal(tokens: Sequence[Token], index: int) -> bool:
    after = _next_but_adverbs(tokens, index)
    if after is None:
        return False
    if not _opens_sentence(tokens, index):
        # "Why Robots Will Win", and "Mom, Can we go?"
        is_titled = after.text.istitle() and after.pos in ("VERB", "AUX", "PART", "PRON")
        return is_titled or (tokens[index - 1].text == "," and after.pos in ("PRON", "DET"))
    if after.pos in ("PRON", "DET") or after.lemma == "not":
        return True
    is_subject = after.pos in _OPENS_PHRASE or after.tag == "VBG" or after.text in _MODALS
    return is_subject and _in_question(tokens, index)


def _is_subjectless_modal(tokens: Sequence[Token], index: int) -> bool:
    """In "May cause drowsiness", even a plain name is followed by a verb that does not agree."""
    after = _next_but_adverbs(tokens, index)
    opens = tokens[index].text in _MODALS and _opens_sentence(tokens, index)
    return opens and after is not None and after.tag in ("VB", "VBP")


def _next_but_adverbs(tokens: Sequence[Token], index: int) -> Token | None:
    following = (tokens[later] for later in range(index + 1, len(tokens)))
    return next((token for token in following if token.pos != "ADV"), None)


def _opens_sentence(tokens: Sequence[Token], index: int) -> bool:
    return index == 0 or (tokens[index - 1].pos == "PUNCT" and tokens[index - 1].text != ",")


def _in_question(tokens: Sequence[Token], index: int) -> bool:
    stops = (tokens[later].text for later in range(index, len(tokens)) if tokens[later].tag == ".")
    return "?" in next(stops, "")
