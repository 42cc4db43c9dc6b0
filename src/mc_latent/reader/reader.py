"""From raw text to answers."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from mc_latent.data import Example, read_examples, read_splits
from mc_latent.data.example import MAX_QUESTION_CHARACTERS, check_text
from mc_latent.data.rows.claims import MAX_CLAIM_CHARACTERS
from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded, batches
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor, Ready, chunks
from mc_latent.features.parsing_ahead import parsing_ahead
from mc_latent.model.checkpoint import (
    Checkpoint,
    find_checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from mc_latent.model.model import Model
from mc_latent.model.snapshot import Snapshot, snapshot
from mc_latent.reader.checking import BLANK, Decided, check
from mc_latent.reader.prediction import Prediction
from mc_latent.reader.verdict import Verdict
from mc_latent.scorers import inputs_of
from mc_latent.scorers.catalog import Supplied, reads_entities
from mc_latent.text.coreference import resolve_passage
from mc_latent.text.document import Document
from mc_latent.text.language import require_english
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.text.sources import as_document
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.vectors import SpacyVectors
from mc_latent.training.further import calibrate, train_further
from mc_latent.training.trainer import MakeOptimizer

DEFAULT_MODEL = "grounded"
_OF_READING = {"columns", "label_base"}


class Reader:
    """A `Model` or one scorer, and the annotator and vectors that feed it: spaCy's by default."""

    def __init__(
        self,
        model: torch.nn.Module,
        annotator: Annotator | None = None,
        vectors: Vectors | None = None,
    ) -> None:
        self.model = (model if isinstance(model, Model) else Model({"scorer": model})).eval()
        self._inputs = inputs_of(model)
        self._extractor = Extractor(
            annotator or SpacyAnnotator(),
            vectors or SpacyVectors(),
            self._inputs,
            any(map(reads_entities, self.model.scorers.values())),
        )
        self._snapshot: Snapshot | None = None
        self.english_only = False
        """Refuse text that is plainly in another language, as the shipped models do."""
        self.curve: list[dict[str, float]] = []
        """The last `fit`'s epochs: the share of `mistakes`, and any dev `accuracy`."""
        self.not_learnt: list[Example] = []
        """The corrections of the last `fit` that did not take."""

    @property
    def extractor(self) -> Extractor:
        """Computes what the model's scorers read, as they are now."""
        inputs = inputs_of(self.model)
        entities = any(map(reads_entities, self.model.scorers.values()))
        if (inputs, entities) != (self._inputs, self._extractor.every_entity):
            self._inputs, self._extractor = inputs, self._extractor.with_inputs(inputs, entities)
        return self._extractor

    def answer(self, passage: Any, question: Any, options: Sequence[Any]) -> Prediction:
        """Answer one question. Each text is a string, or a document that is already parsed.

        `passage` may be several sources, in a list or a mapping. Evidence then has its source's
        index or key, and offsets into that source.
        """
        example, parsed = _example(passage, question, options)
        return next(self._decide([example], parsed)).prediction

    def check(self, sources: Any, claim: str) -> Verdict:
        """Whether the sources support a claim, such as another system's answer.

        Args:
            sources: A text, a list of texts, or a mapping from names to texts.
            claim: Up to 20,000 characters. Each sentence is judged with its pronouns resolved.
        """
        if self.model.entailment is None:
            raise InputError('this model has no judge of entailment; use load("grounded")')
        check_text(claim, "the claim", MAX_CLAIM_CHARACTERS)
        asked, parsed = _example(sources, BLANK, (BLANK, BLANK))
        if self.english_only:
            require_english(replace(asked, question=claim[:MAX_QUESTION_CHARACTERS]), "the claim")
        [document] = self.extractor.parser([claim], one_sentence=False)
        document = resolve_passage(self.extractor.annotator, document)
        return check(self.model, partial(self._decide, parsed=parsed), asked, document)

    def predict(self, examples: Any, **reading: Any) -> Iterator[Prediction]:
        """Answer many questions, in order, in batches and in bounded memory.

        `examples` and any keywords are what `read_examples` takes. On Linux, a forked process
        parses ahead for a linear model, unless `OMP_NUM_THREADS` is 1 or the annotator is your own.
        """
        reading = {"answers": "try", "allow_empty": True, **reading}
        chunked = chunks(read_examples(examples, **reading))
        # A network keeps every core busy by itself, and torch's threads stall if one is taken.
        is_linear = self.model.stage is None and set(self.model.parameters()) <= {
            weight for each in self.model.potentials().values() for weight in each.parameters()
        }
        with closing(parsing_ahead(self.extractor, chunked, is_linear)) as ahead:
            for chunk, ready in ahead:
                yield from (each.prediction for each in self._decide(chunk, {}, ready))

    def fit(
        self,
        train: Any,
        dev: Any = None,
        *,
        optimizer: str | MakeOptimizer | None = None,
        cache: bool = False,
        **settings: Any,
    ) -> "Reader":
        """Train in place, from the present weights. If it fails, the model stays as it was.

        Up to 32 questions are corrections to a trained model, unless a setting other than `only`
        or `use_evidence` asks for ordinary training. They get the smallest change that makes the
        answer right and the first evidence a marked sentence. One that would cost other questions
        if the weights learnt it is remembered instead, for questions with the same words. Any that
        still fails, as when two disagree, is named in a warning and in `not_learnt`.

        Args:
            train: Anything that `read_examples` takes. Marked evidence guides the alignments.
            dev: Likewise. Training stops early by it, and the probabilities are fitted to it.
            optimizer: A name, or a function from the parameters to a torch optimizer.
            cache: Keep the parses and features on disk, as `mc-latent train` does.
            settings: `epochs`, `rate`, `loss`, `batch_size`, `seed`, or any other field of
                `Recipe`. The defaults are those that the model was trained with. `columns` and
                `label_base` go to `read_examples`.
        """
        reading = {key: settings.pop(key) for key in _OF_READING & settings.keys()}
        splits = _keyed({"train": train} | ({} if dev is None else {"dev": dev}), reading)
        if isinstance(optimizer, str):
            settings["optimizer"], optimizer = optimizer, None
        outcome = train_further(self.model, self.extractor, splits, settings, optimizer, cache)
        self.curve, self.not_learnt = outcome
        return self

    def calibrate(self, examples: Any, **reading: Any) -> "Reader":
        """Fit the probabilities to questions that the model has not learnt.

        Fewer than 50 leave a fitted temperature as it is, with a warning.
        """
        examples = _keyed({"calibration": examples}, reading)["calibration"]
        calibrate(self.model, self.extractor, examples)
        return self

    def predict_encoded(
        self,
        examples: Iterable[Example],
        encoded: Iterable[Encoded],
        parsed: Mapping[str, Document] | None = None,
    ) -> Iterator[Prediction]:
        """Like `predict`, given the features of each example's `canonical` form."""
        return (each.prediction for each in self._decide_encoded(examples, encoded, parsed or {}))

    def save(self, folder: str | Path) -> None:
        """Write a checkpoint that `load(folder)` reads, or refuse and leave the folder as it was.

        A run's folder, a shipped model's name and weights that hold NaN are refused.
        """
        sources = self.extractor.annotator, self.extractor.vectors
        write_checkpoint(folder, Checkpoint(self.model, *sources, self.english_only))

    def _decide(
        self,
        examples: Sequence[Example],
        parsed: Mapping[str, Document],
        ready: Ready | None = None,
    ) -> Iterator[Decided]:
        for example in examples if self.english_only else ():
            require_english(example)
        ordered = [canonical(example)[0] for example in examples]
        questions = self.extractor.annotate(ordered, parsed, ready)
        # Popping lets go of each question's intermediate arrays, which a long passage makes large.
        encoded = (self.extractor.encode_question(each, questions.pop(0)) for each in ordered)
        return self._decide_encoded(examples, encoded, parsed)

    @torch.no_grad()
    def _decide_encoded(
        self,
        examples: Iterable[Example],
        encoded: Iterable[Encoded],
        parsed: Mapping[str, Document],
    ) -> Iterator[Decided]:
        originals, like = iter(examples), self.model.temperature
        for batch in batches(encoded):
            decision = self.model.decision(batch.to(like.device, like.dtype))
            self._snapshot = snapshot(self.model, self.extractor, self._snapshot)
            answers = decision.answers(islice(originals, len(batch)), self.model.temperature)
            origins = [
                (self._snapshot, parsed, decision.question(row)) for row in range(len(batch))
            ]
            for row, answer in enumerate(list(answers)):
                yield Decided(Prediction(*answer, origin=origins[row]), decision, row)


def _example(sources: Any, question: Any, options: Any) -> tuple[Example, dict[str, Document]]:
    """With the documents that were given in place of texts, by their text."""
    parsed: dict[str, Document] = {}

    def text_of(given: Any, one_sentence: bool) -> Any:
        if not hasattr(given, "text"):
            return given
        document = as_document(given, one_sentence=one_sentence)
        parsed[document.text] = document
        return document.text

    def texts_of(given: Any, one_sentence: bool) -> Any:
        if isinstance(given, Mapping):
            return {name: text_of(each, one_sentence) for name, each in given.items()}
        if isinstance(given, list | tuple):
            return [text_of(each, one_sentence) for each in given]
        return text_of(given, one_sentence)

    texts = texts_of(sources, False), text_of(question, True), texts_of(options, True)
    return Example.from_sources(*texts), parsed


def _keyed(sources: Mapping[str, Any], reading: Mapping[str, Any]) -> dict[str, list[Example]]:
    splits = read_splits(sources, **reading)
    for role, examples in splits.items():
        place = sources[role] if isinstance(sources[role], str | Path) else role
        for number, example in enumerate(examples, 1):
            if example.answer is None:
                raise InputError(f"{place}: question {example.id or number} has no answer")
    return splits


def load(
    model: str | Path = DEFAULT_MODEL,
    *,
    device: torch.device | str | None = None,
    annotator: Annotator | None = None,
    vectors: Vectors | None = None,
    scorers: Supplied | None = None,
) -> Reader:
    """A shipped model by name, a checkpoint, a run, or a sweep's best run on dev or its folds.

    `annotator` and `vectors` supply those that the checkpoint cannot find by itself. They must be
    the ones that it was trained with. `scorers` supplies, by name, the classes or modules of
    scorers that are not installed.
    """
    folder = find_checkpoint(model)
    if folder.parent.parent == Path(model).expanduser():
        print(f"{model}: loading its best run, {folder.parent.name}", file=sys.stderr)
    network, annotator, vectors, english_only = read_checkpoint(folder, annotator, vectors, scorers)
    try:
        network.to(device)
    except (RuntimeError, AssertionError) as error:  # torch asserts on a build without CUDA.
        raise InputError(f"device {device}: {str(error).splitlines()[0]}") from error
    reader = Reader(network, annotator, vectors)
    reader.english_only = english_only
    return reader
