"""DeBERTa-v3's classification, from transformers' weights, without the work that it repeats.

The positions' keys and queries are projected once, not at every call, and a pair is scored against
only the distances that occur in it. Pairs lie end to end, so nothing is padded, and the last layer
computes only the token that is classified.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


def is_version_3(config: Any) -> bool:
    """Whether a model has the shape that `Deberta` assumes."""
    return (
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type) == {"c2p", "p2c"}
        and not (config.position_biased_input or config.type_vocab_size)
        and not getattr(config, "conv_kernel_size", 0)
    )


class Deberta:
    """Wraps a `DebertaV2ForSequenceClassification` whose weights no longer change."""

    def __init__(self, network: Any) -> None:
        self._network, self._heads = network, network.config.num_attention_heads
        self._encoder = network.deberta.encoder
        positions = self._encoder.get_rel_embedding()
        attentions = [layer.attention.self for layer in self._encoder.layer]
        self._positions = [
            (self._split(each.query_proj(positions)), self._split(each.key_proj(positions)))
            for each in attentions
        ]

    def __call__(self, pairs: Sequence[Sequence[int]]) -> Tensor:
        """[pairs, labels]"""
        network, lengths = self._network, list(map(len, pairs))
        tokens = torch.tensor([[token for pair in pairs for token in pair]], device=network.device)
        states = network.deberta.embeddings(tokens)[0]
        span = len(self._positions[0][0][0]) // 2
        offsets = self._encoder.get_rel_pos(states[None, : max(lengths)])[0]
        distances = (offsets + span).clamp(0, 2 * span - 1)
        for layer, (asking, asked) in zip(self._encoder.layer, self._positions, strict=True):
            attention = layer.attention.self
            projections = attention.query_proj, attention.key_proj, attention.value_proj
            projected = (self._split(each(states)).split(lengths, 1) for each in projections)
            mixed = [
                _attend(query, key, value, asking, asked, distances)
                for query, key, value in zip(*projected, strict=True)
            ]
            if layer is self._encoder.layer[-1]:
                mixed = [each[:1] for each in mixed]
                states = torch.stack([each[0] for each in states.split(lengths)])
            states = layer.attention.output(torch.cat(mixed), states)
            states = layer.output(layer.intermediate(states), states)
        return network.classifier(network.pooler(states[:, None]))

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self._heads, -1)).transpose(0, 1).contiguous()


def _attend(
    query: Tensor, key: Tensor, value: Tensor, asking: Tensor, asked: Tensor, distances: Tensor
) -> Tensor:
    """One pair's [L, D], from [heads, L, width] and the positions' queries and keys."""
    heads, length, width = query.shape
    distances = distances[:length, :length]
    low, high = int(distances[0, -1]), int(distances[-1, 0]) + 1
    index = (distances - low).expand(heads, -1, -1)
    scores = query @ key.mT
    scores += (query @ asked[:, low:high].mT).gather(2, index)
    scores += (asking[:, low:high] @ key.mT).gather(1, index)
    return (scores.mul_((3 * width) ** -0.5).softmax(-1) @ value).transpose(0, 1).flatten(1)
