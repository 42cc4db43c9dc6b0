"""`reader.check`, with a judge whose verdicts are known, and with the shipped one."""

import json

import numpy as np
import pytest

from mc_latent import InputError
from mc_latent.model.entailment.judge import Judge
from mc_latent.scorers.neural import NeuralScorer

SOURCES = {
    "memo": "Nora Quist founded the bakery in 2009. The launch is on Monday.",
    "faq": "Tickets are free. The launch is on Friday.",
}


@pytest.fixture
def reader(tiny_grounded, monkeypatch):
    """Its judge supports a sentence that it read, and denies one that differs in its last word."""

    def literal(self, texts, cache=None):
        def label(premise, claim):
            return 0 if claim in premise else 1 if claim.rpartition(" ")[0] in premise else 2

        return np.log(0.001 + 0.997 * np.eye(3)[[label(*each) for each in texts]]).reshape(-1, 3)

    def same_stem(self, batch):
        return batch.features["guided tokens"][..., 1]

    monkeypatch.setattr(Judge, "judge", literal)
    # A random encoder finds all words alike.
    monkeypatch.setattr(NeuralScorer, "match_strength", same_stem)
    return tiny_grounded()


def test_each_sentence_gets_a_verdict_with_its_pronouns_resolved(reader):
    claim = "Nora Quist sells yachts in Oslo.  She founded the bakery in 2009."
    verdict = reader.check(SOURCES, claim)
    assert [(each.label, each.text) for each in verdict.sentences] == [
        ("not stated", claim[:32]),
        ("supported", claim[34:]),
    ]
    assert verdict.label == "not stated" and verdict.probability < 0.5
    assert all(claim[each.start : each.end] == each.text for each in verdict.unsupported)
    marked = " ".join(each.text for each in verdict.unsupported)
    assert "yachts in Oslo" in marked and "Quist" not in marked and "bakery" not in marked
    assert verdict.evidence
    assert all(SOURCES[e.source][e.start : e.end] == e.text for e in verdict.evidence)
    assert json.loads(json.dumps(verdict.to_record()))["sentences"][1]["start"] == 34


def test_one_contradicted_sentence_contradicts_the_claim(reader):
    verdict = reader.check(SOURCES["faq"], "Tickets are free. The launch is on Sunday.")
    assert [each.label for each in verdict.sentences] == ["supported", "contradicted"]
    assert (verdict.label, verdict.evidence[0].source) == ("contradicted", None)


def test_sources_that_disagree_are_both_shown(reader):
    verdict = reader.check(SOURCES, "The launch is on Monday.")
    assert verdict.disagreement == {"memo": "supported", "faq": "contradicted"}
    assert verdict.label == "contradicted"
    assert [each.source for each in verdict.evidence[:2]] == ["memo", "faq"]


@pytest.mark.parametrize("claim", ["Yes.", "?!", "None of the above", "(A) it", "<p>Free</p>", "_"])
def test_an_odd_claim_gets_a_verdict(reader, claim):
    assert 0 <= reader.check(list(SOURCES.values()), claim).probability <= 1


@pytest.mark.parametrize(
    ("sources", "claim", "message"),
    [
        (SOURCES, " ", "the claim is empty"),
        (["Ada ran.", ""], "Ada ran.", "source 1 is empty"),
        ([], "Ada ran.", "expected 1 to 1,000 sources"),
        (SOURCES, "Ada ran. " * 3000, "the limit is 20,000"),
    ],
    ids=["claim", "source", "none", "long"],
)
def test_bad_input_is_refused(reader, sources, claim, message):
    with pytest.raises(InputError, match=message):
        reader.check(sources, claim)


def test_a_model_without_a_judge_names_one_that_has(structured):
    with pytest.raises(InputError, match="grounded"):
        structured.check("Ada ran.", "Ada ran.")


@pytest.mark.slow
def test_the_shipped_model_tells_who_did_what(grounded):
    source = "The ferry firm bought its rival in May. Fares rose, but no jobs were lost."
    claims = {
        "The ferry firm took over its rival.": "supported",
        "The rival bought the ferry firm.": "contradicted",
        "Fares rose, and a new harbour opened.": "not stated",
    }
    verdicts = [grounded.check(source, claim) for claim in claims]
    assert [each.label for each in verdicts] == list(claims.values())
    assert "harbour" in verdicts[2].unsupported[0].text
