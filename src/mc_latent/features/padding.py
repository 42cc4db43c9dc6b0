"""Stacking arrays of different sizes."""

from collections.abc import Sequence

import numpy as np


def pad(arrays: Sequence[np.ndarray], fill: float) -> np.ndarray:
    """Stack along a new first axis, filling each array up to the largest size on every axis."""
    if len({array.shape for array in arrays}) == 1:
        return np.array(arrays, order="C")
    shape = [max(sizes) for sizes in zip(*(array.shape for array in arrays), strict=True)]
    stacked = np.full((len(arrays), *shape), fill, arrays[0].dtype)
    for index, array in enumerate(arrays):
        stacked[index, ...][tuple(map(slice, array.shape))] = array
    return stacked
