import gc
import math
import subprocess
import sys
import textwrap
import weakref
from itertools import islice, permutations, repeat

import pytest

from mc_latent import Example, InputError, load
from mc_latent.data import sample_stories
from mc_latent.features.question import MAX_SENTENCES
from mc_latent.text.spacy_pipeline import load_pipeline

PASSAGE = "Mia wanted a kite. The shop had none, so she bought a red ball. Her brother got a drum."
QUESTION, OPTIONS = "What did Mia buy?", ["a kite", "a red ball", "a drum"]


@pytest.fixture(scope="module", params=["paper", "structured", "smith"])
def reader(request):
    return load(request.param)


def test_it_answers_with_its_evidence(reader):
    prediction = reader.answer(PASSAGE, QUESTION, OPTIONS)
    assert (prediction.index, prediction.answer) == (1, "a red ball")
    assert prediction.evidence[0].text == "The shop had none, so she bought a red ball."
    assert max(prediction.scores) == prediction.scores[1]
    assert sum(prediction.probabilities) == pytest.approx(1)


@pytest.mark.parametrize(
    ("passage", "question", "options"),
    [
        (
            "“Zoë’s café is shut,” said René. 🙂 He went home 🏠.",
            "Where did René go?",
            ["home", "café"],
        ),
        ("Mia wanted a\r\nkite. She bought\r\na ball.\r\n", QUESTION, OPTIONS),
        ("Mia wanted a kite.She bought a ball.", QUESTION, OPTIONS),
        (PASSAGE.upper(), QUESTION.upper(), [option.upper() for option in OPTIONS]),
        ("  Mia bought a ball", QUESTION, OPTIONS),
        (PASSAGE, "Mia bought _ .", OPTIONS),
        (PASSAGE, "?", ["!", "it", "None", "007"]),
        ("Mia", "Who?", ["Mia", "Mia"]),
        (PASSAGE, QUESTION, [f"{count} balls" for count in range(26)]),
        ("Mia bought a " + "ball " * 3000, QUESTION, OPTIONS),
        (PASSAGE, PASSAGE * 8, [PASSAGE * 8, "no"]),
    ],
    ids=range(11),
)
def test_unusual_text_gets_finite_scores_and_exact_offsets(reader, passage, question, options):
    prediction = reader.answer(passage, question, options)
    assert len(prediction.scores) == len(options)
    assert all(map(math.isfinite, prediction.scores + prediction.probabilities))
    assert prediction.evidence
    assert all(each.text == passage[each.start : each.end] for each in prediction.evidence)


@pytest.mark.parametrize(
    ("passage", "question", "options"),
    [
        (PASSAGE, "Qui chante?", ["personne", "lui"]),
        ("...", QUESTION, OPTIONS),
        ("我买了一个球。", "买了什么", ["球", "鼓"]),
        ("ball " * 3000, QUESTION, OPTIONS),
    ],
    ids=range(4),
)
def test_text_with_nothing_to_match_gets_finite_scores(
    reader, passage, question, options, monkeypatch
):
    monkeypatch.setattr(reader, "english_only", False)
    prediction = reader.answer(passage, question, options)
    assert all(map(math.isfinite, prediction.scores + prediction.probabilities))
    assert all(each.text == passage[each.start : each.end] for each in prediction.evidence)


@pytest.mark.parametrize("options", [OPTIONS, ["xq", "zv", "wk"]], ids=["distinct", "tied"])
def test_reordering_options_changes_nothing_else(reader, options):
    first = reader.answer(PASSAGE, QUESTION, options)
    for order in permutations(range(3)):
        other = reader.answer(PASSAGE, QUESTION, [options[index] for index in order])
        assert other.scores == [first.scores[index] for index in order]
        assert (other.answer, other.evidence) == (first.answer, first.evidence)


def test_duplicate_options_tie(reader):
    prediction = reader.answer(PASSAGE, QUESTION, [*OPTIONS, "a red ball"])
    assert prediction.scores[:3] == reader.answer(PASSAGE, QUESTION, OPTIONS).scores
    assert prediction.scores[3] == prediction.scores[1]


def test_predict_equals_answer(reader):
    examples = sample_stories("dev")[:8]
    for example, together in zip(examples, reader.predict(examples), strict=True):
        alone = reader.answer(example.passage, example.question, example.options)
        assert together.scores == pytest.approx(alone.scores, rel=1e-4, abs=1e-3)
        assert together.evidence[0].start == alone.evidence[0].start


def test_predict_streams(structured):
    endless = repeat(Example(PASSAGE, QUESTION, OPTIONS))
    assert [each.index for each in islice(structured.predict(endless), 2)] == [1, 1]


def test_a_question_is_freed_without_the_garbage_collector(reader):
    example = sample_stories("dev")[0]
    [question] = reader.extractor.annotate([example])
    watched = weakref.ref(question)
    gc.disable()
    try:
        reader.extractor.encode_question(example, question)
        del question
        assert watched() is None
    finally:
        gc.enable()


def test_a_passage_is_parsed_once_for_several_questions(monkeypatch):
    reader, parsed = load("structured"), []
    annotator = type(reader.extractor.annotator)
    parse = annotator.parse_lean
    monkeypatch.setattr(
        annotator,
        "parse_lean",
        lambda self, texts, **how: parsed.extend(texts) or parse(self, texts, **how),
    )
    for question in (QUESTION, "Who got a drum?"):
        reader.answer(PASSAGE, question, OPTIONS)
    assert parsed.count(PASSAGE) == 1


def test_evidence_is_found_in_a_long_passage(reader):
    filler = " ".join(dict.fromkeys(example.passage for example in sample_stories("train")[:40]))
    story = "Quentin wanted a zither. The shop had none, so Quentin bought a tuba."
    passage = f"{filler} {story} {filler}"
    assert passage.count(". ") > 2 * MAX_SENTENCES
    prediction = reader.answer(passage, "What did Quentin buy?", ["a tuba", "a zither", "a gong"])
    assert prediction.answer == "a tuba"
    assert prediction.evidence[0].text.endswith("bought a tuba.")


def test_parsed_documents_stand_in_for_text(structured):
    nlp = load_pipeline()
    parsed = structured.answer(nlp(PASSAGE), nlp(QUESTION), [nlp(option) for option in OPTIONS])
    assert parsed.scores == pytest.approx(structured.answer(PASSAGE, QUESTION, OPTIONS).scores)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ((" ", QUESTION, OPTIONS), "passage is empty"),
        ((PASSAGE, QUESTION, ["a kite"]), "2 to 26 options"),
        ((PASSAGE, QUESTION, "abc"), "list of texts"),
        ((PASSAGE, None, OPTIONS), "question is missing"),
    ],
)
def test_bad_input_is_refused(structured, texts, message):
    with pytest.raises(InputError, match=message):
        structured.answer(*texts)


def test_the_reusable_parts_import_no_heavy_library():
    program = """
        import sys
        from mc_latent import AveragedPerceptron, TreeCRF
        from mc_latent.scorers import QuestionTreeScorer
        print(*{"spacy", "stanza", "hydra", "transformers", "pandas"} & set(sys.modules), end="")
    """
    assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)]) == b""
