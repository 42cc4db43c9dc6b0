"""Every row of Table 2 against its definition, computed with sets and loops."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from mc_latent.data import Example, sample_stories
from mc_latent.features.negation import with_negation
from mc_latent.features.paper import LEXICAL, MATCHING_PAIR, NODE, PAIR, same_relation, triggers
from mc_latent.features.paper.lexical import lexical_table
from mc_latent.features.structures import trigger_tuples, word_trees
from mc_latent.features.terms import FUNCTION_TERMS


def grams(text, tokens):
    """Unigrams, bigrams and trigrams that hold a content word and no punctuation."""
    tokens = set(tokens)
    found = {(term,) for term, token in text.mentions() if token in tokens}
    for first, size in product(tokens, (2, 3)):
        if tokens.issuperset(range(first, first + size)):
            found.add(tuple(text.terms[first : first + size]))
    return {gram for gram in found if all(gram) and not FUNCTION_TERMS.issuperset(gram)}


def arcs(text, tokens):
    """Edges, and pairs of edges that share a word."""
    heads = {
        i: text.tokens[i].head
        for i in tokens
        if i in text.content_words and text.tokens[i].head >= 0
    }
    edge = {i: (text.terms[h], text.terms[i]) for i, h in heads.items()}
    chains = {(edge[heads[i]], edge[i]) for i in edge if heads[i] in edge}
    forks = {
        frozenset((edge[i], edge[j])) for i in edge for j in edge if i < j and heads[i] == heads[j]
    }
    return set(edge.values()) | chains | forks


class Definitions:
    def __init__(self, question):
        self.passage = question.passage
        self.sentences = [range(s.first, s.stop) for s in self.passage.document.sentences]

    def shared(self, items, text, *parts):
        theirs = set().union(*(items(self.passage, part) for part in parts))
        return len(items(text, range(len(text.tokens))) & theirs)

    def lex(self, text, *parts):
        return self.shared(grams, text, *parts)

    def dep(self, text, *parts):
        return self.shared(arcs, text, *parts)

    def cos(self, text, *parts):
        ours = self.vector(text, range(len(text.tokens)))
        theirs = sum(self.vector(self.passage, part) for part in parts)
        return ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1)

    def vector(self, text, tokens):
        words = [text.spellings[i] for i in tokens if i in text.content_words]
        return self.passage.vectors.lookup(words).sum(0, dtype=np.float64)

    def six(self, hypothesis, option, *parts):
        operators = (self.lex, self.cos, self.dep)
        return [operator(text, *parts) for operator in operators for text in (hypothesis, option)]

    def both(self, question, option, *parts):
        return self.lex(question.text, *parts) > 0 and self.lex(option, *parts) > 0


@pytest.fixture(scope="module", params=range(0, 16, 3))
def question(request, paper):
    return paper.extractor.annotate([sample_stories("dev")[request.param]])[0]


def each_option(question, table):
    return zip(table.extract(question), question.hypotheses, question.options, strict=True)


def test_lexical_features(question):
    by = Definitions(question)
    for values, hypothesis, option in each_option(question, LEXICAL):
        size, length = len(hypothesis.tokens), len(question.passage.tokens)
        windows = [range(start, start + size) for start in range(length - size + 1)]
        expected = [
            sum(by.lex(hypothesis, window) for window in windows),
            sum(by.cos(hypothesis, window) for window in windows),
            max(by.lex(hypothesis, t) for t in by.sentences),
            max(by.lex(hypothesis, *by.sentences[i : i + 2]) for i in range(len(by.sentences))),
            sum(by.cos(hypothesis, t) for t in by.sentences),
            sum(by.dep(hypothesis, t) for t in by.sentences),
            np.argmax([by.lex(option, t) for t in by.sentences])
            - np.argmax([by.lex(question.text, t) for t in by.sentences]),
        ]
        np.testing.assert_allclose(values, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("windows", ["best", "best_of_each_size"])
@pytest.mark.parametrize(
    "example",
    [
        Example(
            "Ann and Bo fed the old goat. They fed the old hens, then the old goat again. "
            "It rained all day, so the road was wet and slow. Bo went home.",
            "Who fed the old goat?",
            ["Bo and the wet hens", "nobody"],
        ),
        Example("Go.", "Who said go to the goat?", ["it", "?"]),
        Example("Rain fell.", "Who sang?", ["Ann", "Bo"]),
    ],
    ids=["repeats", "shorter than a window", "nothing matches"],
)
def test_the_other_readings_of_lexical_features(paper, example, windows):
    [question] = paper.extractor.annotate([example])
    by, length = Definitions(question), len(question.passage.tokens)

    def count(size):
        return partial(
            by.shared, lambda *part: {gram for gram in grams(*part) if len(gram) == size}
        )

    table = lexical_table(windows, ngrams_apart=True, absolute_gap=True, mean_cosine=True)
    printed = LEXICAL.extract(question)
    for row, (values, text, _) in zip(printed, each_option(question, table), strict=True):
        sizes = [len(text.tokens)] if windows == "best" else range(2, 31)
        stretches = [
            [range(length)[start : start + size] for start in range(max(length - size, 0) + 1)]
            for size in sizes
        ]
        expected = [
            sum(max(operator(text, window) for window in each) for each in stretches)
            for operator in (count(1), count(2), count(3), by.cos)
        ]
        starts = range(len(by.sentences))
        for size, width in product((1, 2, 3), (1, 2)):
            expected.append(max(count(size)(text, *by.sentences[i : i + width]) for i in starts))
        expected += [row[4] / len(by.sentences), row[5], abs(row[6])]
        np.testing.assert_allclose(values, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("asked", "sign"),
    [("What did Jo not eat?", -1), ("What did Jo eat?", 1), ("Why did Jo not eat?", 1)],
)
def test_negation_changes_every_sign_but_the_distances(paper, asked, sign):
    example = Example("Jo ate soup. It was hot.", asked, ["soup", "figs"])
    [question] = paper.extractor.annotate([example])
    expected = PAIR.extract(question) * ([sign] * 7 + [1])
    np.testing.assert_array_equal(with_negation(PAIR).extract(question), expected)


@pytest.mark.parametrize(
    ("passage", "sign"),
    [
        ("Jo ate soup. She did not eat figs.", 1),
        ("Jo ate soup. She never wanted to eat figs.", 1),
        ("Jo ate soup. She did not sleep.", -1),
    ],
)
def test_a_denial_that_the_passage_states_is_matched_as_it_is(paper, passage, sign):
    example = Example(passage, "What did Jo not eat?", ["soup", "figs"])
    [question] = paper.extractor.annotate([example])
    found = with_negation(LEXICAL, "unless_stated").extract(question)
    np.testing.assert_array_equal(found, sign * LEXICAL.extract(question))


def test_counts_by_length_and_the_sentences_of_a_matching_pair(paper):
    passage = "Jo fed the cat. It rained. A red hen ran by. Jo slept."
    example = Example(passage, "What did Jo feed?", ["a big red hen", "figs"])
    [question] = paper.extractor.annotate([example])
    expected = LEXICAL.extract(question)
    expected[:, [0, 2, 3]] /= np.sqrt([[5], [3]])
    np.testing.assert_allclose(lexical_table(by_length=True).extract(question), expected, rtol=1e-6)
    states = [[list(z[z >= 0]) for z in each] for each in MATCHING_PAIR.extract(question).sentences]
    assert states == [[[0, 3], [2]], [[0, 3], [0, 1, 2, 3]]]


def test_node_features(question):
    by = Definitions(question)
    for values, hypothesis, option in each_option(question, NODE):
        rows = [[0] * 6, *(by.six(hypothesis, option, t) for t in by.sentences), [0] * 6]
        expected = [
            [*rows[i + 1], *rows[i], *rows[i + 2], by.both(question, option, t)]
            for i, t in enumerate(by.sentences)
        ]
        np.testing.assert_allclose(values, expected, atol=1e-5)


def test_edge_features(question):
    by = Definitions(question)
    for values, hypothesis, option in each_option(question, PAIR):
        for i, j in product(range(0, len(by.sentences), 2), range(0, len(by.sentences), 3)):
            pair = by.sentences[i], by.sentences[j]
            expected = [*by.six(hypothesis, option, *pair), by.both(question, option, *pair)]
            np.testing.assert_allclose(values[i, j], [*expected, abs(i - j)], atol=1e-5)


def test_trigger_features(question):
    by = Definitions(question)
    tuples = trigger_tuples(question, "q").sentences[0].T
    for values, hypothesis, option in each_option(question, triggers("q")):
        for row, members in zip(values[0], tuples, strict=True):
            union = [by.sentences[member] for member in members if member >= 0]
            expected = [by.lex(hypothesis, *union), by.lex(option, *union)]
            assert row.tolist() == [*expected, by.both(question, option, *union)]


def test_each_occurrence_in_a_sentence_is_its_own_state(paper):
    passage = "The dog chased a cat, and the cat chased a mouse. It was noon."
    example = Example(passage, "The cat chased what?", ["a mouse", "a dog"])
    [question] = paper.extractor.annotate([example])
    tree = word_trees(question, "q")
    assert [question.text.tokens[word].text for word in tree.words[0]] == ["cat", "chased"]
    assert tree.heads.tolist() == [[1, -1]]
    assert tree.sentences[0, :, :2].tolist() == [[0, 0], [0, 0]]
    # Only the second "cat" is a subject, and only of the second "chased".
    kept = same_relation("q").extract(question)[0, 0, :2, :2, 0]
    assert kept.tolist() == [[0, 0], [0, 1]]


def test_a_resolved_pronoun_is_a_candidate_for_its_name(paper):
    passage = "Sarah went out. The sun was hot. She bought a hat."
    [question] = paper.extractor.annotate([Example(passage, "Where is Sarah?", ["out", "in"])])
    assert word_trees(question, "q").sentences.tolist() == [[[0, 2]]]


def test_a_noun_spelt_like_a_function_word_is_matched(paper):
    example = Example("They can wait. She opened the can.", "Where was the can?", ["home", "out"])
    [question] = paper.extractor.annotate([example])
    assert word_trees(question, "q").sentences.tolist() == [[[1]]]
