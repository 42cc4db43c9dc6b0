"""Show or clear the cache: parses, features, indices of vector files, and downloads.

MC_LATENT_CACHE moves the cache, and MC_LATENT_NO_CACHE=1 turns it off.
"""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--clear", action="store_true", help="delete all that was computed from your files"
    )
    parser.add_argument("--clear-all", action="store_true", help="delete the downloads too")


def run(arguments: Namespace) -> None:
    from mc_latent.data import locations
    from mc_latent.data.mctest import ARCHIVES
    from mc_latent.features.cache import Cache
    from mc_latent.text.spacy_pipeline import DEFAULT_PIPELINE

    root, cache = locations.cache_folder(), Cache()
    # MC_LATENT_CACHE may name a folder with a `spacy` or `mctest` of the user's: name ours exactly.
    computed = {
        "digests of large files": (locations.FINGERPRINTS, ["*"]),
        "indices of vector files": (locations.VECTOR_INDICES, ["*"]),
    }
    downloaded = {
        "downloaded parser": (locations.PIPELINES, [f"{DEFAULT_PIPELINE}-*"]),
        "downloaded MCTest": (locations.MCTEST, list(ARCHIVES)),
    }
    cache.close_to_outsiders()
    if arguments.clear or arguments.clear_all:
        cache.clear()
        for name, patterns in (computed | downloaded if arguments.clear_all else computed).values():
            for path in _found(root / name, patterns):
                _delete(path)

    sizes = cache.sizes()
    print(root if locations.caching_is_on() else f"{root} (turned off by MC_LATENT_NO_CACHE)")
    _show(
        locations.FEATURES,
        sum(sizes),
        f"parses, features and scores: {len(sizes):,} entries, "
        f"at most {cache.max_bytes / 2**20:,.0f} MiB",
    )
    for holds, (name, patterns) in (computed | downloaded).items():
        _show(name, sum(map(_size, _found(root / name, patterns))), holds)
    print("Language models and encoders are in Hugging Face's cache: see `hf cache --help`.")


def _found(folder: Path, patterns: list[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _size(path: Path) -> int:
    return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())


def _show(name: str, size: int, holds: str) -> None:
    print(f"  {name + '/':<18}{size / 2**20:>8,.1f} MiB  {holds}")
