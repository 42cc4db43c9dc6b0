"""Derive the common English words that ship with the package from spaCy's vocabulary.

python scripts/build_common_words.py src/mc_latent/text/common_words.txt
"""

import argparse
import re
import textwrap
from pathlib import Path

from mc_latent.text.lexicon import stem
from mc_latent.text.spacy_pipeline import load_pipeline

CREDIT = (
    "# The {count:,} commonest lower-case words, one for each stem, of the Explosion Vectors\n"
    "# (CC0) in spaCy's en_core_web_lg 3.8.0."
)
COUNT = 20_000  # Further down come misspelt compounds, such as "icecream".


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    vocabulary = load_pipeline().vocab
    # The keys are stored in order of frequency.
    keys = (vocabulary.strings[key] for key in vocabulary.vectors.key2row)
    words = [word for word in keys if re.fullmatch("[a-z]+", word)][:COUNT]
    shortest = {stem(word): word for word in sorted(words, key=len, reverse=True)}
    listed = textwrap.fill(" ".join(sorted(shortest.values())), 100)
    parser.parse_args().output.write_text(f"{CREDIT.format(count=COUNT)}\n\n{listed}\n")


if __name__ == "__main__":
    main()
