"""Where configs are, and the names of a run's files. Quick to import."""

import json
from pathlib import Path
from typing import Any

from mc_latent.errors import InputError

_PACKAGE = Path(__file__).parent.parent
# A wheel holds conf/ inside the package; a checkout keeps it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent.parent / "conf"

FORMAT = 1
CONFIG = "config.yaml"
CURVE = "curve.csv"
ERROR = "error.txt"
METRICS = "metrics.json"
MODEL = "model"
PREDICTIONS = "predictions"
RECORD = "run.json"
STATE = "resume.state"
TENSORBOARD = "tensorboard"
JOB_DIGEST_LENGTH = 10
"""A sweep's job has a folder named LABEL@DIGEST."""


def groups() -> dict[str, list[str]]:
    """The config groups that ship, each with its options."""
    folders = sorted(path for path in CONF.iterdir() if path.is_dir())
    return {each.name: sorted(path.stem for path in each.glob("*.yaml")) for each in folders}


def read_json(path: Path) -> dict[str, Any]:
    """A run's record or metrics."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged: {error}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path}: not a run's file in format {FORMAT}, which this release reads")
    return content
