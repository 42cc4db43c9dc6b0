"""Sentences taken out of their text, with a name for each pronoun that would be left dangling."""

import re
from collections.abc import Iterator, Sequence

from mc_latent.text.document import Document, Sentence, Token

_NAME_PARTS = ("compound", "flat", "amod", "det")
_SPEAKERS = re.compile(r"i|me|my\w*|mine|we|us|our\w*|you\w*", re.IGNORECASE)
"""A name in their place would not agree with its verb."""


def with_names(
    document: Document, sentences: Sequence[Sentence], texts: Sequence[str]
) -> Iterator[str]:
    """Each sentence's text, which may open with a context, to be read in this order."""
    tokens, said = document.tokens, set[str]()
    referents = {each.pronoun: each.referents for each in document.references or ()}
    for sentence, text in zip(sentences, texts, strict=True):
        for at in range(sentence.first, sentence.stop):
            token, heads = tokens[at], referents.get(at, ())
            meant = {tokens[head].lemma for head in heads}
            if meant - said and min(heads) < sentence.first and not _SPEAKERS.fullmatch(token.text):
                later = sum(each.text == token.text for each in tokens[at + 1 : sentence.stop])
                uses = list(re.finditer(rf"\b{re.escape(token.text)}\b", text))
                if later < len(uses):
                    name = " and ".join(_name(tokens, head) for head in heads)
                    start, end = uses[-1 - later].span()
                    text = text[:start] + name + "'s" * (token.tag == "PRP$") + text[end:]
                    said |= meant
            said.add(token.lemma)
        yield text


def _name(tokens: Sequence[Token], head: int) -> str:
    """A noun with the words beside it that make it a name, such as "the paper mill"."""
    first = last = head

    def belongs(word: int) -> bool:
        is_part = 0 <= word < len(tokens) and tokens[word].relation in _NAME_PARTS
        return is_part and first <= tokens[word].head <= last

    while belongs(first - 1):
        first -= 1
    while belongs(last + 1):
        last += 1
    return "".join(
        " " * (at > first and tokens[at].start > tokens[at - 1].end) + tokens[at].spelling
        for at in range(first, last + 1)
    )
