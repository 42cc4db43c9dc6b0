import json
import statistics
from pathlib import Path

import pandas as pd
import pytest
import yaml

from mc_latent import InputError, load
from mc_latent.cli import main
from mc_latent.data import sample_stories
from mc_latent.experiments import training
from mc_latent.experiments.run_folder import RunFolder
from mc_latent.training.calibration import fit_temperature
from mc_latent.training.metrics import accuracy, credit
from tests.experiments.commands import QUICK, read_lines, run, snapshot, weights, write_examples

pytestmark = pytest.mark.usefixtures("workspace")

TRAIN, DEV = sample_stories("train"), sample_stories("dev")


def graded(examples, records):
    pairs = zip(examples, records, strict=True)
    return accuracy(examples, [credit(example, record["scores"]) for example, record in pairs])


def test_the_command_saves_a_model_that_gives_its_metrics_and_predictions(workspace, capsys):
    output = workspace / "my ${run}"
    assert main(["train", "trainer.epochs=2", f"output={output.name}"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(workspace.iterdir()) == [output]
    assert Path.cwd() == workspace
    assert printed["accuracy"] == json.loads((output / "metrics.json").read_text())["accuracy"]
    assert list(printed["accuracy"]) == ["train", "dev", "test"]
    fresh = [prediction.to_record() for prediction in load(output).predict(DEV)]
    for ours, saved in zip(fresh, read_lines(output / "predictions/dev.jsonl"), strict=True):
        assert ours["probabilities"] == pytest.approx(saved["probabilities"], abs=1e-4)
    assert printed["accuracy"]["dev"] == pytest.approx(graded(DEV, fresh))
    assert printed["objective"] == printed["accuracy"]["dev"]["all"]
    best = fit_temperature([each["scores"] for each in fresh], [each.answer for each in DEV])
    assert printed["temperature"] == pytest.approx(best, rel=1e-2)
    curve = pd.read_csv(output / "curve.csv")
    assert curve.epoch.tolist() == [1, 2]
    assert curve.accuracy.iloc[-1] == printed["objective"]
    assert "torch" in json.loads((output / "run.json").read_text())["versions"]


def test_the_saved_config_repeats_the_run(workspace):
    run("first", "trainer.seeds=3")
    training.train(yaml.safe_load(Path("first/config.yaml").read_text()) | {"output": "second"})
    assert weights(workspace / "first") == weights(workspace / "second")


def test_seeds_and_rates_together_equal_separate_runs():
    together = run("all", "trainer.seeds=[4,5]", "optim.rate=[0.00001,0.01]")
    alone = [
        run(f"{rate}-{seed}", f"trainer.seeds={seed}", f"optim.rate={rate}")
        for rate in (0.00001, 0.01)
        for seed in (4, 5)
    ]
    assert together["runs"] == [each["runs"][0] for each in alone]
    by_rate = [[each["objective"] for each in pair] for pair in (alone[:2], alone[2:])]
    best = max(by_rate, key=statistics.mean)
    assert together["objective"] == pytest.approx(statistics.mean(best))
    assert together["spread"]["dev"]["all"] == pytest.approx(statistics.stdev(best))
    expected = load(f"{together['rate']}-4").model.state_dict()
    for key, value in load("all").model.state_dict().items():
        assert value.tolist() == pytest.approx(expected[key].tolist(), rel=1e-4)


def test_cross_validation_equals_separate_runs_and_never_reads_test(workspace):
    pool = TRAIN + DEV
    stories = list(dict.fromkeys(example.passage for example in pool))
    held_out = [stories.index(example.passage) % 2 == 1 for example in pool]
    for name, wanted in (("kept", False), ("held", True)):
        chosen = [each for each, held in zip(pool, held_out, strict=True) if held == wanted]
        write_examples(workspace / f"{name}.jsonl", chosen)
    run("fold", "data=file", "data.train=kept.jsonl", "data.dev=held.jsonl")
    files = [
        f"data.{n}={write_examples(Path(f'{n}.jsonl'), sample_stories(n))}"
        for n in ("train", "dev")
    ]
    metrics = run(
        "cv", "data=file", *files, "data.test=absent", "trainer.folds=2", "trainer.seeds=[0,1]"
    )
    records = read_lines(workspace / "cv/predictions/cross_validation.jsonl")
    ours = [record for record, held in zip(records, held_out, strict=True) if held]
    for one, other in zip(ours, read_lines(workspace / "fold/predictions/dev.jsonl"), strict=True):
        assert one["scores"] == pytest.approx(other["scores"], rel=1e-4)
    first_seed = metrics["runs"][0]["accuracy"]["cross_validation"]["all"]
    assert first_seed == pytest.approx(graded(pool, records)["all"])
    assert metrics["objective"] == metrics["accuracy"]["cross_validation"]["all"]

    final = run("final", "trainer=final", "trainer.use_evidence=false")  # The files mark none.
    assert final["objective"] is None
    assert final["questions"] == {"train": len(pool), "test": 16}
    expected = dict(load("final").model.named_parameters())
    for key, value in load("cv").model.named_parameters():
        assert value.tolist() == pytest.approx(expected[key].tolist())


def test_ties_and_duplicates_are_graded_as_evaluate_does_and_unlabelled_tests_are_answered():
    story = TRAIN[0].passage
    rows = [["xq", "zq", "xq"], ["zq", "xq"], ["vq", "xq", "zq", "wq"]]
    examples = [type(TRAIN[0])(story, "Who?", options, answer=0) for options in rows]
    write_examples(Path("dev.jsonl"), examples)
    write_examples(Path("train.jsonl"), TRAIN)
    write_examples(Path("test.jsonl"), sample_stories("test")[:3], answers=False)
    words = ["data=file", "data.train=train.jsonl", "data.dev=dev.jsonl", "data.test=test.jsonl"]
    metrics = run("out", *words, "model=sw", "model.scorers=[sliding_window]", "trainer.epochs=0")
    assert metrics["objective"] == pytest.approx(100 * (2 / 3 + 1 / 2 + 1 / 4) / 3)
    assert "test" not in metrics["accuracy"]
    assert len(read_lines(Path("out/predictions/test.jsonl"))) == 3
    with pytest.raises(InputError, match=r"test\.jsonl: question 1 has no answer"):
        run("other", "data=file", "data.train=test.jsonl")


@pytest.mark.parametrize("loss", ["perceptron", "margin"])
def test_no_epochs_saves_the_initial_weights(loss):
    run("out", "trainer.epochs=0", f"optim.loss={loss}")
    assert all(((each >= 0) & (each <= 1)).all() for each in load("out").model.parameters())


def test_a_finished_run_is_neither_repeated_nor_overwritten(workspace, monkeypatch):
    words = ["data=file", f"data.train={write_examples(workspace / 'a.jsonl', TRAIN)}"]
    metrics = run("out", *words)
    before = snapshot(workspace / "out")
    assert run("out", *words) == metrics
    with pytest.raises(InputError, match=r"trainer\.seeds is 0 and not 1"):
        run("out", *words, "trainer.seeds=1")
    monkeypatch.setattr(training, "code_digest", lambda _: "edited")
    with pytest.raises(InputError, match="another version of the code"):
        run("out", *words)
    write_examples(workspace / "a.jsonl", DEV)
    with pytest.raises(InputError, match="train data"):
        run("out", *words)
    assert snapshot(workspace / "out") == before


def test_a_users_own_files_are_never_replaced(workspace):
    (workspace / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"already holds config\.yaml"):
        run(workspace)
    assert (workspace / "config.yaml").read_text() == "mine"


def test_a_failed_run_keeps_its_traceback_and_frees_its_folder(workspace):
    with pytest.raises(InputError, match="folds"):
        run("out", "trainer.folds=500")
    assert "Traceback" in (workspace / "out/error.txt").read_text()
    run("out")
    assert not (workspace / "out/error.txt").exists()


@pytest.mark.parametrize(
    ("loss", "damaged"), [("perceptron", False), ("softmax", False), ("perceptron", True)]
)
def test_a_stopped_fit_ends_with_the_same_weights(loss, damaged, workspace, monkeypatch, capsys):
    words = [
        f"optim.loss={loss}",
        "trainer.epochs=3",
        "trainer.folds=2",
        "trainer.validate_epochs=true",
    ]
    expected, save = run("whole", *words), RunFolder.save_state

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "save_state", save_and_stop)
        assert main(["train", *QUICK, *words, "output=cut"]) == 130
    state = workspace / "cut/resume.state"
    if damaged:
        state.write_bytes(state.read_bytes()[:-8] + b"12345678")
    assert run("cut", *words) == expected
    assert ("resuming after epoch 1" in capsys.readouterr().err) != damaged
    assert weights(workspace / "cut") == weights(workspace / "whole")
    assert Path("cut/curve.csv").read_text() == Path("whole/curve.csv").read_text()
    assert pd.read_csv("cut/curve.csv").accuracy.iloc[-1] == expected["objective"]
    assert not state.exists()


@pytest.mark.slow
def test_tensorboard_holds_the_curve():
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run("out", "trainer.tensorboard=true", "optim.rate=0.5")
    logged = events.EventAccumulator("out/tensorboard").Reload().Scalars("accuracy/rate_0.5_seed_0")
    assert [event.value for event in logged] == pd.read_csv("out/curve.csv").accuracy.tolist()
