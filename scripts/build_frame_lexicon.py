"""Derive the shipped frame lexicon from FrameNet 1.7, or measure the method on held-out documents.

python -m scripts.build_frame_lexicon FRAMENET [--folds 5]
"""

import argparse
import gzip
from pathlib import Path

import msgspec
from boltons.fileutils import atomic_save

from mc_latent.text.frames import lexicon as frames_lexicon
from mc_latent.text.frames.lexicon import LEXICON_FILE, Lexicon
from scripts.framenet.corpus import parsed_corpus
from scripts.framenet.evaluate import cross_validate
from scripts.framenet.inventory import build_inventory
from scripts.framenet.roles import fit_roles
from scripts.framenet.senses import SenseProblem


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("framenet", type=Path, help="the folder with frame/, fulltext/ and lu/")
    parser.add_argument("--parses", type=Path, help="a file that keeps the parses between runs")
    parser.add_argument("--folds", type=int, help="print cross-validated scores; write nothing")
    shipped = Path(frames_lexicon.__file__).with_name(LEXICON_FILE)
    parser.add_argument("--output", type=Path, default=shipped, help="default: the shipped file")
    arguments = parser.parse_args(argv)
    if not (arguments.framenet / "fulltext").is_dir():
        parser.error(f"{arguments.framenet} does not hold FrameNet")

    corpus = parsed_corpus(arguments.framenet, arguments.parses)
    inventory, instances = build_inventory(corpus)
    problem = SenseProblem(inventory, instances)

    def fit(held_out: set[str]) -> Lexicon:
        training = [instance for instance in instances if instance.source not in held_out]
        return fit_roles(problem.fit(held_out), training, corpus.elements)

    if arguments.folds:
        print(cross_validate(instances, fit, arguments.folds))
        return
    content = msgspec.json.encode(fit(set()), order="deterministic")
    with atomic_save(str(arguments.output)) as file:
        file.write(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
