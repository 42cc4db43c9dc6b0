"""T5's first output token, from transformers' weights, without the work that only generating needs.

Each prompt is encoded alone, so nothing is padded. The decoder takes one step, so its
self-attention has one position to choose from, and its cross-attention projects one query in place
of every token's key and value.
"""

from collections.abc import Callable, Sequence
from math import pi, sqrt
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Watch = Callable[[int, Tensor], None]


def encode(network: Any, tokens: Sequence[int], watch: Watch) -> Tensor:
    """A prompt's states [L, D]. `watch` is shown each layer's index and attention [heads, L, L]."""
    encoder = network.encoder
    states = encoder.embed_tokens(torch.tensor(tokens, device=network.device))
    first = encoder.block[0].layer[0].SelfAttention
    bias = first.compute_bias(len(tokens), len(tokens))[0].contiguous()
    for depth, block in enumerate(encoder.block):
        attending, feeding = block.layer
        attention, normed = attending.SelfAttention, _norm(attending.layer_norm, states)
        query, key, value = (
            project(normed).unflatten(-1, (attention.n_heads, -1)).transpose(0, 1).contiguous()
            for project in (attention.q, attention.k, attention.v)
        )
        # Given a bias, torch's fused attention takes twice as long on a CPU.
        weights = (query @ key.mT).add_(bias).softmax(-1)
        watch(depth, weights)
        mixed = (weights @ value).transpose(0, 1).flatten(1)
        states = _feed(network, feeding, states + attention.o(mixed))
    return _norm(encoder.final_layer_norm, states)


def decode(
    network: Any, encoded: Sequence[Tensor], start_token: int, watch: Watch | None = None
) -> Tensor:
    """[prompts, D]: what the output layer reads.

    `watch` is shown each layer's index and its attention [heads, L] to the first prompt.
    """
    decoder = network.decoder
    # With a spare row, a lone prompt takes the kernels, and the rounding, of a batch.
    encoded = [*encoded, encoded[0][:1]]
    states = decoder.embed_tokens(torch.full((len(encoded),), start_token, device=network.device))
    for depth, block in enumerate(decoder.block):
        attending, crossing, feeding = block.layer
        attention = attending.SelfAttention
        states = states + attention.o(attention.v(_norm(attending.layer_norm, states)))
        cross = crossing.EncDecAttention
        keys, values = (
            each.weight.unflatten(0, (cross.n_heads, -1)) for each in (cross.k, cross.v)
        )
        queries = cross.q(_norm(crossing.layer_norm, states)).unflatten(-1, (cross.n_heads, -1))
        probes = (queries.transpose(0, 1) @ keys).transpose(0, 1)
        if watch:
            watch(depth, (probes[0].float() @ encoded[0].float().T).softmax(-1))
        pooled = [
            functional.scaled_dot_product_attention(
                probe[None, None], memory[None, None], memory[None, None], scale=1.0
            )[0, 0]
            for probe, memory in zip(probes, encoded, strict=True)
        ]
        mixed = (torch.stack(pooled, 1) @ values.mT).transpose(0, 1).flatten(1)
        states = _feed(network, feeding, states + cross.o(mixed))
    scale = network.model_dim**-0.5 if network.config.scale_decoder_outputs else 1
    return _norm(decoder.final_layer_norm, states[:-1].float()) * scale


def _norm(layer: Any, states: Tensor) -> Tensor:
    weight = layer.weight.to(states.dtype)
    return functional.rms_norm(states, weight.shape, weight, layer.variance_epsilon)


def _feed(network: Any, layer: Any, states: Tensor) -> Tensor:
    dense, normed = layer.DenseReluDense, _norm(layer.layer_norm, states)
    if not (network.config.is_gated_act and network.config.dense_act_fn == "gelu_new"):
        return states + dense(normed)
    # GELU's tanh approximation, by 1 + tanh(u) = 2 sigmoid(2u): a quarter of the time on a CPU.
    gate, twice = dense.wi_0(normed), 2 * sqrt(2 / pi)
    opened = (gate * gate).mul_(0.044715 * twice).add_(twice).mul_(gate).sigmoid_().mul_(gate)
    return states + dense.wo(opened.mul_(dense.wi_1(normed)))
