"""A batch's words with their character offsets, and an encoder's wordpieces pooled into them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mc_latent.features.padding import pad
from mc_latent.text.document import Document


@dataclass(frozen=True)
class Tokens:
    """One text for each question, or for each of its options, of up to T tokens. -1 is padding."""

    texts: list[list[str]]
    """By question, then option."""
    words: list[list[list[str]]]
    """By question, option and token."""
    offsets: Tensor
    """[Q, O or 1, T, 2]: each token's start and end in its text."""
    heads: Tensor
    """[Q, O or 1, T]: each token's head; -1 at a root."""

    @property
    def mask(self) -> Tensor:
        """[Q, O or 1, T]: True at real tokens."""
        return self.offsets[..., 0] >= 0


def tokens_of(documents: Sequence[Sequence[Document]], device: torch.device) -> Tokens:
    def rows(document: Document) -> np.ndarray:
        return np.array([(t.start, t.end, t.head) for t in document.tokens], int).reshape(-1, 3)

    table = pad([pad(list(map(rows, texts)), -1) for texts in documents], -1)
    values = torch.from_numpy(table).to(device, non_blocking=True)
    return Tokens(
        [[text.text for text in texts] for texts in documents],
        [[[token.text for token in text.tokens] for text in texts] for texts in documents],
        values[..., :2],
        values[..., 2],
    )


def pool_wordpieces(states: Tensor, pieces: Tensor, words: Tensor) -> Tensor:
    """The mean state of the wordpieces that overlap each word; zeros if none does.

    Args:
        states: `[..., P, D]`, an encoder's output.
        pieces: `[..., P, 2]`, its tokenizer's `offset_mapping`. Empty spans, as special tokens and
            padding have, belong to no word.
        words: `[..., W, 2]`, offsets in the same text, such as `Tokens.offsets`. Sentences' offsets
            give sentence states.

    Examples:
        >>> pieces = torch.tensor([[0, 0], [0, 2], [2, 5], [6, 9]])  # [CLS] he ##ron ran
        >>> states = torch.tensor([[9.0], [1.0], [3.0], [5.0]])
        >>> pool_wordpieces(states, pieces, torch.tensor([[0, 5], [6, 9], [-1, -1]]))
        tensor([[2.],
                [5.],
                [0.]])
    """
    pieces, words = pieces.to(states.device)[..., None, :, :], words.to(states.device)[..., None, :]
    start, end = pieces[..., 0].maximum(words[..., 0]), pieces[..., 1].minimum(words[..., 1])
    overlaps = (start < end).to(states.dtype)
    return overlaps @ states / overlaps.sum(-1, keepdim=True).clamp(min=1)
