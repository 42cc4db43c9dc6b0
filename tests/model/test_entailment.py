"""The guide, the judges and their sum, on random models against transformers' own passes."""

import pickle
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from mc_latent import Example, InputError, load
from mc_latent.data import sample_stories
from mc_latent.features.canonical import canonical
from mc_latent.model.entailment.judge import Judge
from mc_latent.model.entailment.revisions import find_revision
from mc_latent.model.entailment.stage import REVISION
from mc_latent.scorers import collate
from mc_latent.text.coreference.naming import with_names
from tests.model.tiny_language_models import MAX_TOKENS, save_tiny_judge

CPU = torch.device("cpu")
EXAMPLES = sample_stories("dev")[:3]
PAIRS = [("Ada ran home. " * 12, "Ada ran."), ("Bo sat.", "Bo was at home all day.")]
SHOP = "Ann bought apples and pears. She did not pay in cash. The shop shut at five."


def batch_of(reader, *examples):
    return collate(reader.extractor.encode([canonical(each)[0] for each in examples]))


def by_transformers(folder, pairs):
    """Log-probabilities of entailment, contradiction and neutral."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    logits = torch.cat([network(**tokenizer(*each, return_tensors="pt")).logits for each in pairs])
    return logits.log_softmax(-1)[:, [0, 2, 1]].detach().numpy()


@pytest.mark.parametrize("family", ["deberta", "bert"])
def test_a_judge_agrees_with_transformers_whatever_its_order_of_labels(tmp_path, family):
    expected = by_transformers(save_tiny_judge(tmp_path / "first", family=family), PAIRS)
    other = save_tiny_judge(tmp_path / "other", ("CONTRADICTION", "ENTAILMENT", "NEUTRAL"), family)
    np.testing.assert_allclose(Judge(other, CPU, "float32").judge(PAIRS), expected, atol=1e-4)


def test_a_judge_of_two_labels_keeps_its_probability_of_entailment(tmp_path):
    folder = save_tiny_judge(tmp_path, ("not_entailment", "entailment"))
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(*PAIRS[0], return_tensors="pt")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    [ours] = np.exp(Judge(folder, CPU, "float32").judge(PAIRS[:1]))
    assert ours[0] == pytest.approx(network(**inputs).logits.softmax(-1)[0, 1].item(), abs=1e-4)


def test_a_judge_with_unnamed_labels_is_refused(tmp_path):
    with pytest.raises(InputError, match="its labels are label_0, label_1, label_2"):
        Judge(save_tiny_judge(tmp_path, ("LABEL_0", "LABEL_1", "LABEL_2")), CPU, "auto")


def test_the_guide_sees_transformers_attention(tiny_grounded):
    reader = tiny_grounded()
    folder, example = reader.model.scorers["neural"].guide, Example("the was", "Who?", ["a", "b"])
    ours = batch_of(reader, example).features["guide"][0, 0, :, 1:].float()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        folder, attn_implementation="eager"
    )
    tokens = tokenizer("the was Question: Who? Answer:", return_tensors="pt").input_ids
    found = network(tokens, decoder_input_ids=torch.tensor([[0]]), output_attentions=True)
    one, two, asked = (
        len(tokenizer(t).input_ids) - 1 for t in ("the", "the was", "Question: Who?")
    )
    encoder = torch.cat(found.encoder_attentions, 1)[0, :, two : two + asked].mean(1)
    heads = torch.cat([encoder, torch.cat(found.cross_attentions, 1)[0, :, 0]])
    expected = torch.stack([heads[:, :one].sum(1), heads[:, one:two].sum(1)]).sqrt()
    torch.testing.assert_close(ours, expected, atol=1e-3, rtol=0)


def test_the_guide_reads_the_same_whatever_the_options(tiny_grounded):
    """In a long passage the options sway the shortlist, but not what the guide saw at a token."""
    animals = ["fox", "owl", "hen", "cow", "bee"]
    passage = " ".join(f"The {animals[n // 25]} slept {n} times." for n in range(125))
    reader, seen = tiny_grounded(), []
    for options in (["a fox", "an owl"], ["a cow", "a bee"]):
        batch = batch_of(reader, Example(passage, "Where is the hen?", options))
        rows, starts = batch.features["guide"][0, 0], batch.sentences[0, :, 0].tolist()
        seen.append({at: rows[rows[:, 0] == n, 1:] for n, at in enumerate(starts, 1)})
    shared = seen[0].keys() & seen[1].keys()
    assert seen[0].keys() != seen[1].keys() and any(seen[0][at].any() for at in shared)
    assert all(seen[0][at].equal(seen[1][at]) for at in shared)


@torch.no_grad()
def test_the_score_is_the_tree_plus_the_verdict_on_what_was_read(tiny_grounded):
    reader = tiny_grounded(second_judge=None)
    stage, batch = reader.model.entailment, batch_of(reader, EXAMPLES[0])
    decision, tree = reader.model.decision(batch), reader.model.scorers["neural"]
    [read], places = decision.read(0), tree.align(batch).places
    assert read
    assert set(decision.seen[0].nonzero()[:, 0].tolist()) <= set(places.flatten().tolist())
    [passage] = batch.documents[0]["passage"]
    sentences = [passage.sentence_at(each.start) for each in read]
    premise = " ".join(with_names(passage, sentences, [each.text for each in read]))
    pairs = [(premise, each.text) for each in batch.documents[0]["q∘a"]]
    verdicts = torch.from_numpy(by_transformers(stage.model, pairs))
    added = stage.weight * verdicts[:, :2] @ stage.term_weights[:2]
    assert list(decision.parts) == ["neural", "entailment"]
    torch.testing.assert_close(decision.scores[0], tree.distribution(batch).max[0] + added)


@torch.no_grad()
def test_neither_the_batch_nor_the_order_of_options_matters(tiny_grounded):
    reader = tiny_grounded()
    options = [tuple(map(str, range(26))), ("Yes", "No"), ("figs", "pears", "Not stated")]
    examples = [*EXAMPLES, *(Example(SHOP, "Did Ann buy figs?", each) for each in options)]
    for example, together in zip(examples, reader.predict(examples), strict=True):
        alone = reader.answer(example.passage, example.question, example.options[::-1])
        assert alone.scores[::-1] == pytest.approx(together.scores, abs=1e-3)
        assert [each.text for each in alone.read] == [each.text for each in together.read]


@pytest.mark.parametrize(
    "options",
    [
        ["True", "False", "Not given"],
        ["apples", "pears", "All of the above", "None of these"],
        ["Not stated", "None of the above"],
        ["Yes", "Yes"],
        ["?", "!"],
    ],
)
def test_options_without_words_get_no_lead_from_the_tree(tiny_grounded, options):
    reader, example = tiny_grounded(), Example(SHOP, "What did Ann buy?", options)
    decision = reader.model.decision(batch_of(reader, example))
    assert decision.scores.isfinite().all()
    assert len(set(decision.parts["neural"][0].tolist())) <= (1 if "True" in options else 2)


def test_the_judges_read_where_a_long_sentence_matters_and_refuse_a_long_option(tiny_grounded):
    row = "\n| Zara kept | " + "a box and " * MAX_TOKENS + "a turtle |"
    assert tiny_grounded().answer(row, "Which animal?", ["a turtle", "a dog"]).read
    with pytest.raises(InputError, match=f"reads {MAX_TOKENS} in all"):
        tiny_grounded().answer(SHOP, "Who?", ["Ann", "Bo " * MAX_TOKENS])


def test_marked_evidence_teaches_the_guide(tiny_grounded):
    start = SHOP.index("The shop")
    lesson = Example(SHOP, "When?", ["at five", "at six"], 0, evidence=((start, len(SHOP)),))
    lessons = [replace(lesson, question=f"When, on day {day}?") for day in range(40)]
    chances = []
    for use_evidence in (False, True):
        reader = tiny_grounded()
        reader.fit(lessons, loss="softmax", rate=0.05, batch_size=8, use_evidence=use_evidence)
        guidance = reader.model.scorers["neural"].guidance(batch_of(reader, lesson))
        chances.append(guidance.relevance[0, 2].exp())
    assert chances[0] < 0.5 < 0.7 < chances[1]


def test_a_saved_or_pickled_reader_answers_alike(tiny_grounded, tmp_path):
    reader = tiny_grounded(sentences=2)
    reader.model.entailment.weight.fill_(0.7)
    reader.save(tmp_path)
    expected = [each.scores for each in reader.predict(EXAMPLES)]
    for again in (load(tmp_path), pickle.loads(pickle.dumps(reader))):
        np.testing.assert_allclose(
            [each.scores for each in again.predict(EXAMPLES)], expected, 1e-5
        )


MOVED = "The fair is in Leeds. Tickets are free. It has moved to Hull instead. York is flooded."


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        (MOVED, (2, [0])),
        (MOVED.replace("has moved to Hull instead", "is far from Hull"), None),
        ("It has moved to Hull instead. The fair is in Leeds.", None),
        (["The fair is in Leeds.", "It has moved to Hull instead."], None),
    ],
)
def test_a_revision_follows_a_rival_in_the_same_source(tiny_grounded, passage, expected):
    reader = tiny_grounded()
    example = Example.from_sources(passage, "Where is the fair?", ["Hull", "Leeds", "York"])
    assert find_revision(reader.model.first_decision(batch_of(reader, example)), 0) == expected


@pytest.mark.slow
def test_grounded_follows_a_correction_and_shows_it(grounded):
    passage = "The concert is on Friday. Doors open early. Update: it has been postponed to Sunday."
    found = grounded.answer(passage, "When is the concert?", ["Friday", "Sunday", "Monday"])
    assert found.answer == "Sunday"
    assert "postponed" in found.read[-1].text
    assert REVISION in set(found.explain().table("features").feature)


@pytest.mark.slow
def test_an_option_that_is_not_judged_has_no_verdict_and_moves_no_answer(grounded):
    found = grounded.answer(SHOP, "When did the shop shut?", ["at five", "at noon", "never"])
    why = found.explain()
    assert (found.index, [bool(each.verdict) for each in why.options]) == (0, [True, False, False])
    thorough = deepcopy(grounded)
    thorough.model.entailment.judge_all = True
    again = thorough.answer(SHOP, found.example.question, found.example.options)
    assert again.index == 0 and all(each.verdict for each in again.explain().options)
