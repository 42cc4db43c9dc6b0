import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from mc_latent import InputError, Reader, load
from mc_latent.experiments.gathering import gather
from mc_latent.features.table import Feature
from mc_latent.reader import Architecture, Model
from mc_latent.scorers import lexical
from mc_latent.text.vectors import TensorVectors

QUESTION = ("Mia wanted a kite. She bought a ball.", "What did Mia buy?", ["a kite", "a ball"])
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def folder(paper, tmp_path):
    paper.save(tmp_path / "saved")
    return tmp_path / "saved"


def edit(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def test_a_saved_model_answers_the_same_and_leaves_the_random_state(paper, folder):
    state = torch.get_rng_state()
    assert load(folder).answer(*QUESTION) == paper.answer(*QUESTION)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    "stored",
    [
        pytest.param(
            path,
            id=f"{path.parent.name}-{path.name}",
            marks=[pytest.mark.slow] * (path.name in ("hybrid", "neural")),
        )
        for path in sorted(STORED.glob("format-*/*"))
    ],
)
def test_checkpoints_of_every_released_format_still_answer_as_they_did(stored):
    """Each folder, and its answers to model-written questions, is as its release wrote it."""
    reader = load(stored)
    for expected in map(json.loads, (stored / "expected.jsonl").read_text().splitlines()):
        found = reader.answer(*expected.pop("question"))
        for name, values in expected.items():
            assert getattr(found, name) == pytest.approx(values, rel=1e-3, abs=1e-4)


def test_run_folders_of_every_released_format_are_still_gathered(tmp_path):
    table = gather(shutil.copytree(STORED, tmp_path / "runs"))
    assert list(table.status) == ["finished"] * len(list(STORED.glob("*/*/metrics.json")))
    assert table.accuracy.between(1, 100).all()


def test_saving_again_replaces_the_model_and_spares_other_files(structured, folder):
    (folder / "notes.txt").write_text("mine")
    structured.save(folder)
    assert load(folder).answer(*QUESTION) == structured.answer(*QUESTION)
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".safetensors", ".txt"]


def test_a_feature_added_later_leaves_old_models_as_they_were(paper, folder, monkeypatch):
    added = Feature("new", "others", lambda question: np.arange(len(question.options)))
    table = lexical.lexical_table("best_of_each_size", True, True, True)
    grown = replace(table, features=(added, *table.features))
    monkeypatch.setattr(lexical, "lexical_table", lambda *_: grown)
    assert load(folder).answer(*QUESTION).scores == pytest.approx(paper.answer(*QUESTION).scores)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=9, future=True), "format 9.*upgrade"),
        (lambda m: m["annotator"].update(identity="spacy/other/1"), "annotator spacy/other/1"),
        (lambda m: m["vectors"].update(identity="glove/0"), "vectors glove/0"),
        (lambda m: m["architecture"].update(scorers=["os.system"]), "unknown scorer"),
        (lambda m: m["architecture"].update(scorers=["lexical"]), "Unexpected key"),
        (lambda m: m["annotator"].update(spec={"_target_": "os.system"}), "unknown kind"),
        (lambda m: m["annotator"]["spec"].update(model="antigravity"), "neither an installed"),
        (lambda m: m.update(weights="../other.safetensors"), "damaged"),
        (lambda m: m.update(features={}), "do not fit"),
    ],
)
def test_a_wrong_manifest_is_refused_in_one_line(folder, change, message):
    edit(folder, change)
    with pytest.raises(InputError, match=f"model.json: .*{message}") as refusal:
        load(folder)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
def test_a_truncated_or_missing_file_is_named(folder, pattern):
    [path] = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=f"{path.name}: damaged"):
        load(folder)
    path.unlink()
    with pytest.raises(InputError, match=f"{path.name}: No such file"):
        load(folder)


def test_an_unknown_model_or_device_is_refused(folder):
    with pytest.raises(InputError, match="device tpu9"):
        load(folder, device="tpu9")
    shutil.rmtree(folder)
    with pytest.raises(InputError, match=r"paper.*structured"):
        load(folder)


def test_vectors_in_memory_must_be_passed_back(tmp_path):
    vectors = TensorVectors(np.eye(2), ["kite", "ball"])
    reader = Reader(Model.build(Architecture(("lexical",))), vectors=vectors)
    reader.save(tmp_path)
    with pytest.raises(InputError, match="vectors="):
        load(tmp_path)
    assert load(tmp_path, vectors=vectors).answer(*QUESTION) == reader.answer(*QUESTION)
