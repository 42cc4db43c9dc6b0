"""A sum of linear scorers as flat arrays, which one compiled loop scores and trains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.features.batch import Encoded
from mc_latent.features.structures import Variables
from mc_latent.features.table import AXES, Scope
from mc_latent.model.model import Model
from mc_latent.optim import AveragedPerceptron
from mc_latent.scorers import LatentScorer, LinearPotential, SumPotential
from mc_latent.scorers.potentials import OptionScorer
from mc_latent.struct.internals import has_hooks
from mc_latent.struct.schedule import DEPTHS, Schedule
from mc_latent.training.evidence import held_to_evidence

_STRIDES = ("option", "word", "head's state", "head's sentence", "state", "sentence")
_NODE_SCOPES, _EDGE_SCOPES = ("sentence", "word", "state"), ("sentence pair", "state pair")
_NONE, _FIRST = np.full((1, 1), -1), np.zeros((1, 1, 1), int)
_NOTHING_HIDDEN = Variables(_NONE, _NONE, _FIRST, _NONE[None], np.ones(1, int))
"""One variable with one state, for a scorer of whole options."""
_LINEAR_IF_UNCHANGED: dict[type, tuple[str, ...]] = {
    Model: ("forward",),
    LatentScorer: ("forward", "align", "potentials"),
    OptionScorer: ("forward",),
    SumPotential: ("forward",),
    LinearPotential: ("forward", "effective_weight"),
}


class Term(NamedTuple):
    """A table that one scorer weighs."""

    scorer: int
    table: str
    scope: Scope
    first_weight: int
    width: int


class LinearForm(NamedTuple):
    """Scorers that are each a max over a tree of weights · features, without the weights."""

    structures: tuple[str | None, ...]
    """Each scorer's hidden variables, by name."""
    terms: tuple[Term, ...]


class Packed(NamedTuple):
    """Questions without padding, for T terms of G scorers."""

    rows: np.ndarray
    """All the tables, end to end."""
    strides: np.ndarray
    """[Q, T, 7]: where a table starts in `rows`, and its step along each of `_STRIDES`."""
    terms: np.ndarray
    """[T, 4]: the scorer, whether it scores edges, the first weight, and how many."""
    trees: np.ndarray
    """[Q, G, 7]: how many trees, N, K, W, and their starts in heads, sentences and sizes."""
    heads: np.ndarray
    order: np.ndarray
    """Each tree's nodes, leaves first, then -1."""
    sentences: np.ndarray
    """Twice over: free, then held to the marked evidence."""
    sizes: np.ndarray
    questions: np.ndarray
    """[Q, 3]: the number of options, the answer or -1, and whether evidence is marked."""
    loop: Callable[..., None]
    """Compiled by `pack`, and so before any threads share it."""


@dataclass(frozen=True)
class LinearModel:
    """A model's linear form, and the modules that hold its weights."""

    form: LinearForm
    potentials: tuple[LinearPotential, ...]

    @classmethod
    def of(cls, model: Model) -> "LinearModel | None":
        """None off the CPU, or if any module may compute something other than the form does."""
        structures: list[str | None] = []
        terms: list[Term] = []
        firsts: dict[LinearPotential, int] = {}
        scorer: Any  # `_is` tells its class.
        for number, scorer in enumerate(model.scorers.values()):
            if hasattr(scorer, "overrule"):
                return None
            if _is(scorer, LatentScorer):
                structures.append(scorer.structure.name)
                roles = [(scorer.node, _NODE_SCOPES), (scorer.edge, _EDGE_SCOPES)]
            else:
                structures.append(None)
                roles = [(scorer.potential if _is(scorer, OptionScorer) else scorer, ("option",))]
            for each, scopes in [(x, scopes) for role, scopes in roles for x in _summands(role)]:
                if not (_is(each, LinearPotential) and each.table.scope in scopes):
                    return None
                first = firsts.setdefault(each, sum(len(known.weight) for known in firsts))
                terms.append(
                    Term(number, each.table.name, each.table.scope, first, len(each.weight))
                )
        # Tied or derived weights would not be updated once each.
        weights = {each.weight for each in firsts if each.weight.is_cpu and each.weight.is_leaf}
        if not (firsts and len(weights) == len(firsts) and _is(model, Model)):
            return None
        return cls(LinearForm(tuple(structures), tuple(terms)), tuple(firsts))

    def scores(self, packed: Packed) -> np.ndarray:
        """[Q, O], -inf at padded options."""
        return self._run(packed, range(len(packed.questions)), 0, self._vectors({}, {}), 0)

    def learn(
        self, packed: Packed, visits: Sequence[int], margin: float, optimizer: AveragedPerceptron
    ) -> int:
        """A step of the optimizer for each of these questions. Returns how many were got wrong."""
        groups = optimizer.param_groups
        rates = {weight: group["lr"] for group in groups for weight in group["params"]}
        lags = {weight: optimizer.lag(weight) for weight in rates}
        vectors = self._vectors(lags, rates)
        scores = self._run(packed, visits, margin, vectors, groups[0]["steps"])
        moved = torch.from_numpy(vectors[:2]).split([len(x.weight) for x in self.potentials], 1)
        for potential, (weight, lag) in zip(self.potentials, moved, strict=True):
            if potential.weight in lags:
                potential.weight.detach().copy_(weight)
                lags[potential.weight].copy_(lag)
        optimizer.skip(len(visits))
        return int((scores.argmax(1) != packed.questions[visits, 1]).sum())

    def _vectors(self, lags: Mapping[Tensor, Tensor], rates: Mapping[Tensor, float]) -> np.ndarray:
        columns = []
        for each in self.potentials:
            zeros = torch.zeros_like(each.scale, dtype=torch.float64)
            lag, rate = lags.get(each.weight, zeros), zeros + rates.get(each.weight, 0)
            columns.append(torch.stack([each.weight.detach(), lag, each.scale, each.prior, rate]))
        return torch.cat(columns, 1).numpy()

    @staticmethod
    def _run(
        packed: Packed, visits: Sequence[int], margin: float, vectors: np.ndarray, steps: int
    ) -> np.ndarray:
        scores = np.full((len(visits), packed.questions[:, 0].max()), -np.inf)
        *arrays, loop = packed
        loop(*arrays, np.array(visits, np.int64), margin, vectors, steps, scores)
        return scores


def pack(form: LinearForm, questions: Sequence[Encoded], use_evidence: bool = False) -> Packed:
    """Lay the questions out once, for any number of models of this form."""
    from mc_latent.training.perceptron_loop import perceptron_loop  # Numba is slow to import.

    examples = [each.example for each in questions]
    marked = [use_evidence and bool(each.evidence) for each in examples]
    answers = [-1 if each.answer is None else each.answer for each in examples]
    facts = np.column_stack([[len(each.options) for each in examples], answers, marked])
    held = [held_to_evidence(q) if mark else q for q, mark in zip(questions, marked, strict=True)]
    free_trees, held_trees = (
        [q.variables.get(name, _NOTHING_HIDDEN) for q in each for name in form.structures]  # type: ignore[arg-type]
        for each in (questions, held)
    )
    heads, at_heads = _joined([each.heads for each in free_trees], np.int64)
    sizes, at_sizes = _joined([each.size for each in free_trees], np.int64)
    free, at_sentences = _joined([each.sentences for each in free_trees], np.int64)
    sentences = np.append(free, _joined([each.sentences for each in held_trees], np.int64)[0])
    own, nodes = np.array([each.heads.shape for each in free_trees]).T
    _, words, states = np.array([each.sentences.shape for each in free_trees]).T
    trees = np.column_stack([own, nodes, states, words, at_heads, at_sentences, at_sizes])
    trees = trees.reshape(len(questions), -1, 7)
    last_sentence = np.maximum.reduceat(free, at_sentences).reshape(len(questions), -1)
    names = list(dict.fromkeys(term.table for term in form.terms))
    rows, starts = _joined([q.features[name] for name in names for q in questions], np.float32)
    strides = np.zeros((len(questions), len(form.terms), 7), np.int64)
    for at, term in enumerate(form.terms):
        _, nodes, states = trees[:, term.scorer, :3].T
        count = last_sentence[:, term.scorer] + 1
        extents = np.column_stack([facts[:, 0], nodes, states, count, states, count])
        axes = [_STRIDES.index(axis) for axis in ("option", *AXES[term.scope])]
        strides[:, at, 0] = starts.reshape(len(names), -1)[names.index(term.table)]
        strides[:, at, np.add(axes, 1)] = _strides(questions, term, extents[:, axes])
    terms = [(t.scorer, t.scope in _EDGE_SCOPES, t.first_weight, t.width) for t in form.terms]
    order, loop = _leaves_first(free_trees, heads), perceptron_loop()
    return Packed(
        rows, strides, np.array(terms), trees, heads, order, sentences, sizes, facts, loop
    )


def _leaves_first(trees: Sequence[Variables], heads: np.ndarray) -> np.ndarray:
    """One `Schedule` checks and sorts all the trees, as a forest."""
    lengths = np.array([each.heads.shape[1] for each in trees for _ in each.heads])
    starts = np.repeat(lengths.cumsum() - lengths, lengths)
    real = [each.sentences[:, : each.heads.shape[1]].max(-1) for each in trees]
    mask = torch.from_numpy(np.concatenate(real, axis=None) >= 0)
    if (heads >= np.repeat(lengths, lengths)).any():
        raise InputError("a hidden variable's head lies outside its tree")
    forest = Schedule(torch.from_numpy(np.where(heads < 0, -1, heads + starts)), mask)
    depths = forest.on_host()[DEPTHS]
    order = np.lexsort((-depths, starts))
    return np.where(depths[order] < 0, -1, order - starts)


def _strides(questions: Sequence[Encoded], term: Term, extents: np.ndarray) -> np.ndarray:
    """An axis of length 1 is shared. The loop checks no index, so a short table stops here."""
    shapes = [each.features[term.table].shape for each in questions]
    if {(len(each), each[-1]) for each in shapes} == {(extents.shape[1] + 1, term.width)}:
        lengths: np.ndarray = np.array(shapes)
        if ((lengths[:, :-1] >= extents) | (lengths[:, :-1] == 1)).all():
            return lengths[:, :0:-1].cumprod(1)[:, ::-1] * (lengths[:, :-1] > 1)
    axes = ", ".join(("option", *AXES[term.scope]))
    raise InputError(f"table {term.table}: expected a value for each [{axes}]")


def _joined(arrays: Sequence[np.ndarray], dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """The arrays end to end, and where each starts."""
    starts = np.cumsum([0, *(each.size for each in arrays[:-1])])
    return np.concatenate(arrays, axis=None, dtype=dtype), starts


def _summands(potential: nn.Module | None) -> list:
    if potential is not None and _is(potential, SumPotential):
        return [each for part in potential for each in _summands(part)]  # type: ignore[attr-defined]
    return [] if potential is None else [potential]


def _is(module: nn.Module, kind: type) -> bool:
    """Whether it scores with the methods of `kind` itself, and no hook steps in."""
    return not has_hooks(module) and all(
        getattr(getattr(module, name, None), "__func__", None) is getattr(kind, name)
        for name in _LINEAR_IF_UNCHANGED[kind]
    )
