from dataclasses import replace
from itertools import product

import msgspec
import pytest
import torch

from mc_latent import InputError
from mc_latent.explain.edits import without_sentences
from mc_latent.explain.what_if import WhatIf
from mc_latent.features.batch import collate
from mc_latent.reader import Model, Reader
from mc_latent.text.document import Frame, Reference


def score_of(why, scorer, option):
    return next(part.score for part in why.options[option].parts if part.scorer == scorer)


def check_pins(why, option):
    for scorer, support in why.supports(option).items():
        cells = list(support.shortfalls)
        for position, sentence in cells[:: len(cells) // 3 + 1]:
            pinned = why.pin(position, sentence, scorer=scorer, option=option)
            word = pinned.support(scorer, option).words[position]
            assert (word.sentence, word.pinned) == (sentence, True)
            expected = support.words[position].max_marginals[sentence]
            assert score_of(pinned, scorer, option) == pytest.approx(expected, rel=1e-5, abs=1e-5)
            assert pinned.supports(option - 1) == why.supports(option - 1)


def test_a_pin_gives_its_max_marginal(shipped, turtle):
    check_pins(WhatIf.of(shipped, turtle), option=2)


def test_a_ban_changes_no_weighed_scorer_without_hidden_variables(shipped, turtle):
    why = WhatIf.of(shipped, turtle)
    banned = why.forbid(7)
    assert 7 not in banned.options[2].evidence
    assert 7 not in banned.read
    for before, after in zip(why.options[2].parts, banned.options[2].parts, strict=True):
        if before.scorer == "entailment":  # Its judges read what the alignment chose.
            assert 7 in why.read
            assert after.score != before.score
        elif before.features and not before.support:
            assert after == before


def test_pins_hold_after_a_removal_and_a_ban(why):
    check_pins(why.remove(2).forbid(3), option=1)


def test_a_word_is_pinned_in_every_option_and_can_be_freed(why):
    pinned = why.pin("zara", 13)
    assert {pinned.support("question_tree", n).words[2].sentence for n in range(4)} == {13}
    assert (pinned.edits, list(pinned.scores_before)) == (
        ("pin “Zara” to sentence 13",),
        why.scores,
    )
    assert pinned.pin("Zara", 1).support("question_tree").words[2].sentence == 1
    assert pinned.unpin("Zara").options == why.options
    assert why.edits == ()


def test_alternatives_are_the_enumerated_best(why, seeded, turtle):
    batch = collate(seeded.extractor.encode([turtle]))
    scorer = seeded.model.scorers["sentence_pair"]
    pairs = torch.tensor(list(product(range(13), repeat=2)))
    with torch.no_grad():
        every = scorer.distribution(batch).score(pairs[:, None, None].expand(-1, 1, 4, -1))
    expected = every[:, 0, 1].sort(descending=True).values.tolist()
    stepped, seen = why, set()
    for rank in (1, 2, 3, 7, 169):
        stepped = stepped.alternative(rank, scorer="sentence_pair", option="B")
        assert score_of(stepped, "sentence_pair", 1) == pytest.approx(expected[rank - 1], rel=1e-5)
        seen.add(tuple(word.sentence for word in stepped.support("sentence_pair", 1).words))
        assert stepped.support("sentence_pair", 1).is_last == (rank == 169)
    assert len(seen) == 5
    assert stepped.edits == ("take alignment 169 in sentence pair for B",)
    with pytest.raises(InputError, match="no alignment 170; the last is 169"):
        why.alternative(170, scorer="sentence_pair")


def test_a_ban_moves_every_word_and_is_a_mask_where_that_is_possible(why, seeded, turtle):
    banned = why.forbid(7)
    assert 7 in set(why.table("alignments").sentence) - set(banned.table("max_marginals").sentence)
    assert "garage" not in set(banned.table("alignments").word)
    assert score_of(banned, "lexical", 2) == score_of(why, "lexical", 2)
    batch = collate(seeded.extractor.encode([turtle]))
    for name in ("question_tree", "sentence_pair"):
        scorer = seeded.model.scorers[name]
        trees = batch.trees[scorer.structure.name]
        trees.allowed.logical_and_(trees.sentences != 6)
        masked = scorer(batch)[0].tolist()
        assert [score_of(banned, name, n) for n in range(4)] == pytest.approx(masked, rel=1e-5)


@pytest.mark.parametrize("number", [2, 7])  # Without 2, a later "it" changes its referent.
def test_removing_a_sentence_is_reading_without_it(why, seeded, turtle, number):
    shorter = turtle.passage.replace(why.sentence_text(number) + " ", "")
    removed = why.remove(number)
    expected = seeded.answer(shorter, turtle.question, turtle.options).scores
    assert removed.scores == pytest.approx(expected, rel=1e-5)
    assert removed.scores != why.scores
    assert removed.sentences[number - 1].status == "removed"
    assert removed.sentence_text(8) == why.sentence_text(8)


def test_removal_keeps_supplied_references_and_frames(annotator):
    (document,) = annotator.parse(["Rain fell. Ada ran. She won."])
    frames = (Frame("Motion", 1), Frame("Win", 7, (("Winner", 6),)))
    document = msgspec.structs.replace(document, references=(Reference(6, (3,)),), frames=frames)
    cut = without_sentences(document, {1})
    assert [cut.text[token.start : token.end] for token in cut.tokens[:2]] == ["Ada", "ran"]
    assert (cut.references, cut.frames) == (
        (Reference(3, (0,)),),
        (Frame("Win", 4, (("Winner", 3),)),),
    )
    assert [token.head for token in cut.tokens] == [1, -1, 1, 4, -1, 4]


def test_rewording_is_asking_anew(why, seeded, turtle):
    question, options = "What did Zara feed him?", ["worms", *turtle.options[1:]]
    edited = why.pin("Zara", 1).reword(question, {"A": "worms"})
    assert edited.scores == pytest.approx(seeded.answer(turtle.passage, question, options).scores)
    assert edited.example.answer is None
    assert why.reword(options={0: "worms"}).example.answer == 2
    assert why.reword(options={2: "worms"}).example.answer is None


def test_turning_off_is_a_model_without_the_scorer(why, seeded, turtle, annotator):
    rest = {name: each for name, each in seeded.model.scorers.items() if name != "answer_tree"}
    expected = next(Reader(Model(rest), annotator).predict([turtle]))
    off = why.pin("garage", 7).turn_off("answer_tree").turn_off("vote")
    assert off.scores == pytest.approx(expected.scores)
    assert [name for name, on in off.scorers.items() if not on] == ["answer_tree", "vote"]
    assert off.turn_on("vote").turn_on("answer_tree").scores == why.scores
    assert WhatIf.of(seeded, turtle).scores == why.scores


def test_every_scorer_can_be_turned_off(shipped, turtle):
    why = WhatIf.of(shipped, turtle)
    for name in why.scorers:
        why = why.turn_off(name)
    assert why.scores == [0, 0, 0, 0]
    assert "turned off" in why.to_html()
    assert "added nothing" not in why.to_html()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda why: why.pin("the", 1), "'the' has no hidden variable; those with one: Zara"),
        (lambda why: why.pin("garage", 1), r"cannot be in sentence 1; choose from \[7\]"),
        (lambda why: why.pin("Zara", 1, scorer="lexical"), "choose from question_tree"),
        (lambda why: why.pin("Zara", 1, option="E"), "use A to D, or 0 to 3"),
        (lambda why: why.pin("Zara", 1).forbid(1), "cannot forbid sentence 1: .* unpin first"),
        (lambda why: why.forbid(0), "they run from 1 to 13"),
        (lambda why: why.remove("7"), "no sentence '7'"),
        (lambda why: why.alternative(10**9), "from 1 to 1,000"),
        (lambda why: why.reword(" "), "the question is empty"),
        (lambda why: why.reword(options=["a", "b"]), "new texts by option"),
        (lambda why: why.turn_off("h_x"), "choose from lexical"),
    ],
)
def test_impossible_edits_say_why(why, edit, message):
    with pytest.raises(InputError, match=message):
        edit(why)


@pytest.mark.parametrize("edits", list(product(["forbid", "remove"], repeat=2)))
def test_one_sentence_must_remain(seeded, turtle, edits):
    why = WhatIf.of(seeded, replace(turtle, passage="Zara ran. He hid.", evidence=()))
    first = getattr(why, edits[0])(1)
    with pytest.raises(InputError, match="at least one sentence must remain"):
        getattr(first, edits[1])(2)


def test_a_repeated_edit_changes_nothing(why):
    edited = why.pin("Zara", 1).forbid(3).remove(4).turn_off("frame")
    assert edited.pin("Zara", 1).forbid(3).remove(4).turn_off("frame").turn_on("lexical") is edited
    assert why.alternative(2).alternative(1).edits == ()


def test_any_edit_can_be_taken_back(why):
    edited = why.forbid(7).pin("Zara", 1).turn_off("frame").without_edit(0)
    expected = why.pin("Zara", 1).turn_off("frame")
    assert (edited.edits, edited.options) == (expected.edits, expected.options)
    assert edited.without_edit(-1).without_edit(0) is why
    with pytest.raises(InputError, match="no edit 2; there are 2"):
        edited.without_edit(2)
    # Word 2 is "Zara" in the original question, which can be in sentence 1 too.
    moved = why.reword("Which small turtle rested?").pin(2, 1, scorer="question_tree")
    assert moved.without_edit(0).options == why.pin("turtle", 1, scorer="question_tree").options
    absent = why.reword("Which small turtle rested?").pin("small", 2)
    with pytest.raises(InputError, match=r"pin “small” to sentence 2 rests on it"):
        absent.without_edit(0)


def test_the_edits_as_python_make_them_again(why):
    position, sentence = why.table("alignments")[["position", "sentence"]].to_numpy()[0]
    edited = why.reword(options={1: 'it\'s "gone"\n'}).alternative(2).remove(sentence + 1)
    edited = edited.pin(position, sentence, scorer="question_tree", option=0).alternative(3)
    again = eval(edited.to_python("start"), {"start": why})
    assert (again.edits, again.options) == (edited.edits, edited.options)


def test_the_edits_as_python_refuse_another_question_and_name_their_words(why, seeded, turtle):
    code = why.pin(2, 1, scorer="question_tree", option="A").forbid(3).to_python()
    assert ".pin('Zara', 1, scorer='question_tree', option='A')" in code
    for change, message in [
        ({"question": "Where did Zara go?"}, "is of 'Where did Zara go"),
        ({"passage": turtle.passage + " It rained."}, "is of another passage"),
    ]:
        with pytest.raises(InputError, match=message):
            eval(code, {"why": WhatIf.of(seeded, replace(turtle, **change))})


def test_a_rank_that_a_pin_undoes_is_no_longer_listed(why):
    scope = {"scorer": "question_tree", "option": "A"}
    pinned = why.alternative(2, **scope).pin("Zara", 1, **scope)
    assert pinned.edits == why.pin("Zara", 1, **scope).edits
    assert "alternative" not in pinned.to_python()


def test_pins_become_gold_evidence(why):
    pinned = why.pin("garage", 7).pin("Zara", 1, option="C").pin("Zara", 13, option="A")
    example = pinned.to_example()
    marked = [example.passage[start:end] for start, end in example.evidence]
    assert (example.answer, marked) == (2, [why.sentence_text(1), why.sentence_text(7)])
    assert pinned.to_example(answer="A").evidence == (
        (why.sentences[12].start, len(example.passage)),
    )
    with pytest.raises(InputError, match="no word is pinned for the right option, B"):
        pinned.to_example("B")
    with pytest.raises(InputError, match="the right option is unknown"):
        why.reword("Where was Zara?").pin("Zara", 1).to_example()


def test_the_widget_keeps_a_history_and_reports_problems(why):
    pytest.importorskip("anywidget")
    widget = why.widget()
    widget.handle("forbid", sentence=7)
    widget.handle("pin", word="garage", sentence=7)
    assert "no hidden variable" in widget.problem
    assert (widget.current.edits, "forbid sentence 7" in widget.html) == (
        ("forbid sentence 7",),
        True,
    )
    widget.handle("undo")
    widget.handle("undo")
    assert (widget.current, widget.problem) == (why, "")
