"""What a scorer is: an `nn.Module` whose `forward(batch)` gives [questions, options] scores.

Everything else is optional:

- `inputs` lists the tables and structures that it reads from a batch.
- `forward(batch, marginalize=True)` sums its hidden variables out instead of maximising.
- `infer(batch)` gives an `Inference`: `forward`'s scores, with what lies behind them.
- `evidence_loss(batch, marked)` gives [Q] losses for the marked [Q, S] sentences, or None. Under a
  softmax or likelihood it replaces holding the scorer's alignments to them.
- `description` says in one line what it does, for pictures.
- `match_strength(batch)`, from 0 to 1 for each state, lets pictures tell a word that found a match
  from one that only had to go somewhere.
- `overrule(scores, batch, temperature)` adds to its part once the sum and VOTE are known.
"""

import inspect
from dataclasses import dataclass

from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.features.inputs import Input
from mc_latent.features.structures import Structure
from mc_latent.features.trees import Trees
from mc_latent.scorers.placement import Placement


@dataclass(frozen=True, eq=False)
class Alignment(Placement):
    """The best support for each of W words, for Q questions and O options. -1 is padding.

    Its places are the sentences of `Batch.sentences`, so `max_marginals` is [Q, O, W, S].
    """

    structure: Structure
    trees: Trees

    @property
    def words(self) -> Tensor:
        """[Q, O, W]: each word's token index in its own text."""
        return self.trees.words.expand_as(self.places)

    @property
    def sentences(self) -> Tensor:
        """[Q, O, W]: its sentence, as an index into `Batch.sentences`."""
        return self.places

    @property
    def occurrences(self) -> Tensor:
        """[Q, O, W]: the passage token that it matches."""
        return self.at_best(self.trees.occurrences)

    def support(self, weights: Tensor | None = None) -> Tensor:
        """[Q, O, S]: one point, shared among the aligned words evenly or by `weights` [Q, O, W].

        An option that scores 0 has gained nothing from its places, and so has no support.
        """
        aligned = ((self.places >= 0) & (self.scores != 0)[..., None]).to(self.node.dtype)
        points = nn.functional.normalize(aligned if weights is None else aligned * weights, 1, -1)
        nothing = points.new_zeros(*points.shape[:-1], self.place_count)
        return nothing.scatter_add(-1, self.places.clamp(min=0), points)


@dataclass(frozen=True)
class Inference:
    """A scorer's verdict on a batch."""

    scores: Tensor
    """[Q, O]"""
    support: Tensor | None = None
    """[Q, O, S]: how much each sentence supports each option; about one point in all."""
    alignment: Alignment | None = None


def infer(scorer: nn.Module, batch: Batch) -> Inference:
    """Any scorer's verdict."""
    own = getattr(scorer, "infer", None)
    return own(batch) if own else Inference(score(scorer, batch))


def score(scorer: nn.Module, batch: Batch, marginalize: bool = False) -> Tensor:
    """Any scorer's scores. One with nothing to sum out ignores `marginalize`."""
    sums = marginalize and "marginalize" in inspect.signature(scorer.forward).parameters
    scores = scorer(batch, marginalize=True) if sums else scorer(batch)
    questions, options = batch.option_mask.shape
    if getattr(scores, "shape", ())[-2:] not in ((questions, options), (questions, 1)):
        raise InputError(
            f"{type(scorer).__name__}: expected scores [questions, options], here "
            f"{[questions, options]}, got {list(getattr(scores, 'shape', ())) or type(scores)}"
        )
    return scores


def inputs_of(model: nn.Module) -> list[Input]:
    """What a model needs in its batches: the `inputs` of all its modules."""
    return [entry for module in model.modules() for entry in getattr(module, "inputs", ())]
