"""Read examples."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mc_latent.data.example import Example


def read_examples(source: Any) -> Iterator[Example]:
    """The examples in a JSON Lines file."""
    with Path(source).open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            spans = tuple((span["start"], span["end"]) for span in row.get("evidence", ()))
            text = row["passage"], row["question"], tuple(row["options"])
            yield Example(*text, row.get("answer"), row.get("id"), spans, row.get("kind"))
