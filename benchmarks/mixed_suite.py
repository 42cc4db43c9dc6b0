"""The mixed suite: seven sets that weigh the same, each halved by passage.

Settings are chosen on the "choose" halves and reported on the "report" halves. `SUITE_DIR` holds a
folder for each set but MC500.
"""

import os
from pathlib import Path
from typing import Literal

import numpy as np

from mc_latent.data import Example, load_mctest, read_examples
from mc_latent.features.option_kinds import kind_of

SETS = ("mc500", "onestopqa", "cosmosqa", "exams", "quail", "boolq", "oanc")

Half = Literal["choose", "report"]


def load_set(name: str, half: Half | None = None) -> list[Example]:
    """Passages are dealt to the two halves in turn, starting with "choose"."""
    if name == "mc500":
        examples = [*load_mctest(name, "train"), *load_mctest(name, "dev")]
    else:
        folder = Path(os.environ["SUITE_DIR"]) / name
        (path,) = [*folder.glob("dev.jsonl")] or [*folder.glob("*.jsonl"), *folder.glob("*.csv")]
        examples = list(read_examples(path))
    if half is None:
        return examples
    passages = list(dict.fromkeys(example.passage for example in examples))
    kept = set(passages[half == "report" :: 2])
    return [example for example in examples if example.passage in kept]


def sample(examples: list[Example], size: int | None) -> list[Example]:
    """At most `size` questions, in their order. A larger sample holds every smaller one."""
    order = np.random.default_rng(0).permutation(len(examples))
    return [examples[index] for index in sorted(order[:size])]


def with_other_passages(examples: list[Example]) -> list[Example]:
    """Each question with the next passage in place of its own, and so without an answer."""
    passages = list(dict.fromkeys(example.passage for example in examples))
    other = dict(zip(passages, [*passages[1:], passages[0]], strict=True))
    return [Example(other[each.passage], each.question, each.options) for each in examples]


def is_settled(example: Example) -> bool:
    """False if it has no answer, or if that is "not enough information"."""
    return example.answer is not None and kind_of(example.options[example.answer]) != "unstated"


def print_row(*cells: object) -> None:
    """Of a Markdown table."""
    print("|", *(f"{c:.1f} |" if isinstance(c, float) else f"{c} |" for c in cells), flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
