"""What is special to chains: their heads, the rules of tagging schemes, and decoding for ONNX."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor

from mc_latent.errors import InputError, brief
from mc_latent.struct.internals import scan

_TAG = re.compile(r"O|[BIES](-.+)?")


def chain_heads(size: int, mask: Tensor | None) -> Tensor:
    """Each node's head is the last real node before it."""
    if not isinstance(mask, Tensor) or mask.shape[-1:] != (size,):  # `Schedule` refuses a bad one
        return torch.arange(-1, size - 1, device="cpu")
    last_real = torch.arange(size, device=mask.device).where(mask != 0, -1).cummax(-1).values
    return torch.nn.functional.pad(last_real, (1, 0), value=-1)[..., :-1]


def tagging_rules(tags: Sequence[str]) -> tuple[list[list[bool]], list[bool], list[bool]]:
    """Which tag may follow which, which may come first, and which last."""
    for n, tag in enumerate(tags):
        if not isinstance(tag, str) or not _TAG.fullmatch(tag) or tag in tags[:n]:
            raise InputError(
                f"tags[{n}]: expected distinct tags like 'O', 'B-PER', 'I-PER', 'E-PER' or "
                f"'S-PER', got {brief(tag)}"
            )
    closes = any(tag[0] in "ES" for tag in tags)  # BIOES
    first, last = [tag[0] not in "IE" for tag in tags], [not closes or t[0] in "OES" for t in tags]
    follows = [
        [
            ends if starts else a[0] in "BI" and a[1:] == b[1:]
            for b, starts in zip(tags, first, strict=True)
        ]
        for a, ends in zip(tags, last, strict=True)
    ]
    for tag, starts, ends in zip(tags, first, last, strict=True):
        for needed in ["B" + tag[1:]] * (not starts) + ["E" + tag[1:]] * (not ends):
            if needed not in tags:
                raise InputError(f"tags: {tag!r} can never be used without {needed!r}")
    return follows, first, last


def viterbi(
    emissions: Tensor, mask: Tensor | None, edge: Tensor, root: Tensor, leaf: Tensor
) -> Tensor:
    """`TreeCRF.argmax` on chains, ties included, in operations that ONNX has."""
    real = torch.ones_like(emissions[..., 0], dtype=torch.bool) if mask is None else mask != 0
    scores, real = emissions.movedim(-2, 0), real.expand(emissions.shape[:-1]).movedim(-1, 0)

    def send(message: Tensor, node: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        belief = node[0] + message
        return (edge + belief.unsqueeze(-2)).amax(-1).where(node[1][..., None], message), belief

    def choose(row: Tensor, node: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        state = (row + node[0]).argmax(-1)
        return torch.embedding(edge, state).where(node[1][..., None], row), state

    zeros = emissions.new_zeros(scores.shape[1:])
    beliefs = scan(send, zeros + leaf, (scores.flip(0), real.flip(0)))[1].flip(0)
    states = scan(choose, zeros + root, (beliefs, real))[1]
    spoilt = (scores.isnan().any(-1) & real).any(0)
    return states.where(real & ~spoilt, -1).movedim(0, -1)
