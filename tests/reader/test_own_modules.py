"""Someone else's scorers and tables: in readers, checkpoints, configs and pickles."""

import json
import pickle
import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from examples.own_scorer.own_scorer import OPTION_LENGTH, NetworkTreeScorer, SentenceNetwork
from mc_latent import InputError, Reader, load
from mc_latent.data import sample_stories
from mc_latent.experiments.configs import compose
from mc_latent.experiments.training import train
from mc_latent.reader import Architecture, Model
from mc_latent.scorers import (
    Feature,
    LatentScorer,
    LexicalScorer,
    LinearPotential,
    QuestionTreeScorer,
    SentencePairScorer,
    Table,
)
from mc_latent.scorers.smith import SmithScorer
from tests.experiments.conftest import shared_cache, workspace  # noqa: F401

QUESTION = ("Mia wanted a kite. She bought a ball.", "What did Mia buy?", ["a kite", "a ball"])
MODULE = "examples.own_scorer.own_scorer"


class Lengths(nn.Module):
    """Has nothing but `forward`."""

    def __init__(self, power=1):
        super().__init__()
        self.power = power
        self.layer = nn.Linear(1, 1)

    def forward(self, batch):
        lengths = batch.tokens("a").offsets[..., 1].amax(-1, keepdim=True)
        return self.layer(lengths.float() ** self.power).squeeze(-1)


def scores(reader):
    return reader.answer(*QUESTION).scores


def test_each_scorer_makes_one_pass_for_a_decision_and_for_its_explanation(paper, monkeypatch):
    passes, potentials = [], LatentScorer.potentials
    monkeypatch.setattr(
        LatentScorer, "potentials", lambda *given: passes.append(1) or potentials(*given)
    )
    prediction = paper.answer(*QUESTION)
    assert len(passes) == 4
    prediction.explain()
    assert len(passes) == 8


def test_a_subclass_decides_by_its_own_forward():
    class Doubled(SentencePairScorer):
        def forward(self, batch):
            return 2 * super().forward(batch)

    doubled, plain = Doubled(), SentencePairScorer()
    plain.load_state_dict(doubled.state_dict())
    assert scores(Reader(doubled)) == [2 * each for each in scores(Reader(plain))]
    assert Reader(doubled).answer(*QUESTION).explain().support().aligned


def test_scores_of_the_wrong_shape_are_refused():
    class Flat(nn.Module):
        def forward(self, batch):
            return torch.zeros(2)

    with pytest.raises(InputError, match=r"Flat: expected scores .*\[1, 2\], got \[2\]"):
        scores(Reader(Flat()))


def test_a_class_that_is_not_installed_is_supplied_at_loading(tmp_path):
    reader = Reader(Model({"mine": Lengths(power=2), "words": LexicalScorer()}))
    reader.save(tmp_path)
    with pytest.raises(InputError, match=r"unknown scorer 'mine'.*scorers=\{'mine': YourClass\}"):
        load(tmp_path)
    assert scores(load(tmp_path, scorers={"mine": Lengths})) == scores(reader)


def test_a_built_in_scorer_with_ones_own_parts_is_never_taken_for_the_plain_one(tmp_path):
    makers = {
        "question_tree": lambda **_: QuestionTreeScorer(SentenceNetwork(4)),
        "lexical": lambda: LexicalScorer(LinearPotential(OPTION_LENGTH)),
    }
    for name, make in makers.items():
        reader = Reader(Model({name: make()}))
        reader.save(tmp_path)
        with pytest.raises(InputError, match="unknown scorer"):
            load(tmp_path)
        assert scores(load(tmp_path, scorers={name: make()})) == scores(reader)


def test_built_in_scorers_made_by_hand_keep_their_settings(tmp_path):
    scorers = {"a": QuestionTreeScorer(similarity=0.6), "b": SmithScorer(stemming=False)}
    reader = Reader(Model(scorers))
    scorers["a"].node.added_on_first_use = True
    reader.save(tmp_path)
    assert scores(load(tmp_path)) == scores(reader)


def test_saving_writes_what_the_model_is_now(tmp_path):
    reader = load("paper")
    reader.save(tmp_path)
    del reader.model.scorers["frame"]
    reader.model.vote = not reader.model.vote
    reader.save(tmp_path)
    again = load(tmp_path)
    assert (again.model.vote, "frame" in again.model.scorers) == (reader.model.vote, False)
    assert scores(again) == scores(reader)


def test_a_scorer_added_later_is_fed():
    reader = Reader(LexicalScorer())
    before = scores(reader)
    reader.model.scorers["length"] = LinearPotential(OPTION_LENGTH)
    added = reader.model.scorers["length"].weight.item() * np.log(3)
    assert scores(reader) == pytest.approx([each + added for each in before])


@pytest.mark.usefixtures("workspace")
def test_targets_in_a_config_train_and_a_checkpoint_never_imports_them(monkeypatch):
    targets = {
        "mine": f"{MODULE}.NetworkTreeScorer",
        "length": f"{MODULE}.OPTION_LENGTH",
        "question_tree.node": f"{MODULE}.SentenceNetwork",
    }
    words = [f"model.settings.{name}._target_={path}" for name, path in targets.items()]
    words += ["model.settings.question_tree.node.hidden=3", "trainer.epochs=1"]
    train(compose("model.scorers=[mine,length,question_tree]", *words, "output=run"))
    train(compose("init=run", *words, "trainer.epochs=0", "output=copy"))
    own = {
        "mine": NetworkTreeScorer,
        "length": OPTION_LENGTH,
        "question_tree.node": SentenceNetwork,
    }
    assert scores(load("copy", scorers=own)) == scores(load("run", scorers=targets))

    with open("run/model/model.json", "r+") as file:  # noqa: PTH123
        manifest = json.load(file)
        manifest["architecture"]["settings"]["mine"]["_target_"] = "this.s"
        file.seek(0), file.truncate(), json.dump(manifest, file)
    monkeypatch.delitem(sys.modules, "this", raising=False)
    with pytest.raises(InputError, match=r"unknown scorer 'mine' \(it was this\.s\)"):
        load("run")
    with pytest.raises(InputError, match="not installed"):
        train(compose("init=run", "output=other"))
    assert "this" not in sys.modules


def test_two_different_tables_cannot_share_a_name():
    def potential(value):
        feature = Feature("f", "g", lambda _: np.full(1, value))
        return LinearPotential(Table("twin", "option", (feature,)))

    Reader(Model({"a": potential(1), "b": potential(1)}))
    with pytest.raises(InputError, match="two different tables or structures are named 'twin'"):
        Reader(Model({"a": potential(1), "b": potential(2)}))


@pytest.mark.parametrize("copy", [deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
@pytest.mark.parametrize("name", ["paper", "structured"])
def test_readers_and_predictions_copy_and_pickle(name, copy, request):
    reader = request.getfixturevalue(name)
    prediction = reader.answer(*QUESTION)
    assert len(pickle.dumps(prediction)) < 200_000
    assert copy(reader).answer(*QUESTION) == prediction == copy(prediction)
    assert copy(prediction).explain().to_json() == prediction.explain().to_json()


def test_predictions_make_a_table(structured):
    rows = [{"story": QUESTION[0], "question": QUESTION[1], "options": QUESTION[2]}] * 2
    table = pd.DataFrame(structured.predict(pd.DataFrame(rows)))
    assert table.answer.tolist() == ["a ball"] * 2
    assert "origin" not in table


def test_a_prediction_is_explained_by_the_weights_that_made_it():
    reader = Reader(Model.build(Architecture(("lexical", "sentence_pair"))))
    first = next(reader.predict(sample_stories("dev")))
    for weight in reader.model.parameters():
        weight.data *= -1
    second = next(reader.predict(sample_stories("dev")))
    assert first.index != second.index
    for each in (first, second):
        assert each.explain().scores == pytest.approx(each.scores, rel=1e-5)


def test_a_model_too_large_to_keep_refuses_once_it_has_changed():
    reader = Reader(Lengths())
    reader.model.register_buffer("ballast", torch.zeros(5_000_000))
    prediction = reader.answer(*QUESTION)
    assert prediction.explain().scores == prediction.scores
    reader.model.scorers["scorer"].layer.weight.data += 1
    with pytest.raises(InputError, match="has changed since"):
        prediction.explain()
