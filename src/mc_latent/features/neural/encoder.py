"""A pretrained encoder's states for the words of a sentence, at several depths."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from boltons.iterutils import chunked
from torch import Tensor, nn

from mc_latent.features.padding import pad
from mc_latent.features.terms import Text, folded
from mc_latent.features.tokens import pool_wordpieces
from mc_latent.text.pretrained import Precision, PretrainedFiles, dtype_for

DEPTHS = 4
"""States are read at the embeddings, and after one, two and three thirds of the layers."""

_WINDOW_WORDS = 96
"""A longer sentence is read in parts, so that time stays linear and every word gets a state."""
_BATCH_PIECES = 256
"""Enough to keep a CPU busy. Texts are sorted by length, so small batches hold little padding."""


class Phrase(NamedTuple):
    """The tokens `first:stop` of a text, which the encoder reads with nothing around them."""

    text: Text
    first: int
    stop: int

    @classmethod
    def whole(cls, text: Text) -> "Phrase":
        return cls(text, 0, len(text.tokens))


class States(NamedTuple):
    """Unit vectors for one phrase."""

    words: Tensor
    """[DEPTHS, tokens, width]"""
    whole: Tensor
    """[width]: the direction of the mean of the last layer."""


class Encoder:
    """A Hugging Face encoder, by name or folder. Its weights load when a text needs them."""

    def __init__(self, name: str, precision: Precision) -> None:
        self.files = PretrainedFiles(name, "encoder")
        self.dtype = dtype_for(torch.device("cpu"), precision)
        if self.files.config.is_encoder_decoder:
            raise self.files.error("expected an encoder such as BERT, not an encoder-decoder")
        if not self.files.tokenizer.is_fast:
            raise self.files.error("its tokenizer gives no character offsets")

    def load(self, dtype: torch.dtype) -> Any:
        """A new copy of the network."""
        return self.files.network("AutoModel", dtype, unused=("pooler.",))

    def states(self, phrases: Sequence[Phrase], network: nn.Module | None = None) -> list[States]:
        """From the frozen network, or from a copy that is being fine-tuned."""
        parts = [chunked(range(first, stop), _WINDOW_WORDS) or [[]] for _, first, stop in phrases]
        windows = [
            _spelt(phrase.text, tokens, self.files.legible)
            for phrase, part in zip(phrases, parts, strict=True)
            for tokens in part
        ]
        found = iter(self._run(network or self._frozen, windows))
        unit, states = nn.functional.normalize, []
        for part in parts:
            words, sums = zip(*(next(found) for _ in part), strict=True)
            states.append(States(torch.cat(words, 1), unit(torch.stack(sums).sum(0), dim=-1)))
        return states

    def _run(
        self, network: Any, windows: Sequence[tuple[str, np.ndarray]]
    ) -> list[tuple[Tensor, Tensor]]:
        """For each window, its words' states, and the sum of its pieces' last states."""
        pieces = self.files.tokenizer(
            [text for text, _ in windows],
            truncation=True,
            max_length=self.files.max_tokens,
            return_offsets_mapping=True,
        )
        ids, offsets, found = pieces["input_ids"], pieces["offset_mapping"], {}

        def padded(rows: list[Any], fill: int) -> Tensor:
            return torch.from_numpy(pad(list(map(np.asarray, rows)), fill)).to(network.device)

        for group in _like_lengths(list(map(len, ids))):
            tokens = padded([ids[n] for n in group], -1)
            real, filler = tokens >= 0, self.files.tokenizer.pad_token_id or 0
            layers = network(
                tokens.where(real, filler), attention_mask=real.long(), output_hidden_states=True
            ).hidden_states
            depths = np.linspace(0, len(layers) - 1, DEPTHS).round().astype(int)
            states = torch.stack([layers[depth] for depth in depths]).float()
            spans = padded([windows[n][1] for n in group], -1)
            words = pool_wordpieces(states, padded([offsets[n] for n in group], 0), spans)
            words = nn.functional.normalize(words, dim=-1)
            sums = (states[-1] * real[..., None]).sum(1)
            for row, n in enumerate(group):
                found[n] = words[:, row, : len(windows[n][1])], sums[row]
        return [found[n] for n in range(len(windows))]

    @cached_property
    def _frozen(self) -> Any:
        return self.load(self.dtype).requires_grad_(False)


@lru_cache(maxsize=2)
def shared_encoder(name: str, precision: Precision) -> Encoder:
    """One copy for all the folds, seeds and readers of a process."""
    return Encoder(name, precision)


def _spelt(
    text: Text, tokens: Sequence[int], legible: Callable[[str], str]
) -> tuple[str, np.ndarray]:
    """The tokens with pronouns spelt as their referents, and each one's [start, end] there."""
    written, spans = "", []
    for index in tokens:
        token, word = text.tokens[index], text.spellings[index]
        word = legible(folded(word) if word[:1].isdigit() else word)  # "1,000" is "1000".
        written += " " * bool(written and token.start > text.tokens[index - 1].end)
        spans.append((len(written), len(written) + len(word)))
        written += word + "'s" * (index in text.referents and token.tag == "PRP$")
    return written or ".", np.array(spans, int).reshape(-1, 2)


def _like_lengths(lengths: Sequence[int]) -> list[list[int]]:
    groups: list[list[int]] = [[]]
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if groups[-1] and (len(groups[-1]) + 1) * lengths[index] > _BATCH_PIECES:
            groups.append([])
        groups[-1].append(index)
    return groups
