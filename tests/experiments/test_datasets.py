from pathlib import Path

import pytest

from mc_latent.errors import InputError
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.experiments.datasets import SPLITS, Data, load_splits

HEADER = "body,question,x,y,z,truth\n"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(HEADER + "Ada ran.,Who?,Ada,Bo,Cy,1\n")
    Path("b.csv").write_text(HEADER + "Bo ran.,Who?,Ada,Bo,Cy,2\n")
    Path("open.csv").write_text("body,question,x,y,z\nAda ran.,Who?,Ada,Bo,Cy\n")
    named = ["passage=body", "options=[x,y,z]", "answer=truth"]
    words = ["data=file", "data.train=a.csv", *(f"data.columns.{each}" for each in named)]
    return lambda *more: settings_of(compose(*words, "data.label_base=1", *more)).data


def test_a_config_names_the_columns_and_the_base(data):
    splits = load_splits(data("data.dev=b.csv", "data.test=open.csv"), SPLITS)
    assert [example.answer for [[example]] in splits.values()] == [0, 1, None]


@pytest.mark.parametrize("split", ["dev", "test"])
def test_training_questions_cannot_be_held_out_too(data, split):
    with pytest.raises(InputError, match=f"data.{split} shares 1 of its 1 .* with data.train"):
        load_splits(data(f"data.{split}=a.csv"), SPLITS)


def test_a_corpus_takes_no_label_base():
    with pytest.raises(InputError, match="data=file"):
        Data(("sample",), label_base=1)
