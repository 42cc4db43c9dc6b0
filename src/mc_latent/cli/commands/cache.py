"""Show or clear the cache of parses and features."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete every entry; downloads stay")


def run(arguments: Namespace) -> None:
    from mc_latent.features.cache import Cache

    cache = Cache()
    if arguments.clear:
        cache.clear()
    sizes = cache.sizes()
    print(
        f"{cache.folder}: {len(sizes):,} entries, "
        f"{sum(sizes) / 2**20:,.1f} of {cache.max_bytes / 2**20:,.0f} MiB"
    )
