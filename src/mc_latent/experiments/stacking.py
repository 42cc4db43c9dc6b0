"""Several models of one architecture as one, so that they share each tensor call."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from mc_latent.reader import Model


def stack(models: Sequence[Model]) -> Model:
    """A model whose weights and scores have a first axis over `models`."""
    states = [model.state_dict() for model in models]
    return _with_tensors(models[0], lambda key, _: torch.stack([state[key] for state in states]))


def unstack(stacked: Model, index: int) -> Model:
    """A copy of one of the models."""
    return _with_tensors(stacked, lambda _, tensor: tensor[index].clone())


def _with_tensors(model: Model, make: Callable[[str, Tensor], Tensor]) -> Model:
    copy = deepcopy(model)
    for key, tensor in copy.state_dict().items():
        path, _, name = key.rpartition(".")
        owner, made = copy.get_submodule(path), make(key, tensor)
        is_parameter = isinstance(getattr(owner, name), nn.Parameter)
        setattr(owner, name, nn.Parameter(made) if is_parameter else made)
    return copy
