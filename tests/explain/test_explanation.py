import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from msgspec.structs import astuple
from torch import nn

from mc_latent import Example, InputError
from mc_latent.data import sample_stories
from mc_latent.explain.comparison import compare, rival_of
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.facts import REMAINDER
from mc_latent.explain.what_if import WhatIf
from mc_latent.features.batch import collate
from mc_latent.features.paper import LEXICAL, PAIR
from mc_latent.reader import Model, Reader
from mc_latent.scorers import LexicalScorer, LinearPotential


def close(value, scores):
    return pytest.approx(value, abs=1e-4 * max(map(abs, scores)))


def test_parts_add_up_to_the_prediction(shipped):
    *examples, last = sample_stories("dev")[:4]
    no_choice = replace(last, options=("a tub", "a tub"), answer=0)  # No language model is asked.
    for prediction in shipped.predict([*examples, last, no_choice]):
        why, scores = prediction.explain(), prediction.scores
        assert (why.index, why.scores) == (prediction.index, close(scores, scores))
        chances = [option.probability for option in why.options]
        assert chances == pytest.approx(prediction.probabilities, abs=1e-3)
        evidence = map(why.sentence_text, why.options[why.index].evidence)
        assert list(evidence) == [sentence.text for sentence in prediction.evidence]
        assert list(map(why.sentence_text, why.read)) == [each.text for each in prediction.read]
        assert why.answerable == pytest.approx(prediction.answerable, abs=1e-3)
        for name in ("scorers", "features"):
            assert list(why.table(name).groupby("option").score.sum()) == close(scores, scores)
        for option in range(len(scores)):
            rows = compare(why, option).values()
            lead = scores[option] - scores[rival_of(why, option)]
            assert sum(row.lead for row in rows) == close(lead, scores)
            for row in rows:
                if row.features:
                    assert sum(each.lead for each in row.features) == close(row.lead, scores)
        assert why.answer in why.to_text(1000)
        assert not re.search(r"\b(nan|inf)\b", prediction.to_html())


def test_words_and_arcs_share_their_scorers_score(shipped, turtle):
    why = WhatIf.of(shipped, turtle)
    for part in (part for option in why.options for part in option.parts):
        if part.support and part.scorer != "frame":
            shares = [each.share or 0 for each in (*part.support.words, *part.support.arcs)]
            assert sum(shares) == close(part.score, why.scores)


def test_a_contribution_is_weight_times_value_at_the_alignment(why, seeded, turtle):
    batch = collate(seeded.extractor.encode([turtle]))
    scorers, features = seeded.model.scorers, why.table("features")
    assert REMAINDER not in set(features.feature)
    described = features[features.table == LEXICAL.name].description[: len(LEXICAL.features)]
    assert list(described) == [feature.description for feature in LEXICAL.features]
    for option, letter in enumerate("ABCD"):
        rows = features[features.option == letter].groupby("scorer").score
        lexical = batch.features[LEXICAL.name][0, option]
        lexical = lexical * scorers["lexical"].potential.effective_weight()
        assert list(rows.get_group("lexical")) == pytest.approx(lexical.tolist(), rel=1e-4)
        first, second = (word.sentence - 1 for word in why.support("sentence_pair", option).words)
        pair = batch.features[PAIR.name][0, option, first, second]
        pair = pair * scorers["sentence_pair"].edge.effective_weight()
        assert list(rows.get_group("sentence_pair")) == pytest.approx(pair.tolist(), rel=1e-4)


class Squared(LinearPotential):
    def forward(self, batch, trees=None):
        return super().forward(batch) ** 2


class Longest(nn.Module):
    def forward(self, batch):
        return 1e9 * torch.tensor([[float(len(text)) for text in batch.examples[0].options]])


def test_other_modules_get_a_remainder_or_a_plain_bar(annotator, turtle):
    model = Model({"squared": LexicalScorer(Squared(LEXICAL)), "longest": Longest()})
    example = replace(turtle, options=(*turtle.options, "x" * 50))
    why = WhatIf.of(Reader(model, annotator), example)
    squared, longest = why.options[0].parts
    # Gradient × input of a square is twice the square.
    assert squared.features[-1].feature == REMAINDER
    assert squared.features[-1].score == pytest.approx(-squared.score, rel=1e-4)
    assert longest.features == []
    before = max(range(5), key=lambda n: why.options[n].parts[0].score)
    assert before != why.index == 4
    assert "What decided: longest" in why.to_text()
    with pytest.raises(InputError, match="the model has none"):
        why.plot_tree()


def test_words_arcs_and_pronouns_are_those_of_the_text(why, turtle):
    tree = why.support("question_tree")
    assert " ".join(word.text for word in tree.words) == turtle.question.replace("?", " ?")
    arcs = {(tree.words[a.head].text, a.label, tree.words[a.dependent].text) for a in tree.arcs}
    assert {("keep", "nsubj", "Zara"), ("keep", "obj", "turtle")} <= arcs
    rows = why.table("alignments").query("scorer == 'answer_tree' and word == 'garage'")
    assert rows[["option", "sentence", "match"]].values.tolist() == [["C", 7, "garage"]]
    assert any(word.frame for word in why.support("frame").aligned)
    read = {(turtle.passage[each.start : each.end], each.referent) for each in why.pronouns}
    assert ("She", "Zara") in read


def test_repeated_options_keep_the_users_order(seeded, turtle, why):
    options = [turtle.options[n] for n in (2, 0, 2)]
    again = seeded.answer(turtle.passage, turtle.question, options).explain()
    assert [option.text for option in again.options] == options
    assert again.supports(0) == again.supports(2)
    assert (again.index, again.runner_up) == (0, 1)
    arcs = [
        [astuple(a)[:3] for a in w.support("answer_tree", n).arcs]
        for w, n in ((again, 1), (why, 0))
    ]
    assert arcs[0] == arcs[1]


def test_nothing_to_align(seeded):
    why = seeded.answer("Rain fell.", "Who is it?", ["Ada", "Ada"]).explain()
    assert why.support("answer_tree").aligned == []
    assert "None of these words found a sentence" in why.to_html()
    assert why.table("options").right.isna().all()
    with pytest.raises(InputError, match="no heat map"):
        why.plot_heat_map("answer_tree")


def test_explaining_works_in_inference_mode_and_leaves_no_gradient(seeded, turtle, why):
    with torch.inference_mode():
        assert WhatIf.of(seeded, turtle).options == why.options
    assert all(weight.grad is None for weight in seeded.model.parameters())


def test_json_and_tables_hold_the_same_facts(why):
    facts = json.loads(why.to_json(), parse_constant=pytest.fail)
    assert (facts["format"], facts["index"]) == (1, why.index)
    cells = [
        score
        for option in facts["options"]
        for part in option["parts"]
        for word in (part["support"] or {"words": []})["words"]
        for score in word["max_marginals"].values()
    ]
    assert cells == list(why.table("max_marginals").score)
    assert list(why.table("options").right) == [False, False, True, False]
    assert why.table("sentences").text[6] == "Zara kept the turtle in a tub in the garage."
    with pytest.raises(InputError, match="choose from options, scorers"):
        why.table("words")


def test_json_is_read_back(why):
    again = Explanation.from_json(why.forbid(3).to_json())
    assert again.to_html() == why.forbid(3).to_html()
    with pytest.raises(InputError, match="has format 2; this version reads 1"):
        Explanation.from_json('{"format": 2}')
    with pytest.raises(InputError, match=r"not an explanation: .* `example`"):
        Explanation.from_json('{"format": 1}')


def test_json_from_the_first_release_opens():
    why = Explanation.from_json(Path(__file__).with_name("format-1.json").read_bytes())
    assert (why.answer, why.answerable, why.sentence_text(1)) == ("Ada", None, "Ada ran home.")
    assert "Who ran?" in why.to_html()


def test_the_shortlist_keeps_the_passages_own_numbers(seeded):
    filler = [f"Clerks counted {n} boxes." for n in range(120)]
    passage = " ".join([*filler, "Mara hid the key in a pot."])
    why = WhatIf.of(seeded, Example(passage, "Where did Mara hide the key?", ["a pot", "a box"]))
    assert why.support("answer_tree", "A").aligned[0].sentence == 121
    assert "<sup>121</sup>" in why.to_html()
    assert "Clerks counted 60 boxes." in why.to_html()
    assert why.remove(3).support("answer_tree", "A").aligned[0].sentence == 121
