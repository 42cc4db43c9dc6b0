"""From examples to arrays: parse, index each passage once, compute what the scorers ask for."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
from boltons.cacheutils import LRU
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from mc_latent.data import Example
from mc_latent.features.batch import Encoded
from mc_latent.features.cache import Cache, source_digest
from mc_latent.features.passage import Passage, forget
from mc_latent.features.question import Question
from mc_latent.features.structures import Structure, Variables
from mc_latent.features.table import Table
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.document import Document
from mc_latent.text.protocols import Annotator, Vectors

Input = Table | Structure
"""Something that a scorer reads from a batch."""

_REMEMBERED_PASSAGES = 8
_CHUNK_PASSAGES = 16
_CHUNK_CHARACTERS = 100_000
_CHUNK_QUESTIONS = 256
_THREAD_POOLS = ThreadpoolController()


def _shortlisted_spans(question: Question) -> np.ndarray:
    sentences = question.passage.document.sentences
    return np.array([(sentences[n].start, sentences[n].end) for n in question.shortlist])


@contextmanager
def extracting(*questions: Question) -> Iterator[None]:
    """Compute these questions' features inside. What the features share is dropped on leaving."""
    # The matrices are tiny: more threads would only spin between them, and change the rounding.
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        yield
    for question in questions:
        forget(question)


class Extractor:
    """Computes `inputs` for questions. The last few passages stay parsed in memory."""

    def __init__(self, annotator: Annotator, vectors: Vectors, inputs: Iterable[Input]) -> None:
        self.annotator = annotator
        self.vectors = vectors
        self.inputs = tuple({entry.name: entry for entry in inputs}.values())
        self._passages: LRU = LRU(max_size=_REMEMBERED_PASSAGES)

    def annotate(
        self, examples: Sequence[Example], parsed: Mapping[str, Document] | None = None
    ) -> list[Question]:
        """Parse the examples' texts together, except those that `parsed` already holds."""
        parsed = parsed or {}
        passages = {}
        for text in dict.fromkeys(example.passage for example in examples):
            if text in parsed:
                passages[text] = Passage(resolve_pronouns(parsed[text]), self.vectors)
            else:
                passages[text] = self._passages.get(text)
        unseen = [text for text, passage in passages.items() if passage is None]
        for text, document in zip(unseen, self.annotator.parse(unseen), strict=True):
            passages[text] = Passage(resolve_pronouns(document), self.vectors)
            self._passages[text] = passages[text]
        phrases = [text for text in _phrases(examples) if text not in parsed]
        documents = dict(
            zip(phrases, self.annotator.parse(phrases, one_sentence=True), strict=True)
        )
        documents.update(parsed)
        return [_question(example, passages[example.passage], documents) for example in examples]

    def encode_question(self, example: Example, question: Question) -> Encoded:
        with extracting(question):
            arrays = [entry.extract(question) for entry in self.inputs]
        return self._assemble(example, _shortlisted_spans(question), arrays)

    def encode(
        self, examples: Sequence[Example], cache: Cache | None = None, progress: bool = False
    ) -> list[Encoded]:
        """Every example's arrays, in order. With a `cache`, only what it lacks is computed."""
        encoded: list[Encoded] = []
        with tqdm(
            total=len(examples), desc="features", unit="q", disable=not progress, delay=1
        ) as bar:
            for chunk in chunks(examples):
                if cache is None:
                    encoded += map(self.encode_question, chunk, self.annotate(chunk))
                else:
                    encoded += self._encode_cached(chunk, cache)
                bar.update(len(chunk))
        return encoded

    def _assemble(self, example: Example, spans: np.ndarray, arrays: Sequence[Any]) -> Encoded:
        features, variables = {}, {}
        for entry, values in zip(self.inputs, arrays, strict=True):
            if isinstance(entry, Table):
                features[entry.name] = values
            else:
                variables[entry.name] = Variables(*values)
        return Encoded(example, spans, features, variables)

    def _encode_cached(self, chunk: Sequence[Example], cache: Cache) -> list[Encoded]:
        texts = repr([(example.passage, example.question, example.options) for example in chunk])
        content = hashlib.sha256(texts.encode()).hexdigest()
        parse_key = (content, self.annotator.identity, source_digest("text"))
        recipe = (parse_key, self.vectors.identity, source_digest("features", "scorers"))
        extracts = [_shortlisted_spans, *(entry.extract for entry in self.inputs)]
        names = ["sentences", *(entry.cache_key for entry in self.inputs)]
        columns: list[Any] = [name and cache.get((recipe, name)) for name in names]
        if not all(columns):
            with cache.writing():
                # Another job may have stored some while this one waited for the lock.
                for index, name in enumerate(names):
                    columns[index] = columns[index] or (name and cache.get((recipe, name)))
                lacking = [index for index, column in enumerate(columns) if not column]
                questions = self._annotate_cached(chunk, cache, parse_key) if lacking else []
                with extracting(*questions):
                    for index in lacking:
                        columns[index] = list(map(extracts[index], questions))
                        if names[index]:
                            cache.put((recipe, names[index]), columns[index])
        return [
            self._assemble(example, row[0], row[1:])
            for example, row in zip(chunk, zip(*columns, strict=True), strict=True)
        ]

    def _annotate_cached(self, chunk: Sequence[Example], cache: Cache, key: Any) -> list[Question]:
        stored = cache.get(key, tuple[list[Document], list[Document]])
        if stored is None:
            stories = list(dict.fromkeys(example.passage for example in chunk))
            stored = (
                [resolve_pronouns(document) for document in self.annotator.parse(stories)],
                self.annotator.parse(_phrases(chunk), one_sentence=True),
            )
            cache.put(key, stored)
        passages = {document.text: Passage(document, self.vectors) for document in stored[0]}
        phrases = {document.text: document for document in stored[1]}
        return [_question(example, passages[example.passage], phrases) for example in chunk]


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
    for passage, group in groupby(examples, key=lambda example: example.passage):
        for example in group:
            if len(chunk) == _CHUNK_QUESTIONS:
                yield chunk
                chunk, characters = [], 0
            chunk.append(example)
        characters += len(passage)
        if characters >= _CHUNK_CHARACTERS or zlib.crc32(passage.encode()) % _CHUNK_PASSAGES == 0:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
