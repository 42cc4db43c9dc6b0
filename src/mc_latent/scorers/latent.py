"""What the latent scorers share: potentials in, exact inference, alignments out."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.structures import Structure
from mc_latent.scorers.contract import Alignment, Inference
from mc_latent.scorers.potentials import reset_children
from mc_latent.struct import TreeCRF


class LatentScorer(nn.Module):
    """Scores each option by the best assignment of a structure's hidden variables.

    `node` and `edge` are any modules from `(batch, trees)` to scores that broadcast to
    [Q, O, N, K] and [Q, O, N, K, K]. Both are divided by the tree's number of words, so that a long
    option gains nothing by its length.
    """

    reset_parameters = reset_children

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

    def potentials(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The node and edge scores. Override this where the two share their work."""
        trees = batch.trees[self.structure.name]
        is_read = trees.has_edges or self.node is None
        edge = self.edge(batch, trees) if self.edge is not None and is_read else None
        if self.node is None:
            return edge.new_zeros(()).expand(edge.shape[:-1]), edge  # type: ignore[union-attr]
        return self.node(batch, trees), edge

    def align(self, batch: Batch) -> Alignment:
        """Each word's support sentence, and its max-marginal for every sentence."""
        trees, (node, edge) = batch.trees[self.structure.name], self.potentials(batch)
        node = torch.where(trees.allowed, node, -torch.inf)
        if node.shape[-3] != (options := batch.option_mask.shape[1]):
            node = node.expand(*node.shape[:-3], options, -1, -1)
        count = batch.sentences.shape[1]
        return Alignment(
            node, edge, trees.schedule, trees.size, trees.sentences, count, self.structure, trees
        )

    def distribution(self, batch: Batch) -> TreeCRF:
        """The model over hidden variables. Its `max`, of shape [Q, O], is this scorer's score."""
        return self.align(batch).distribution

    def forward(self, batch: Batch, marginalize: bool = False) -> Tensor:
        """[Q, O] scores. `marginalize` sums the hidden variables out instead of maximising."""
        alignment = self.align(batch)
        return alignment.distribution.log_partition if marginalize else alignment.scores

    def support(self, batch: Batch, alignment: Alignment) -> Tensor:
        """[Q, O, S]: one point for each option, shared by its words."""
        return alignment.support()

    def infer(self, batch: Batch) -> Inference:
        """The scores, with the alignment and the support behind them."""
        alignment = self.align(batch)
        scores = alignment.scores if type(self).forward is LatentScorer.forward else self(batch)
        return Inference(scores, self.support(batch, alignment), alignment)
