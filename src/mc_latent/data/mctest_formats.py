"""MCTest's own file formats, as its README defines them."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from mc_latent.data.example import Example
from mc_latent.errors import InputError


def parse_tsv(lines: Iterable[str], answers: Iterable[str], name: str) -> Iterator[Example]:
    for number, (line, key) in enumerate(zip_longest(lines, answers), 1):
        if line is None or key is None:
            raise InputError(f"{name}, line {number}: the .tsv and .ans files differ in length")
        cells, letters = line.rstrip("\r\n").split("\t"), key.split()
        if len(cells) != 23 or len(letters) != 4 or not set(letters) <= set("ABCD"):
            raise InputError(f"{name}, line {number}: expected 23 fields and 4 answers")
        story = cells[2].replace("\\newline", "\n").replace("\\tab", "\t")
        for index, letter in enumerate(letters):
            heading, *options = cells[3 + 5 * index : 8 + 5 * index]
            kind, _, question = heading.partition(": ")
            answer = "ABCD".index(letter)
            yield Example(story, question, tuple(options), answer, f"{cells[0]}.{index}", (), kind)
