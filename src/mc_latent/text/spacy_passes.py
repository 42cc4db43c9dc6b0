"""Runs a spaCy pipeline's passes quickly: on NumPy's BLAS, and with entities only where needed.

The entity pass is nearly half of spaCy's time. Of this package's rules, frames read every entity;
the others read only those of the words that `_in_doubt` picks.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from threadpoolctl import ThreadpoolController

from mc_latent.text.coreference.words import first_names

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Span, Token

BATCH_TOKENS = 2_000
"""Enough to spread the cost of a call to spaCy, and few enough to keep its arrays small."""

_ENTITY_CONTEXT = 4
"""The tokens on each side that en_core_web_lg's entity pass sees: 4 layers, each 1 wide."""
_ENTITY_INPUTS: list[int | str] = ["NORM", "SENT_START"]


def annotate(pipeline: "Language", docs: Iterable["Doc"]) -> Iterator["Doc"]:
    """Run every pass on these tokenized texts."""
    for batch in _batches(docs):
        yield from _run(pipeline, batch)


def annotate_lean(pipeline: "Language", docs: Iterable["Doc"], phrases: bool) -> Iterator["Doc"]:
    """Like `annotate`, but only sentences with a word in doubt get entities: the same ones."""
    for batch in _batches(docs):
        batch = _run(pipeline, batch, disable=["ner"])
        spans = [span for doc in batch for span in _doubtful_spans(doc, phrases)]
        others = [name for name in pipeline.pipe_names if name != "ner"]
        excerpts = _run(pipeline, list(map(_excerpt, spans)), disable=others)
        for span, excerpt in zip(spans, excerpts, strict=True):
            first = min(span.start, _ENTITY_CONTEXT)
            for token, twin in zip(span, excerpt[first:], strict=False):
                token.ent_type = twin.ent_type
        yield from batch


def _batches(docs: Iterable["Doc"]) -> Iterator[list["Doc"]]:
    """Batches are counted in tokens: texts range from one word to thousands."""
    batch: list[Doc] = []
    size = 0
    for doc in docs:
        batch.append(doc)
        size += len(doc)
        if size >= BATCH_TOKENS:
            yield batch
            batch, size = [], 0
    yield batch


def _run(pipeline: "Language", docs: list["Doc"], disable: Iterable[str] = ()) -> list["Doc"]:
    if not docs:
        return []
    _multiply_with_numpy(pipeline)
    # One thread, as spaCy's own BLAS has: more would change the rounding, and crowd a sweep.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return list(pipeline.pipe(docs, batch_size=len(docs), disable=disable))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _multiply_with_numpy(pipeline: "Language") -> None:
    """On an AMD EPYC, NumPy's matrix products take 40% of the time of spaCy's BLIS."""
    from thinc.api import Model, NumpyOps

    operations = NumpyOps(use_blis=False)
    for _, component in pipeline.pipeline:
        if isinstance(model := getattr(component, "model", None), Model):
            for layer in model.walk():
                if type(layer.ops) is NumpyOps:  # Not a GPU's, nor Apple's.
                    layer.ops = operations


def _doubtful_spans(doc: "Doc", phrase: bool) -> Iterator["Span"]:
    """Runs of whole sentences. No entity crosses a sentence's edge."""
    spellings = {token.lower for token in doc if _in_doubt(token, phrase)}
    start = end = 0
    for sentence in doc.sents if spellings else ():
        if any(token.lower in spellings for token in sentence):
            if end and sentence.start > end + 2 * _ENTITY_CONTEXT:
                yield doc[start:end]
                end = 0
            start, end = start if end else sentence.start, sentence.end
    if end:
        yield doc[start:end]


def _in_doubt(token: "Token", phrase: bool) -> bool:
    """Whether a rule for pronouns, hypotheses or question classes may ask for its entity."""
    part_of_speech = token.pos_
    if phrase and (part_of_speech == "NUM" or token.dep_ == "npadvmod"):  # Perhaps a time.
        return True
    if part_of_speech != "PROPN" and not (part_of_speech == "NOUN" and token.text.istitle()):
        return False
    # A first name is a person's, but for "in Charlotte", as an option may become, and "the Ford".
    may_be_place = token.nbor(-1).lower_ in ("in", "at") if token.i else phrase
    has_article = any(child.dep_ == "det" for child in token.lefts)
    return may_be_place or has_article or token.lower_ not in first_names()


def _excerpt(span: "Span") -> "Doc":
    from spacy.tokens import Doc

    doc = span.doc
    context = slice(max(span.start - _ENTITY_CONTEXT, 0), span.end + _ENTITY_CONTEXT)
    excerpt = Doc(doc.vocab, [token.text for token in doc[context]])
    inputs: Any = doc.to_array(_ENTITY_INPUTS)  # spaCy's stubs call these integers floats.
    return excerpt.from_array(_ENTITY_INPUTS, inputs[context])
