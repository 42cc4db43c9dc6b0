"""Annotated text, the same whichever parser made it."""

from bisect import bisect_right
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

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
    source: int = 0
    """Which of several sources it is from, by their order."""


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

    def read_together(self, sentences: Sequence[Sentence]) -> list[str]:
        """Each `as_read`. If they are from several sources, each source's first says so."""
        openers = {each.source: each for each in reversed(sentences)}
        numbers = {openers[source]: number for number, source in enumerate(sorted(openers), 1)}
        labels = {each: f"Source {n}: " for each, n in numbers.items() if len(numbers) > 1}
        return [labels.get(each, "") + self.as_read(each) for each in sentences]


def joined(text: str, sources: Sequence[tuple[int, Document]]) -> Document:
    """One document of several that are already annotated, each with its offset in `text`."""
    if len(sources) == 1:
        return sources[0][1]
    tokens: list[Token] = []
    sentences, references, frames = list[Sentence](), list[Reference](), list[Frame]()
    for source, (offset, document) in enumerate(sources):
        n = len(tokens)
        for t in document.tokens:
            head = t.head + n * (t.head >= 0)
            tokens.append(replace(t, start=t.start + offset, end=t.end + offset, head=head))
        for s in document.sentences:
            moved = s.first + n, s.stop + n, s.start + offset, s.end + offset
            sentences.append(Sentence(*moved, s.context, s.rendering, source))
        for r in document.references or ():
            references.append(Reference(r.pronoun + n, tuple(word + n for word in r.referents)))
        for f in document.frames or ():
            frames.append(Frame(f.name, f.trigger + n, tuple((a, w + n) for a, w in f.arguments)))
    has_frames = all(document.frames is not None for _, document in sources)
    layers = tuple(references), tuple(frames) if has_frames else None
    return Document(text, tuple(tokens), tuple(sentences), *layers)
