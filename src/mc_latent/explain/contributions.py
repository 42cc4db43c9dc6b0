"""A score split by feature: gradient × input, which is exact for linear potentials."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from mc_latent.explain.facts import REMAINDER, Contribution
from mc_latent.features.batch import Batch
from mc_latent.features.question_classes import CLASS_TABLE
from mc_latent.features.table import Table
from mc_latent.scorers import inputs_of

_REMAINDER_IS = "What value × gradient misses, since this scorer is not linear in its features."
_ROUNDING = 1e-5


def tracked(batch: Batch) -> Batch:
    """One question's batch, with each option's own differentiable copy of every table."""
    options = batch.option_mask.shape[1]
    features = {
        name: values.expand(-1, options, *values.shape[2:]).contiguous().detach().requires_grad_()
        for name, values in batch.features.items()
    }
    return replace(batch, features=features)


def contributions(
    scorer: nn.Module, scores: Tensor, features: Mapping[str, Tensor]
) -> list[list[Contribution]]:
    """For each option, rows that add up to `scores` [1, O], computed from a `tracked` batch."""
    # A question's class picks the weights. Counting it as a feature would count them twice.
    tables = {
        entry.name: entry
        for entry in inputs_of(scorer)
        if isinstance(entry, Table) and entry.name != CLASS_TABLE.name
    }
    rows: list[list[Contribution]] = [[] for _ in range(scores.shape[1])]
    if not tables or not scores.requires_grad:
        return rows
    inputs = [features[name] for name in tables]
    gradients = torch.autograd.grad(scores.sum(), inputs, retain_graph=True, allow_unused=True)
    for table, values, gradient in zip(tables.values(), inputs, gradients, strict=True):
        if gradient is not None:
            products = (gradient * values.detach()).reshape(len(rows), -1, values.shape[-1])
            for row, shares in zip(rows, products.sum(1).tolist(), strict=True):
                row += [
                    Contribution(
                        table.name, feature.name, feature.group, share, feature.description
                    )
                    for feature, share in zip(table.features, shares, strict=True)
                ]
    for row, score in zip(rows, scores[0].tolist(), strict=True):
        left = score - sum(entry.score for entry in row)
        if row and abs(left) > _ROUNDING * sum(abs(entry.score) for entry in row):
            row.append(Contribution("", REMAINDER, "", left, _REMAINDER_IS))
    return rows
