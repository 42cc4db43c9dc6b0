"""Training and calibrating a reader from Python, and warm starts."""

from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from examples.own_scorer.own_scorer import NetworkTreeScorer
from mc_latent import Example, InputError, Reader, load
from mc_latent.data import sample_stories
from mc_latent.experiments.configs import compose
from mc_latent.experiments.training import train
from mc_latent.scorers import (
    AnswerTreeScorer,
    Feature,
    LatentScorer,
    LexicalScorer,
    LinearPotential,
    Table,
    word_tree,
)
from mc_latent.training.calibration import fit_temperature
from tests.experiments.commands import write_examples
from tests.experiments.conftest import shared_cache, workspace  # noqa: F401

TRAIN, DEV = sample_stories("train"), sample_stories("dev")
FEW = [replace(each, evidence=()) for each in TRAIN[:8]]


def assert_same(first, second):
    torch.testing.assert_close(dict(first.named_parameters()), dict(second.named_parameters()))


def test_lists_frames_and_files_train_alike_from_the_present_weights(structured, tmp_path):
    path = write_examples(tmp_path / "few.jsonl", FEW)
    sources = FEW, path, pd.read_json(path, lines=True)
    first, *others = (deepcopy(structured).fit(each, epochs=1, rate=1e-3).model for each in sources)
    for other in others:
        assert_same(first, other)
    moves = map(torch.sub, first.parameters(), structured.model.parameters())
    assert max(move.abs().max().item() for move in moves) == pytest.approx(1e-3, rel=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "perceptron", "rate": 0.05},
        {"loss": "margin", "optimizer": "adamw", "batch_size": 4},
        {"loss": "marginal_likelihood", "optimizer": partial(torch.optim.RMSprop, lr=0.03)},
    ],
)
def test_a_network_learns_by_any_loss_and_optimizer(settings):
    torch.manual_seed(0)
    reader = Reader(NetworkTreeScorer())
    weights = list(reader.model.parameters())
    for weight in weights:
        weight.data *= -0.1
    reader.fit(TRAIN[:16], epochs=8, **settings)
    assert reader.curve[-1]["mistakes"] < reader.curve[0]["mistakes"] - 0.1
    assert all(map(torch.Tensor.is_set_to, weights, reader.model.parameters()))
    assert not reader.model.training


def test_training_stops_early_and_keeps_the_best_epoch():
    start = Reader(LexicalScorer())
    start.model.scorers["scorer"].potential.weight.data.fill_(-0.01)
    settings = {"loss": "perceptron", "rate": 0.003}
    reader = deepcopy(start).fit(TRAIN[:12], DEV, epochs=30, patience=2, **settings)
    accuracies = [point["accuracy"] for point in reader.curve]
    best = int(np.argmax(accuracies)) + 1
    assert len(accuracies) == best + 2 < 30
    assert_same(reader.model, start.fit(TRAIN[:12], epochs=best, **settings).model)


def test_only_and_rate_factors_choose_what_moves(structured):
    settings = {"only": ["match", "smith"], "rate_factors": {"smith": 0.1}}
    tuned = deepcopy(structured).fit(FEW, epochs=1, rate=0.01, **settings).model
    for name, expected in {"joint_tree": 0, "match": 0.01, "smith": 0.001}.items():
        pairs = (model.scorers[name].parameters() for model in (tuned, structured.model))
        moved = max(move.abs().max().item() for move in map(torch.sub, *pairs))
        assert moved == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ([FEW], {"epocs": 1}, "no setting 'epocs'"),
        ([FEW], {"rate": 1e30, "optimizer": "sgd", "weight_decay": 1.0, "epochs": 4}, "diverged"),
        ([[*FEW, replace(FEW[0], answer=None, id=None)]], {}, "question 9 has no answer"),
        ([FEW, FEW], {}, "train"),
        ([FEW], {"patience": 1}, "needs a dev set"),
    ],
)
def test_a_refused_fit_leaves_the_model_as_it_was(structured, arguments, settings, message):
    reader = deepcopy(structured)
    with pytest.raises(InputError, match=message):
        reader.fit(*arguments, **settings)
    torch.testing.assert_close(reader.model.state_dict(), structured.model.state_dict())


@pytest.mark.parametrize("loss", ["perceptron", "softmax"])
def test_marked_evidence_moves_the_alignment_although_the_answer_was_right(loss):
    passage = "Ada saw a kite in a shop. Later Ada bought the kite."
    marked = Example(passage, "What did Ada buy?", ["kite", "drum"], 0, evidence=((32, 42),))
    features = (
        Feature("lateness", "others", lambda question: question.shortlist[None] - 0.5),
        Feature("found", "others", lambda question: np.ones((1, 2)), prior=5.0),
    )
    node = LinearPotential(Table("place", "sentence", features))
    node.weight.data.fill_(-0.1)
    reader = Reader(AnswerTreeScorer(node, candidates="matches"))

    def first_evidence(**settings):
        (prediction,) = (
            deepcopy(reader).fit([marked], loss=loss, rate=0.2, **settings).predict([marked])
        )
        return prediction.index, prediction.evidence[0].start

    assert first_evidence(use_evidence=False) == (0, 0)
    assert first_evidence() == (0, passage.index("Later"))


def test_the_starting_weights_are_kept_if_training_only_hurts(paper):
    wrong = [replace(each, answer=(each.answer + 1) % 4) for each in TRAIN[:12]]
    with pytest.warns(UserWarning, match="starting weights"):
        reader = deepcopy(paper).fit(wrong, DEV, rate=1.0)
    torch.testing.assert_close(reader.model.state_dict(), paper.model.state_dict())


def runner_up(prediction):
    return replace(prediction.example, answer=int(np.argsort(prediction.scores)[-2]), evidence=())


def lead(prediction):
    return np.diff(np.sort(prediction.scores))[-1]


@pytest.mark.parametrize("name", ["paper", "structured"])
def test_corrections_take_or_are_named_and_spare_other_questions(name, request):
    reader = deepcopy(request.getfixturevalue(name))
    ranked = sorted(
        reader.predict(replace(each, passage=each.passage + " ") for each in DEV), key=lead
    )
    close, absurd = runner_up(ranked[0]), runner_up(ranked[-1])
    before = [each.index for each in reader.predict(TRAIN)]
    with pytest.warns(UserWarning, match=r"1 of 2 corrections did not take: .* \(answer\)"):
        reader.fit([close, absurd], only=["scorers"])
    assert reader.not_learnt == [absurd]
    assert reader.curve[-1]["mistakes"] == 0.5
    taught = next(reader.predict([close]))
    assert taught.index == close.answer
    assert lead(taught) < lead(ranked[-1]) / 20
    assert np.not_equal(before, [each.index for each in reader.predict(TRAIN)]).sum() <= 3


def test_what_the_weights_cannot_afford_is_remembered_shown_and_saved(structured, tmp_path):
    passage = "Mia bought a red kite at the shop. Her brother has a drum. It rained."
    options, start = ["a red kite", "a drum", "a hat"], passage.index("Her")
    lesson = Example(passage, "What did Mia buy at the shop?", options, 1, evidence=((start, 50),))
    reader = deepcopy(structured)
    before = [each.scores for each in reader.predict(TRAIN)]
    assert not reader.fit([lesson]).not_learnt
    reader.save(tmp_path)
    for each in reader, load(tmp_path):
        found = each.answer(f"It was May. {passage}", "What does Mia buy in a shop?", options[::-1])
        assert (found.answer, found.evidence[0].text) == ("a drum", "Her brother has a drum.")
    why = found.explain()
    assert why.scorers["corrections"]
    assert why.turn_off("corrections").answer == why.forbid(3).answer == "a red kite"
    other = reader.answer(passage, "What does her brother have?", options).explain()
    assert "corrections" not in other.scorers
    assert [each.scores for each in reader.predict(TRAIN)] == before


def test_corrections_that_disagree_are_named(structured):
    lessons = [replace(FEW[0], answer=answer) for answer in (0, 1)]
    with pytest.warns(UserWarning, match="1 of 2 corrections did not take"):
        assert len(deepcopy(structured).fit(lessons).not_learnt) == 1


def test_a_correction_moves_the_evidence_although_the_answer_was_right():
    passage = "Ada saw a kite in a shop. Later Ada bought the kite."
    example = Example(passage, "What did Ada buy?", ["kite", "drum"], 0, evidence=((32, 42),))
    features = (
        Feature("lateness", "others", lambda x: x.shortlist[None] / len(x.shortlist)),
        Feature("found", "others", lambda x: np.ones((1, len(x.shortlist))), prior=5.0),
    )
    node = LinearPotential(Table("place", "sentence", features))
    node.weight.data.fill_(-0.1)
    reader = Reader(LatentScorer(word_tree("a"), node, None))
    reader.model.temperature.fill_(2)
    assert next(reader.predict([example])).evidence[0].start == 0
    assert not reader.fit([example]).not_learnt
    assert next(reader.predict([example])).evidence[0].start == passage.index("Later")
    assert 0 < node.weight[0] < 0.2


def test_a_model_with_fixed_weights_says_that_it_cannot_be_taught():
    with pytest.raises(InputError, match="cannot be taught"):
        load("smith").fit(FEW)


def test_calibrating_changes_the_probabilities_alone(structured):
    before = [each.scores for each in structured.predict(TRAIN)]
    reader = deepcopy(structured)
    with pytest.warns(UserWarning, match="needs 50 questions, not 1"):
        assert reader.calibrate(DEV[:1]).model.temperature == structured.model.temperature
    expected = fit_temperature(before, [each.answer for each in TRAIN])
    for prediction, scores in zip(reader.calibrate(TRAIN).predict(TRAIN), before, strict=True):
        assert prediction.scores == scores
        chances = (torch.tensor(scores) / expected).softmax(-1).tolist()
        assert prediction.probabilities == pytest.approx(chances, abs=1e-3)


def test_a_scorers_own_evidence_loss_is_learnt_from():
    class Pointer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.lateness = torch.nn.Parameter(torch.zeros(()))

        def forward(self, batch):
            return torch.zeros(batch.option_mask.shape)

        def evidence_loss(self, batch, marked):
            logs = (self.lateness * torch.arange(marked.shape[1])).log_softmax(-1)
            return -(logs * marked).sum(-1)

    marked = [Example("Ada ran. Bo sat.", "Who sat?", ["Ada", "Bo"], 1, evidence=((9, 11),))]
    for use_evidence in (False, True):
        reader = Reader(Pointer()).fit(marked, epochs=1, use_evidence=use_evidence)
        assert (reader.model.scorers["scorer"].lateness > 0) == use_evidence


@pytest.mark.usefixtures("workspace")
@pytest.mark.slow
def test_without_dev_a_model_that_memorises_noise_is_not_sure_of_itself(tmp_path):
    answers = np.random.default_rng(0).integers(4, size=len(TRAIN))
    noise = [replace(each, answer=n) for each, n in zip(TRAIN, answers, strict=True)]
    words = ["data=file", f"data.train={write_examples(tmp_path / 'noise.jsonl', noise)}"]
    metrics = train(
        compose(*words, "optim.rate=0.5", "optim.weight_decay=0", "trainer.epochs=25", "output=run")
    )
    assert metrics["accuracy"]["train"]["all"] > 60
    assert np.mean([max(each.probabilities) for each in load("run").predict(noise)]) < 0.5


@pytest.mark.slow
@pytest.mark.usefixtures("workspace")
def test_init_starts_from_a_models_scorers_weights_and_recipe(paper, structured):
    train(compose("init=paper", "trainer.epochs=0", "output=same"))
    assert_same(load("same").model, paper.model)
    assert next(load("same").predict(DEV)).scores == next(paper.predict(DEV)).scores
    train(compose("model=paper", "optim.rate=0.004", "trainer.epochs=1", "output=first"))
    metrics = train(compose("init=first", "output=second"))
    assert (metrics["rate"], load("second").model.recipe["loss"]) == (0.004, "perceptron")
    assert_same(load("second").model, load("first").fit(TRAIN).model)

    wider = "model.scorers=[joint_tree,match,lexical]"
    train(compose("init=structured", wider, "trainer.only=[lexical]", "output=wider"))
    assert_same(load("wider").model.scorers["match"], structured.model.scorers["match"])


def test_a_correction_takes_against_a_judge(tiny_grounded):
    reader = tiny_grounded()
    reader.model.temperature.fill_(2)
    yes_or_no = replace(DEV[0], question="Did it rain?", options=("Yes", "No"), answer=None)
    corrections = list(map(runner_up, reader.predict([DEV[1], yes_or_no])))
    judge = deepcopy(reader.model.stage.state_dict())
    assert not reader.fit(corrections).not_learnt
    assert [each.index for each in reader.predict(corrections)] == [x.answer for x in corrections]
    torch.testing.assert_close(reader.model.stage.state_dict(), judge)
    (point,) = reader.fit(TRAIN[:4], epochs=1).curve
    wrong = [each.index != each.example.answer for each in reader.predict(TRAIN[:4])]
    assert point["mistakes"] == np.mean(wrong)
