"""A second process parses for `predict`. Nothing but the time may show it."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import asdict, replace

import psutil
import pytest
import torch

from mc_latent import InputError, Reader
from mc_latent.data import sample_stories
from mc_latent.text.spacy_annotator import SpacyAnnotator

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)
STORIES = sample_stories("train")[::4]
# Long questions make these enough work, at little cost in features.
QUESTIONS = [
    replace(each, question=each.question + " " * 400, id=f"{copy}.{number}")
    for copy in range(3)
    for number, each in enumerate(STORIES)
]


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


@pytest.fixture
def workers():
    before = set(psutil.Process().children())
    yield lambda: list(set(psutil.Process().children()) - before)


@pytest.fixture(scope="module")
def expected(structured):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        return [each.to_record() for each in Reader(structured.model).predict(QUESTIONS)]


@pytest.mark.parametrize("event", [None, signal.SIGKILL, signal.SIGINT])
def test_the_answers_are_the_same_even_if_the_worker_dies(structured, expected, workers, event):
    predictions = Reader(structured.model).predict(QUESTIONS)
    records = [next(predictions).to_record()]
    [worker] = workers()
    if event:
        worker.send_signal(event)
    records += [each.to_record() for each, _ in zip(predictions, QUESTIONS[1:], strict=False)]
    assert records == expected
    assert not workers()


def test_no_worker_outlives_an_abandoned_or_failed_run(structured, workers):
    predictions = structured.predict(QUESTIONS)
    next(predictions)
    assert workers()
    del predictions
    assert not workers()
    answered = []
    with pytest.raises(InputError, match=f"row {len(QUESTIONS)}"):
        answered.extend(structured.predict([*QUESTIONS, {}]))
    assert len(answered) == len(QUESTIONS) and not workers()


def test_small_inputs_networks_and_own_annotators_stay_in_this_process(structured, workers):
    class Own(SpacyAnnotator):
        pass

    class Network(torch.nn.Linear):
        def forward(self, batch):
            return super().forward(batch.option_mask.float())

    for predictions in (
        structured.predict(STORIES[:4]),
        Reader(structured.model, Own()).predict(QUESTIONS),
        Reader(Network(4, 4)).predict(QUESTIONS),
    ):
        next(predictions)
        assert not workers()


@pytest.mark.slow
def test_a_script_without_a_main_guard_runs_once_and_its_kill_leaves_nothing(tmp_path):
    (tmp_path / "questions.json").write_text(json.dumps(list(map(asdict, QUESTIONS))))
    (tmp_path / "script.py").write_text(
        "import sys, mc_latent\n"
        "print('started')\n"
        "predictions = mc_latent.load('structured').predict('questions.json')\n"
        "print(next(predictions).example.id, flush=True)\n"
        "sys.stdin.read()\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, **pipes) as script:
        assert [script.stdout.readline() for _ in range(2)] == [b"started\n", b"0.0\n"]
        assert psutil.Process(script.pid).children()
        script.kill()
        assert script.stdout.read() == b""  # It ends only when the worker, too, has let go of it.
