"""The paragraphs that a question cites: "in paragraph 2", "the last two paragraphs"."""

import regex

from mc_latent.text.document import Document
from mc_latent.text.outline import Outline

_CARDINALS = "one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_NUMBERS = {word: n for words in (_CARDINALS, _ORDINALS) for n, word in enumerate(words.split(), 1)}
_NUMBERS |= {"opening": 1, "last": -1, "final": -1, "closing": -1, "concluding": -1}
_NUMBERS |= {"penultimate": -2, "second last": -2, "second to last": -2, "next to last": -2}

_COUNT = rf"(?:\d{{1,3}}(?!\.?\d)|(?:{_CARDINALS.replace(' ', '|')})\b)"
_PLACE = "|".join(sorted(_NUMBERS.keys() - set(_CARDINALS.split()), key=len, reverse=True))
_ORDINAL = rf"(?P<n>{_PLACE.replace(' ', '[ -]')}|\d{{1,3}}(?=st|nd|rd|th))\w{{0,2}}"
_JOIN = r" ?(?:(?P<through>[-–]|to|through)|,? ?and|[,&]) ?"
_PARAGRAPH = r"para(?:graph)?s?\b"
_CITATION = regex.compile(
    rf"\b(?:{_ORDINAL}(?:{_JOIN}(?:the )?{_ORDINAL})*(?: (?P<count>{_COUNT}))? {_PARAGRAPH}"
    rf"|para(?:graph)?\.? ?(?P<n>{_COUNT})(?: (?:and|&) (?P<n>{_COUNT}))?"
    rf"|para(?:graph)?s\.? ?(?P<n>{_COUNT})(?:{_JOIN}(?P<n>{_COUNT}))*)"
)
_RELATIVE = regex.compile(r"\b(?:before|after|following|preceding|other than|except) (?:the )?$")


def cited_sentences(question: str, passage: Document) -> list[int]:
    """The sentences of the cited paragraphs; none if the passage does not show which they are."""
    asked = " ".join(question.lower().split())
    citations = [
        each for each in _CITATION.finditer(asked) if not _RELATIVE.search(asked[: each.start()])
    ]
    # Several sources have no one numbering, and a text that says "paragraph 3" has its own.
    if (
        not citations
        or passage.sentences[-1].source
        or any(each[0] in passage.text.lower() for each in citations)
    ):
        return []
    paragraphs = Outline(passage.text).paragraphs()
    numbers = {number for each in citations for number in _numbers(each, len(paragraphs))}
    if not all(1 <= number <= len(paragraphs) for number in numbers):
        return []
    spans = [paragraphs[number - 1] for number in numbers]
    return [
        index
        for index, sentence in enumerate(passage.sentences)
        if any(start <= sentence.start < end for start, end in spans)
    ]


def _numbers(citation: regex.Match, paragraphs: int) -> range | list[int]:
    def value(word: str) -> int:
        number = int(word) if word.isdecimal() else _NUMBERS[word.replace("-", " ")]
        return number if number >= 0 else paragraphs + 1 + number

    numbers = list(map(value, citation.captures("n")))
    if citation["count"]:  # "the first two", "the last two"
        count, [at, *_] = value(citation["count"]), numbers
        return range(1, count + 1) if at == 1 else range(at - count + 1, at + 1)
    return range(min(numbers), max(numbers) + 1) if citation["through"] else numbers
