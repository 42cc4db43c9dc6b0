"""Real processes that are killed, interrupted or out of disk space in the middle of a write."""

import signal
import time
from contextlib import suppress

import psutil
import pytest

from mc_latent import load
from mc_latent.experiments.gathering import gather
from tests.experiments.commands import QUICK, launch, run, snapshot, start, weights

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
    assert gather("out").seeds.tolist() == [3]
    assert snapshot(first) == before
    run("alone", "trainer.seeds=1")
    assert weights(second) == weights(workspace / "alone")


def is_working(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("launcher", "stop"), [("joblib", signal.SIGTERM), ("submitit_local", signal.SIGKILL)]
)
def test_no_job_outlives_its_sweep(launcher, stop, workspace):
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.split('_')[0]}_launcher")
    words = ["-m", *QUICK, "trainer.epochs=1000000", "trainer.seeds=0,1,2", "output=out"]
    two = "hydra.launcher.n_jobs=2" if launcher == "joblib" else "hydra.sweeper.max_batch_size=2"
    with start(workspace, *words, f"hydra/launcher={launcher}", two) as sweep:
        while len(list(workspace.glob("out/*/resume.state"))) < 2:
            assert sweep.poll() is None, sweep.stderr.read()
            time.sleep(0.1)
        jobs = psutil.Process(sweep.pid).children(recursive=True)
        sweep.send_signal(stop)
        try:
            sweep.communicate(timeout=200)  # Until the last process has closed the pipes.
            assert len(jobs) >= 2
            assert not [job for job in psutil.wait_procs(jobs, timeout=2)[1] if is_working(job)]
        finally:
            for job in filter(is_working, jobs):
                job.kill()
    assert gather("out").status.tolist() == ["unfinished"] * 2


def test_a_perceptron_job_on_a_warm_cache_imports_neither_a_parser_nor_the_compiler(workspace):
    run("first", "optim=perceptron")
    done, seen = launch(workspace, *QUICK, "optim=perceptron", "output=second")
    assert done.returncode == 0
    assert {line for line in seen if line.startswith("import")} == {"import torch"}
