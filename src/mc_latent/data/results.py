"""Recognise the files of checkpoints and runs, which no command's output may replace."""

import json
import re
from pathlib import Path

from mc_latent.data.text_files import display_name

_RESULTS = {
    "model.json": ("the checkpoint", r"model\.json|.*\.safetensors"),
    "run.json": (
        "the run",
        r"run\.json|metrics\.json|config\.yaml|curve\.csv|error\.txt|resume\.state|\.lock"
        r"|model|(model|tensorboard)/.*|predictions(/(train|dev|test|cross_validation)\.jsonl)?",
    ),
}
"""By the file that marks a folder: what the folder is, and the paths in it that are its own."""


def result_at(path: Path) -> str | None:
    """The checkpoint or run that has this path as a file of its own, or would have."""
    for folder in path.parents:
        inside = path.relative_to(folder).as_posix()
        for marker, (kind, own) in _RESULTS.items():
            if re.fullmatch(own, inside, re.I) and _is_stored_format(folder / marker):
                return f"{kind} in {display_name(folder)}"
    return None


def _is_stored_format(path: Path) -> bool:
    """Tells a manifest from, say, earlier predictions that a user called model.json."""
    try:
        with path.open("rb") as file:
            content = json.load(file)
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(content, dict) and "format" in content
