"""The inputs of `end_to_end.py`, and the parser's own work on them."""

import json
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from burying import bury

from mc_latent.data import Example, load_mctest, read_examples
from mc_latent.text.spacy_pipeline import load_pipeline

_SPLITS = ("train", "dev", "test")


def workload(name: str) -> list[Example]:
    """Part of MCTest, such as "dev", "mc500", "all", "tenth", "x10" or "short1000"; or a file."""
    if Path(name).is_file():
        return list(read_examples(name))
    if name in _SPLITS:
        return load_mctest("mc500", name)
    if name in ("mc160", "mc500"):
        return [example for split in _SPLITS for example in load_mctest(name, split)]
    if name == "all":
        return workload("mc160") + workload("mc500")
    if name == "tenth":
        every = workload("all")
        return [example for index, example in enumerate(every) if index // 4 % 10 == 0]
    if name.startswith("short"):
        return _short_passages(int(name.removeprefix("short")))
    times = int(name.removeprefix("x"))
    return bury(workload("dev"), times)[: 4 * max(1, min(10, 200 // times))]


def _short_passages(count: int) -> list[Example]:
    """A question each, on 200 characters from a random place in its story."""
    generator = random.Random(0)
    return [
        replace(example, passage=example.passage[start : start + 200])
        for example in generator.choices(workload("train"), k=count)
        for start in [generator.randrange(len(example.passage) - 200)]
    ]


def write(examples: Sequence[Example], file: Path) -> Path:
    keys = ("passage", "question", "options", "answer")
    file.write_text("".join(json.dumps({k: getattr(e, k) for k in keys}) + "\n" for e in examples))
    return file


def parse_alone(examples: Sequence[Example]) -> None:
    """spaCy's `pipe` over each distinct text, with none of this library's annotation."""
    passages = dict.fromkeys(example.passage for example in examples)
    phrases = dict.fromkeys(text for e in examples for text in (e.question, *e.options))
    # A long passage goes in paragraphs: whole, it would pass spaCy's limit and be slower.
    parts = [
        part for text in passages for part in (text.split("\n\n") if len(text) > 20_000 else [text])
    ]
    for texts, size in ((parts, 8), (phrases, 256)):
        for _ in load_pipeline().pipe(texts, batch_size=size):
            pass
