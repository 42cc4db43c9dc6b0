import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from mc_latent import InputError, Reader, load
from mc_latent.data import cache_folder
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
    table = lexical.lexical_table("best_of_each_size", True, True, True, True)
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


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "message"),
    [("run", "the run's own model"), ("structured", "shipped model"), ("other", "not a checkp")],
)
def test_a_save_that_would_not_load_or_would_lose_a_file_is_refused(
    paper, tmp_path, monkeypatch, name, message
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "format-2" / "paper-run", "run")
    Path("other").mkdir()
    Path("other/model.json").write_text('{"mine": 1}')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"^{name}: not saved: .*{message}"):
        paper.save(name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["~/mine", "./structured", "project"])
def test_what_was_saved_is_what_loads(paper, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MC_LATENT_CACHE", str(cache_folder()))  # The parser stays where it is.
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("project/model").mkdir(parents=True)
    paper.save(name)
    assert load(name).answer(*QUESTION) == paper.answer(*QUESTION)
    assert not Path("~").exists()


@pytest.mark.parametrize("english_only", [True, False])
def test_english_only_is_saved(folder, english_only):
    reader = load(folder)
    reader.english_only = english_only
    reader.save(folder)
    assert load(folder).english_only is english_only


def test_saves_and_loads_at_once_always_meet_a_whole_checkpoint(folder):
    readers = [load(folder) for _ in range(3)]
    for number, reader in enumerate(readers, 1):
        reader.model.temperature.fill_(number)
    readers[0].save(folder)

    def save_and_load(reader):
        for _ in range(15):
            reader.save(folder)
            assert load(folder).model.temperature in (1, 2, 3)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(save_and_load, readers))
    assert sorted(path.suffix for path in folder.iterdir()) == [".json", ".safetensors"]


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_a_weight_that_is_no_number_neither_saves_nor_loads(folder, value):
    reader, before = load(folder), contents(folder)
    next(reader.model.parameters()).data.fill_(value)
    with pytest.raises(InputError, match=r"not saved: scorers\..* holds NaN or an infinite"):
        reader.save(folder)
    assert contents(folder) == before
    with pytest.raises(InputError, match="NaN"):
        reader.answer(*QUESTION)
    data = safetensors.torch.save(reader.model.state_dict())
    name = f"weights-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"
    (folder / name).write_bytes(data)
    edit(folder, lambda manifest: manifest.update(weights=name))
    with pytest.raises(InputError, match=r"model\.json: scorers\..* holds NaN"):
        load(folder)
