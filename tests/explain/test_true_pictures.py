"""A picture shows what counted, and nothing else."""

from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from mc_latent import Example, InputError, Reader, load
from mc_latent.explain.claims import claim_picture, claims_page
from mc_latent.explain.comparison import compare, rival_of
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.what_if import WhatIf
from mc_latent.reader import Architecture, Model
from mc_latent.reader.verdict import Span
from tests.explain.test_outputs import Page
from tests.model.tiny_language_models import save_tiny_model


def bars(why, option, rival):
    own, other = (why.options[n].parts for n in (option, rival))
    return {a.scorer: a.score - b.score for a, b in zip(own, other, strict=True)}


def check_bars(why):
    rival = rival_of(why, why.index)
    shown = {name: row.lead for name, row in compare(why, why.index).items()}
    lead = why.scores[why.index] - why.scores[rival]
    assert sum(shown.values()) == pytest.approx(lead, rel=1e-3, abs=1e-4)
    assert list(shown) == list(why.scorers) == list(why.table("scorers").scorer.unique())
    if "vote" in bars(why, 0, 0):  # It reads the other parts.
        why = why.turn_off("vote")
    for name in shown:
        expected = bars(why, why.index, rival) | {name: 0}
        assert bars(why.turn_off(name), why.index, rival) == pytest.approx(expected, abs=1e-4)


def test_the_bars_make_the_lead_and_a_switch_removes_just_its_bar(shipped, turtle):
    why = WhatIf.of(shipped, turtle)
    check_bars(why)
    assert all(part.description for part in why.options[0].parts)


@pytest.fixture(scope="module")
def hybrid(structured, tmp_path_factory):
    """Makes `structured` with a tiny language model after it."""
    folder = save_tiny_model("t5", tmp_path_factory.mktemp("t5"))

    def make(weight, **settings):
        names = (*structured.model.architecture.scorers, "language_model")
        model = Model.build(
            Architecture(names, settings={names[-1]: {"model": folder, **settings}})
        )
        model.scorers.load_state_dict(structured.model.scorers.state_dict())
        model.stage.weight.fill_(weight)
        return Reader(model, structured.extractor.annotator, structured.extractor.vectors)

    return make


def test_a_shared_weight_scales_the_bars_and_what_they_open_into(hybrid, structured, turtle):
    why, alone = (WhatIf.of(each, turtle) for each in (hybrid(0.75), structured))
    check_bars(why)
    for name in ("features", "alignments", "max_marginals"):
        ours, theirs = (each.table(name).query("scorer == 'joint_tree'") for each in (why, alone))
        column = "share" if name == "alignments" else "score"
        assert list(ours[column]) == pytest.approx(list(theirs[column] / 4), abs=1e-5)


def test_a_language_model_that_decides_alone_is_all_that_shows(hybrid):
    asked = "Ada ran home. Bo sat down.", "Who ran?", ["Ada", "Bo"]
    why = hybrid(1).answer(*asked).explain()
    check_bars(why)
    assert why.scorers == {"language_model": True}
    for form in (why.to_text(), Page(why.to_html()).text, why.table("features").to_csv()):
        assert "joint" not in form and "smith" not in form.lower()
    assert "What decided: language model alone" in why.to_text()
    assert why.table("alignments").empty
    with pytest.raises(InputError, match="read all there is to read, and decided alone"):
        why.pin("Ada", 1)
    pytest.importorskip("anywidget")
    assert not Page(why.widget().html).attributes & {"data-switch", "data-word", "data-rank"}


def test_trees_with_no_weight_show_only_as_having_chosen_the_sentences(hybrid, turtle):
    why = WhatIf.of(hybrid(1, evidence_tokens=40, whole_tokens=0), turtle)
    assert why.read_in_part and why.scorers == {"language_model": True}
    assert why.table("alignments").share.isna().all()
    assert "This tree adds nothing to the score" in why.to_html()
    assert "which the alignment helped to choose" in why.to_text(200)


def test_a_prediction_is_explained_without_asking_the_language_model_again(hybrid, turtle):
    reader = hybrid(0.5)
    prediction = list(reader.predict([replace(turtle, options=("a", "b"), answer=0), turtle]))[1]
    vars(prediction)["origin"][0].model.stage.model = "no such model"
    assert prediction.explain().scores == prediction.scores


def test_a_judges_verdicts_and_sentences_are_those_of_the_decision(tiny_grounded, turtle):
    reader = tiny_grounded(sentences=2)
    prediction = next(reader.predict([turtle]))
    why = prediction.explain()
    check_bars(why)
    assert list(why.scorers) == ["neural", "entailment"]
    assert list(map(why.sentence_text, why.read)) == [each.text for each in prediction.read]
    assert sum(why.guide.values()) == pytest.approx(1, abs=1e-4)
    assert list(why.table("features").groupby("option").score.sum()) == pytest.approx(
        why.scores, abs=1e-4
    )
    verdicts = why.table("verdicts").query("option == 'C'")
    assert "in a tub in the garage" in verdicts.statement.iloc[0]
    assert verdicts.probability.sum() == pytest.approx(1, abs=1e-4)
    assert "The judge read only sentence" in why.to_html()
    assert why.read[0] not in why.forbid(why.read[0]).read
    assert Explanation.from_json(why.to_json()).to_html() == why.to_html()


def test_an_option_with_no_words_shows_and_edits_the_alignment_it_takes(tiny_grounded, turtle):
    why = tiny_grounded().answer(turtle.passage, "Did Zara feed him?", ["Yes", "No"]).explain()
    assert [option.anchor for option in why.options] == [None, 0]
    assert "B has no words of its own to align" in why.to_html()
    word = why.support(option="B").aligned[0]
    elsewhere = next(n for n in word.max_marginals if n != word.sentence)
    pinned = why.pin(word.text, elsewhere, option="B")
    assert [pinned.support(option=n).aligned[0].sentence for n in "AB"] == [elsewhere] * 2


def test_a_claims_picture_marks_its_words_and_names_what_was_read(tiny_grounded):
    sources = {"<memo>": "The mill has 412 workers.", "faq": "It rained."}
    (verdict,) = tiny_grounded().check(sources, "The mill has 398 <workers>.").sentences
    verdict = replace(verdict, unsupported=[Span(13, 16, "398")], unsupported_tokens={3})
    html = verdict.to_html()
    assert 'title="unsupported">398<' in html and "398<small>unsupported" in html
    assert "share of the score" not in html and "No support for: 398" in str(verdict)
    page = Page(claims_page("t", "<one>", [claim_picture(verdict)]))
    assert all(f"{each.source}: {each.text}" in page.text for each in verdict.read)
    assert "<one>" in page.text and verdict.read


def test_a_wrong_answer_opens_against_the_right_option(why):
    last = min(range(4), key=why.scores.__getitem__)
    wrong = replace(why, example=replace(why.example, answer=last))
    assert rival_of(wrong, why.index) == last != why.runner_up
    pair = f"{'ABCD'[why.index]} against {'ABCD'[last]}"
    assert pair in wrong.to_text() and f"{pair}, the right option" in wrong.to_html()


def test_a_repeated_option_keeps_its_whole_margin(why):
    texts, chances = ["(A) a tub", "(B) a box", "(C) a tub", "(D) a jar"], [0.3, 0.35, 0.3, 0.05]
    options = [
        changed(option, text=text, probability=chance, score=score)
        for option, text, chance, score in zip(
            why.options, texts, chances, [2, 1, 2, 0], strict=True
        )
    ]
    twice = replace(why, example=replace(why.example, options=texts), options=options, index=0)
    assert (twice.runner_up, twice.tied, twice.margin) == (1, [], pytest.approx(0.25))


def test_several_sources_are_named_in_every_form(seeded):
    sources = {"<memo>": "Ada ran home. She slept.", "faq": "Bo sat down. Bo ate a pear."}
    why = seeded.answer(sources, "Who ate a pear?", ["Ada", "Bo"]).explain()
    assert list(why.table("sentences").source) == ["<memo>", "<memo>", "faq", "faq"]
    assert 4 in why.options[1].evidence and "&lt;memo&gt;" in why.to_html()
    assert Explanation.from_json(why.remove(1).to_json()).to_html() == why.remove(1).to_html()


@pytest.mark.slow
def test_a_word_on_an_unrelated_token_does_not_look_like_a_match():
    passage = "Lena discovered a tiny kitten. Call us if the 412 boxes came."
    example = Example(passage, "What did Lena find?", ["a small cat", "ZED", "398 boxes"])
    why = WhatIf.of(load("neural"), example)
    assert set(why.table("alignments").query("unmatched").word) == {"ZED", "398"}
    assert passage.index("412") not in {start for start, _ in why.options[2].matches}
    said = " ".join(row.name for row in compare(why, 1)["neural"].features)
    assert "“ZED” in B found no support" in said or "“ZED” in B has no match" in said
