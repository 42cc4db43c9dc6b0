import numpy as np
import pytest

from mc_latent.data import Example
from mc_latent.features.structured.claims import CLAIM

# Model-written.
PASSAGE = (
    "The ferry leaves Dover at noon. It carries 300 passengers. The ferry does not carry cars. "
    "Rita sells the tickets. Dogs travel without paying."
)


def chances(reader, claim, options):
    [question] = reader.extractor.annotate([Example(PASSAGE, claim, options)])
    return np.exp(CLAIM.extract(question)[:, 0])


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("The ferry carries 300 passengers.", "True"),
        ("According to the passage, Rita sells tickets.", "True"),
        ("Doesn't Rita sell tickets?", "True"),
        ("The ferry doesn't carry cars.", "True"),
        ("The ferry carries 500 passengers.", "False"),
        ("Does the ferry carry cars?", "False"),
        ("Rita does not sell tickets.", "False"),
        ("Does Oscar sell the tickets?", "False"),
        ("Do dogs pay?", "False"),
        ("The captain wears a blue uniform.", "Not stated"),
    ],
)
def test_verdicts(structured, claim, verdict):
    options = ["True", "False", "Not stated"]
    three = chances(structured, claim, options)
    assert options[three.argmax()] == verdict
    assert three.sum() == pytest.approx(1)
    no, yes = chances(structured, claim, ["No", "Yes"])
    assert (yes > no) == (verdict == "True")


def test_other_questions_are_left_alone(structured):
    assert chances(structured, "Who sells tickets?", ["Rita", "No"]).tolist() == [1, 1]
