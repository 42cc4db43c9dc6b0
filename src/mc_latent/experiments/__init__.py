"""Runs, sweeps, comparisons and the papers' tables. Only this package and `cli` know Hydra."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel holds conf/ inside the package; a checkout keeps it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent.parent / "conf"


def groups() -> dict[str, list[str]]:
    """The config groups that ship, each with its options."""
    folders = sorted(path for path in CONF.iterdir() if path.is_dir())
    return {each.name: sorted(path.stem for path in each.glob("*.yaml")) for each in folders}
