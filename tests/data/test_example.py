import numpy as np
import pytest

from mc_latent.data import Example
from mc_latent.errors import InputError

GOOD = {"passage": "Ada ran.", "question": "Who ran?", "options": ("Ada", "Bo")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"passage": " \n\u00a0"}, "the passage is empty"),
        ({"passage": "\u200b\ufeff \xad\ufe0f\u3164\0"}, "the passage is empty, but for invisible"),
        ({"options": ["Ada", "\u2060"]}, "option B is empty"),
        ({"passage": None}, "the passage is missing"),
        ({"passage": b"Ada ran."}, "the passage must be text, not bytes"),
        ({"passage": "a" * 2_000_001}, "2,000,001 characters; the limit is 2,000,000"),
        ({"passage": "Ada \ud83d"}, "lone surrogate at character 4"),
        ({"question": ""}, "the question is empty"),
        ({"question": "a" * 5_001}, "the question has 5,001 characters"),
        ({"options": "AB"}, "list of texts, not str"),
        ({"options": {"Ada", "Bo"}}, "list of texts, not set"),
        ({"options": {"A": "Ada", "B": "Bo"}}, "list of texts, not dict"),
        ({"options": None}, "list of texts, not NoneType"),
        ({"options": ["Ada"]}, "2 to 26 options, not 1"),
        ({"options": ["Ada"] * 27}, "2 to 26 options, not 27"),
        ({"options": ["Ada", 7]}, "option B must be text, not int"),
        ({"options": ["Ada", " "]}, "option B is empty"),
        ({"options": ["a" * 5_001, "Bo"]}, "option A has 5,001 characters"),
        ({"answer": 2}, "answer 2 is out of range"),
        ({"answer": -1}, "answer -1 is out of range"),
        ({"answer": True}, "0-based index, not bool"),
        ({"answer": "A"}, "0-based index, not str"),
        ({"evidence": [(0, 9)]}, "not a span of the passage's 8 characters"),
        ({"evidence": [(3, 3)]}, "not a span"),
        ({"evidence": [0, 3]}, "list of start and end offsets"),
        ({"id": "\udc80"}, "the id is not valid Unicode"),
    ],
)
def test_a_bad_example_is_refused_with_its_cause(change, message):
    with pytest.raises(InputError, match=message):
        Example(**GOOD | change)


def test_lists_and_numpy_values_become_plain_and_hashable():
    example = Example("Ada ran.", "Who?", np.array(["Ada", "Bo"]), np.int64(1), evidence=[[0, 8]])
    assert {example} == {Example("Ada ran.", "Who?", ("Ada", "Bo"), 1, evidence=((0, 8),))}
    assert type(example.answer) is int


def test_a_book_length_passage_and_26_options_are_accepted():
    assert len(Example("Wonderful " * 200_000, "Who?", ["x"] * 26).options) == 26


def test_duplicates_of_the_right_option_are_right_but_another_case_is_not():
    options = ("the US", "the us", "the  US ", "Peru")
    assert Example("Text.", "Where?", options, 2).right_options == (0, 2)
    assert Example("Text.", "Where?", options).right_options == ()
