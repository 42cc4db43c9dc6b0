"""What `gather` and sweeps write beside a user's files, and how they name runs."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from mc_latent.cli import main
from mc_latent.experiments.gathering import gather, plot_sweep, run_labels
from mc_latent.experiments.sweeps import sweep
from tests.experiments.commands import QUICK, snapshot

pytestmark = pytest.mark.usefixtures("workspace")

STORED = Path(__file__).parent.parent / "reader/stored/format-1/paper-run"


@pytest.fixture
def folder(workspace):
    shutil.copytree(STORED, workspace / "runs/first")
    return workspace / "runs"


def reports(folder):
    return sorted(path.name for path in folder.glob("sweep*"))


def test_a_format_1_run_opens_with_its_score(folder):
    stored = json.loads((STORED / "metrics.json").read_text())
    assert gather(folder).accuracy.tolist() == [stored["accuracy"]["dev"]["all"]]


def test_a_sweep_finds_a_job_of_the_last_release_by_its_digest(workspace, capsys):
    last = STORED.parent.parent / "format-2/paper-run"
    job = shutil.copytree(last, workspace / "out/optim.rate=0.001@1b021a06d5")
    stored = yaml.safe_load((last / "config.yaml").read_text())
    (workspace / "mine/model").mkdir(parents=True)
    keys = {key: stored[key] for key in ("model", "optim", "trainer")}
    (workspace / "mine/model/then.yaml").write_text(f"# @package _global_\n{yaml.dump(keys)}")
    before = snapshot(job)
    assert not sweep("model=then", "output=out", config_dir="mine").failed
    assert "already finished by another version" in capsys.readouterr().err
    assert gather("out").job.tolist() == [job.name]
    assert snapshot(job) == before


def test_a_users_files_stay_and_the_reports_get_other_names_once(folder, capsys):
    (folder / "sweep.csv").write_text("my,notes\n")
    (folder / "sweep.png").symlink_to("drawn later.png")
    assert main(["gather", "runs"]) == 0
    shutil.copytree(STORED, folder / "second")
    assert main(["gather", "runs"]) == 0
    assert "wrote sweep-2.csv" in capsys.readouterr().err
    assert reports(folder) == ["sweep-2.csv", "sweep-2.png", "sweep.csv", "sweep.png"]
    assert (folder / "sweep.csv").read_text() == "my,notes\n"
    assert not (folder / "sweep.png").exists()
    assert pd.read_csv(folder / "sweep-2.csv").job.tolist() == ["first", "second"]


def test_a_report_is_replaced_until_it_is_edited(folder):
    main(["gather", "runs"])
    shutil.copytree(STORED, folder / "second")
    main(["gather", "runs"])
    assert reports(folder) == ["sweep.csv", "sweep.png"]
    edited = (folder / "sweep.csv").read_bytes().replace(b"second", b"the good one")
    assert b"good" in edited
    (folder / "sweep.csv").write_bytes(edited)
    main(["gather", "runs"])
    assert reports(folder) == ["sweep-2.csv", "sweep.csv", "sweep.png"]
    assert (folder / "sweep.csv").read_bytes() == edited


@pytest.mark.parametrize("name", ["multirun.yaml", "optimization_results.yaml"])
def test_a_sweep_does_not_start_where_hydra_would_replace_a_users_file(name, folder, capsys):
    (folder / name).write_text("name: mine")
    before = snapshot(folder)
    assert main(["train", "-m", *QUICK, "trainer.seeds=0,1", "output=runs"]) == 1
    assert name in capsys.readouterr().err
    assert snapshot(folder) == before


def test_labels_hold_no_digest_and_tell_runs_apart():
    rows = [
        ("optim.rate=0.012345678912@0123456789", 0.012345678912, 5),
        ("model=paper@0123456789", 0.1, 5),
        ("model=paper@abcdef0123", 0.1, 10),
        ("me@home", 0.1, 5),
        ("me@home", 0.5, 5),
    ]
    table = pd.DataFrame(rows, columns=["job", "optim.rate", "trainer.epochs"])
    table = table.assign(accuracy=70.0, spread=1.0, validation="dev", same=table["optim.rate"])
    expected = ["optim.rate=0.0123", "model=paper (epochs 5)", "model=paper (epochs 10)"]
    expected += ["me@home (rate 0.1)", "me@home (rate 0.5)"]
    assert run_labels(table).tolist() == expected
    assert [text.get_text() for text in plot_sweep(table).axes[0].get_yticklabels()] == expected


def test_train_prints_a_table_on_a_terminal_and_json_into_a_pipe(capsys, monkeypatch):
    words = ["train", *QUICK, "trainer.seeds=[0,1]", "output=run"]
    assert main(words) == 0
    metrics = json.loads(capsys.readouterr().out)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert main(words) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    mean, spread = (f"{metrics[key]['dev']['all']:.1f}" for key in ("accuracy", "spread"))
    assert rows[2][:5] == ["dev", "16", mean, "±", spread]
    assert rows[-1] == ["Saved", "in", "run"]
