"""Time the shipped models on MC500 dev, beside spaCy alone; prints one Markdown table.

Each row has a process of its own, so that its start-up and peak memory are its own.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median

from burying import bury

from mc_latent.data import Example, load_mctest

MODELS = ("structured", "paper", "smith", "neural", "hybrid")
PARSER, WITHOUT_ENTITIES = "spaCy", "spaCy without entities"
COLUMNS = (
    "Start to first answer, s",
    "`answer`, new story, ms",
    "`answer`, same story, ms",
    "`predict`, questions a second",
    "`answer`, 10,000 words, s",
    "Peak memory, GB",
)
LONG_WORDS = 10_000

Work = Callable[[Sequence[Example]], object]


def parser(disable: list[str]) -> tuple[Work, Work]:
    """spaCy's own `pipe` over each distinct text, as it comes."""
    import spacy

    from mc_latent.text.spacy_pipeline import pipeline_folder

    pipeline = spacy.load(pipeline_folder(), exclude=["senter"], disable=disable)

    def one(examples: Sequence[Example]) -> object:
        [example] = examples
        return list(pipeline.pipe([example.passage, example.question, *example.options]))

    def many(examples: Sequence[Example]) -> object:
        passages = dict.fromkeys(example.passage for example in examples)
        phrases = dict.fromkeys(text for e in examples for text in (e.question, *e.options))
        return [*pipeline.pipe(passages, batch_size=8), *pipeline.pipe(phrases, batch_size=256)]

    return one, many


def reader(model: str) -> tuple[Work, Work]:
    from mc_latent import load

    loaded = load(model)
    return (
        lambda examples: [loaded.answer(e.passage, e.question, e.options) for e in examples],
        lambda examples: list(loaded.predict(examples)),
    )


def seconds(work: Work, *examples: Example) -> float:
    start = time.perf_counter()
    work(examples)
    return time.perf_counter() - start


def measure(name: str, launched: float) -> list[float | None]:
    """The figures of `COLUMNS`."""
    is_parser = name in (PARSER, WITHOUT_ENTITIES)
    one, many = parser(["ner"] * (name == WITHOUT_ENTITIES)) if is_parser else reader(name)
    dev = load_mctest("mc500", "dev")  # Four questions a story.
    one(dev[-1:])
    start_up = time.time() - launched
    # A language model is slow enough for a fifth of the questions to give steady figures.
    examples = dev[:40] if name.startswith("hybrid") else dev
    rate = len(examples) / seconds(many, *examples)
    firsts = range(100, 100 + len(examples) // 2, 4)  # Stories that the reader has not kept.
    new, same = zip(
        *((seconds(one, dev[n]), seconds(one, dev[n + 1])) for n in firsts), strict=True
    )
    long = seconds(one, bury(dev, LONG_WORDS // len(dev[0].passage.split()))[0])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In bytes on macOS, else in KiB.
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    further = None if is_parser else 1000 * median(same)
    return [start_up, 1000 * median(new), further, rate, long, gigabytes]


def row(name: str) -> str:
    command = [sys.executable, __file__, name, "--launched", str(time.time())]
    figures = json.loads(subprocess.check_output(command))
    cells = ["" if each is None else f"{each:.{int(each < 10)}f}" for each in figures]
    return f"| {' | '.join([name, *cells])} |"


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("models", nargs="*", default=[PARSER, WITHOUT_ENTITIES, *MODELS])
    cli.add_argument("--launched", type=float, help=argparse.SUPPRESS)
    arguments = cli.parse_args()
    if arguments.launched:
        print(json.dumps(measure(arguments.models[0], arguments.launched)))
    else:
        print(f"| | {' | '.join(COLUMNS)} |\n|" + " --- |" * (len(COLUMNS) + 1))
        for model in arguments.models:
            print(row(model), flush=True)
