import textwrap

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from mc_latent.data import sample_stories
from mc_latent.errors import InputError
from mc_latent.features.extractor import Extractor
from mc_latent.features.question_classes import CLASS_TABLE
from mc_latent.features.structured import OPTION_MATCH
from mc_latent.text import outline
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.spacy_annotator import from_spacy
from mc_latent.text.spacy_pipeline import load_pipeline
from tests.text.trees import arcs, assert_well_formed

STORY = (
    "Nora took her kite to the hill behind Mr. Olsen's barn. \"It won't fly,\" said her brother. "
    "The wind was strong, so the kite rose over the trees and Nora laughed."
)


def analysis(document):
    return [(t.lemma, t.pos, t.head, t.relation) for t in document.tokens]


def visible(text):
    return regex.sub(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]", "", text)


def sentences(annotator, text):
    [document] = annotator.parse([text])
    return [text[sentence.start : sentence.end] for sentence in document.sentences]


def test_labels_are_universal(annotator):
    [document] = annotator.parse(["Her dog was happy in the park."])
    assert {"nmod:poss(dog, Her)", "cop(happy, was)", "case(park, in)"} <= arcs(document)


@pytest.mark.parametrize(
    "variant",
    [
        textwrap.fill(STORY, 30),
        textwrap.fill(STORY, 72).replace("\n", "\r\n"),
        "\ufeff  " + STORY.replace(" ", " \t\u00a0"),
        STORY.replace("'", "’").replace(' "', " “").replace('" ', "” "),
        STORY.replace("brother. The", "brother.The"),
        STORY.replace("won't", "wo n't"),
        STORY.replace("fl", "ﬂ").replace("Nora", "Ｎｏｒａ"),
        STORY.replace("brother", "bro\xadther").replace("kite", "ki\u200dte"),
        STORY.replace("behind", "be-\r\nhind").replace("laughed", "laugh\xad\ned"),
    ],
)
def test_typography_does_not_change_the_parse(annotator, variant):
    plain, varied = annotator.parse([STORY, variant])
    assert_well_formed(varied)
    assert analysis(varied) == analysis(plain)


def test_capitals_are_parsed_as_ordinary_text(annotator):
    plain, shouted = annotator.parse(["Sarah didn't go to Paris.", "SARAH DIDN'T GO TO PARIS."])
    assert analysis(shouted) == analysis(plain)
    assert shouted.tokens[0].text == "SARAH"


@pytest.mark.parametrize(
    "expected",
    [
        ["The Red Kite", "Nora had a kite."],
        ["W: Are you coming", "M: Not yet."],
        ["She gave it to\nNora and left."],
        ["She had never seen\n\nsuch a kite."],
        ["It was a long way to the house of Mr.\nOlsen."],
        ["The king was Charles I.", "Parliament met in Oxford."],
        ["The fruit is rich in vitamin C.", "It grows in Spain."],
        ["The speech was given in Berlin by John F.\nKennedy."],
    ],
)
def test_which_line_breaks_end_a_sentence(annotator, expected):
    assert sentences(annotator, "\n".join(expected)) == expected


def test_a_blank_is_one_token(annotator):
    [document] = annotator.parse(["She bought ____ today."], one_sentence=True)
    assert "obj(bought, ____)" in arcs(document)


def test_a_parse_does_not_depend_on_the_batch(annotator):
    texts = ["a kite", STORY, "", "Who laughed?"]
    assert annotator.parse(texts) == [annotator.parse([text])[0] for text in texts]


def test_long_passages_are_cut_between_sentences(annotator):
    copies = outline.CHUNK_CHARACTERS // len(STORY) + 2
    assert sentences(annotator, " ".join([STORY] * copies)) == sentences(annotator, STORY) * copies


PIECES = [
    "He",
    "ran",
    "NO",
    "DON'T",
    "wo",
    "nt",
    " ",
    " ",
    "\n",
    "\r",
    ".",
    "_",
    '"',
    "é",
    "İ",
    "🙂",
    "\u200d",
    "\u0301",
    "\xad",
    "-\n",
    "ﬁ",
    "Will",
]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=25), st.booleans())
def test_any_text_keeps_every_visible_character_in_place(annotator, pieces, one_sentence):
    text = "".join(pieces)
    [document] = annotator.parse([text], one_sentence=one_sentence)
    assert_well_formed(document)
    kept = "".join(token.text for token in document.tokens)
    assert visible(kept) == visible(text)
    assert not one_sentence or len(document.sentences) <= 1


def test_a_lean_parse_has_the_entities_that_pronouns_depend_on(annotator):
    text = (
        f"{STORY} It was a warm day for flying it. Nothing else happened for a long while. "
        "Then Zorbek came. He lived in Charlotte, and it was far. The wind fell and all was quiet. "
        "Sarah slept."
    )
    [full], [lean] = annotator.parse([text]), annotator.parse_lean([text])
    assert analysis(lean) == analysis(full)
    assert resolve_pronouns(lean).references == resolve_pronouns(full).references
    entities = {a.text: (a.entity, b.entity) for a, b in zip(full.tokens, lean.tokens, strict=True)}
    assert entities["Charlotte"] == ("GPE", "GPE")
    assert entities["Sarah"] == ("PERSON", "")


def test_lean_parses_give_the_same_features(structured):
    examples, extractor = sample_stories("dev")[:12], structured.extractor
    annotator = extractor.annotator
    parsed = {e.passage: annotator.parse_lean([e.passage])[0] for e in examples[::4]}
    phrases = [text for each in examples for text in (each.question, *each.options)]
    parsed |= zip(phrases, annotator.parse_lean(phrases, one_sentence=True), strict=True)
    full = Extractor(annotator, extractor.vectors, extractor.inputs)
    for lean, whole in zip(full.annotate(examples, parsed), full.annotate(examples), strict=True):
        for table in (OPTION_MATCH, CLASS_TABLE):
            assert table.extract(lean).tolist() == table.extract(whole).tolist()


def test_a_users_own_doc_loses_only_its_whitespace():
    document = from_spacy(load_pipeline()("\n Nora  bought a\nkite.\n\nIt was red."))
    assert_well_formed(document)
    assert {"obj(bought, kite)", "cop(red, was)"} <= arcs(document)


def test_an_unparsed_doc_is_refused():
    with pytest.raises(InputError, match="no dependency parse"):
        from_spacy(load_pipeline().make_doc("Nora ran."))
