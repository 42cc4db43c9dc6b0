from math import comb, sqrt

import numpy as np
import pytest
from scipy import stats

from mc_latent.data import Example
from mc_latent.experiments.significance import compare


def stories(count, size):
    return [Example(f"Story {n}.", "Who?", ["a", "b"]) for n in range(count) for _ in range(size)]


def test_mcnemar_is_the_exact_binomial_tail():
    first, second = [1] * 9 + [0] * 2 + [1] * 9, [0] * 9 + [1] * 2 + [1] * 9
    result = compare(stories(5, 4), first, second)
    assert (result.wins, result.losses, result.difference) == (9, 2, 35)
    assert result.mcnemar_p == pytest.approx(2 * sum(comb(11, k) for k in range(3)) / 2**11)


def test_the_interval_counts_stories_not_questions():
    right = np.repeat(np.arange(400) % 2, 4)
    low, high = compare(stories(400, 4), right, np.zeros(1600)).interval
    margin = 1.96 * 50 / sqrt(400)
    assert (low, high) == pytest.approx((50 - margin, 50 + margin), abs=0.3)


def test_equal_systems_and_a_single_story():
    assert compare(stories(3, 1), [1, 0, 1], [1, 0, 1]).mcnemar_p == 1
    assert compare(stories(3, 1), [1, 0, 1], [1, 0, 1]).interval == (0, 0)
    assert compare(stories(1, 2), [1, 1], [0, 1]).interval is None


def test_with_one_seed_it_is_the_paired_t_test_over_stories():
    first, second = np.random.default_rng(0).random((2, 30, 4)) < [[[0.7]], [[0.5]]]
    expected = stats.ttest_rel(100 * first.mean(1), 100 * second.mean(1))
    result = compare(stories(30, 4), first.ravel(), second.ravel(), comparisons=5)
    assert result.interval == pytest.approx(expected.confidence_interval(0.99))
    assert result.p_value == pytest.approx(5 * expected.pvalue)


def test_lucky_seeds_of_equal_systems_are_rarely_called_a_difference():
    random, examples = np.random.default_rng(0), stories(100, 4)
    over_both = over_stories = 0
    for _ in range(200):
        first, second = random.random((2, 3, 400)) < random.normal(0.6, 0.06, (2, 3, 1))
        over_both += compare(examples, first, second).p_value < 0.05
        over_stories += compare(examples, first.mean(0), second.mean(0)).p_value < 0.05
    assert 2 <= over_both <= 16
    assert over_stories > 50
