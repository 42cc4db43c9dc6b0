import numpy as np
import pytest

from mc_latent.training.calibration import fit_temperature


@pytest.mark.parametrize("truth", [1e-4, 1.0, 5000.0])
def test_recovers_the_temperature_that_answers_were_drawn_with(truth):
    random = np.random.default_rng(0)
    logits = [2 * random.normal(size=random.integers(2, 6)) for _ in range(5000)]
    answers = [int((row + random.gumbel(size=len(row))).argmax()) for row in logits]
    scores = [(row + 100) * truth for row in logits]
    assert fit_temperature(scores, answers) == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("scores", [[[3, 3]], [[1, 0]], [[0, 1]]])
def test_is_positive_and_finite_when_all_tie_or_all_are_right_or_wrong(scores):
    assert 0 < fit_temperature(scores, [0]) < np.inf
