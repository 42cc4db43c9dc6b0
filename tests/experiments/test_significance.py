from math import comb, sqrt

import numpy as np
import pytest

from mc_latent.data import Example
from mc_latent.experiments.significance import compare


def stories(count, size):
    return [Example(f"Story {n}.", "Who?", ["a", "b"]) for n in range(count) for _ in range(size)]


def test_mcnemar_is_the_exact_binomial_tail():
    first, second = [1] * 9 + [0] * 2 + [1] * 9, [0] * 9 + [1] * 2 + [1] * 9
    result = compare(stories(5, 4), first, second)
    assert (result.wins, result.losses, result.difference) == (9, 2, 35)
    assert result.mcnemar_p == pytest.approx(2 * sum(comb(11, k) for k in range(3)) / 2**11)


def test_the_bootstrap_draws_stories_not_questions():
    right = np.repeat(np.arange(400) % 2, 4)
    low, high = compare(stories(400, 4), right, np.zeros(1600)).interval
    margin = 1.96 * 50 / sqrt(400)
    assert (low, high) == pytest.approx((50 - margin, 50 + margin), abs=0.3)


def test_equal_systems_and_a_single_story():
    assert compare(stories(3, 1), [1, 0, 1], [1, 0, 1]).mcnemar_p == 1
    assert compare(stories(3, 1), [1, 0, 1], [1, 0, 1]).interval == (0, 0)
    assert compare(stories(1, 2), [1, 1], [0, 1]).interval is None
