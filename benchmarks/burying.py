"""Long passages with known answers: each story hidden among the others."""

import random
from collections.abc import Sequence
from dataclasses import replace

from mc_latent.data import Example

_BREAK = "\n\n"


def bury(examples: Sequence[Example], times: int) -> list[Example]:
    """Each question, with its story at a random place in a passage about `times` as long.

    The other stories come from `examples`, and repeat only once all are used. Questions on one
    story share one passage. The story's span becomes the gold evidence, unless it has some.
    """
    stories = list(dict.fromkeys(example.passage for example in examples))
    if len(stories) < 2:
        raise ValueError("burying needs at least two stories")
    generator = random.Random(0)
    buried = {story: _among(story, stories, times, generator) for story in stories}
    return [_moved(example, *buried[example.passage]) for example in examples]


def _among(
    story: str, stories: Sequence[str], times: int, generator: random.Random
) -> tuple[str, int]:
    """The long passage, and the offset of the story in it."""
    others = [other for other in stories if other != story]
    generator.shuffle(others)
    filler: list[str] = []
    missing = (times - 1) * len(story)
    while missing > len(other := others[len(filler) % len(others)]) / 2:
        filler.append(other)
        missing -= len(other)
    place = generator.randint(0, len(filler))
    offset = sum(len(other + _BREAK) for other in filler[:place])
    return _BREAK.join([*filler[:place], story, *filler[place:]]), offset


def _moved(example: Example, passage: str, offset: int) -> Example:
    spans = example.evidence or ((0, len(example.passage)),)
    evidence = tuple((start + offset, end + offset) for start, end in spans)
    return replace(example, passage=passage, evidence=evidence)
