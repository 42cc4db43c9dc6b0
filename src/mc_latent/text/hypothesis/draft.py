"""A statement in the making: a tree, and the order in which its surviving words are said."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from mc_latent.text.document import Document, Sentence, Token
from mc_latent.text.hypothesis.inflection import inflect
from mc_latent.text.tree import Tree

Side = Literal["question", "option"]
Origin = tuple[Side, int] | None

_CLOSING = frozenset({".", "?", "!", "...", "…", ":", ",", ";"})
_NO_SPACE_BEFORE = _CLOSING | {"'s", "’s", "n't", "n’t", ")"}


@dataclass(frozen=True)
class Hypothesis:
    """The statement, and where each of its tokens came from; None for an inserted word."""

    document: Document
    origins: tuple[Origin, ...]


class Draft(Tree):
    """Words keep their index for good. One that leaves `order` hands its dependents to its head."""

    def __init__(self) -> None:
        super().__init__(())
        self.origins: list[Origin] = []
        self.order: list[int] = []

    def copy(self) -> "Draft":
        other = Draft()
        other.tokens, other.heads = self.tokens[:], self.heads[:]
        other.relations, other.children = self.relations[:], [c[:] for c in self.children]
        other.origins, other.order = self.origins[:], self.order[:]
        return other

    def add(self, document: Document, source: Side) -> list[int]:
        """Take in a document as one tree, and return its words without closing punctuation."""
        words = list(self.extend(document.tokens))
        self.origins += [(source, index) for index in range(len(words))]
        if len(document.sentences) > 1:
            self.join_roots(words)
        while len(words) > 1 and self.tokens[words[-1]].text in _CLOSING:
            words.pop()
        return words

    def new_word(self, text: str, pos: str, tag: str, head: int, relation: str) -> int:
        [word] = self.extend([Token(text, 0, 0, text, pos, tag, -1, relation)])
        self.origins.append(None)
        self.attach(word, head, relation)
        return word

    def top(self, words: Sequence[int]) -> int:
        """The highest of these words, after hanging the others that have no head among them."""
        inside = set(words)
        tops = [word for word in words if self._head_among(word, inside) < 0]
        main = max(tops, key=lambda word: self.tokens[word].pos not in ("PUNCT", "DET", "ADP"))
        for word in tops:
            if word != main:
                is_mark = self.tokens[word].pos == "PUNCT"
                self.attach(word, main, "punct" if is_mark else "dep")
        return main

    def drop(self, words: Collection[int | None]) -> None:
        self.order = [word for word in self.order if word not in words]

    def put_after(self, anchor: int, words: Sequence[int]) -> None:
        self.drop(words)
        place = self.order.index(anchor) + 1
        self.order[place:place] = words

    def last(self, head: int) -> int:
        """The last word said of this word's subtree."""
        words = set(self.subtree(head))
        return next((word for word in reversed(self.order) if word in words), self.order[-1])

    def respell(self, word: int, text: str) -> None:
        self.tokens[word] = replace(self.tokens[word], text=text)

    def lower(self, word: int) -> None:
        """Take the capital from a word that no longer opens a sentence."""
        token = self.tokens[word]
        if token.pos != "PROPN" and token.text != "I" and token.text.istitle():
            self.respell(word, token.text.lower())

    def conjugate(self, verb: int, tag: str) -> None:
        """Inflect a verb, and those coordinated with it that share its form and subject."""
        form = self.tokens[verb].tag
        for word in (verb, *self.dependents(verb, "conj")):
            token = self.tokens[word]
            shares = token.tag in (form, "VB") and not self.dependents(word, "nsubj", "aux", "mark")
            if word == verb or shares:
                text = token.text if token.tag == tag else inflect(token.lemma, tag)
                self.tokens[word] = replace(token, text=text, pos="VERB", tag=tag)

    def finish(self) -> Hypothesis:
        """Spell the words out as a document of one sentence."""
        if not self.order:
            return Hypothesis(Document("", (), ()), ())
        root = self.top(self.order)
        places = {word: place for place, word in enumerate(self.order)}
        text, tokens, previous = "", [], -1
        for word in self.order:
            token = self.tokens[word]
            spelling = token.text
            if previous < 0:
                spelling = spelling[:1].upper() + spelling[1:]
            elif spelling not in _NO_SPACE_BEFORE and not self._touched(previous, word):
                text += " "
            start, text, previous = len(text), text + spelling, word
            head = -1 if word == root else places[self._head_among(word, places)]
            relation = "root" if word == root else self.relations[word]
            lemma, pos, tag, entity = token.lemma, token.pos, token.tag, token.entity
            tokens.append(
                Token(spelling, start, len(text), lemma, pos, tag, head, relation, entity)
            )
        document = Document(text, tuple(tokens), (Sentence(0, len(tokens), 0, len(text)),))
        return Hypothesis(document, tuple([self.origins[word] for word in self.order]))

    def _head_among(self, word: int, words: Collection[int]) -> int:
        head = self.heads[word]
        while head >= 0 and head not in words:
            head = self.heads[head]
        return head

    def _touched(self, left: int, right: int) -> bool:
        return right == left + 1 and 0 < self.tokens[left].end == self.tokens[right].start
