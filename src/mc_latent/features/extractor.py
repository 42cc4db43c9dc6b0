"""From examples to arrays: parse, index each passage once, compute what the scorers ask for."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from boltons.cacheutils import LRU
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from mc_latent.data import Example
from mc_latent.data.example import MAX_PASSAGE_CHARACTERS, MAX_SOURCES
from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded
from mc_latent.features.cache import Cache, source_digest
from mc_latent.features.inputs import Input, distinct
from mc_latent.features.passage import Passage, forget
from mc_latent.features.question import Question
from mc_latent.features.structures import Variables
from mc_latent.features.table import Table
from mc_latent.text.coreference import resolve_passage
from mc_latent.text.document import Document, joined
from mc_latent.text.protocols import Annotator, Vectors

_Parses = tuple[dict[str, Document], dict[str, Document]]
"""Passages or their sources, then questions and options, by their text."""
Ready = Mapping[tuple[str, bool], Document]
"""What the extractor's `parser` has already returned, by text and `one_sentence`."""

_REMEMBERED_PASSAGES = 8
# A chunk's mean number of passages, and its limits: about a second's work, and a few megabytes.
_CHUNK_PASSAGES = 16
_CHUNK_CHARACTERS = 100_000
_CHUNK_QUESTIONS = 256
_THREAD_POOLS = ThreadpoolController()


def _shortlisted_spans(question: Question) -> np.ndarray:
    sentences = question.passage.document.sentences
    return np.array([(sentences[n].start, sentences[n].end) for n in question.shortlist])


def _hypotheses(question: Question) -> list[Document]:
    return [text.document for text in question.hypotheses]


@contextmanager
def extracting(*questions: Question) -> Iterator[None]:
    """Compute these questions' features inside. What the features share is dropped on leaving."""
    # The matrices are tiny: more threads would only spin between them, and change the rounding.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        yield
    for question in questions:
        forget(question)


class Extractor:
    """Computes `inputs` for questions. The last few passages stay parsed in memory.

    So do as many of the latest sources as one question may have, each on its own.

    Without `every_entity`, an annotator that has `parse_lean` saves time by using it.
    """

    def __init__(
        self,
        annotator: Annotator,
        vectors: Vectors,
        inputs: Iterable[Input],
        every_entity: bool = True,
    ) -> None:
        self.every_entity = every_entity
        self.annotator = annotator
        self.vectors = vectors
        self.inputs: tuple[Any, ...] = distinct(inputs)
        self._passages: LRU = LRU(max_size=_REMEMBERED_PASSAGES)
        self._sources: dict[str, Document] = {}
        """The latest used come last."""

    def __reduce__(self) -> tuple[Any, ...]:
        sources = _unloaded(self.annotator), _unloaded(self.vectors)
        return Extractor, (*sources, self.inputs, self.every_entity)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Extractor":
        return self.with_inputs(self.inputs, self.every_entity)

    def with_inputs(self, inputs: Iterable[Input], every_entity: bool = True) -> "Extractor":
        """An extractor of other inputs, which shares this one's parsed passages."""
        other = Extractor(self.annotator, self.vectors, inputs, every_entity)
        if every_entity == self.every_entity:
            other._passages, other._sources = self._passages, self._sources
        return other

    @property
    def parser(self) -> Callable[..., list[Document]]:
        parse = self.annotator.parse
        return parse if self.every_entity else getattr(self.annotator, "parse_lean", parse)

    def unparsed(self, examples: Sequence[Example]) -> tuple[list[str], list[str]]:
        """The passages, then the questions and options, that `annotate` would now parse."""
        lacking = (example.texts for example in examples if example.texts not in self._passages)
        stories = dict.fromkeys(text for texts in lacking for text in texts)
        return [text for text in stories if text not in self._sources], _phrases(examples)

    def annotate(
        self,
        examples: Sequence[Example],
        parsed: Mapping[str, Document] | None = None,
        ready: Ready | None = None,
    ) -> list[Question]:
        """Parse the examples' texts together, except those that `parsed` already holds."""
        parsed = parsed or {}
        passages: dict[tuple[str, ...], Passage] = {}
        lacking: dict[tuple[str, ...], Example] = {}
        for texts, example in {example.texts: example for example in examples}.items():
            if example.passage in parsed:
                passages[texts] = Passage(self._resolved(parsed[example.passage]), self.vectors)
            elif parsed.keys().isdisjoint(texts) and (known := self._passages.get(texts)):
                passages[texts] = known
            else:
                lacking[texts] = example
        stories = self._parse_passages(
            lacking.values(), self._sources | _with(parsed, ready, False)
        )
        for texts, example in lacking.items():
            passages[texts] = Passage(_story(example, stories), self.vectors)
            if parsed.keys().isdisjoint(texts):
                self._passages[texts] = passages[texts]
                self._keep_sources({text: stories[text] for text in texts if example.sources})
        phrases = self._parse(_phrases(examples), _with(parsed, ready, True), one_sentence=True)
        return [_question(example, passages[example.texts], phrases) for example in examples]

    def encode_question(self, example: Example, question: Question) -> Encoded:
        with extracting(question):
            values = [extract(question) for extract in self._extracts]
        phrases = [question.document, *(option.document for option in question.options)]
        return self._assemble(example, question.passage.document, phrases, values)

    def encode(
        self, examples: Sequence[Example], cache: Cache | None = None, progress: bool = False
    ) -> list[Encoded]:
        """Every example's arrays, in order. With a `cache`, only what it lacks is computed."""
        if cache and not self.every_entity:  # Other models will read the stored parses.
            return self.with_inputs(self.inputs).encode(examples, cache, progress)
        encoded: list[Encoded] = []
        keys = [entry.cache_key for entry in self.inputs] if cache else []
        with tqdm(
            total=len(examples), desc="features", unit="q", disable=not progress, delay=1
        ) as bar:
            for chunk in chunks(examples):
                if cache is None:
                    encoded += map(self.encode_question, chunk, self.annotate(chunk))
                else:
                    encoded += self._encode_cached(chunk, cache, ["sentences", "hypotheses", *keys])
                bar.update(len(chunk))
        return encoded

    @property
    def _extracts(self) -> list[Callable[[Question], Any]]:
        return [_shortlisted_spans, _hypotheses, *(entry.extract for entry in self.inputs)]

    def _parse(
        self, texts: Sequence[str], parsed: Mapping[str, Document], one_sentence: bool
    ) -> dict[str, Document]:
        lacking = [text for text in texts if text not in parsed]
        documents = self.parser(lacking, one_sentence=one_sentence)
        known = {**parsed, **dict(zip(lacking, documents, strict=True))}
        return {text: known[text] for text in texts}

    def _parse_passages(
        self, examples: Iterable[Example], parsed: Mapping[str, Document]
    ) -> dict[str, Document]:
        texts = list(dict.fromkeys(text for example in examples for text in example.texts))
        documents = self._parse(texts, parsed, one_sentence=False)
        return {text: self._resolved(document) for text, document in documents.items()}

    def _resolved(self, document: Document) -> Document:
        return resolve_passage(self.annotator, document)

    def _keep_sources(self, documents: Mapping[str, Document]) -> None:
        for text, document in documents.items():
            self._sources.pop(text, None)
            self._sources[text] = document
        characters = sum(map(len, self._sources))
        while characters > MAX_PASSAGE_CHARACTERS or len(self._sources) > MAX_SOURCES:
            characters -= len(self._sources.pop(next(iter(self._sources))).text)

    def _assemble(
        self, example: Example, passage: Document, phrases: list[Document], values: Sequence[Any]
    ) -> Encoded:
        spans, hypotheses, *arrays = values
        features, variables = {}, {}
        for entry, array in zip(self.inputs, arrays, strict=True):
            if isinstance(entry, Table):
                features[entry.name] = array
            else:
                variables[entry.name] = Variables(*array)
        documents = {"passage": [passage], "q": phrases[:1], "a": phrases[1:], "q∘a": hypotheses}
        return Encoded(example, spans, features, variables, documents)  # type: ignore[arg-type]

    def _encode_cached(
        self, chunk: Sequence[Example], cache: Cache, names: Sequence[str | None]
    ) -> list[Encoded]:
        """`names` holds the key of each of `_extracts`, or None for one that cannot be stored."""
        texts = repr([(example.texts, example.question, example.options) for example in chunk])
        content = hashlib.sha256(texts.encode()).hexdigest()
        parse_key = (content, self.annotator.identity, source_digest("text"))
        recipe = (parse_key, self.vectors.identity, source_digest("features", "scorers"))

        def stored(name: str | None) -> Any:
            kind = list[list[Document]] if name == "hypotheses" else Any
            return name and cache.get((recipe, name), kind)

        parses, columns = cache.get(parse_key, _Parses), list(map(stored, names))
        if not parses or not all(columns):
            with cache.writing():
                # Another job may have stored some while this one waited for the lock.
                if not (parses := parses or cache.get(parse_key, _Parses)):
                    phrases = self._parse(_phrases(chunk), {}, one_sentence=True)
                    parses = self._parse_passages(chunk, {}), phrases
                    cache.put(parse_key, parses)
                columns = [each or stored(name) for each, name in zip(columns, names, strict=True)]
                passages = {
                    texts: Passage(_story(example, parses[0]), self.vectors)
                    for texts, example in {each.texts: each for each in chunk}.items()
                }
                questions = [_question(each, passages[each.texts], parses[1]) for each in chunk]
                with extracting(*questions):
                    for index, extract in enumerate(self._extracts):
                        if not columns[index]:
                            columns[index] = list(map(extract, questions))
                            if names[index]:
                                cache.put((recipe, names[index]), columns[index])
        return [
            self._assemble(
                example,
                _story(example, parses[0]),
                [parses[1][text] for text in (example.question, *example.options)],
                row,
            )
            for example, row in zip(chunk, zip(*columns, strict=True), strict=True)
        ]


def _unloaded(source: Any) -> Any:
    """A copy without the parser or the table that it loads on first use."""
    source = copy(source)
    for name in list(getattr(source, "__dict__", ())):
        if isinstance(getattr(type(source), name, None), cached_property):
            del vars(source)[name]
    return source


def _story(example: Example, documents: Mapping[str, Document]) -> Document:
    starts = [source.start for source in example.sources] or [0]
    return joined(
        example.passage, list(zip(starts, map(documents.__getitem__, example.texts), strict=True))
    )


def _with(
    parsed: Mapping[str, Document], ready: Ready | None, one_sentence: bool
) -> dict[str, Document]:
    alike = {text: each for (text, kind), each in (ready or {}).items() if kind == one_sentence}
    return {**alike, **parsed}


def _phrases(examples: Sequence[Example]) -> list[str]:
    return list(dict.fromkeys(text for each in examples for text in (each.question, *each.options)))


def _question(example: Example, passage: Passage, phrases: Mapping[str, Document]) -> Question:
    return Question(passage, phrases[example.question], [phrases[text] for text in example.options])


def chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Runs of examples that are parsed and cached together, of bounded size.

    Cuts depend on the passages' content, so editing one story disturbs only its own chunk.
    """
    chunk: list[Example] = []
    characters = 0
    try:
        for passage, group in groupby(examples, key=lambda example: example.passage):
            for example in group:
                if len(chunk) == _CHUNK_QUESTIONS:
                    yield chunk
                    chunk, characters = [], 0
                chunk.append(example)
            characters += len(passage)
            if (
                characters >= _CHUNK_CHARACTERS
                or zlib.crc32(passage.encode()) % _CHUNK_PASSAGES == 0
            ):
                yield chunk
                chunk, characters = [], 0
    except InputError:  # The questions before a bad row still get their answers.
        yield from [chunk] if chunk else ()
        raise
    if chunk:
        yield chunk
