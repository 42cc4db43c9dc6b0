import pytest
import torch

from mc_latent import load
from mc_latent.data import Example
from mc_latent.data.example import MAX_PASSAGE_CHARACTERS, MAX_SOURCES
from mc_latent.errors import InputError
from mc_latent.features.cache import Cache
from mc_latent.features.extractor import Extractor

SOURCES = {
    "log": "The tide was low. Nora painted the old boat",
    "note": "Green paint is cheap. She sold three nets.",
    "page": '# Harbour\nIt opens at six. "The boat is red',
}
QUESTION, OPTIONS = "What did Nora paint?", ["the boat", "green nets", "the red harbour"]


def test_evidence_names_its_source_and_is_an_offset_into_it(structured):
    texts = list(SOURCES.values())
    for sources, name in ((SOURCES, "note"), (texts, 1), (texts[1:2], 0)):
        found = structured.answer(sources, "How many nets were sold?", ["three", "ten"])
        assert (found.evidence[0].source, found.evidence[0].text) == (name, "She sold three nets.")
        assert all(sources[e.source][e.start : e.end] == e.text for e in found.evidence)
        assert found.to_record()["evidence"][0]["source"] == name
    lone = structured.answer(texts[1], "How many nets were sold?", ["three", "ten"])
    assert (lone.evidence[0].source, lone.scores) == (None, found.scores)


def test_no_sentence_pronoun_or_context_crosses(structured):
    sources = [SOURCES["page"], SOURCES["log"], SOURCES["note"]]
    [question] = structured.extractor.annotate([Example.from_sources(sources, QUESTION, OPTIONS)])
    document = question.passage.document
    assert [each.source for each in document.sentences] == [0, 0, 0, 1, 1, 2, 2]
    assert [each.context for each in document.sentences[2:]] == ["Harbour", "", "", "", ""]
    assert "She" not in [document.tokens[each.pronoun].text for each in document.references]
    assert document.read_together(document.sentences[3:6]) == [
        "Source 1: The tide was low.",
        "Nora painted the old boat",
        "Source 2: Green paint is cheap.",
    ]


@pytest.mark.parametrize(
    "name", ["paper", "smith", "structured", pytest.param("neural", marks=pytest.mark.slow)]
)
def test_no_distance_crosses_so_the_order_of_sources_changes_no_score(name):
    reader, texts = load(name), list(SOURCES.values())
    first, *others = (
        reader.answer(order, QUESTION, OPTIONS).scores
        for order in (texts, texts[::-1], [texts[1], texts[0], texts[2]])
    )
    for scores in others:
        torch.testing.assert_close(scores, first, rtol=1e-4, atol=1e-4)


def test_each_source_stays_parsed_whatever_it_comes_with(structured):
    log, note, page = SOURCES.values()

    class Forgetful:
        """Fails on a passage that it has parsed before."""

        unread = {log, note, page}  # noqa: RUF012

        def parse(self, texts, *, one_sentence=False):
            for text in () if one_sentence else texts:
                self.unread.remove(text)
            return structured.extractor.annotator.parse(texts, one_sentence=one_sentence)

    extractor = Extractor(Forgetful(), structured.extractor.vectors, ())
    for sources in ([log], [log, note], {"a": page, "b": log}, [note, page]):
        [question] = extractor.annotate([Example.from_sources(sources, QUESTION, OPTIONS)])
    assert question.passage.tokens[0].text == "Green"


def test_the_cache_tells_sources_from_their_joined_text(structured, tmp_path):
    several = Example.from_sources(SOURCES, QUESTION, OPTIONS)
    for example in (Example(several.passage, QUESTION, OPTIONS), several, several):
        [cached] = structured.extractor.encode([example], Cache(tmp_path))
        [fresh] = structured.extractor.encode([example])
        assert cached.documents["passage"][0].sentences == fresh.documents["passage"][0].sentences
        assert (cached.features["option match"] == fresh.features["option match"]).all()


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([], "expected 1 to 1,000 sources, not 0"),
        (["Ada ran."] * (MAX_SOURCES + 1), "not 1,001"),
        ({"memo": "Ada ran.", "faq": " \n"}, "source 'faq' is empty"),
        (["Ada ran.", None], "source 1 is missing"),
        (["Ada ran.", ["Bo sat."]], "source 1 must be text"),
        (["a" * (MAX_PASSAGE_CHARACTERS // 2 + 1)] * 2, "together; the limit is 2,000,000"),
        (["Ada ran.", "Der Hund ist nicht mit ihr in den Garten gegangen."], "source 1 is not Eng"),
    ],
)
def test_bad_sources_are_refused(structured, sources, message):
    with pytest.raises(InputError, match=message):
        structured.answer(sources, QUESTION, OPTIONS)


def test_an_answer_from_several_sources_can_be_explained(structured):
    found = structured.answer(SOURCES, QUESTION, OPTIONS)
    assert [option.score for option in found.explain().options] == pytest.approx(found.scores)
