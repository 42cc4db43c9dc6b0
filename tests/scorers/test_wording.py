from copy import deepcopy

import pytest

from mc_latent import Example
from mc_latent.features.canonical import canonical
from mc_latent.features.option_kinds import kind_of, spelt_out
from mc_latent.model.language_model.listing import full_listing

PASSAGE = (
    "Noor grows beans and leeks. A shed is not allowed. The club lends spades, rakes and gloves. "
    "Her neighbour owns a blue van."
)


@pytest.mark.parametrize(
    ("question", "options", "answer"),
    [
        ("What does the club lend?", ["spades", "rakes", "gloves", "All of the above"], 3),
        ("What does the club lend?", ["spades", "boots", "hoses", "All of these"], 0),
        ("What does the club lend?", ["spades", "rakes", "gloves", "A and B", "All of them"], 4),
        ("What does Noor grow?", ["leeks", "corn", "beans", "Both A and C"], 3),
        ("What does Noor grow?", ["leeks", "corn", "roses", "Both A and C"], 0),
        ("What does Noor grow?", ["A. leeks", "B. beans", "C. Both A and B", "D. corn"], 2),
        ("What does Noor grow?", ["tulips", "roses", "None of the above"], 2),
        ("What does Noor grow?", ["tulips", "leeks", "None of the above"], 1),
        ("What does Noor grow?", ["tulips", "roses", "Both A and B", "Neither A nor B"], 3),
        ("How old is Noor?", ["forty", "sixty", "Not stated"], 2),
        ("Does Noor grow leeks?", ["Yes", "No"], 0),
        ("A shed is allowed.", ["True", "False"], 1),
    ],
)
def test_options_without_words_of_their_own(structured, question, options, answer):
    assert structured.answer(PASSAGE, question, options).index == answer


def test_a_rules_probability_holds_at_any_temperature(structured):
    reader = deepcopy(structured)
    for temperature in (0.5, 9):
        reader.model.temperature.fill_(temperature)
        prediction = reader.answer(PASSAGE, "What does Noor grow?", ["beans", "leeks", "Both"])
        assert prediction.probabilities[2] == pytest.approx(0.75, abs=1e-4)


def test_letters_follow_the_users_order_and_survive_sorting():
    first, second = (
        canonical(Example(PASSAGE, "What?", options))[0]
        for options in (["c", "bb", "aa", "B and C"], ["B & D", "aa", "c", "bb"])
    )
    assert first.options == ("B and C", "aa", "bb", "c")  # An option is called "c".
    assert second.options == ("aa", "bb", "both aa and bb", "c")
    assert canonical(second)[0] == second


@pytest.mark.parametrize(
    ("options", "passage"),
    [
        (["iron", "zinc", "A and B"], "It has vitamins A and B."),
        (["A and B", "A and C", "B and C"], "Three teams played."),
        (["iron", "zinc", "A and F"], "Two grades."),
    ],
)
def test_letters_that_name_things_are_left_alone(options, passage):
    assert spelt_out(options, passage) == options


def test_the_above_means_those_above():
    assert spelt_out(["x1", "x2", "Both of the above", "x3"], "")[2] == "both x1 and x2"


@pytest.mark.parametrize("option", ["None", "all day", "No one", "both hands", "not given a toy"])
def test_ordinary_options_have_no_kind(option):
    assert kind_of(option) is None


def test_a_language_model_is_shown_options_about_others_last():
    listing = full_listing(["All of these", "Not stated", "pears", "figs"], 26)
    assert listing.lines == ["figs", "pears", "both figs and pears", "not enough information"]
    assert listing.places == [2, 3, 1, 0]
    assert full_listing(["Yes", "No"], 26).lines == ["No", "Yes"]


def test_no_evidence_is_marked_without_support(structured, paper):
    unrelated = ("Ann sang. Bo slept.", "Which planet has rings?", ["Saturn", "Mars"])
    assert structured.answer(*unrelated).evidence == []
    lexical = deepcopy(paper)
    for name in set(lexical.model.scorers) - {"lexical"}:
        del lexical.model.scorers[name]
    assert lexical.answer(PASSAGE, "What does Noor grow?", ["beans", "corn"]).evidence == []
