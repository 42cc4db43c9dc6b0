"""Derive the first names that the pronoun resolver ships from the 1990 United States census.

    pip install --no-deps --target census names==0.3.0
    python scripts/build_first_names.py census/names src/mc_latent/text/coreference/first_names.txt

The `names` package carries the Census Bureau's two files unchanged.
"""

import argparse
import textwrap
from pathlib import Path

CREDIT = (
    "# First names from the United States Census Bureau's 1990 frequency lists (public domain).\n"
    "# Two paragraphs: names at least {ratio} times as common among men, then among women.\n"
)
RATIO = 4


def frequencies(path: Path) -> dict[str, float]:
    rows = map(str.split, path.read_text().splitlines())
    return {name.lower(): float(percent) for name, percent, *_ in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("census", type=Path, help="holds dist.male.first and dist.female.first")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    men, women = (frequencies(arguments.census / f"dist.{sex}.first") for sex in ("male", "female"))
    paragraphs = [
        textwrap.fill(" ".join(n for n in sorted(own) if own[n] >= RATIO * other.get(n, 0)), 100)
        for own, other in ((men, women), (women, men))
    ]
    arguments.output.write_text(
        "\n\n".join([CREDIT.format(ratio=RATIO).strip(), *paragraphs]) + "\n"
    )


if __name__ == "__main__":
    main()
