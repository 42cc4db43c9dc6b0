"""The default annotator: spaCy, with its trees turned into Universal Dependencies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from mc_latent.errors import InputError
from mc_latent.text.document import Document, Token
from mc_latent.text.labels import universal_document
from mc_latent.text.names import mend_names, parse_with_names
from mc_latent.text.outline import Outline
from mc_latent.text.spacy_passes import annotate, annotate_lean
from mc_latent.text.spacy_pipeline import DEFAULT_PIPELINE, load_pipeline, pipeline_identity

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.strings import StringStore
    from spacy.tokens import Doc

_BLANK = re.compile(r"(?<![^\W_])_+(?![^\W_])|_{2,}")
_BLANK_STAND_IN = "something"
_MISSING_SPACE = re.compile(
    r"""\w\w[.!?]+(?:"(?=[A-Z]))?(?=[A-Z][a-z]|[AI]\b)|[a-z][;!?](?=[A-Za-z])|[a-z],(?="\w)"""
)
_SPLIT_CONTRACTION = re.compile(
    r"\b(ca|wo|sha|ai|do|does|did|is|are|was|were|has|have|had|could|would|should) (?=n'?t\b)",
    re.IGNORECASE,
)
_SHOUTED_NEGATION = re.compile(r"\b[A-Z]+N'T\b")
_ENDLESS_WORD = re.compile(r"\S{100}")  # The tokenizer's time is quadratic in a word's length.
_WORD = re.compile(r"(?<![A-Z]')\b[A-Z]+\b")
_SENTENCE_OPENING = re.compile(r"""(?:^|[.!?:]["')]*\s|\s")[\s"]*[a-z]""")
_STOPS = (".", "!", "?", "…")
_CLOSERS = frozenset("\"')]")
_LONG_SENTENCE, _LONGEST_SENTENCE = 100, 250
"""Tokens without a stop, after which the parser may cut anywhere, and after which it must."""


@dataclass(frozen=True)
class SpacyAnnotator:
    """Parses with a spaCy pipeline, named by its package or its folder."""

    model: str = DEFAULT_PIPELINE

    @cached_property
    def identity(self) -> str:
        return f"spacy/{pipeline_identity(self.model)}"

    def parse(self, texts: Sequence[str], *, one_sentence: bool = False) -> list[Document]:
        """Annotate each text. With `one_sentence`, as for questions and options, as one tree."""
        if not texts:
            return []
        return parse_with_names(partial(self._parse, one_sentence=one_sentence), texts)

    def parse_lean(self, texts: Sequence[str], *, one_sentence: bool = False) -> list[Document]:
        """A quicker `parse`, with only the entities that pronouns and hypotheses depend on."""
        if not texts or self.model != DEFAULT_PIPELINE:
            return self.parse(texts, one_sentence=one_sentence)
        documents = self._parse(texts, one_sentence, lean=True)
        return mend_names(partial(self._parse, one_sentence=one_sentence), documents)

    def _parse(
        self, texts: Sequence[str], one_sentence: bool, lean: bool = False
    ) -> list[Document]:
        pipeline = load_pipeline(self.model)
        outlines = list(map(Outline, texts))
        plains = [outline.text for outline in outlines]
        spans = [(n, *span) for n, outline in enumerate(outlines) for span in outline.spans()]
        docs = (_tokenize(pipeline, plains[n][start:end]) for n, start, end in spans)
        tokens: list[list[Token]] = [[] for _ in texts]
        labels = _Strings(pipeline.vocab.strings)
        done = annotate_lean(pipeline, docs, one_sentence) if lean else annotate(pipeline, docs)
        for (n, start, end), doc in zip(spans, done, strict=True):
            rows = _rows(doc)
            read = _offsets(plains[n], start, end, [row[1] for row in rows])
            offsets = list(starmap(outlines[n].to_original, read))
            tokens[n] += _tokens(texts[n], rows, offsets, len(tokens[n]), labels)
        return [
            universal_document(text, parsed, one_sentence=one_sentence, outline=outline)
            for text, parsed, outline in zip(texts, tokens, outlines, strict=True)
        ]


def from_spacy(doc: "Doc", *, one_sentence: bool = False) -> Document:
    """Convert a parsed spaCy document, with ClearNLP or UD labels. Whitespace is dropped."""
    if len(doc) and not doc.has_annotation("DEP"):
        raise InputError("spaCy document: it has no dependency parse; run a pipeline with a parser")
    words = [token for token in doc if token.text.strip()]
    places = {token.i: place for place, token in enumerate(words)}
    rows = _rows(doc)
    for place, token in enumerate(words):
        head = next((places[above.i] for above in token.ancestors if above.i in places), place)
        rows[token.i][2] = head - place
    offsets = [(token.idx, token.idx + len(token)) for token in words]
    text = doc.text
    tokens = _tokens(text, [rows[i] for i in places], offsets, 0, _Strings(doc.vocab.strings))
    return universal_document(text, tokens, one_sentence=one_sentence)


def _tokenize(pipeline: "Language", block: str) -> "Doc":
    """Tokens of the block as the parser would like to read it. `_offsets` undoes the changes."""
    if block.isupper() and " " in block:
        block = _restore_case(pipeline, block)
    if "N'T" in block:  # "What DIDN'T he do?"
        block = _SHOUTED_NEGATION.sub(lambda word: word[0].lower(), block)
    if "_" in block:
        block = _BLANK.sub(f" {_BLANK_STAND_IN} ", block)
    block = _ENDLESS_WORD.sub(r"\g<0> ", _MISSING_SPACE.sub(r"\g<0> ", block))
    doc = pipeline.make_doc(_SPLIT_CONTRACTION.sub(r"\1", " ".join(block.split())))
    return doc.from_array(["SENT_START"], _sentence_starts(doc))


def _restore_case(pipeline: "Language", capitals: str) -> str:
    """Give each word its commoner spelling: the vector table is sorted by frequency."""
    rows, strings = pipeline.vocab.vectors.key2row, pipeline.vocab.strings

    def spelling(word: re.Match[str]) -> str:
        forms = word[0].lower(), word[0].capitalize()
        return min(forms, key=lambda form: rows.get(strings[form], len(rows)))

    text = re.sub(r"(?<=\w')[A-Z]+", lambda ending: ending[0].lower(), capitals)
    return _SENTENCE_OPENING.sub(lambda opening: opening[0].upper(), _WORD.sub(spelling, text))


def _sentence_starts(doc: "Doc") -> Any:
    """1 where a sentence starts, -1 where none may, 0 where the parser decides."""
    strings = doc.vocab.strings
    starts = []
    previous, spaced, stopped, length = "", False, False, 0
    for key, space_follows in doc.to_array(["ORTH", "SPACY"]).tolist():
        word = strings[key]
        if length % _LONGEST_SENTENCE == 0:
            starts.append(1)
        elif stopped and spaced:
            opens = word[0].isupper() or (word == '"' and not space_follows)
            starts.append(int(previous == "." and opens))
            length = 0
        else:
            starts.append(0 if length > _LONG_SENTENCE and spaced else -1)
        stopped = word.endswith(_STOPS) or (stopped and word in _CLOSERS)
        previous, spaced, length = word, space_follows, length + 1
    return np.array(starts, dtype=np.int64).view(np.uint64)


class _Strings(dict[int, str]):
    """spaCy's string table, decoded once per string. Keys are its hashes, read as signed."""

    def __init__(self, table: "StringStore") -> None:
        self.table = table

    def __missing__(self, key: int) -> str:
        self[key] = self.table[key % 2**64]
        return self[key]


def _rows(doc: "Doc") -> list[list[int]]:
    columns: list[int | str] = ["LEMMA", "LENGTH", "HEAD", "POS", "TAG", "DEP", "ENT_TYPE"]
    return doc.to_array(columns).view(np.int64).tolist()


def _offsets(plain: str, start: int, end: int, lengths: list[int]) -> list[tuple[int, int]]:
    """Where the tokens lie. Only spaces and blanks differ in length from what the parser read."""
    block = plain[start:end]
    blanks = (
        {blank.start(): blank.end() for blank in _BLANK.finditer(block)} if "_" in block else {}
    )
    offsets = []
    cursor = 0
    for length in lengths:
        while block[cursor] in " \n":
            cursor += 1
        stop = blanks.get(cursor, cursor + length)
        offsets.append((start + cursor, start + stop))
        cursor = stop
    return offsets


def _tokens(
    text: str, rows: list[list[int]], offsets: list[tuple[int, int]], first: int, labels: _Strings
) -> list[Token]:
    return [
        Token(
            text[start:end],
            start,
            end,
            labels[lemma] if text[start] not in "_＿" else "_",
            labels[pos],
            labels[tag],
            index + to_head if to_head else -1,
            labels[relation],
            labels[entity],
        )
        for index, ((lemma, _, to_head, pos, tag, relation, entity), (start, end)) in enumerate(
            zip(rows, offsets, strict=True), first
        )
    ]
