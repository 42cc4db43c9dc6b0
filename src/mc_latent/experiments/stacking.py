"""Several models of one architecture as one, so that they share each tensor call."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import torch
from torch import Tensor

from mc_latent.reader import Model


def stack(models: Sequence[Model]) -> Model:
    """A model whose weights and scores have a first axis over `models`."""
    states = [model.state_dict() for model in models]
    return _with_tensors(models[0], lambda key, _: torch.stack([state[key] for state in states]))


def unstack(stacked: Model, index: int) -> Model:
    """A copy of one of the models."""
    return _with_tensors(stacked, lambda _, tensor: tensor[index].clone())


def _with_tensors(model: Model, make: Callable[[str, Tensor], Tensor]) -> Model:
    copy, originals = deepcopy(model), model.state_dict()
    for key, tensor in copy.state_dict(keep_vars=True).items():
        # In place, so that shared weights stay shared and frozen ones frozen.
        tensor.data = make(key, originals[key])
    return copy
