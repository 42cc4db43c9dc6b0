"""Real processes that are killed, interrupted or out of disk space in the middle of a write."""

import pytest

from mc_latent import load
from mc_latent.experiments.gathering import gather
from tests.experiments.commands import QUICK, launch, run, snapshot, weights

pytestmark = pytest.mark.slow

STATUS = {"SIGKILL": -9, "SIGINT": 130, "full": 1}


@pytest.mark.parametrize("fault", STATUS)
@pytest.mark.parametrize(
    "write", [".entry 2", "resume.state 2", "weights 1", "model.json 1", "metrics.json 1"]
)
def test_the_next_run_ends_with_the_same_model(fault, write, workspace, request):
    expected = run("whole")
    if ".entry" in write:
        request.getfixturevalue("cold_cache")
    done, _ = launch(workspace, *QUICK, "output=cut", fault=f"{fault} {write}")
    assert done.returncode == STATUS[fault]
    assert "Traceback" not in done.stderr
    assert not (workspace / "cut/metrics.json").exists()
    if (workspace / "cut/model/model.json").exists():
        assert load("cut").model.scorers
    assert run("cut") == expected
    assert weights(workspace / "cut") == weights(workspace / "whole")
    assert not list(workspace.rglob("*.part"))


def test_a_killed_sweep_skips_finished_jobs_and_resumes_the_one_that_was_running(workspace):
    words = ["-m", *QUICK, "trainer.seeds=0,1,2", "output=out"]
    launch(workspace, *words, fault="SIGKILL resume.state 4")
    table = gather("out")
    assert table.status.tolist() == ["finished", "unfinished"]
    first, second = (workspace / "out" / job for job in table.job)
    before = snapshot(first)
    done, _ = launch(workspace, *words)
    assert "resuming after epoch 1" in done.stderr
    assert gather("out").status.tolist() == ["finished"] * 3
    assert snapshot(first) == before
    run("alone", "trainer.seeds=1")
    assert weights(second) == weights(workspace / "alone")


def test_a_job_on_a_warm_cache_imports_neither_a_parser_nor_the_compiler(workspace):
    run("first")
    done, seen = launch(workspace, *QUICK, "output=second")
    assert done.returncode == 0
    assert {line for line in seen if line.startswith("import")} == {"import torch"}
