"""Li et al.'s variants against enumeration, with overlaps counted as sets."""

from itertools import product
from math import prod

import numpy as np
import pytest
import torch

from mc_latent.data import Example, load_mctest, sample_stories
from mc_latent.errors import InputError
from mc_latent.features import structures
from mc_latent.features.batch import collate
from mc_latent.features.extractor import Extractor
from mc_latent.features.structures import candidate_sentences, trigger_tuples, word_trees
from mc_latent.features.terms import bigrams, trigrams, unigrams
from mc_latent.scorers import FrameScorer, QuestionTreeScorer, inputs_of
from mc_latent.scorers.frame import AnswerFrameScorer
from mc_latent.text.frames import find_frames
from mc_latent.text.vectors import SpacyVectors

EXAMPLES = [*sample_stories("train")[:16], Example("Ada ran.", "Who?", ["Ada ran.", "the"])]
WEIGHTS = [0.7, -0.4, 1.3]


def run(scorer, annotator, examples):
    extractor = Extractor(annotator, SpacyVectors(), inputs_of(scorer))
    questions = extractor.annotate(examples)
    return questions, collate(list(map(extractor.encode_question, examples, questions)))


def items(text):
    return [pair for kind in (unigrams, bigrams, trigrams) for pair in kind(text)]


def best_union(question, option, candidates):
    held = [set() for _ in range(question.passage.sentence_count)]
    for item, token in items(question.passage):
        held[question.passage.sentence_of[token]].add(item)
    texts = (question.hypotheses[option], question.options[option], question.text)
    spans = [{item for item, _ in items(text)} for text in texts]

    def score(sentences):
        union = set().union(*(held[sentence] for sentence in sentences))
        both, answer, asked = (len(union & span) for span in spans)
        return np.dot(WEIGHTS, [both, answer, answer > 0 and asked > 0])

    return max(map(score, product(*candidates))) if candidates else 0.0


def by_enumeration(question, option, span, arguments):
    text = question.text if span == "q" else question.options[option]
    frames = [
        [trigger, *(candidate_sentences(question, text, word) for _, word in frame.arguments)]
        for frame in find_frames(text.document).frames
        if (trigger := candidate_sentences(question, text, frame.trigger, frame.name))
    ]
    if not arguments:
        return best_union(question, option, [members[0] for members in frames])
    each = [best_union(question, option, list(filter(None, members))) for members in frames]
    return sum(each) / max(len(each), 1)


def with_weights(scorer):
    scorer.node.weight.data = torch.tensor(WEIGHTS)
    return scorer


@pytest.mark.parametrize("arguments", [False, True])
@pytest.mark.parametrize("kind", [FrameScorer, AnswerFrameScorer])
def test_frame_models_find_the_best_union(annotator, kind, arguments):
    scorer = with_weights(kind(arguments=arguments))
    questions, batch = run(scorer, annotator, EXAMPLES)
    scores = scorer(batch)
    for question, row in zip(questions, scores.tolist(), strict=True):
        options = range(len(question.options))
        expected = [by_enumeration(question, option, kind.span, arguments) for option in options]
        assert row[: len(expected)] == pytest.approx(expected, abs=1e-5)
    alignment = scorer.align(batch)
    aligned = alignment.words >= 0
    best = alignment.max_marginals.amax(-1)
    assert aligned.any()
    assert torch.allclose(best[aligned], scores[..., None].expand_as(best)[aligned], atol=1e-5)


def test_merging_tuples_changes_no_score(annotator):
    passage = "Tom ate a red apple. Sue bought a big pie. Tom walked home. Sue ate quickly. " * 6
    question = "What did Tom eat when he walked home and bought a big apple?"
    scorer = with_weights(FrameScorer())
    (parsed,), batch = run(scorer, annotator, [Example(passage, question, ["a pie", "an apple"])])
    frames = find_frames(parsed.text.document).frames
    found = [candidate_sentences(parsed, parsed.text, each.trigger, each.name) for each in frames]
    found = list(filter(None, found))
    assert prod(map(len, found)) > structures.MAX_TRIGGER_TUPLES
    assert trigger_tuples(parsed, "q").sentences.shape[-1] < 16
    # The passage repeats every four sentences, so its first four hold every union.
    first = [[sentence for sentence in each if sentence < 4] for each in found]
    expected = [best_union(parsed, option, first) for option in range(2)]
    assert scorer(batch)[0].tolist() == pytest.approx(expected)


def test_too_many_distinct_tuples_keep_those_that_cover_most(annotator, monkeypatch):
    monkeypatch.setattr(structures, "MAX_TRIGGER_TUPLES", 1)
    example = Example("Tom ate. Tom ate a red apple. Sue ate.", "What did Tom eat?", ["apple", "x"])
    (question,) = Extractor(annotator, SpacyVectors(), []).annotate([example])
    assert trigger_tuples(question, "q").sentences.tolist() == [[[1]]]


@pytest.mark.slow
def test_mctest_loses_no_tuple(mctest_dir, annotator, monkeypatch):
    monkeypatch.setattr(structures, "nlargest", lambda *_, **__: pytest.fail("dropped some"))
    extractor = Extractor(annotator, SpacyVectors(), [FrameScorer().structure])
    for corpus, split in product(("mc160", "mc500"), ("train", "dev")):
        extractor.encode(load_mctest(corpus, split))


def test_similar_words_widen_the_candidates(annotator):
    example = Example("The dog slept. A puppy barked. Tom read.", "Where is the dog?", ["a", "b"])
    scorer = QuestionTreeScorer(similarity=0.7)
    (question,), batch = run(scorer, annotator, [example])
    assert word_trees(question, "q").sentences.tolist() == [[[0]]]
    assert word_trees(question, "q", 0.7).sentences.tolist() == [[[0, 1]]]
    assert scorer.align(batch).max_marginals[0, 0, 0].isfinite().tolist() == [True, True, False]
    assert scorer.structure.cache_key != QuestionTreeScorer().structure.cache_key
    with pytest.raises(InputError, match="similarity"):
        QuestionTreeScorer(similarity=70)
