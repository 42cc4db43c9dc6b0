"""Time everything that users call, each beside its floor; prints one Markdown table.

Each row runs in processes of its own, so that its peak memory is its own. "Parser" is spaCy's
`pipe` over the same passages, questions and options, with none of this library's code.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

PYTHON = [sys.executable]
COMMAND = [sys.executable, "-m", "mc_latent.cli"]
ONE_ANSWER = "from mc_latent import load; load({!r}).answer('Mia ran.', 'Who ran?', ['Mia', 'Bo'])"
ONE_PARSE = "from mc_latent.text.spacy_pipeline import load_pipeline; load_pipeline()('Mia ran.')"


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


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


def row(
    task: str, model: str, ours: float, megabytes: float, floor: str = "", its: float = 0
) -> None:
    ratio = f"{its:.3g} | {ours / its:.2f}" if its else " | "
    print(f"| {task} | {model} | {ours:.3g} | {megabytes:.0f} | {floor} | {ratio} |", flush=True)


def workload(name: str) -> list[Any]:
    from burying import bury

    from mc_latent.data import load_mctest, read_examples

    if name.startswith("x"):
        times = int(name[1:])
        return bury(load_mctest("mc500", "dev"), times)[: 4 * max(1, min(10, 200 // times))]
    if name == "all":
        splits = ("train", "dev", "test")
        return [e for size in ("mc160", "mc500") for s in splits for e in load_mctest(size, s)]
    if name in ("test", "dev", "tenth"):
        return workload("all")[:264] if name == "tenth" else load_mctest("mc500", name)
    return list(read_examples(name))


def parse_alone(examples: Sequence[Any]) -> None:
    from mc_latent.text.spacy_pipeline import load_pipeline

    passages = dict.fromkeys(example.passage for example in examples)
    phrases = dict.fromkeys(text for e in examples for text in (e.question, *e.options))
    # A long passage goes in paragraphs: whole, it would pass spaCy's limit and be slower.
    parts = [
        part for text in passages for part in (text.split("\n\n") if len(text) > 20_000 else [text])
    ]
    for texts, size in ((parts, 8), (phrases, 256)):
        for _ in load_pipeline().pipe(texts, batch_size=size):
            pass


def measure_inside(model: str, name: str) -> list[float]:
    """In a warm process: our seconds and the parser's; for "answer", per story and question."""
    from mc_latent import load
    from mc_latent.data import sample_stories

    reader = load(model)
    list(reader.predict(sample_stories("dev")))
    if name != "answer":
        examples = workload(name)
        return [seconds(list, reader.predict(examples)), seconds(parse_alone, examples)]
    examples = workload("dev")
    ours = [seconds(reader.answer, e.passage, e.question, e.options) for e in examples]
    parser = [seconds(parse_alone, [example]) for example in examples[::4]]
    return [median(ours[::4]), median(parser), median(t for i, t in enumerate(ours) if i % 4)]


def start_up(models: Sequence[str]) -> None:
    def fastest(*words: Any, status: int = 0) -> tuple[float, float]:
        return min(process(*words, status=status)[:2] for _ in range(3))

    python, torch = (fastest(*PYTHON, "-c", code)[0] for code in ("pass", "import torch"))
    parts = "from mc_latent import AveragedPerceptron, TreeCRF, scorers"
    row("import the reusable parts", "", *fastest(*PYTHON, "-c", parts), "import torch", torch)
    row("`--help`", "", *fastest(*COMMAND, "--help"), "Python", python)
    row("a usage error", "", *fastest(*COMMAND, "predict", status=2), "Python", python)
    parser = fastest(*PYTHON, "-c", ONE_PARSE)[0]
    for model in models:
        ours = fastest(*PYTHON, "-c", ONE_ANSWER.format(model))
        row("start, load, first `answer`", model, *ours, "load the parser", parser)


def from_python(models: Sequence[str], onestopqa: str | None) -> None:
    tasks = {
        "MC500 test, 600 questions": "test",
        "a tenth of MCTest": "tenth",
        "all MCTest, 2,640 questions": "all",
        **({"OneStopQA, 486 questions": onestopqa} if onestopqa else {}),
        "10 stories": "x1",
        "the same, 10 times as long": "x10",
        "2 stories, 100 times as long": "x100",
        "1 story of 110,000 words": "x400",
    }
    for model in models:
        _, megabytes, output = process(*PYTHON, __file__, "--inside", model, "answer")
        new, parser, further = json.loads(output)
        row("`answer`, a new story", model, new, megabytes, "parser", parser)
        row("`answer`, a further question", model, further, megabytes)
        for task, name in tasks.items():
            _, megabytes, output = process(*PYTHON, __file__, "--inside", model, name)
            ours, parser = json.loads(output)
            row(f"`predict`, {task}", model, ours, megabytes, "parser", parser)


def from_the_command_line(models: Sequence[str], folder: Path) -> None:
    from mc_latent.data import cache_folder

    file = folder / "dev.jsonl"
    keys = ("passage", "question", "options", "answer")
    file.write_text(
        "".join(json.dumps({k: getattr(e, k) for k in keys}) + "\n" for e in workload("dev"))
    )
    for model in models:
        for name, *more in (
            ["predict"],
            ["evaluate"],
            ["explain", "--output", folder / "out.html"],
        ):
            ours = process(*COMMAND, name, file, "--model", model, *more)[:2]
            row(f"`mc-latent {name}`, 200 questions", model, *ours)
        cache = folder / f"cache-{model}"
        cache.mkdir()
        for download in cache_folder().glob("*"):
            if download.name != "features":
                (cache / download.name).symlink_to(download)
        train = [*COMMAND, "train", "data=mc500", f"model={model}"]
        for state in ("cold", "warm"):
            ours = process(*train, f"output={folder / model / state}", cache=cache)[:2]
            row(f"`mc-latent train`, MC500, {state}", model, *ours)
        sweep = ["-m", "trainer.seeds=0,1,2,3", f"output={folder / model / 'sweep'}"]
        row("`mc-latent train -m`, 4 jobs, warm", model, *process(*train, *sweep, cache=cache)[:2])


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--models", nargs="+", default=["structured", "paper", "smith"])
    cli.add_argument("--onestopqa", help="its elementary level, as JSON Lines")
    cli.add_argument("--inside", nargs=2, help=argparse.SUPPRESS)
    arguments = cli.parse_args()
    if arguments.inside:
        print(json.dumps(measure_inside(*arguments.inside)))
    else:
        print(
            "| Task | Model | Seconds | Peak MB | Floor | Its seconds | Ratio |\n|" + " --- |" * 7
        )
        start_up(arguments.models)
        from_python(arguments.models, arguments.onestopqa)
        with tempfile.TemporaryDirectory() as scratch:
            from_the_command_line(arguments.models, Path(scratch))
