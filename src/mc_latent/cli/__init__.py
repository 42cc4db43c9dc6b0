"""The `mc-latent` command. Each module of `commands` is a subcommand.

A subcommand has a docstring, `run(arguments)`, and `add_arguments(parser)` unless it parses its
own words, as Hydra does. It imports torch and the rest only inside `run`, so help is instant.
"""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from mc_latent.cli import commands
from mc_latent.errors import InputError, abridge


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. What the user can put right ends in one line and exit status 1."""
    try:
        _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        # The reader has what it wanted, as with `| head`; keep Python's final flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"mc-latent: error: {abridge(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _dispatch(words: list[str]) -> None:
    modules: dict[str, ModuleType] = {
        found.name: import_module(f"{commands.__name__}.{found.name}")
        for found in pkgutil.iter_modules(commands.__path__)
    }
    if words and words[0] in modules and not hasattr(modules[words[0]], "add_arguments"):
        modules[words[0]].run(words[1:])
        return
    parser = argparse.ArgumentParser(
        prog="mc-latent", description="Answer multiple-choice questions, and show the evidence."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in modules.items():
        summary = str(module.__doc__).splitlines()[0]
        subparser = subparsers.add_parser(name, help=summary, description=module.__doc__)
        if hasattr(module, "add_arguments"):
            module.add_arguments(subparser)
    arguments = parser.parse_args(words)
    modules[arguments.command].run(arguments)
