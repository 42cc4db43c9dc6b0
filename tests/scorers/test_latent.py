"""Each latent scorer against enumeration of its hidden variables, on real questions."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
import pytest
import torch
from torch import nn

from mc_latent.data import Example, load_mctest, sample_stories
from mc_latent.features.batch import collate
from mc_latent.features.extractor import Extractor
from mc_latent.reader import Architecture
from mc_latent.scorers import LinearPotential, QuestionTreeScorer, inputs_of
from mc_latent.text.vectors import SpacyVectors
from mc_latent.training.initial import initial_model

LATENT = ("question_tree", "answer_tree", "frame", "sentence_pair", "joint_tree")
MODEL = (
    initial_model(Architecture((*LATENT, "lexical", "match")), seed=0)
    .double()
    .requires_grad_(False)
)
ENUMERABLE = 1500


@pytest.fixture(scope="module")
def extractor(annotator):
    return Extractor(annotator, SpacyVectors(), inputs_of(MODEL))


@pytest.fixture(scope="module", params=["sample", "mctest"])
def questions(request, extractor):
    if request.param == "sample":
        return extractor.encode(sample_stories("dev")[:12])
    return extractor.encode(load_mctest("mc500", "dev", request.getfixturevalue("mctest_dir"))[:12])


def row(array, option):
    return array[min(option, len(array) - 1)]


def enumerate_scores(scorer, question, option):
    """(score, each word's sentence) for every assignment, from the raw features and weights."""
    variables = question.variables[scorer.structure.name]
    heads, sentences = row(variables.heads, option), row(variables.sentences, option)
    states = [np.flatnonzero(each >= 0) for each in sentences[: len(heads)] if each[0] >= 0]
    if prod(map(len, states)) > ENUMERABLE:
        return None
    tables = [
        (
            each.table.scope,
            row(question.features[each.table.name], option) @ each.effective_weight().numpy(),
        )
        for each in scorer.modules()
        if isinstance(each, LinearPotential)
    ]
    found = []
    for z in product(*states):
        total = 0.0
        for (scope, values), (u, k) in product(tables, enumerate(z)):
            v = heads[u]
            if scope == "sentence":
                total += values[sentences[u, k]]
            elif scope == "state":
                total += values[u, k]
            elif v >= 0 and scope == "sentence pair":
                total += values[sentences[v, z[v]], sentences[u, k]]
            elif v >= 0:
                total += values[u, z[v], k]
        chosen = z * len(sentences) if len(heads) == 1 else z
        placed = tuple(sentences[word, k] for word, k in enumerate(chosen))
        found.append((total / row(variables.size, option), placed))
    return found


@pytest.mark.parametrize("name", LATENT)
def test_scores_alignments_and_max_marginals_equal_enumeration(name, questions):
    scorer, batch = MODEL.scorers[name], collate(questions)
    scores, alignment, checked = scorer(batch), scorer.align(batch), 0
    sums = scorer(batch, marginalize=True)
    torch.testing.assert_close(scorer.distribution(batch).max, scores)
    torch.testing.assert_close((alignment.word_scores + alignment.arc_scores).sum(-1), scores)
    for (q, question), o in product(enumerate(questions), range(4)):
        found = enumerate_scores(scorer, question, o)
        if found is None:
            continue
        checked += len(found) > 1
        best = max(score for score, _ in found)
        assert scores[q, o].item() == pytest.approx(best)
        total = np.logaddexp.reduce([score for score, _ in found])
        assert sums[q, o].item() == pytest.approx(total)
        aligned = tuple(s for s in alignment.sentences[q, o].tolist() if s >= 0)
        assert aligned in {placed for score, placed in found if score > best - 1e-9}
        expected = np.full(alignment.max_marginals.shape[2:], -np.inf)
        for score, placed in found:
            for word, sentence in enumerate(placed):
                expected[word, sentence] = max(expected[word, sentence], score)
        np.testing.assert_allclose(alignment.max_marginals[q, o], expected, atol=1e-9)
    assert checked >= 8


def test_a_batch_gives_what_its_questions_give_alone(extractor, questions):
    first = questions[0].example
    odd = [
        Example("Zed hums.", "Quo vadis?", ["it", "?"]),
        replace(first, options=(*first.options, "a pair of old boots", "no")),
    ]
    mixed = [*questions, *extractor.encode(odd)]
    together = MODEL.parts(collate(mixed))
    for index, question in enumerate(mixed):
        for name, alone in MODEL.parts(collate([question])).items():
            torch.testing.assert_close(together[name][index, : alone.shape[1]], alone[0])


def test_an_answer_that_needs_two_sentences_aligns_to_both(paper):
    passage = (
        "A young worker feeds the seals at noon. The zoo is near the sea. "
        "He gives them fish from a bucket. Another worker sells tickets and popcorn."
    )
    example = Example(
        passage, "What does the worker who feeds the seals give?", ["fish", "popcorn"]
    )
    batch = collate(paper.extractor.encode([example]))
    assert paper.model(batch).argmax() == 0
    assert set(paper.model.scorers["question_tree"].align(batch).sentences[0, 0].tolist()) == {0, 2}
    answer = paper.answer(example.passage, example.question, example.options)
    assert {each.start for each in answer.evidence} == {0, passage.index("He gives")}


def test_any_module_can_be_a_potential(questions):
    class Earliness(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.tensor(-1.0))

        def forward(self, batch, trees):
            positions = torch.arange(batch.sentences.shape[1]).expand(len(batch), 1, -1)
            return trees.at_sentences(self.weight * positions)

    class Unrelated(nn.Module):
        def forward(self, batch, trees):
            return torch.zeros(1, *[trees.sentences.shape[-1]] * 2)

    scorer, batch = (
        QuestionTreeScorer(Earliness(), Unrelated(), candidates="matches"),
        collate(questions),
    )
    earliest = batch.trees["question tree"].sentences[..., 0]
    assert (scorer.align(batch).sentences == earliest).all()
    scorer(batch).sum().backward()
    assert scorer.node.weight.grad > 0


def test_no_tensor_comes_from_the_default_device(questions):
    batch = collate(questions)
    expected = MODEL(batch)
    with torch.device("meta"):
        fresh = batch.to("cpu")
        torch.testing.assert_close(MODEL(fresh), expected)
        assert not MODEL.scorers["frame"].align(fresh).max_marginals.is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gives_the_cpus_scores(questions):
    batch = collate(questions)
    on_gpu = initial_model(MODEL.architecture, seed=0).double().cuda()
    torch.testing.assert_close(on_gpu(batch.to("cuda")).cpu(), MODEL(batch))
