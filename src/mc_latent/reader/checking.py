"""A claim against its sources: each sentence is the one option of a question that is a blank."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mc_latent.data import Example
from mc_latent.errors import located
from mc_latent.features.terms import Text
from mc_latent.model.decision import Decision
from mc_latent.model.entailment.judge import CONTRADICTED, LABELS, NOT_STATED, SUPPORTED
from mc_latent.model.model import Model
from mc_latent.reader.prediction import Prediction
from mc_latent.reader.unsupported import lacking_support, unsupported_runs, word_signs
from mc_latent.reader.verdict import Span, Verdict, distinct
from mc_latent.text.coreference.naming import with_names
from mc_latent.text.document import Document, Sentence

BLANK = "_"
SUPPORT_WEIGHTS = (1.2, 0.35, -2.5)
"""Of `support_signs`. A regression on WiCE trusts the judge less, and would pass a claim
that only rearranges its source's words."""

_SHORT_CLAIM = 5
"""Content words. The judge is too sure of longer sentences, so its log-odds count for less."""
_SURE = 0.9
"""How sure the judge must be of two sources, each read alone, to say that they disagree."""
_ON_TOPIC = 0.5
"""The share of a sentence's words that a source must have, to be read alone."""
_MAX_READ_ALONE = 4


class Decided(NamedTuple):
    """A prediction, and the decision of which it is a row."""

    prediction: Prediction
    decision: Decision
    row: int


Deciding = Callable[[Sequence[Example]], Iterator[Decided]]


class Heard(NamedTuple):
    """One sentence of a claim, after the model has read it beside some sources."""

    prediction: Prediction
    chances: np.ndarray
    """The judge's, of its `LABELS`."""
    statement: Text
    signs: np.ndarray
    """Its `word_signs`."""
    shares: dict[int, float]
    """By source, the share of its content words that the source has."""


def check(model: Model, decide: Deciding, asked: Example, claim: Document) -> Verdict:
    """`asked` holds the sources, and `claim` has its pronouns resolved."""
    text = Text(claim)
    sentences = [each for each in claim.sentences if any(text.terms[each.first : each.stop])]
    sentences = sentences or list(claim.sentences)
    alone = (next(with_names(claim, [s], [claim.text[s.start : s.end]])) for s in sentences)
    with located("a sentence of the claim"):
        examples = [replace(asked, options=(" ".join(each.split()),) * 2) for each in alone]
    verdicts = []
    for sentence, heard in zip(sentences, hear(model, decide, examples), strict=True):
        verdict = _verdict(claim, sentence, heard)
        verdicts.append(_with_disagreement(verdict, heard, model, decide))
    return Verdict.of_sentences(claim.text, verdicts)


def hear(model: Model, decide: Deciding, examples: Sequence[Example]) -> Iterator[Heard]:
    for prediction, decision, row in decide(examples):
        documents = decision.batch.documents[row]
        statement, passage = Text(documents["q∘a"][0]), Text(documents["passage"][0])
        wanted, held = {statement.terms[w] for w in statement.content_words}, dict[int, set[str]]()
        for each in passage.document.sentences:
            held.setdefault(each.source, set()).update(passage.terms[each.first : each.stop])
        yield Heard(
            prediction,
            decision.verdicts[row, 0].double().numpy(force=True),  # type: ignore[index]
            statement,
            word_signs(model, decision, row),
            {source: len(wanted & terms) / max(len(wanted), 1) for source, terms in held.items()},
        )


def support_signs(heard: Heard) -> list[float]:
    """A constant, the judge's log-odds of support, and its weakest word's chance of lacking it."""
    lacking = lacking_support(heard.signs)
    odds = logit(heard.chances[SUPPORTED].clip(1e-4, 1 - 1e-4))
    trust = (_SHORT_CLAIM / max(len(lacking), _SHORT_CLAIM)) ** 0.5
    return [1.0, trust * odds, lacking.max(initial=0)]


def _verdict(claim: Document, sentence: Sentence, heard: Heard) -> Verdict:
    probability = float(expit(np.dot(SUPPORT_WEIGHTS, support_signs(heard))))
    probability *= float(1 - heard.chances[CONTRADICTED])
    is_denied = heard.chances[CONTRADICTED] > max(heard.chances[[SUPPORTED, NOT_STATED]])
    label = SUPPORTED if probability >= 0.5 else CONTRADICTED if is_denied else NOT_STATED
    runs = [] if label == SUPPORTED else unsupported_runs(heard.statement, heard.signs, is_denied)
    return Verdict(
        sentence.start,
        sentence.end,
        claim.text[sentence.start : sentence.end],
        LABELS[label],
        probability,
        heard.prediction.evidence,
        _as_written(claim, sentence, heard.statement, runs),
        heard.prediction.read,
        prediction=heard.prediction,
        unsupported_tokens=frozenset(word for run in runs for word in run),
    )


def _with_disagreement(verdict: Verdict, heard: Heard, model: Model, decide: Deciding) -> Verdict:
    """An alignment keeps to the source that suits it, so the others are also read alone."""
    example = heard.prediction.example
    ranked = sorted(heard.shares, key=heard.shares.__getitem__, reverse=True)[:_MAX_READ_ALONE]
    if len(on_topic := [at for at in ranked if heard.shares[at] >= _ON_TOPIC]) < 2:
        return verdict
    alone = {example.sources[at].name: example.texts[at] for at in sorted(on_topic)}
    examples = [Example.from_sources({k: v}, BLANK, example.options) for k, v in alone.items()]
    sides = {
        name: each
        for name, each in zip(alone, hear(model, decide, examples), strict=True)
        if each.chances[[SUPPORTED, CONTRADICTED]].max() >= _SURE
    }
    labels = {name: LABELS[each.chances.argmax()] for name, each in sides.items()}
    if len(set(labels.values())) < 2:
        return verdict
    predictions = [each.prediction for each in sides.values()]
    return replace(
        verdict,
        label=LABELS[CONTRADICTED],
        probability=min(float(each.chances[SUPPORTED]) for each in sides.values()),
        evidence=distinct(
            [*(one for p in predictions for one in p.evidence[:1]), *verdict.evidence]
        ),
        read=distinct([*verdict.read, *(one for each in predictions for one in each.read)]),
        disagreement=labels,
    )


def _as_written(
    claim: Document, sentence: Sentence, statement: Text, runs: list[range]
) -> list[Span]:
    """Runs of the statement's tokens, as spans of the claim that it was made from."""
    tokens = claim.tokens[sentence.first : sentence.stop]
    ours, theirs = ([t.text.lower() for t in each] for each in (statement.tokens, tokens))
    origins: dict[int, Sequence[int]] = {}
    for kind, first, stop, start, end in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        for word in range(first, stop):
            origins[word] = [start + word - first] if kind == "equal" else range(start, end)
    places = ([tokens[at] for word in run for at in origins[word]] for run in runs)
    spans = dict.fromkeys((each[0].start, each[-1].end) for each in places if each)
    return [Span(start, end, claim.text[start:end]) for start, end in spans]
