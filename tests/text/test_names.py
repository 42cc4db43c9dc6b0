import pytest

from tests.text.trees import arcs, assert_well_formed


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Will sold the boat.", "Will"),
        ("May likes plums.", "May"),
        ("What did Will sell?", "Will"),
        ("Will", "Will"),
        ("Can Will swim?", "Will"),
        ("She found a job in IT.", "IT"),
        ("OR", "OR"),
        ("Mr. He came late.", "He"),
        ("Charles I ruled England.", "I"),
    ],
)
def test_a_name_is_a_proper_noun(annotator, text, name):
    [document] = annotator.parse([text])
    assert_well_formed(document)
    assert [(t.pos, t.lemma) for t in document.tokens if t.text == name] == [
        ("PROPN", name.lower())
    ]


@pytest.mark.parametrize(
    "text",
    ["Will Nora go?", "May I go?", "May contain nuts.", "WHO sold it?", "He told Nora I ran."],
)
def test_a_function_word_stays_one(annotator, text):
    [document] = annotator.parse([text])
    assert {token.text for token in document.tokens if token.pos == "PROPN"} <= {"Nora"}


def test_the_rest_of_the_tree_is_mended(annotator):
    [document] = annotator.parse(["Will fed the cat."])
    assert "nsubj(fed, Will)" in arcs(document)
    assert document.tokens[1].lemma == "feed"
