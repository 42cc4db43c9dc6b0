from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks import numpy_transcription
from mc_latent import InputError
from mc_latent.data import load_mctest, sample_stories
from mc_latent.features.batch import collate
from mc_latent.features.extractor import Extractor
from mc_latent.features.paper import LEXICAL, NODE, PAIR, triggers
from mc_latent.features.structures import SENTENCE_PAIR, word_tree
from mc_latent.features.table import Feature, Table
from mc_latent.optim import AveragedPerceptron, perceptron_loss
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
from mc_latent.training import Recipe, Run, Trainer
from mc_latent.training.fitting import Fitting, fit
from mc_latent.training.initial import initial_model, initial_models
from mc_latent.training.splits import score_questions

PAPER = Architecture(("lexical", "question_tree", "answer_tree", "frame", "sentence_pair"))
RECIPE = Recipe(epochs=3, feature_scale=30, distance_weight=-3, use_evidence=False)


def noise(question, *shape):
    """Values that differ everywhere, so that a wrong state shows in the weights."""
    generator = np.random.default_rng(len(question.text.document.text))
    return generator.normal(size=(len(question.options), *shape))


def table_of(scope, shape):
    feature = Feature("noise", "others", lambda x: noise(x, *shape(x)))
    return Table(f"noise by {scope}", scope, (feature,))


ORDERED_PAIR = table_of("sentence pair", lambda x: [len(x.shortlist)] * 2)
OCCURRENCE = table_of("state", lambda x: word_tree("a").extract(x).sentences.shape[1:])
WORD = table_of("word", lambda x: word_tree("a").extract(x).heads.shape[1:])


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


class Network(nn.Module):
    inputs = (NODE,)

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(len(NODE.features), 4), nn.Tanh(), nn.Linear(4, 1))

    def forward(self, batch, trees):
        return trees.at_sentences(self.layers(batch.features[NODE.name]).squeeze(-1))


def sharing_a_potential():
    node = LinearPotential(NODE)
    return [QuestionTreeScorer(node), AnswerTreeScorer(node), LexicalScorer()]


def tying_weights():
    first, second = AnswerTreeScorer(), QuestionTreeScorer()
    second.node.weight = first.node.weight
    return [first, second]


def hooked():
    scorer = LexicalScorer()
    scorer.register_forward_hook(lambda _module, _inputs, scores: 2 * scores)
    return [scorer]


def summed(*tables):
    return SumPotential(map(LinearPotential, tables))


CUSTOM = {
    "no hidden variable": lambda: [LexicalScorer(summed(LEXICAL, SHARED_BY_OPTIONS))],
    "one tree": lambda: [AnswerTreeScorer()],
    "one variable": lambda: [FrameScorer(summed(triggers("q"), triggers("q")))],
    "ordered pairs": lambda: [SentencePairScorer(edge=summed(PAIR, ORDERED_PAIR))],
    "pairs with nodes": lambda: [SentencePairScorer(LinearPotential(NODE))],
    "ordered edges": lambda: [QuestionTreeScorer(edge=LinearPotential(ORDERED_PAIR))],
    "state features": lambda: [AnswerTreeScorer(summed(NODE, OCCURRENCE), candidates="matches")],
    "state pairs": lambda: [
        QuestionTreeScorer(edge=summed(PAIR, OCCURRENCE_PAIR), candidates="matches")
    ],
    "no edges": lambda: [LatentScorer(word_tree("a"), LinearPotential(NODE), None)],
    "no nodes": lambda: [
        LatentScorer(word_tree("q"), None, LinearPotential(PAIR)),
        LatentScorer(SENTENCE_PAIR, LinearPotential(NODE), None),
    ],
    "not linear": lambda: [QuestionTreeScorer(Squashed(NODE)), AnswerTreeScorer()],
    "a network": lambda: [QuestionTreeScorer(Network())],
    "own forward": lambda: [Doubled()],
    "shared weights": sharing_a_potential,
    "tied weights": tying_weights,
    "hooked": hooked,
    "word features": lambda: [AnswerTreeScorer(summed(NODE, WORD), candidates="matches")],
    "frame arguments": lambda: [FrameScorer(arguments=True)],
    "frozen": lambda: [FrameScorer().requires_grad_(False), LexicalScorer()],
}


NOT_LINEAR = ("not linear", "a network", "own forward", "tied weights", "hooked")


def with_fewer_options(example, count):
    right = example.options[example.answer]
    options = [option for option in example.options if option != right][: count - 1]
    options.insert(example.answer % count, right)
    return replace(example, options=options, answer=example.answer % count)


@pytest.fixture(scope="module")
def encode(annotator):
    scorers = [scorer for make in CUSTOM.values() for scorer in make()]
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


def start(questions, runs, recipe=RECIPE, architecture=PAPER):
    models = [each.double() for each in initial_models(architecture, questions, runs, recipe)]
    return Fitting(models, questions, runs, recipe)


def trained(*arguments):
    fitting = start(*arguments)
    while not fitting.is_finished:
        fitting.run_epoch()
    return fitting.models


def check_against_transcription(questions):
    initial = start(questions, [Run()]).models[0]
    state = {key: value.numpy() for key, value in initial.state_dict().items()}
    prepared = list(map(numpy_transcription.prepare, questions))
    answers = [question.example.answer for question in questions]
    expected = numpy_transcription.train(prepared, answers, state, RECIPE.epochs)
    assert all(abs(expected[key] - state[key]).max() > 1e-3 for key in expected if ".1." not in key)
    assert_same_weights(trained(questions, [Run()])[0], expected)
    assert_same_weights(trained(questions, [Run(1), Run()])[1], expected)
    stepped = Trainer(initial, questions, RECIPE, optimizer=AveragedPerceptron)
    for _ in range(RECIPE.epochs):
        stepped.run_epoch()
    with stepped.result():
        assert_same_weights(initial, expected)


def test_equals_the_transcription(questions):
    check_against_transcription(questions)


def test_equals_the_transcription_on_mctest(encode, mctest_dir):
    check_against_transcription(encode(load_mctest("mc500", "train")[:80]))


def by_autograd(model, questions, epochs, rate):
    """Algorithm 2 with nothing but the modules. Returns the mean weights and the mistakes."""
    history, mistakes = [], []
    for batch in [collate([question]).to(dtype=torch.float64) for question in questions] * epochs:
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
    torch.manual_seed(0)
    model = Model({str(n): scorer for n, scorer in enumerate(CUSTOM[name]())}).double()
    assert Trainer(model, questions).is_compiled == (name not in NOT_LINEAR)
    for weight in model.parameters():
        weight.data -= 0.5  # With negative scores, padding would win if it were let in.
    runs = [Run(rate=0.5), Run(rate=0.125)]
    fitting = Fitting([deepcopy(model) for _ in runs], questions, runs, RECIPE)
    fitting.run_epoch()
    expected, mistakes = by_autograd(model, questions, 1, 0.125)
    assert sum(mistakes) > 3
    assert_same_weights(fitting.models[1], expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"use_evidence": True},
        {"shuffle": True, "without": ("cos",), "only": ("tree", "lexical")},
        {"loss": "margin", "optimizer": "perceptron", "use_evidence": True},
    ],
)
def test_the_loop_leaves_weights_and_optimizer_as_their_own_steps_would(questions, settings):
    recipe, runs = replace(RECIPE, **settings), [Run(3, 0.002, frozenset(range(0, 42, 4)))]
    assert sum(bool(each.example.evidence) for each in questions) > 20
    model = initial_models(PAPER, questions, runs, recipe)[0].double()
    compiled = Trainer(deepcopy(model), questions, recipe, runs)
    stepped = Trainer(model, questions, recipe, runs, partial(AveragedPerceptron, lr=0.002))
    assert compiled.is_compiled
    assert not stepped.is_compiled
    for _ in range(2):
        assert compiled.run_epoch() == stepped.run_epoch()
    expected, found = stepped.state_dict(), compiled.state_dict()
    # The optimizer makes a weight's lag only at its first gradient.
    assert not any(found.pop(key).any() for key in found.keys() - expected.keys())
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-10)


def test_the_loop_scores_as_forward_does(questions):
    models = [initial_model(PAPER, seed).double() for seed in range(2)]
    for rows, question in zip(score_questions(models, questions), questions, strict=True):
        batch = collate([question]).to(dtype=torch.float64)
        np.testing.assert_allclose(rows, torch.cat([each(batch) for each in models]).detach())


def test_a_table_that_is_too_short_is_refused(questions):
    features = dict(questions[0].features) | {NODE.name: questions[0].features[NODE.name][:, :2]}
    with pytest.raises(InputError, match=r"φ_n: expected a value for each \[option, sentence\]"):
        Trainer(QuestionTreeScorer(), [replace(questions[0], features=features)])


def test_float32_learns_as_float64_does(questions):
    (model,) = initial_models(PAPER, questions, [Run()], RECIPE)
    trainer = Trainer(model, questions, RECIPE)
    for _ in range(RECIPE.epochs):
        trainer.run_epoch()
    with trainer.result():
        assert_same_weights(model, trained(questions, [Run()])[0].state_dict(), tolerance=1e-4)
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


def test_voters_learn_as_each_would_alone(questions):
    architecture = Architecture(PAPER.scorers[:2], vote=True, voters_apart=True)
    fitting = start(questions, [Run(), Run(1)], RECIPE, architecture)
    before = deepcopy(fitting.models[1])
    fitting.run_epoch()
    for whole, alone in zip(fitting.models[1].trainees(), before.trainees(), strict=True):
        assert_same_weights(whole, by_autograd(alone, questions, 1, 1e-3)[0])


def test_reports_the_share_of_mistakes(questions):
    runs = [Run(), Run(held_out=frozenset(range(10)))]
    training = start(questions, runs)
    models = deepcopy(training.models)
    _, whole = by_autograd(models[0], questions, 1, 1e-3)
    _, part = by_autograd(models[1], questions[10:], 1, 1e-3)
    assert training.run_epoch() == pytest.approx([np.mean(whole), np.mean(part)])


@pytest.mark.parametrize(("extra", "shuffle"), [((), True), (("sliding_window",), False)])
def test_seeds_rates_and_folds_equal_separate_fits(questions, extra, shuffle):
    recipe = replace(RECIPE, epochs=2, shuffle=shuffle)
    architecture = Architecture(PAPER.scorers + extra)
    runs = [
        Run(0),
        Run(1),
        Run(0, rate=0.01),
        Run(0, held_out=frozenset(range(14))),
        Run(2, held_out=frozenset(range(1, len(questions), 3))),
    ]
    for run, model in zip(runs, trained(questions, runs, recipe, architecture), strict=True):
        kept = [question for n, question in enumerate(questions) if n not in run.held_out]
        (alone,) = trained(kept, [Run(run.seed, run.rate)], recipe, architecture)
        assert_same_weights(model, alone.state_dict())


def test_the_seed_decides_the_model(questions):
    first, again, other = (fit(PAPER, questions, [Run(seed)], RECIPE)[0] for seed in (3, 3, 4))
    assert_same_weights(first, again.state_dict(), tolerance=0)
    assert not any(map(torch.equal, first.parameters(), other.parameters()))


def test_resumes_exactly(questions):
    architecture = Architecture((*PAPER.scorers, "sliding_window"))
    runs = [Run(), Run(1, held_out=frozenset(range(5, 15)))]
    whole, resumed = (start(questions, runs, RECIPE, architecture) for _ in range(2))
    whole.run_epoch()
    resumed.load_state_dict(deepcopy(whole.state_dict()))
    assert whole.run_epoch() == resumed.run_epoch()
    for ours, theirs in zip(resumed.models, whole.models, strict=True):
        assert_same_weights(ours, theirs.state_dict(), tolerance=0)


def test_zero_epochs_keep_the_initial_weights(questions):
    (model,) = fit(PAPER, questions, [Run(5)], Recipe(epochs=0))
    assert_same_weights(model, initial_model(PAPER, 5).state_dict(), tolerance=0)


def test_fixed_priors_stay_fixed(questions):
    architecture = Architecture(("sliding_window",), settings={"sliding_window": {"fixed": True}})
    (model,) = fit(architecture, questions, recipe=RECIPE)
    assert_same_weights(model, initial_model(architecture, 0).state_dict())
