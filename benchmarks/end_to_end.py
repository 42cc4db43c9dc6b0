"""Time everything that users call, each beside its floor; prints one Markdown table.

Each row runs in processes of its own, so that its peak memory is its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workloads import workload, write

from mc_latent.data import cache_folder

HERE = Path(__file__).parent
CODE = [sys.executable, "-c"]
COMMAND = [sys.executable, "-m", "mc_latent.cli"]
ONE_ANSWER = "from mc_latent import load; load({!r}).answer('Mia ran.', 'Who sat?', ['Al', 'Bo'])"
ONE_PARSE = "from mc_latent.text.spacy_pipeline import load_pipeline; load_pipeline()('Mia ran.')"
PARSE = (
    f"import sys; sys.path.insert(0, {str(HERE)!r}); import workloads; "
    "workloads.parse_alone(workloads.workload(sys.argv[1]))"
)


def process(*words: Any, cache: Path | None = None, status: int = 0) -> tuple[float, float, str]:
    """Wall seconds, peak megabytes and standard output."""
    environment = os.environ | ({"MC_LATENT_CACHE": str(cache)} if cache else {})
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            list(map(str, words)), stdout=output, stderr=errors, env=environment
        )
        _, exit_status, usage = os.wait4(child.pid, 0)
        elapsed = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if os.waitstatus_to_exitcode(exit_status) != status:
            raise SystemExit(errors.read())
        return elapsed, usage.ru_maxrss / 1024, output.read()


def warm(*words: str) -> list[float]:
    return json.loads(process(sys.executable, HERE / "warm_process.py", *words)[2])


def row(
    task: str, model: str, ours: float, megabytes: float, its: float = 0, floor: str = "parser"
) -> None:
    beside = f"{floor} | {its:.3g} | {ours / its:.2f}" if its else "| |"
    print(f"| {task} | {model} | {ours:.3g} | {megabytes:.0f} | {beside} |", flush=True)


def start_up(models: Sequence[str]) -> None:
    def in_turns(ours: list[str], floor: str, status: int = 0) -> tuple[float, float, float]:
        turns = [(process(*ours, status=status), process(*CODE, floor)) for _ in range(5)]
        return *min(our[:2] for our, _ in turns), min(its[0] for _, its in turns)

    parts = [*CODE, "from mc_latent import AveragedPerceptron, TreeCRF, scorers"]
    row("import the reusable parts", "", *in_turns(parts, "import torch"), "import torch")
    row("`--help`", "", *in_turns([*COMMAND, "--help"], "pass"), "Python")
    row("a usage error", "", *in_turns([*COMMAND, "predict"], "pass", status=2), "Python")
    for model in models:
        first = [*CODE, ONE_ANSWER.format(model)]
        row("start, load, first `answer`", model, *in_turns(first, ONE_PARSE))


def from_python(models: Sequence[str], onestopqa: str | None) -> None:
    answers = {model: warm("answer", model) for model in models}
    for model, figures in answers.items():
        row("`answer`, a new story", model, *figures[:3])
    for model, (_, megabytes, _, further) in answers.items():
        row("`answer`, a further question", model, further, megabytes)
    tasks = {
        "test": "MC500 test, 600 questions",
        "tenth": "a tenth of MCTest",
        "all": "all MCTest, 2,640 questions",
        **({onestopqa: "OneStopQA, 486 questions"} if onestopqa else {}),
        "x1": "10 stories",
        "x10": "the same, 10 times as long",
        "x400": "1 story of 110,000 words",
    }
    for name, task in tasks.items():
        for model in models:
            floor = "whole passage" if model == "hybrid" and name in ("test", "x10") else "parser"
            row(f"`predict`, {task}", model, *warm("predict", model, name, floor), floor)
    row("a 10-epoch fit from features", "paper", *warm("fit"), "NumPy")


def answering_commands(models: Sequence[str], folder: Path) -> None:
    file = write(workload("dev"), folder / "dev.jsonl")
    parser = process(*CODE, PARSE, file)[0]
    for name, *more in (["predict"], ["evaluate"], ["explain", "--output", folder / "out.html"]):
        for model in models:
            ours = process(*COMMAND, name, file, "--model", model, *more)[:2]
            row(f"`mc-latent {name}`, 200 questions", model, *ours, parser)
    for count in (1_000, 10_000):
        file = write(workload(f"short{count}"), folder / "short.jsonl")
        ours = process(*COMMAND, "predict", file, "--model", models[0])[:2]
        row(f"`mc-latent predict`, {count:,} short passages", models[0], *ours)


def training_commands(models: Sequence[str], folder: Path) -> None:
    def cold_cache(name: str) -> Path:
        cache = folder / f"cache-{name}"
        cache.mkdir()
        for download in cache_folder().glob("*"):
            if download.name != "features":
                (cache / download.name).symlink_to(download)
        return cache

    parser = process(*CODE, PARSE, "mc500")[0]
    caches = {model: cold_cache(model) for model in models}
    for name, task, more, floor in (
        ("cold", "`mc-latent train`, MC500, cold", [], parser),
        ("warm", "`mc-latent train`, MC500, warm", [], 0),
        ("sweep", "`mc-latent train -m`, 2 jobs, warm", ["-m", "trainer.seeds=1,2"], 0),
    ):
        for model, cache in caches.items():
            words = ["data=mc500", f"model={model}", f"output={folder / model / name}", *more]
            row(task, model, *process(*COMMAND, "train", *words, cache=cache)[:2], floor)
    ours = process(*COMMAND, "reproduce", f"output={folder / 'papers'}", cache=cold_cache("papers"))
    row("`mc-latent reproduce`, cold", "", *ours[:2])


if __name__ == "__main__":
    parts = ["start-up", "python", "answering", "training"]
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--models", nargs="+", default=["structured", "paper", "smith", "hybrid"])
    cli.add_argument("--parts", nargs="+", choices=parts, default=parts)
    cli.add_argument("--onestopqa", help="its elementary level, as JSON Lines")
    arguments = cli.parse_args()
    print("| Task | Model | Seconds | Peak MB | Beside | Its seconds | Ratio |\n|" + " --- |" * 7)
    with tempfile.TemporaryDirectory() as scratch:
        if "start-up" in arguments.parts:
            start_up(arguments.models)
        if "python" in arguments.parts:
            from_python(arguments.models, arguments.onestopqa)
        if "answering" in arguments.parts:
            answering_commands(arguments.models, Path(scratch))
        if "training" in arguments.parts:
            training_commands(arguments.models, Path(scratch))
