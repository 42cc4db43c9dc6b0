from types import SimpleNamespace

import pytest
import torch

from mc_latent.reader import Model
from mc_latent.scorers import FrameScorer, LexicalScorer, SentencePairScorer


def fixed(lexical, frame, pair):
    scorers = {"g": LexicalScorer(), "f": FrameScorer(), "s": SentencePairScorer()}
    for scorer, scores in zip(scorers.values(), (lexical, frame, pair), strict=True):
        scorer.forward = lambda *_, scores=scores: torch.tensor([scores], dtype=torch.float)
    return scorers


def decide(lexical, frame, pair, voters=None):
    batch = SimpleNamespace(option_mask=torch.ones(1, 3, dtype=torch.bool))
    return (
        Model(fixed(lexical, frame, pair), vote=True, voters=voters).first_stage(batch)[0].tolist()
    )


def test_one_latent_scorer_that_agrees_gives_the_lexical_choice():
    assert decide([2, 0, 1], [1, 0, 0], [0, 9, 0]) == [10, 9, 1]


def test_voters_trained_apart_overrule_a_sum_whose_parts_all_agree():
    voters = fixed([0, 1, 3], [0, 0, 1], [1, 0, 0])
    assert decide([2, 0, 1], [1, 0, 0], [1, 0, 0], voters) == [4, 0, 6]


@pytest.mark.parametrize(
    ("lexical", "frame"),
    [
        ([2, 0, 1], [0, 0, 1]),
        ([2, 0, 1], [0, 0, 0]),
        ([2, 0, 2], [1, 0, 0]),
        ([0, 2, 1], [0, 1, 0]),
    ],
    ids=["nobody agrees", "no frames", "h_g is tied", "the sum agrees"],
)
def test_otherwise_the_sum_stands(lexical, frame):
    expected = [g + f + s for g, f, s in zip(lexical, frame, [0, 9, 0], strict=True)]
    assert decide(lexical, frame, [0, 9, 0]) == expected
