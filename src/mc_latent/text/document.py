"""Annotated text, the same whichever parser made it."""

from bisect import bisect_right

from msgspec import Struct

from mc_latent.text.normalization import normal_spelling, normalize


class Token(Struct, frozen=True, array_like=True, gc=False):
    """A word or punctuation mark, with Universal Dependencies labels. Never only whitespace."""

    text: str
    start: int
    """Character offsets into `Document.text`."""
    end: int
    lemma: str
    """In lower case."""
    pos: str
    """Universal part of speech."""
    tag: str
    """Penn Treebank tag."""
    head: int
    """The head's index in `Document.tokens`; -1 at a sentence's root."""
    relation: str
    entity: str = ""
    """OntoNotes entity type, if any."""

    @property
    def spelling(self) -> str:
        """`text` as the parser read it: without ligatures, soft hyphens and the like."""
        return normal_spelling(self.text)


class Sentence(Struct, frozen=True, array_like=True, gc=False):
    """`Document.tokens[first:stop]`, which form one tree and cover `Document.text[start:end]`."""

    first: int
    stop: int
    start: int
    end: int
    context: str = ""
    """Its headings, its table's header, and its speaker if it does not name them itself."""
    rendering: str = ""
    """What `Document.as_read` gives, where that takes more than the sentence's own text."""


class Reference(Struct, frozen=True, array_like=True, gc=False):
    """A pronoun and the head words of what it stands for, as indices into `Document.tokens`."""

    pronoun: int
    referents: tuple[int, ...]


class Frame(Struct, frozen=True, array_like=True, gc=False):
    """A FrameNet frame: its trigger, and (role, head word) for each of its arguments."""

    name: str
    trigger: int
    arguments: tuple[tuple[str, int], ...] = ()


class Document(Struct, frozen=True):
    """A passage, question, option or hypothesis. `None` marks a layer not yet annotated."""

    text: str
    tokens: tuple[Token, ...]
    sentences: tuple[Sentence, ...]
    references: tuple[Reference, ...] | None = None
    frames: tuple[Frame, ...] | None = None

    def sentence_at(self, offset: int) -> Sentence:
        """The last sentence that starts at or before this character."""
        return self.sentences[bisect_right(self.sentences, offset, key=lambda each: each.start) - 1]

    def as_read(self, sentence: Sentence) -> str:
        """The sentence for a model that reads text: context first, normalised, without markup.

        A table's row reads as "Plan: Basic; Price: $5".
        """
        return sentence.rendering or normalize(self.text[sentence.start : sentence.end]).text
