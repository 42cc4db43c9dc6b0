"""Several models of one architecture as one, so that they share each tensor call."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import nn

from mc_latent.model.model import Model


def is_stackable(model: Model) -> bool:
    """Whether each module's own class says so. A subclass may have changed anything."""
    scorers = [*model.scorers.values(), *model.voters.values()]
    kinds = {type(module) for scorer in scorers for module in nn.Module.modules(scorer)}
    return all(vars(kind).get("stackable") for kind in kinds)


def stack(models: Sequence[Model]) -> Model:
    """A copy whose weights and scores have a first axis over `models`, if there are several."""
    stacked = deepcopy(models[0])
    if len(models) > 1:
        states = [model.state_dict() for model in models]
        for key, tensor in stacked.state_dict(keep_vars=True).items():
            # In place, so that shared weights stay shared and frozen ones frozen.
            tensor.data = torch.stack([state[key] for state in states])
    return stacked


def unstack(stacked: Model, models: Sequence[Model]) -> None:
    """Copy each row's weights back into its model."""
    state = stacked.state_dict()
    for row, model in enumerate(models):
        model.load_state_dict({k: v[row] for k, v in state.items()} if len(models) > 1 else state)
