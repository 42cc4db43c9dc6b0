import pytest

from mc_latent.data import Example, check_held_out
from mc_latent.errors import InputError

SEEN = Example("Zoë ran. Bo hid.", "Who ran?", ("Zoë", "Bo"), 0, "a")
OTHERS = [
    Example(SEEN.passage, "Who hid?", SEEN.options, 1, "a"),
    Example("Bo ran.", SEEN.question, SEEN.options, 1),
    Example(SEEN.passage, SEEN.question, ("Zoë", "Cy"), 0),
]


def test_a_question_is_recognised_however_it_was_saved():
    again = Example("Zoe\u0308 ran.\r\nBo hid. ", "who ran?", ("Bo", "Zoë"), 1, "b")
    with pytest.raises(InputError, match=r"dev shares 1 of its 4 .* question 4 .* question 1 "):
        check_held_out([SEEN], [*OTHERS, again])
