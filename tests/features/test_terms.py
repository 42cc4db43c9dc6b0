"""Two ways to write a word must give the same answer. The texts are model-written."""

import pytest

from mc_latent import load
from mc_latent.features.terms import Text, term_of
from mc_latent.text.coreference import resolve_pronouns


@pytest.fixture(scope="module", params=["structured", "paper", "smith"])
def reader(request):
    return load(request.param)


@pytest.mark.parametrize(
    ("written", "right", "wrong"),
    [
        ("a waﬄe", "a waffle", "a plum"),
        ("a pump-\nkin", "a pumpkin", "a plum"),
        ("Rene\u0301e", "Renee", "Nora"),
        ("2,500", "2500", "2400"),
        ("thirty", "30", "40"),
        ("the U.S.", "the US", "the UK"),
        ("Will", "Will", "May"),
        ("€7", "€7", "$7"),
        ("$7", "$7", "7%"),
    ],
)
def test_a_word_is_found_however_it_is_written(reader, written, right, wrong):
    passage = f"The sun rose. Later Sam drew {written} on the wall."
    assert reader.answer(passage, "What did Sam draw?", [wrong, right]).index == 1
    scores = reader.answer(passage, "What did Sam draw?", [right, wrong]).scores
    assert scores[0] > scores[1]


@pytest.mark.parametrize(
    ("one", "other"), [("1,5", "15"), ("3.10", "3.1"), ("-5", "5"), ("が", "か")]
)
def test_different_words_stay_apart(one, other):
    assert term_of(one) != term_of(other)


def test_a_pronoun_reads_as_each_of_its_referents(annotator):
    text = Text(resolve_pronouns(annotator.parse(["Ann and Bo sang. They hid."])[0]))
    read = {c: [text.tokens[word].text for word, _ in text.words_read(c)] for c in (True, False)}
    assert read[True] == ["Ann", "and", "Bo", "sang", "Ann", "Bo", "hid"]
    assert read[False] == ["Ann", "and", "Bo", "sang", "They", "hid"]
