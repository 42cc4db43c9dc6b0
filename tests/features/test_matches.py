import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from mc_latent.data import Example, sample_stories
from mc_latent.features.structured import OPTION_MATCH
from mc_latent.features.structured.joint_tree import JOINT_EDGE, JOINT_NODE
from mc_latent.features.structured.matches import MAX_MATCHES, find_matches
from mc_latent.features.structured.measures import RELEVANCE


def feature(reader, name, *texts):
    [question] = reader.extractor.annotate([Example(*texts)])
    return next(each for each in OPTION_MATCH.features if each.name == name).compute(question)


def test_path_lengths_are_shortest_paths_in_the_parse(structured):
    for question in structured.extractor.annotate(sample_stories("dev")[::4]):
        tokens, found = question.passage.tokens, find_matches(question)
        graph = np.zeros((len(tokens), len(tokens)))
        for index, token in enumerate(tokens):
            graph[index, token.head] = token.head >= 0
        expected = shortest_path(graph, directed=False)[np.ix_(found.token, found.token)]
        np.testing.assert_array_equal(found.path_lengths, expected)


def test_similar_words_match_softly_but_names_and_numbers_do_not(structured):
    passage = "Anna saw seven puppies by the ocean."
    options = ["the sea", "the ocean", "eight", "Maria"]
    sea, ocean, eight, maria = feature(
        structured, "option's words found softly", passage, "What did Anna see?", options
    )
    assert 0 < sea < ocean == pytest.approx(1)
    assert eight == maria == 0


def test_numerals_match_number_words(structured):
    texts = "Tom has three cats.", "How many cats does Tom have?", ["3", "4"]
    assert feature(structured, "option's words found", *texts).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("name", "passage", "question", "winner"),
    [
        ("denied in the passage", "Tom did not eat rice. He ate soup.", "What did Tom eat?", 0),
        ("only imagined", "Tom might cook rice. He ate soup.", "What did Tom eat?", 0),
        ("the outcome", "Tom saw rice, but he ate soup.", "What did Tom eat?", 1),
        ("a cause", "Tom left the rice because he smelled soup.", "Why did Tom leave?", 1),
        ("asked-for place", "Tom ate soup. Then he ate rice.", "What did Tom eat first?", 1),
        ("asked-for place", "Tom ate soup. Then he ate rice.", "What did Tom eat last?", 0),
        (
            "before or after, as asked",
            "Rice came early. We swam. Then came soup.",
            "What came after we swam?",
            1,
        ),
        (
            "before or after, as asked",
            "Rice came early. We swam. Then came soup.",
            "What came before we swam?",
            0,
        ),
        ("path to its names", "Tom ate soup, and Ann ate rice.", "What did Ann eat?", 0),
    ],
)
def test_cues_single_out_the_option_they_describe(structured, name, passage, question, winner):
    values = feature(structured, name, passage, question, ["rice", "soup"])
    assert values[winner] > values[1 - winner]


def test_each_feature_has_a_sentence_of_its_own():
    tables = OPTION_MATCH, JOINT_NODE, JOINT_EDGE, RELEVANCE
    sentences = [each.description for table in tables for each in table.features]
    assert all(sentence.endswith(".") for sentence in sentences)
    assert len(set(sentences)) == len(sentences)


def test_matches_are_bounded(structured):
    passage = "The red dog, the red cat and the red hen saw a dog, a cat and a hen run. " * 200
    example = Example(passage, "Who saw the red dog run?", ["the cat", "the hen"])
    found = find_matches(structured.extractor.annotate([example])[0])
    assert MAX_MATCHES / 2 < len(found.term) <= MAX_MATCHES + len(found.terms)
    assert (found.best() == 1).all()
