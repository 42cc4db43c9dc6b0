from collections import Counter
from math import log

import numpy as np
import pytest
import torch

from mc_latent import load
from mc_latent.data import Example, load_mctest, sample_stories
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.features.extractor import Extractor
from mc_latent.features.negation import is_inverted
from mc_latent.features.smith import RICHARDSON, smith_table, uses_coreference
from mc_latent.features.terms import FUNCTION_TERMS, term_of
from mc_latent.reader import Architecture, Model, Reader
from mc_latent.text.vectors import SpacyVectors
from mc_latent.training.metrics import credit

ODD = [
    Example("...", "What?", ["!", "a b"]),
    Example("Go", "Who said go?", ["Go", "Stop", "go go"]),
    Example("Ann and Bo sang. They ran. They hid.", "Who hid?", ["Ann", "Cy"]),
]


@pytest.fixture(scope="module")
def questions(annotator):
    examples = sample_stories("train")[:24] + ODD
    return Extractor(annotator, SpacyVectors(), []).annotate(examples)


def words_of(document, stemming, coreference=False):
    """(form, whether it is a content word, sentence) for each word."""
    referents = {each.pronoun: each.referents for each in document.references or ()}
    found = []
    for number, sentence in enumerate(document.sentences):
        for index in range(sentence.first, sentence.stop):
            for word in (coreference and referents.get(index)) or [index]:
                token = document.tokens[word]
                if term := term_of(token.lemma):
                    form = term if stemming else token.text.lower()
                    found.append((form, term not in FUNCTION_TERMS, number))
    return found


def by_definition(question, option, stemming, coreference):
    story = words_of(question.passage.document, stemming, coreference)
    asked, offered = (words_of(text.document, stemming) for text in (question.text, option))
    forms = [form for form, _, _ in story]
    counts, length = Counter(forms), max(len(forms), 2)
    in_question = {form for form, _, _ in asked}
    bag = in_question | {form for form, _, _ in offered}
    left = {form for form, content, _ in asked if content and form in counts}
    right = {form for form, content, _ in offered if content and form in counts} - in_question
    inverse = {form: log(1 + 1 / count) for form, count in counts.items()}
    rarity = {form: log(length / count) / log(length) for form, count in counts.items()}

    def window(size, weight):
        values = [weight[form] * (form in bag) for form in forms]
        return max((sum(values[start : start + size]) for start in range(len(forms))), default=0)

    def gap(first, second):
        places = [[i for i, form in enumerate(forms) if form == each] for each in (first, second)]
        return min(abs(i - j) for i in places[0] for j in places[1])

    sentences = Counter()
    for form, number in {(form, number) for form, _, number in story if form in bag}:
        sentences[number] += rarity[form]
    return {
        "sliding window": window(len(bag), inverse),
        "windows": sum(window(size, rarity) for size in range(2, 31)),
        "whole story": sum(inverse[form] for form in forms if form in left | right),
        "two sentences": sum(sorted(sentences.values())[-2:]),
        "-distance": -max((gap(q, a) / (length - 1) for q in left for a in right), default=1),
    }


@pytest.mark.parametrize("stemming", [True, False])
def test_smith_features_follow_their_definitions(questions, stemming):
    table = smith_table(stemming)
    names = [feature.name for feature in table.features[:4]]
    assert any(map(is_inverted, questions)) and any(map(uses_coreference, questions))
    for question in questions:
        sign = -1 if is_inverted(question) else 1
        for option, row in zip(question.options, table.extract(question), strict=True):
            plain, resolved = (by_definition(question, option, stemming, c) for c in (False, True))
            expected = [plain[name] for name in names]
            expected += [resolved[name] * uses_coreference(question) for name in names]
            assert row == pytest.approx(sign * np.array(expected), rel=1e-5, abs=1e-6)


def test_the_authors_reading_on_a_worked_example(annotator):
    passage = "Ann baked pies. She sold the pies. Bo went home."
    example = Example(passage, "Who sold pies?", ["Ann", "Bo went", "Cy"])
    [question] = Extractor(annotator, SpacyVectors(), []).annotate([example])
    once, twice = log(1 + 1 / 2), log(1 + 1 / 3)
    # By word: Ann 0, pies 2, sold 4, pies 6, Bo 7, went 8.
    asked = once + (once + twice) * 2 + (once + 2 * twice) * 26
    with_ann = once + (once + twice) * 2 + (2 * once + twice) * 2 + (2 * once + 2 * twice) * 24
    with_bo = 2 * once + (2 * once + twice) * 2 + (3 * once + twice) * 2
    with_bo += (3 * once + 2 * twice) * 24
    story = once + 2 * twice
    # By token, of 13: Ann 0, pies 2, sold 5, pies 7, Bo 9. "Went" is on the stop list.
    expected = [
        [with_ann, story + once, 2 + 2 / 2, -(5 + 2) / 2 / 12, story + 2 * twice],
        [with_bo, story + once, 2 + 2 / 2, -(4 + 2) / 2 / 12, story + once],
        [asked, story, 2 + 1 / 2, -1, story],
    ]
    np.testing.assert_allclose(smith_table(reading="authors").extract(question), expected, 1e-5)


def test_the_authors_invert_only_when_an_option_is_absent(annotator):
    for options, sign in ((["figs", "soup"], -1), (["rice", "soup"], 1)):
        example = Example("Jo ate soup. Al ate rice.", "What did Jo not eat?", options)
        plain = scores(annotator, example, reading="authors", negation=False)
        assert scores(annotator, example, reading="authors") == [sign * x for x in plain]


def test_baseline_features_follow_their_definitions(questions):
    for question in questions:
        for option, row in zip(question.options, RICHARDSON.extract(question), strict=True):
            expected = by_definition(question, option, stemming=False, coreference=False)
            assert row == pytest.approx([expected["sliding window"], expected["-distance"]], 1e-5)


def scores(annotator, example, **settings):
    model = Model.build(Architecture(("smith",), settings={"smith": {"fixed": True, **settings}}))
    return next(Reader(model, annotator).predict([example])).scores


@pytest.mark.parametrize(
    ("rule", "example"),
    [
        ("negation", Example("Jo ate soup and rice.", "What did Jo not eat?", ["figs", "soup"])),
        ("stemming", Example("Jo saw two foxes.", "What was seen?", ["fox", "owl"])),
        (
            "coreference",
            Example(
                f"Anna met Tom. {'The wind blew over the hill. ' * 6}She baked bread.",
                "Who baked bread?",
                ["Anna", "Tom"],
            ),
        ),
    ],
)
def test_each_rule_decides_a_question(annotator, rule, example):
    right, wrong = scores(annotator, example)
    assert right > wrong
    right, wrong = scores(annotator, example, **{rule: False})
    assert right <= wrong


def test_a_negated_why_question_is_not_inverted(annotator):
    example = Example("Jo did not swim, for it was cold.", "Why didn't Jo swim?", ["cold", "far"])
    assert scores(annotator, example) == scores(annotator, example, negation=False)


def test_weights_are_learned_unless_fixed_or_switched_off():
    settings = {"smith": {"windows": 0, "coreference": False}}
    (potential,) = Model.build(Architecture(("smith",), settings=settings)).potentials().values()
    potential.effective_weight().sum().backward()
    assert potential.weight.grad.tolist() == [0, 1, 1, 1, 0, 0, 0, 0]
    assert potential.effective_weight()[[0, 4, 5, 6, 7]].tolist() == [0] * 5


@pytest.mark.parametrize(
    ("preset", "weights"), [("sw", [1, 0]), ("sw_d", [1, 1]), ("smith", [1, 6, 1, 11, 6])]
)
def test_presets_hold_the_published_weights(preset, weights):
    models = [Model.build(settings_of(compose(f"model={preset}")).model)]
    if preset == "smith":
        models.append(load("smith").model)
    for model in models:
        (potential,) = model.potentials().values()
        assert torch.equal(potential.effective_weight(), torch.tensor(weights).float())


def test_the_two_best_sentences_are_the_evidence(annotator):
    passage = "Rain fell. Mina found a key in the shed. Mina sang. The key was rusty."
    reader = load("smith", annotator=annotator)
    evidence = reader.answer(passage, "What did Mina find?", ["coins", "a rusty key"]).evidence
    assert [each.text for each in evidence] == [
        "Mina found a key in the shed.",
        "The key was rusty.",
    ]
    assert sum(each.score for each in evidence) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(("corpus", "published"), [("mc160", 75.77), ("mc500", 65.43)])
def test_within_a_point_of_the_paper(mctest_dir, annotator, corpus, published):
    examples = load_mctest(corpus, "train") + load_mctest(corpus, "dev")
    predictions = load("smith", annotator=annotator).predict(examples)
    assert 100 * np.mean([credit(p.example, p.scores) for p in predictions]) > published - 1
