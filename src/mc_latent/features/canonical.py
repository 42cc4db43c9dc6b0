"""Options in a fixed order without repeats, so that their arrangement cannot sway a score."""

from collections.abc import Sequence
from dataclasses import replace

from mc_latent.data import Example, without_markers
from mc_latent.features.option_kinds import spelt_out
from mc_latent.text.outline import plain_text


def canonical(example: Example) -> tuple[Example, list[int]]:
    """The example with its distinct options sorted, and where each original option went.

    Markup and markers such as "(A)" go, and options that refer to others by place are spelt out.

    >>> ordered, places = canonical(Example("Ada ran.", "Who?", ["Bo", "Ada", "Bo"], answer=0))
    >>> ordered.options, ordered.answer, places
    (('Ada', 'Bo'), 1, [1, 0, 1])
    """
    question, *plain = map(plain_text, (example.question, *example.options))
    # Options that differ only in their markup are about it.
    given = plain if len(set(plain)) == len(set(example.options)) else example.options
    texts = spelt_out(without_markers(given, example.passage), example.passage)
    words = [tuple(text.split()) for text in texts]
    spellings = dict(sorted(zip(words, texts, strict=True)))
    places = [list(spellings).index(option) for option in words]
    options = tuple(spellings.values())
    answer = None if example.answer is None else places[example.answer]
    options *= 1 + (len(options) == 1)
    return replace(example, question=question, options=options, answer=answer), places


def option_probabilities(chances: Sequence[float], places: Sequence[int]) -> list[float]:
    """The chances of `canonical` options, in the user's order. Repeated options share theirs."""
    shares = [chances[place] / places.count(place) for place in places]
    return [share / sum(shares) for share in shares]
