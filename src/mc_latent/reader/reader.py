"""From raw text to answers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from mc_latent.data import Example
from mc_latent.errors import InputError
from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.features.canonical import canonical, option_probabilities
from mc_latent.features.extractor import Extractor, chunks
from mc_latent.model.checkpoint import read_checkpoint, write_checkpoint
from mc_latent.model.model import Model
from mc_latent.reader.prediction import Prediction
from mc_latent.scorers import inputs_of
from mc_latent.text.document import Document
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.text.sources import as_document
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.vectors import SpacyVectors

SHIPPED = Path(__file__).parent / "shipped"
DEFAULT_MODEL = "structured"


class Reader:
    """A model with the annotator and vectors that feed it; spaCy's by default."""

    def __init__(
        self, model: Model, annotator: Annotator | None = None, vectors: Vectors | None = None
    ) -> None:
        self.model = model.eval()
        self.extractor = Extractor(
            annotator or SpacyAnnotator(), vectors or SpacyVectors(), inputs_of(model)
        )

    def answer(self, passage: Any, question: Any, options: Sequence[Any]) -> Prediction:
        """Answer one question. Each text is a string, or a document that is already parsed."""
        parsed: dict[str, Document] = {}

        def text_of(given: Any, one_sentence: bool = True) -> Any:
            if not hasattr(given, "text"):
                return given
            document = as_document(given, one_sentence=one_sentence)
            parsed[document.text] = document
            return document.text

        texts = tuple(map(text_of, options)) if isinstance(options, list | tuple) else options
        example = Example(text_of(passage, one_sentence=False), text_of(question), texts)  # type: ignore[arg-type]
        return next(self._predict([example], parsed))

    def predict(self, examples: Iterable[Example]) -> Iterator[Prediction]:
        """Answer many questions, in order, in batches and in bounded memory."""
        for chunk in chunks(examples):
            yield from self._predict(chunk, {})

    def predict_encoded(
        self,
        examples: Iterable[Example],
        encoded: Iterable[Encoded],
        parsed: Mapping[str, Document] | None = None,
    ) -> Iterator[Prediction]:
        """Like `predict`, given the features of each example's `canonical` form."""
        originals = iter(examples)
        for batch in batches(encoded):
            yield from self._answer_batch(
                batch.to(self.model.temperature.device), originals, parsed or {}
            )

    def save(self, folder: str | Path) -> None:
        """Write a checkpoint that `load` reads."""
        write_checkpoint(Path(folder), self.model, self.extractor.annotator, self.extractor.vectors)

    def _predict(
        self, examples: Sequence[Example], parsed: Mapping[str, Document]
    ) -> Iterator[Prediction]:
        ordered = [canonical(example)[0] for example in examples]
        questions = self.extractor.annotate(ordered, parsed)
        # Popping lets go of each question's intermediate arrays, which a long passage makes large.
        encoded = (self.extractor.encode_question(each, questions.pop(0)) for each in ordered)
        return self.predict_encoded(examples, encoded, parsed)

    @torch.no_grad()
    def _answer_batch(
        self, batch: Batch, originals: Iterator[Example], parsed: Mapping[str, Document]
    ) -> list[Prediction]:
        decision = self.model.decision(batch)
        scores = decision.scores
        chosen = scores.argmax(-1)
        evidence = decision.evidence(chosen)
        chances = (scores / self.model.temperature).softmax(-1).tolist()
        predictions = []
        for row, chance, best, sentences in zip(
            scores.tolist(), chances, chosen.tolist(), evidence, strict=True
        ):
            example = next(originals)
            places = canonical(example)[1]
            predictions.append(
                Prediction(
                    example,
                    places.index(best),
                    [row[place] for place in places],
                    option_probabilities(chance, places),
                    list(sentences),
                    self,
                    parsed,
                )
            )
        return predictions


def load(
    model: str | Path = DEFAULT_MODEL,
    *,
    device: torch.device | str | None = None,
    annotator: Annotator | None = None,
    vectors: Vectors | None = None,
) -> Reader:
    """A shipped model by name, or a checkpoint or run folder.

    `annotator` and `vectors` supply those that the checkpoint cannot find by itself. They must be
    the ones that it was trained with.
    """
    names = sorted(path.name for path in SHIPPED.glob("*"))
    folder = SHIPPED / model if model in names else Path(model).expanduser()
    if not folder.is_dir():
        raise InputError(f"{model}: neither a folder nor one of the models {', '.join(names)}")
    if (folder / "model").is_dir():
        folder /= "model"
    network, annotator, vectors = read_checkpoint(folder, annotator, vectors)
    try:
        network.to(device)
    except (RuntimeError, AssertionError) as error:  # torch asserts on a build without CUDA.
        raise InputError(f"device {device}: {str(error).splitlines()[0]}") from error
    return Reader(network, annotator, vectors)
