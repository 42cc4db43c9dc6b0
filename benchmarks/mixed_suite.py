"""The mixed suite: six sets that weigh the same, each halved by passage.

Settings are chosen on the "choose" halves and reported on the "report" halves. `SUITE_DIR` holds a
folder for each set but MC500.
"""

import os
from pathlib import Path
from typing import Literal

from mc_latent.data import Example, load_mctest, read_examples

SETS = ("mc500", "onestopqa", "cosmosqa", "exams", "quail", "boolq")

Half = Literal["choose", "report"]


def load_set(name: str, half: Half | None = None) -> list[Example]:
    """Passages are dealt to the two halves in turn, starting with "choose"."""
    if name == "mc500":
        examples = [*load_mctest(name, "train"), *load_mctest(name, "dev")]
    else:
        folder = Path(os.environ["SUITE_DIR"]) / name
        (path,) = [*folder.glob("*.jsonl"), *folder.glob("*.csv")]
        examples = list(read_examples(path))
    if half is None:
        return examples
    passages = list(dict.fromkeys(example.passage for example in examples))
    kept = set(passages[half == "report" :: 2])
    return [example for example in examples if example.passage in kept]
