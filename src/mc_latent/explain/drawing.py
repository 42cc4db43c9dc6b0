"""Anyone's alignment as a picture, from tensors and the user's own words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import isfinite
from pathlib import Path

import torch

from mc_latent.errors import InputError
from mc_latent.explain.facts import Arc, Sentence, Word, WordAlignment
from mc_latent.explain.formatting import Numbers, clip
from mc_latent.explain.grid import WORD_CHARACTERS, make_grid, worst_shortfall
from mc_latent.explain.marks import MarkedText
from mc_latent.explain.rendering import render, styled
from mc_latent.scorers.placement import Placement
from mc_latent.struct import Schedule, TreeCRF


@dataclass(frozen=True, repr=False)
class Drawing:
    """One tree's best alignment. It shows itself in Jupyter."""

    places: MarkedText
    support: WordAlignment
    score: float

    def to_html(self, path: str | Path | None = None) -> str:
        """The picture, needing no script or network. With `path`, also save it as a page."""
        worst = worst_shortfall([self.support])
        grid = make_grid(self.places, self.support, Numbers.to_fit([0, worst]))
        picture = render("drawing.html", grid=grid, worst=worst, score=self.score)
        return styled(picture, repr(self), " ".join(w.text for w in self.support.words), path)

    def __repr__(self) -> str:
        placed = ((word.text, word.sentence) for word in self.support.words if word.sentence)
        return "\n".join(
            f"{clip(text, 20)} → {n}  {clip(self.places.sentence(n), 70)}" for text, n in placed
        )

    def _repr_html_(self) -> str:
        return self.to_html()


@torch.no_grad()
def draw(
    result: Placement | TreeCRF,
    words: Sequence[str],
    places: Sequence[str],
    index: int | tuple[int, ...] = 0,
) -> Drawing:
    """Draw one tree: its words and arcs, each word's best place, and the cost of moving it.

    Args:
        result: What a `TreeAligner` returned, or a `TreeCRF`.
        words: That tree's words, one for each node. Padding at the end can be left out.
        places: Its sentences, tokens or labels, one for each state; likewise. The picture numbers
            them from 1.
        index: Which tree of a batch: an index for each batch dimension, or one number that counts
            through them all, as `flatten` does.

    Examples:
        >>> crf = TreeCRF(torch.eye(2), None, heads=torch.tensor([1, -1]))
        >>> draw(crf, ["dogs", "bark"], ["NOUN", "VERB"])
        dogs → 1  NOUN
        bark → 2  VERB
    """
    tree = _one_tree(result, index)
    cells = tree.max_marginals.isfinite()
    if not isfinite(score := tree.scores.item()):
        raise InputError(f"index {index}: this tree has no alignment; its best score is {score}")
    words, places = _texts("words", words, cells.any(1)), _texts("places", places, cells.any(0))
    starts = accumulate((len(text) for text in places), initial=0)
    spans = [(start, start + len(text)) for start, text in zip(starts, places, strict=False)]
    rows = zip(
        tree.places.tolist(), tree.max_marginals.tolist(), tree.word_scores.tolist(), strict=True
    )
    placed = [
        Word(
            text,
            sentence=place + 1,
            match=spans[place] if 0 < len(places[place].strip()) <= WORD_CHARACTERS else None,
            max_marginals={n: each for n, each in enumerate(scores, 1) if isfinite(each)},
            share=share,
        )
        if place >= 0
        else Word(text)
        for text, (place, scores, share) in zip(words, rows, strict=False)
    ]
    heads = zip(tree.schedule.heads.tolist(), tree.arc_scores.tolist(), strict=True)
    arcs = [Arc(head, n, "", share) for n, (head, share) in enumerate(heads) if head >= 0]
    sentences = [Sentence(number, *span) for number, span in enumerate(spans, 1)]
    return Drawing(MarkedText("".join(places), sentences), WordAlignment(placed, arcs), score)


def _one_tree(result: Placement | TreeCRF, index: int | tuple[int, ...]) -> Placement:
    if not isinstance(result, Placement | TreeCRF):
        raise InputError(
            f"expected a TreeAligner's result or a TreeCRF, got {type(result).__name__}"
        )
    crf = result if isinstance(result, TreeCRF) else result.distribution
    batch, potentials = crf.batch_shape, crf._potentials
    trees = torch.arange(batch.numel()).view(batch if isinstance(index, tuple) else -1)
    try:
        at = torch.unravel_index(trees[index].view(()), batch) if batch or index else ()
    except (IndexError, RuntimeError):
        raise InputError(f"index {index}: not one tree of a batch of {list(batch)}") from None
    nodes, states = potentials.node.shape[-2:]

    def picked(values: torch.Tensor, *shape: int) -> torch.Tensor:
        return values.expand(*batch, *shape)[tuple(map(int, at))].cpu()

    _, heads, depths = picked(potentials.schedule.table, 3, nodes)  # -1 at padding.
    node = picked(potentials.node, nodes, states)
    edge = None if potentials.edge is None else picked(potentials.edge, nodes, states, states)
    candidates = torch.arange(states).where(depths[:, None] >= 0, -1)
    return Placement(node, edge, Schedule(heads, depths >= 0), None, candidates, states)


def _texts(name: str, given: Sequence[str], is_real: torch.Tensor) -> list[str]:
    """As text, which spaCy's tokens and spans are not yet."""
    if isinstance(given, str) or any(isinstance(each, list | tuple) for each in given):
        raise InputError(f"{name}: expected one list of texts, those of the tree that is drawn")
    least, most = max(is_real.nonzero().flatten().tolist(), default=-1) + 1, len(is_real)
    if not least <= len(given) <= most:
        expected = most if least == most else f"{least} to {most}"
        raise InputError(f"{name}: expected {expected} texts for this tree, got {len(given)}")
    return list(map(str, given))
