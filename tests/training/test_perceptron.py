from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks import numpy_transcription
from mc_latent.data import load_mctest, sample_stories
from mc_latent.experiments.fitting import Recipe, Run, fit, initial_model, start_fit
from mc_latent.experiments.linear import LinearModel
from mc_latent.experiments.linear.scorer import linear_scorers
from mc_latent.experiments.perceptron import PerceptronFit
from mc_latent.experiments.stacking import stack, unstack
from mc_latent.features.batch import collate
from mc_latent.features.extractor import Extractor
from mc_latent.features.paper import LEXICAL, NODE, PAIR, triggers
from mc_latent.features.structures import SENTENCE_PAIR, word_tree
from mc_latent.features.table import Feature, Table
from mc_latent.optim import perceptron_loss
from mc_latent.reader import Architecture, Model
from mc_latent.scorers import (
    AnswerTreeScorer,
    FrameScorer,
    LatentScorer,
    LexicalScorer,
    LinearPotential,
    QuestionTreeScorer,
    SentencePairScorer,
    SumPotential,
    inputs_of,
)
from mc_latent.text.vectors import SpacyVectors

PAPER = Architecture(("lexical", "question_tree", "answer_tree", "frame", "sentence_pair"))
RECIPE = Recipe(epochs=3, feature_scale=30, distance_weight=-3)


def noise(question, *shape):
    """Values that differ everywhere, so that a wrong state shows in the weights."""
    generator = np.random.default_rng(len(question.text.document.text))
    return generator.normal(size=(len(question.options), *shape))


def table_of(scope, shape):
    feature = Feature("noise", "others", lambda x: noise(x, *shape(x)))
    return Table(f"noise by {scope}", scope, (feature,))


ORDERED_PAIR = table_of("sentence pair", lambda x: [len(x.shortlist)] * 2)
OCCURRENCE = table_of("state", lambda x: word_tree("a").extract(x).sentences.shape[1:])


def sparse_noise(question):
    """For a few pairs of the question's states, so that only some duplicates stay duplicates."""
    shape = word_tree("q").extract(question).sentences.shape[1:]
    values = noise(question, *shape, shape[-1])[:1]
    return 10 * values * (abs(values) > 1.5)


OCCURRENCE_PAIR = Table("sparse noise", "state pair", (Feature("noise", "others", sparse_noise),))
SHARED_BY_OPTIONS = Table("length", "option", (Feature("length", "others", lambda _: np.ones(1)),))


class Squashed(LinearPotential):
    def forward(self, batch, trees=None):
        return super().forward(batch, trees).mul(0.1).tanh()


class Doubled(SentencePairScorer):
    def forward(self, batch, marginalize=False):
        return 2 * super().forward(batch, marginalize)


def sharing_a_potential():
    node = LinearPotential(NODE)
    return [QuestionTreeScorer(node), AnswerTreeScorer(node), LexicalScorer()]


def summed(*tables):
    return SumPotential(map(LinearPotential, tables))


# The scorers, and how many of them are linear.
CUSTOM = {
    "no hidden variable": (lambda: [LexicalScorer(summed(LEXICAL, SHARED_BY_OPTIONS))], 1),
    "one tree": (lambda: [AnswerTreeScorer()], 1),
    "one variable": (lambda: [FrameScorer(summed(triggers("q"), triggers("q")))], 1),
    "ordered pairs": (lambda: [SentencePairScorer(edge=summed(PAIR, ORDERED_PAIR))], 1),
    "pairs with nodes": (lambda: [SentencePairScorer(LinearPotential(NODE))], 1),
    "ordered edges": (lambda: [QuestionTreeScorer(edge=LinearPotential(ORDERED_PAIR))], 1),
    "state features": (lambda: [AnswerTreeScorer(summed(NODE, OCCURRENCE))], 1),
    "state pairs": (lambda: [QuestionTreeScorer(edge=summed(PAIR, OCCURRENCE_PAIR))], 1),
    "no edges": (lambda: [LatentScorer(word_tree("a"), LinearPotential(NODE), None)], 1),
    "no nodes": (
        lambda: [
            LatentScorer(word_tree("q"), None, LinearPotential(PAIR)),
            LatentScorer(SENTENCE_PAIR, LinearPotential(NODE), None),
        ],
        2,
    ),
    "not linear": (lambda: [QuestionTreeScorer(Squashed(NODE)), AnswerTreeScorer()], 1),
    "own forward": (lambda: [Doubled()], 0),
    "shared weights": (sharing_a_potential, 1),
    "frozen": (lambda: [FrameScorer().requires_grad_(False), LexicalScorer()], 1),
}


def with_fewer_options(example, count):
    right = example.options[example.answer]
    options = [option for option in example.options if option != right][: count - 1]
    options.insert(example.answer % count, right)
    return replace(example, options=options, answer=example.answer % count)


@pytest.fixture(scope="module")
def encode(annotator):
    scorers = [scorer for make, _ in CUSTOM.values() for scorer in make()]
    models = [*scorers, Model.build(PAPER), Model.build(Architecture(("sliding_window",)))]
    return Extractor(annotator, SpacyVectors(), inputs_of(nn.ModuleList(models))).encode


@pytest.fixture(scope="module")
def questions(encode):
    """With 2 to 4 options each."""
    examples = sample_stories("train")[:42]
    return encode([with_fewer_options(each, 4 - n % 5 // 2) for n, each in enumerate(examples)])


def assert_same_weights(model, expected, tolerance=1e-11):
    for key, weight in model.named_parameters():
        np.testing.assert_allclose(weight.detach(), expected[key], rtol=0, atol=tolerance)


def check_against_transcription(questions):
    initial = unstack(start_fit(PAPER, questions, [Run()], RECIPE).model, 0)
    state = {key: value.numpy() for key, value in initial.state_dict().items()}
    prepared = list(map(numpy_transcription.prepare, questions))
    answers = [question.example.answer for question in questions]
    expected = numpy_transcription.train(prepared, answers, state, RECIPE.epochs)
    assert all(abs(expected[key] - state[key]).max() > 1e-3 for key in expected if ".1." not in key)
    assert_same_weights(fit(PAPER, questions, [Run()], RECIPE)[0], expected)
    assert_same_weights(fit(PAPER, questions, [Run(1), Run()], RECIPE)[1], expected)


def test_equals_the_transcription(questions):
    check_against_transcription(questions)


def test_equals_the_transcription_on_mctest(encode, mctest_dir):
    check_against_transcription(encode(load_mctest("mc500", "train")[:80]))


def by_autograd(model, questions, epochs, rate):
    """Algorithm 2 with nothing but the modules. Returns the mean weights and the mistakes."""
    history, mistakes = [], []
    for batch in [collate([question]) for question in questions] * epochs:
        scores = model(batch)
        mistakes.append(scores.argmax().item() != batch.answer.item())
        model.zero_grad()
        perceptron_loss(scores, batch.answer).backward()
        for weight in model.parameters():
            if weight.grad is not None:
                weight.data -= rate * weight.grad
        history.append(deepcopy(model.state_dict()))
    return {key: sum(each[key] for each in history) / len(history) for key in history[0]}, mistakes


@pytest.mark.parametrize("name", CUSTOM)
def test_any_scorers_learn_as_by_autograd(questions, name):
    make, linear = CUSTOM[name]
    torch.manual_seed(0)
    model = Model({str(number): scorer for number, scorer in enumerate(make())}).double()
    for weight in model.parameters():
        weight.data -= 0.5  # With negative scores, padding would win if it were let in.
    stacked = stack([model])
    assert len(linear_scorers(stacked)) == linear
    training = PerceptronFit(
        stacked, questions, torch.ones(1, len(questions), dtype=bool), torch.tensor([0.125])
    )
    training.run_epoch()
    expected, mistakes = by_autograd(model, questions, 1, 0.125)
    assert sum(mistakes) > 3
    assert_same_weights(unstack(training.result(), 0), expected)


def test_dropping_duplicate_states_loses_no_best_score(questions):
    torch.manual_seed(0)
    make, _ = CUSTOM["state pairs"]
    model = stack([Model({"tree": make()[0]}).double() for _ in range(16)])
    for weight in model.parameters():
        weight.data -= 0.5
    batch, linear = collate(questions), LinearModel(model)
    linear.read()
    (search,) = linear.searches(batch)
    scores = search()[0].view(-1, *batch.option_mask.shape)
    torch.testing.assert_close(scores.where(batch.option_mask, -torch.inf), model(batch))


def test_reports_the_share_of_mistakes(questions):
    runs = [Run(), Run(held_out=frozenset(range(10)))]
    training = start_fit(PAPER, questions, runs, RECIPE)
    models = [unstack(training.model, index) for index in range(2)]
    _, whole = by_autograd(models[0], questions, 1, 1e-3)
    _, part = by_autograd(models[1], questions[10:], 1, 1e-3)
    assert training.run_epoch().tolist() == pytest.approx([np.mean(whole), np.mean(part)])


@pytest.mark.parametrize("extra", [(), ("sliding_window",)])
def test_stacked_seeds_rates_and_folds_equal_separate_fits(questions, extra):
    architecture = Architecture(PAPER.scorers + extra)
    runs = [
        Run(0),
        Run(1),
        Run(0, rate=0.01),
        Run(0, held_out=frozenset(range(14))),
        Run(2, held_out=frozenset(range(1, len(questions), 3))),
    ]
    for run, model in zip(runs, fit(architecture, questions, runs, RECIPE), strict=True):
        kept = [question for n, question in enumerate(questions) if n not in run.held_out]
        (alone,) = fit(architecture, kept, [Run(run.seed, run.rate)], RECIPE)
        assert_same_weights(model, alone.state_dict())


def test_the_seed_decides_the_model(questions):
    first, again, other = (fit(PAPER, questions, [Run(seed)], RECIPE)[0] for seed in (3, 3, 4))
    assert_same_weights(first, again.state_dict(), tolerance=0)
    assert not any(map(torch.equal, first.parameters(), other.parameters()))


def test_resumes_exactly(questions):
    architecture = Architecture((*PAPER.scorers, "sliding_window"))
    runs = [Run(), Run(1, held_out=frozenset(range(5, 15)))]
    whole, resumed = (start_fit(architecture, questions, runs, RECIPE) for _ in range(2))
    whole.run_epoch()
    for key, tensor in resumed.state_dict().items():
        tensor.copy_(whole.state_dict()[key])
    assert torch.equal(whole.run_epoch(), resumed.run_epoch())
    assert_same_weights(resumed.result(), whole.result().state_dict(), tolerance=0)


def test_zero_epochs_keep_the_initial_weights(questions):
    (model,) = fit(PAPER, questions, [Run(5)], Recipe(epochs=0))
    assert_same_weights(model, initial_model(PAPER, 5).state_dict(), tolerance=0)


def test_fixed_priors_stay_fixed(questions):
    architecture = Architecture(("sliding_window",), settings={"sliding_window": {"fixed": True}})
    (model,) = fit(architecture, questions, recipe=RECIPE)
    assert_same_weights(model, initial_model(architecture, 0).state_dict())
