"""Hypotheses, negation, coreference and frames on trees that did not come from spaCy."""

import pytest

from mc_latent.text.conllu import read_conllu
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.focus import question_focus
from mc_latent.text.frames import find_frames
from mc_latent.text.hypothesis import make_hypotheses
from mc_latent.text.stanza_annotator import StanzaAnnotator
from tests.text.tiny_stanza import TREEBANK


@pytest.fixture(params=["gold", pytest.param("stanza", marks=pytest.mark.slow)])
def parse(request, tiny_story):
    if request.param == "stanza":
        annotator = StanzaAnnotator(dir=request.getfixturevalue("stanza_dir"))
        return lambda text: annotator.parse([text])[0]
    documents = [tiny_story, *read_conllu(TREEBANK, each_sentence=True)]
    return {document.text: document for document in documents}.__getitem__


@pytest.mark.parametrize(
    ("question", "option", "statement", "negated"),
    [
        ("What did Sarah buy from the shop?", "a hat", "Sarah bought a hat from the shop", False),
        ("Who saw a dog?", "Tom", "Tom saw a dog", False),
        ("What didn't Sarah like?", "the color", "Sarah did n't like the color", True),
    ],
)
def test_hypotheses_and_negation(parse, question, option, statement, negated):
    [hypothesis] = make_hypotheses(parse(question), [parse(option)])
    words = [token.text for token in hypothesis.document.tokens if token.pos != "PUNCT"]
    assert " ".join(words) == statement
    assert question_focus(parse(question)).negated == negated


def test_pronouns_and_frames(parse, tiny_story):
    story = find_frames(resolve_pronouns(parse(tiny_story.text)))
    words = [token.text for token in story.tokens]
    referents = {words[r.pronoun]: {words[i] for i in r.referents} for r in story.references}
    assert referents == {"She": {"Sarah"}, "They": {"Tom", "Sarah"}, "his": {"Tom"}}
    [giving] = [frame for frame in story.frames if frame.name == "Giving"]
    roles = {role: words[index] for role, index in giving.arguments}
    assert roles == {"Donor": "Tom", "Theme": "ball", "Recipient": "dog"}


def test_every_gold_question_becomes_one_tree_that_holds_the_option(ewt_file):
    questions = [d for d in read_conllu(ewt_file, each_sentence=True) if d.text.endswith("?")]
    option = read_conllu(TREEBANK, each_sentence=True)[-3]
    assert len(questions) > 50
    for question in questions:
        [hypothesis] = make_hypotheses(question, [option])
        tokens, text = hypothesis.document.tokens, hypothesis.document.text
        assert ("option", 1) in hypothesis.origins
        assert all(text[token.start : token.end] == token.text for token in tokens)
        reached = [-1]
        for head in reached:
            reached += [index for index, token in enumerate(tokens) if token.head == head]
        assert len(reached) == len(tokens) + 1
        assert sum(token.head < 0 for token in tokens) == 1


def test_gold_pronouns_point_at_nouns(ewt_file):
    stories = list(map(resolve_pronouns, read_conllu(ewt_file)))
    pairs = [
        (story.tokens[reference.pronoun].tag, story.tokens[index].pos)
        for story in stories
        for reference in story.references
        for index in reference.referents
    ]
    assert len(pairs) > 30
    assert all(tag.startswith("PRP") for tag, _ in pairs)
    assert sum(pos in ("NOUN", "PROPN") for _, pos in pairs) > 0.9 * len(pairs)
