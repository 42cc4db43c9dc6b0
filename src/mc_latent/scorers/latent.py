"""What the latent scorers share: potentials in, exact inference by `TreeCRF`, alignments out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.structures import Structure
from mc_latent.struct import TreeCRF


@dataclass(frozen=True)
class Alignment:
    """The best support for each of W words, for Q questions and O options. -1 is padding."""

    words: Tensor
    """[Q, O, W]: each word's token index in its own text."""
    sentences: Tensor
    """[Q, O, W]: its sentence, as an index into `Batch.sentences`."""
    occurrences: Tensor
    """[Q, O, W]: the passage token that it matches."""
    _max_marginals: Callable[[], Tensor] = field(repr=False)

    @cached_property
    def max_marginals(self) -> Tensor:
        """[Q, O, W, S]: the scorer's best score with the word in each sentence, or -inf.

        They take a second pass, so they are computed on first use.
        """
        return self._max_marginals()


class LatentScorer(nn.Module):
    """Scores each option by the best assignment of a structure's hidden variables.

    `node` and `edge` are any modules from `(batch, trees)` to scores that broadcast to
    [Q, O, N, K] and [Q, O, N, K, K]. A tree's score is divided by its number of words.
    """

    def __init__(
        self, structure: Structure, node: nn.Module | None, edge: nn.Module | None
    ) -> None:
        super().__init__()
        if node is None and edge is None:
            raise ValueError("a latent scorer needs a node or an edge potential")
        self.structure = structure
        self.inputs = (structure,)
        self.node = node
        self.edge = edge

    def distribution(self, batch: Batch) -> TreeCRF:
        """The model over hidden variables, with batch shape [Q, O]."""
        trees = batch.trees[self.structure.name]
        edge = None if self.edge is None else self.edge(batch, trees)
        if self.node is not None:
            node = self.node(batch, trees)
        else:
            node = edge.new_zeros(()).expand(edge.shape[:-1])  # type: ignore[union-attr]
        node = torch.where(trees.allowed, node, -torch.inf)
        if edge is None:
            # A root's edge is never read, and filling it would take K² for K in the thousands.
            blank = node.new_zeros if (trees.heads >= 0).any() else node.new_empty
            edge = blank((1, node.shape[-1], node.shape[-1]))
        return TreeCRF(node, edge, trees.schedule)

    def forward(self, batch: Batch, marginalize: bool = False) -> Tensor:
        """[Q, O] scores. `marginalize` sums the hidden variables out instead of maximising."""
        crf = self.distribution(batch)
        scores = (crf.log_partition if marginalize else crf.max) / self._size(batch)
        return scores.expand(*scores.shape[:-1], batch.option_mask.shape[-1])

    def align(self, batch: Batch) -> Alignment:
        """Each word's support sentence, and its max-marginal for every sentence."""
        trees, crf = batch.trees[self.structure.name], self.distribution(batch)
        shape = (*batch.option_mask.shape, *trees.sentences.shape[2:])
        sentences = trees.sentences.expand(shape)
        states = crf.argmax.clamp(min=0)[..., None].expand(*shape[:-1], 1)

        def max_marginals() -> Tensor:
            by_state = (crf.max_marginals / self._size(batch)[..., None, None]).expand(shape)
            by_sentence = by_state.new_full((*shape[:-1], batch.sentences.shape[1]), -torch.inf)
            by_state = by_state.masked_fill(sentences < 0, -torch.inf)
            return by_sentence.scatter_reduce(-1, sentences.clamp(min=0), by_state, "amax")

        return Alignment(
            trees.words.expand(shape[:-1]),
            sentences.gather(-1, states).squeeze(-1),
            trees.occurrences.expand(shape).gather(-1, states).squeeze(-1),
            max_marginals,
        )

    def _size(self, batch: Batch) -> Tensor:
        return batch.trees[self.structure.name].size
