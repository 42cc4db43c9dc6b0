"""The cache of parses, features and language-model scores."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from mc_latent.data.locations import FEATURES, cache_folder
from mc_latent.data.store import Store

_PACKAGE = Path(__file__).parent.parent


@cache
def source_digest(*packages: str) -> str:
    """Changes with any code or data in these packages, so that no entry outlives its recipe."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted((_PACKAGE / package).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache(Store):
    """The store that all training runs share."""

    folder: Path = field(default_factory=lambda: cache_folder() / FEATURES)
