import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from mc_latent import load
from mc_latent.cli import main
from mc_latent.data import sample_stories
from mc_latent.experiments.gathering import gather, plot_sweep
from mc_latent.experiments.sweeps import sweep
from tests.experiments.commands import QUICK, launch, run, snapshot, weights, write_examples

pytestmark = pytest.mark.usefixtures("workspace")


def test_a_sweep_ranks_its_jobs_and_a_wider_one_skips_them(workspace, capsys):
    assert main(["train", "-m", *QUICK, "optim.rate=0.00001,0.01", "output=a, b"]) == 0
    folder, table = workspace / "a, b", gather("a, b")
    assert list(workspace.iterdir()) == [folder]
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()[1:]] == [*table.job]
    assert table.accuracy.is_monotonic_decreasing
    assert (folder / "sweep.png").read_bytes().startswith(b"\x89PNG")
    for job, rate, accuracy in zip(table.job, table["optim.rate"], table.accuracy, strict=True):
        assert run(rate, f"optim.rate={rate}")["accuracy"]["dev"]["all"] == accuracy
        assert weights(folder / job) == weights(workspace / str(rate))

    before = {job: snapshot(folder / job) for job in table.job}
    sweep(*QUICK, "trainer.seeds=1,0", "optim.rate=0.01,0.00001", "output=a, b")
    assert gather(folder).seeds.tolist() == [2, 2]
    assert {job: snapshot(folder / job) for job in table.job} == before


def test_a_failed_job_stops_no_other_and_runs_again_next_time(workspace, capsys):
    write_examples(workspace / "b b.jsonl", sample_stories("dev"))
    words = ["train", "-m", *QUICK, "data=file", "data.train=a.jsonl,b b.jsonl", "output=out"]
    write_examples(workspace / "dev.jsonl", sample_stories("test"))
    words += ["data.dev=dev.jsonl", "hydra.sweeper.max_batch_size=1"]
    assert main(words) == 1
    assert "failed jobs: 1" in capsys.readouterr().err.splitlines()[-1]
    table = gather("out")
    assert table.status.tolist() == ["finished", "failed"]
    assert table["data.train"].tolist() == ["b b.jsonl", "a.jsonl"]
    assert "Traceback" in Path("out", table.job[2], "error.txt").read_text()
    write_examples(workspace / "a.jsonl", sample_stories("dev"))
    assert main(words) == 0
    assert gather("out").status.tolist() == ["finished", "finished"]


def test_gathering_gives_a_row_for_each_rate_and_hides_test(workspace, capsys):
    metrics = run("runs/=$x^$", "optim.rate=[0.00001,0.01]", "trainer.seeds=[0,1]")
    run("runs/final", "trainer=final")
    table = gather("runs")
    best = table.loc[1]
    assert (best["optim.rate"], best.seeds) == (metrics["rate"], 2)
    assert best[["accuracy", "one", "multiple"]].tolist() == pytest.approx(
        [metrics["accuracy"]["dev"][kind] for kind in ("all", "one", "multiple")]
    )
    assert best.spread == pytest.approx(metrics["spread"]["dev"]["all"])
    assert table.accuracy.isna().tolist() == [False, False, True]
    assert not [column for column in table if "test" in column]
    assert plot_sweep(table).axes[0].lines[0].get_xdata().tolist() == table.accuracy[:2].tolist()
    assert main(["gather", "runs"]) == 0
    assert "(rate 0.01)" in capsys.readouterr().out
    assert '"\'=$x^$"' in Path("runs/sweep.csv").read_text()
    assert main(["gather", "runs/final"]) == 0
    assert main(["gather", "absent"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_parallel_jobs_parse_once_and_share_the_cores(launcher, workspace, cold_cache):
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.split('_')[0]}_launcher")
    words = ["trainer.folds=2,500,3", f"hydra/launcher={launcher}", "output=my sweep"]
    done, seen = launch(workspace, "-m", *QUICK, *words)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    table = gather("my sweep")
    assert table.status.tolist() == ["finished", "finished", "failed"]
    entries = [line for line in seen if ".entry" in line]
    assert len(entries) == len(set(entries)) == len(list(cold_cache.rglob("*.entry"))) > 0
    job = Path("my sweep", table.job[1])
    assert json.loads((job / "run.json").read_text())["threads"] == 1
    assert (
        run("alone", f"trainer.folds={table['trainer.folds'][1]}")["objective"] == table.accuracy[1]
    )
    assert weights(job) == weights(workspace / "alone")
    assert sorted(path.name for path in workspace.iterdir()) == ["alone", "my sweep", "spy.log"]


@pytest.mark.slow
def test_optuna_maximises_held_out_accuracy_and_a_rerun_repeats_no_trial(workspace):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    words = [*QUICK, "experiment=rate_search", "hydra.sweeper.n_trials=4", "output=out"]
    assert launch(workspace, *words)[0].returncode == 0
    table, found = gather("out"), yaml.safe_load(Path("out/optimization_results.yaml").read_text())
    assert len(table) == 4
    assert found["best_value"] == pytest.approx(table.accuracy.max())
    assert table.accuracy.max() > table.accuracy.min()
    assert launch(workspace, *words)[0].stderr.count("already finished") == 4


@pytest.mark.slow
def test_a_failed_optuna_trial_stops_no_other():
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    words = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=8", "hydra.sweeper.n_jobs=1"]
    assert len(sweep(*QUICK, *words, "trainer.folds=2,3,500", "output=out").failed) == 1
    assert gather("out").status.tolist() == ["finished", "finished", "failed"]


@pytest.mark.slow
def test_a_stored_optuna_study_goes_on_with_new_trials(workspace, capsys):
    pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")
    words = ["train", *QUICK, "experiment=rate_search", "trainer.folds=null", "output=out"]
    words += ["hydra.sweeper.n_trials=2", "hydra.sweeper.study_name=rates"]
    assert main([*words, "hydra.sweeper.storage=sqlite:///absent/study.db"]) == 1
    assert "hydra.sweeper.storage: " in capsys.readouterr().err.splitlines()[-1]
    for trials in (2, 4):
        assert main([*words, "hydra.sweeper.storage=sqlite:///out/study.db"]) == 0
        with closing(sqlite3.connect("out/study.db")) as database:
            values = [value for (value,) in database.execute("SELECT value FROM trial_values")]
        assert len(values) == trials
        assert sorted(values) == pytest.approx(sorted(gather("out").accuracy))


OWN_SCORER = """
from torch import nn

from mc_latent.features.paper import LEXICAL


class Own(nn.Module):
    inputs = (LEXICAL,)

    def __init__(self, hidden: int = 1):
        super().__init__()
        self.layer = nn.Linear(len(LEXICAL.features), hidden)

    def forward(self, batch):
        return self.layer(batch.features[LEXICAL.name]).sum(-1)
"""


@pytest.mark.parametrize(
    "launcher", ["basic", pytest.param("submitit_local", marks=pytest.mark.slow)]
)
def test_a_scorer_in_the_working_folder_is_swept(launcher, workspace, monkeypatch, capsys):
    if launcher != "basic":
        pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    module = f"swept_by_{launcher}"
    monkeypatch.setattr("sys.path", list(sys.path))
    (workspace / f"{module}.py").write_text(OWN_SCORER)
    words = ["model.scorers=[own]", f"model.settings.own._target_={module}.Own", "trainer.epochs=1"]
    done = sweep(
        *words, "model.settings.own.hidden=2,3", f"hydra/launcher={launcher}", "output=out"
    )
    table = gather(done.folder)
    assert table.status.tolist() == ["finished"] * 2
    for job, hidden in zip(table.job, table["model.settings.own.hidden"], strict=True):
        reader = load(done.folder / job, scorers={"own": f"{module}.Own"})
        assert reader.model.scorers["own"].layer.out_features == hidden

    again = ["train", *words, f"model.settings.own.hidden={hidden}", f"output=out/{job}"]
    assert main(again) == 0
    (workspace / f"{module}.py").write_text(OWN_SCORER.replace("sum(-1)", "mean(-1)"))
    assert main(again) == 1
    assert "another version of the code" in capsys.readouterr().err
