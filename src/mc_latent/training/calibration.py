"""Temperature scaling: scores into probabilities that match how often the model is right."""

from collections.abc import Sequence

import numpy as np

from mc_latent.features.padding import pad

_LOG_RANGE = (-7.0, 7.0)


def fit_temperature(scores: Sequence[Sequence[float]], answers: Sequence[int]) -> float:
    """The T under which softmax(scores / T) makes the answers most likely.

    The search spans about a thousandth to a thousand times the scores' own spread. As in
    Platt scaling, 1 in n + 2 of each answer's weight is doubt, so that a few right answers cannot
    buy certainty.

    >>> round(fit_temperature([[1000, 0]] * 4, [0, 0, 0, 0]))  # 1000 / ln 11
    417
    """
    from scipy.optimize import minimize_scalar

    gaps = pad([np.asarray(row, np.float64) for row in scores], -np.inf)
    gaps -= gaps.max(1, keepdims=True)
    spread = -gaps[np.isfinite(gaps)].mean()
    if not spread > 0:
        return 1.0
    right = gaps[np.arange(len(gaps)), answers]
    right += (np.ma.masked_invalid(gaps).mean(1).data - right) / (len(gaps) + 2)

    def loss(log_ratio: float) -> float:
        temperature = spread * np.exp(log_ratio)
        return (np.log(np.exp(gaps / temperature).sum(1)) - right / temperature).mean()

    return float(spread * np.exp(minimize_scalar(loss, bounds=_LOG_RANGE, method="bounded").x))
