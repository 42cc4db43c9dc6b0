"""Which of a model's scorers are linear in their weights."""

from collections import Counter
from dataclasses import dataclass

from torch import nn

from mc_latent.features.table import Scope
from mc_latent.reader import Model
from mc_latent.scorers import LatentScorer, LexicalScorer, LinearPotential, SumPotential


@dataclass(frozen=True)
class LinearScorer:
    """The potentials that a scorer adds up."""

    structure: str | None
    """The name of its hidden variables, if it has any."""
    nodes: list[LinearPotential]
    edges: list[LinearPotential]


def linear_scorers(model: Model) -> dict[str, LinearScorer]:
    """Those that only add up `LinearPotential`s, whose weights are learned and not shared."""
    uses = Counter(weight for _, weight in model.named_parameters(remove_duplicate=False))
    return {
        name: linear
        for name, scorer in model.scorers.items()
        if (linear := _as_linear(scorer))
        and all(uses[weight] == 1 and weight.requires_grad for weight in scorer.parameters())
    }


def _as_linear(scorer: nn.Module) -> LinearScorer | None:
    if isinstance(scorer, LexicalScorer) and _inherits(scorer, LexicalScorer, "forward"):
        nodes = _summands(scorer.potential, "option")
        return None if nodes is None else LinearScorer(None, nodes, [])
    if isinstance(scorer, LatentScorer) and _inherits(
        scorer, LatentScorer, "forward", "distribution", "_size"
    ):
        nodes = _summands(scorer.node, "sentence", "state")
        edges = _summands(scorer.edge, "sentence pair", "state pair")
        if nodes is not None and edges is not None:
            return LinearScorer(scorer.structure.name, nodes, edges)
    return None


def _inherits(scorer: nn.Module, base: type, *methods: str) -> bool:
    return all(getattr(type(scorer), method) is getattr(base, method) for method in methods)


def _summands(module: nn.Module | None, *scopes: Scope) -> list[LinearPotential] | None:
    """None if the module is anything but a sum of linear potentials of these scopes."""
    inside = () if module is None else module.modules()
    leaves = [each for each in inside if type(each) is not SumPotential]
    linear = [each for each in leaves if type(each) is LinearPotential]
    fits = len(linear) == len(leaves) and all(each.table.scope in scopes for each in linear)
    return linear if fits else None
