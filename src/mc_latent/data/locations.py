"""Where downloads and caches live."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`MC_LATENT_CACHE` if it is set, otherwise the user's cache folder."""
    return Path(os.environ.get("MC_LATENT_CACHE") or platformdirs.user_cache_path("mc_latent"))
