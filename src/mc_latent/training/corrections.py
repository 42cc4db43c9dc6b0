"""The smallest change to a trained model that gets a few corrected questions right.

The size of a change δ is how far it moves the scores of other questions, the anchors: |Jδ|², where
J is their Jacobian. Each round asks the whole model which corrections still fail, adds a linear
constraint for each, and solves for the least δ that meets all the constraints so far. While that δ
is over budget, the dearest correction is given up.

Scores are in units of their spread among the anchors' options. A likelihood would let the model
flatten all its scores cheaply, and then lose answers to the least noise.

What is given up goes into the model's `Memory`, which no unlike question feels.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import torch
from scipy.optimize import nnls
from torch import Tensor

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch, Encoded, batches
from mc_latent.model.model import Model
from mc_latent.training.lessons import Lesson, Lessons
from mc_latent.training.recipe import Recipe
from mc_latent.training.trainer import evidence_loss, learned_weights

_BUDGET = 0.02
"""The mean square change that other questions' scores may be expected to suffer.

It was chosen on MCTest's dev sets and the choosing half of the exams.
"""
_LEAD = 0.03
"""What a corrected answer is made to lead by. A third of it is accepted."""
_RIDGE = 0.1
"""Times the diagonal of JᵀJ, it stands in for the questions that no anchor resembles."""
_ROUNDS, _MEMORY_ROUNDS = 20, 4
_MAX_WEIGHTS = 100_000
"""The smallest tensors are changed, up to this many weights in all: never a whole encoder."""


class Fault(NamedTuple):
    """What is wrong with the model's verdict on one corrected question."""

    place: int
    kind: Literal["answer", "evidence"]


class _Constraint(NamedTuple):
    """gradient · δ >= bound."""

    fault: Fault
    gradient: Tensor
    bound: float


def correct(
    model: Model,
    questions: Sequence[Encoded],
    anchors: Callable[[], Sequence[Encoded]],
    recipe: Recipe,
) -> list[list[Fault]]:
    """Change the model in place. Returns the faults at the start and after each round.

    A second stage outweighs any change within the budget, so its model goes straight to the memory.
    With `recipe.only`, nothing but those weights changes.
    """
    together = Lessons(questions, recipe)
    lessons = [together.of([place], model.temperature)[0] for place in range(len(questions))]
    if model.stage and not recipe.only:
        rounds = [_faults(model, lessons)]
    else:
        rounds = _move_weights(model, lessons, anchors(), recipe)
    return [*rounds, _remember(model, lessons)] if rounds[-1] and not recipe.only else rounds


@torch.enable_grad()
def _move_weights(
    model: Model, lessons: Sequence[Lesson], anchors: Sequence[Encoded], recipe: Recipe
) -> list[list[Fault]]:
    weights = sorted(learned_weights(model, recipe).values(), key=Tensor.numel)
    while len(weights) > 1 and sum(map(Tensor.numel, weights)) > _MAX_WEIGHTS:
        weights.pop()
    solver, rounds = _Solver(model, anchors, weights), []
    while True:
        faults: dict[Fault, None] = {}
        new = []
        for place, lesson in enumerate(lessons):
            for fault, gap, fails in _gaps(model, place, lesson, solver.spread):
                faults |= {fault: None} if fails else {}
                if solver.wants(fault):
                    gradient = _gradient(gap, weights)
                    bound = float(gradient @ solver.change) - gap.item()
                    new.append(_Constraint(fault, gradient, bound))
        rounds.append(list(faults))
        if not new or len(rounds) > _ROUNDS:
            return rounds
        solver.meet(new)


@torch.no_grad()
def _remember(model: Model, lessons: Sequence[Lesson]) -> list[Fault]:
    """Put the corrections that still fail in the model's memory. Returns the faults that stay.

    Each answer is made to lead by one unit of log-odds, so that it survives a light rewording.
    """
    memory, entries = model.corrections, dict[int, int]()
    for _ in range(_MEMORY_ROUNDS):
        if not (failing := {each.place for each in _faults(model, lessons)}):
            return []
        for place in sorted(failing):
            lesson, answer = lessons[place], int(lessons[place].batch.answer)
            if place not in entries:
                support = model.first_decision(lesson.batch).support[0, answer]
                marked = lesson.is_marked and bool(lesson.marked.any())
                slot = (support.where(lesson.marked[0], -1) if marked else support).argmax()
                entries[place] = memory.add(lesson.batch, int(slot), marked, model.temperature)
            scores = model.decide(lesson.batch)[0]
            shortfall = torch.cat([scores[:answer], scores[answer + 1 :]]).max() - scores[answer]
            memory.values[entries[place], 0] += (shortfall + model.temperature).clamp(min=0)  # type: ignore[index]
    return _faults(model, lessons)


@torch.no_grad()
def _faults(model: Model, lessons: Sequence[Lesson]) -> list[Fault]:
    gaps = (gap for at, each in enumerate(lessons) for gap in _gaps(model, at, each, 1.0))
    return list(dict.fromkeys(fault for fault, _, fails in gaps if fails))


def _gaps(
    model: Model, place: int, lesson: Lesson, spread: float
) -> Iterator[tuple[Fault, Tensor, bool]]:
    """What should rise to 0, and whether the verdict is wrong rather than only too close."""
    decision, answer = model.decision(lesson.batch), int(lesson.batch.answer)
    scores = decision.scores[0] / spread
    for option, score in enumerate(scores):
        if option != answer and (lead := scores[answer] - score) < _LEAD / 3:
            yield Fault(place, "answer"), lead - _LEAD, bool(lead <= 0)
    support = decision.support[0, answer]
    if lesson.is_marked and not (support.max() > 0 and lesson.marked[0, support.argmax()]):
        # Support has no gradient. The loss that favours it is halved, round after round.
        shortfall = (model(lesson.batch) - model(lesson.held))[0, answer]
        loss = (shortfall + evidence_loss(model.scorers.values(), lesson)[0]) / spread
        yield Fault(place, "evidence"), loss.detach() / 2 - loss - _LEAD / 3, True


class _Solver:
    """Keeps the constraints, and the corrections that have been given up."""

    def __init__(self, model: Model, anchors: Sequence[Encoded], weights: list[Tensor]) -> None:
        self._model, self._weights, self._start = model, weights, _flat(weights)
        self.change, like = torch.zeros_like(self._start), model.temperature
        self._batches = [each.to(like.device, like.dtype) for each in batches(anchors, 8)]
        singles = (each.to(like.device, like.dtype) for each in batches(anchors, 1))
        rows = [_gradient(score, weights) for each in singles for score in self._centred(each)]
        if not any(row.any() for row in rows):
            raise InputError("this model cannot be taught: no weight that it learns moves a score")
        self._scores = self._anchor_scores()
        self.spread = float(self._scores.std()) or 1.0
        self._unit = self.spread * len(rows) ** 0.5
        self._jacobian = torch.stack(rows) / self._unit
        # The more the weights outnumber the rows, the more of a change the anchors cannot see.
        self._unseen = len(self._start) / (len(self._start) + len(rows))
        own = self._jacobian.square().sum(0)
        self._diagonal = own + self._unseen * own.mean()
        inner = self._jacobian / self._diagonal @ self._jacobian.T + _RIDGE * torch.eye(len(rows))
        self._projection = torch.linalg.solve(inner, self._jacobian / self._diagonal)
        self._constraints: list[_Constraint] = []
        self._given_up: set[Fault] = set()

    def wants(self, fault: Fault) -> bool:
        """The evidence for an answer that was given up is given up too."""
        return not self._given_up & {fault, Fault(fault.place, "answer")}

    def meet(self, new: Sequence[_Constraint]) -> None:
        """Move the weights to the least change that meets all the constraints still wanted."""
        self._constraints += new
        self._given_up |= {each.fault for each in new if not each.gradient.any()}
        faults, rows, bounds = zip(*self._constraints, strict=True)
        gradients, needed = torch.stack(rows), torch.tensor(bounds, dtype=torch.float64)
        # Each gradient times the inverse of JᵀJ + the ridge, by Woodbury's identity.
        directions = gradients / self._diagonal
        directions = (directions - directions @ self._jacobian.T @ self._projection) / _RIDGE
        # The jitter keeps constraints that contradict each other finite, but the dearest.
        kernel = gradients @ directions.T + 1e-2 * torch.eye(len(faults))
        while kept := [at for at, fault in enumerate(faults) if self.wants(fault)]:
            # The dual problem, as non-negative least squares.
            root = torch.linalg.cholesky(kernel[kept][:, kept], upper=True)
            target = torch.linalg.solve_triangular(root.T, needed[kept, None], upper=False)[:, 0]
            multipliers = torch.from_numpy(nnls(root, target, maxiter=100 * len(kept))[0])
            self._move(multipliers @ directions[kept])
            unseen = self._unseen * self._diagonal @ self.change.square()
            if unseen <= _BUDGET:
                seen = ((self._anchor_scores() - self._scores) / self._unit).square().sum()
                if seen + unseen <= _BUDGET:
                    return
            costs: Counter[Fault] = Counter()
            for at, share in zip(kept, (multipliers * needed[kept]).tolist(), strict=True):
                costs[faults[at]] += share
            self._given_up.add(costs.most_common(1)[0][0])
        self._move(torch.zeros_like(self.change))

    def _move(self, change: Tensor) -> None:
        self.change, sizes = change, [each.numel() for each in self._weights]
        for weight, value in zip(self._weights, (self._start + change).split(sizes), strict=True):
            weight.detach().copy_(value.view_as(weight))

    @torch.no_grad()
    def _anchor_scores(self) -> Tensor:
        return _flat(list(map(self._centred, self._batches)))

    def _centred(self, batch: Batch) -> Tensor:
        """The scores of all the real options, less each question's mean."""
        scores, real = self._model(batch).where(batch.option_mask, 0), batch.option_mask
        return (scores - scores.sum(1, True) / real.sum(1, True))[real]


def _gradient(value: Tensor, weights: list[Tensor]) -> Tensor:
    if not value.requires_grad:
        return _flat(weights) * 0
    return _flat(torch.autograd.grad(value, weights, retain_graph=True, materialize_grads=True))


def _flat(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.detach().flatten().cpu().double() for each in tensors])
