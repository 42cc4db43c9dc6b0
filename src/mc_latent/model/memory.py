"""The corrections that no small change of the weights could make, as a part of their own."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import pairwise
from struct import unpack
from typing import Any

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.terms import Text

_WIDTH = 512
_UNLIKE = 0.6
"""The cosine of two texts' words under which a correction to one says nothing of the other."""


class Memory(nn.Module):
    """Adds to an option where question, option and a sentence have a corrected one's words.

    It holds hashes of those words, and no text. While it is empty, it has no state.
    """

    name = "corrections"
    description = "What fit was told about a question, an option and a sentence with these words."
    keys: Tensor | None
    """[entries, 3, width]: the question, the right option and the sentence."""
    values: Tensor | None
    """[entries, 2]: what the option gains, and 1 if the sentence is its evidence."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("keys", None)
        self.register_buffer("values", None)
        self.register_load_state_dict_pre_hook(_make_room)

    def add(self, batch: Batch, slot: int, is_evidence: bool, like: Tensor) -> int:
        """For the batch's one question. Returns the new entry's index. Its gain starts at 0."""
        question, options, sentences = _bags(batch, 0)
        key = torch.stack([question[0], options[int(batch.answer)], sentences[slot]]).to(like)[None]
        value = like.new_tensor([[0, is_evidence]])
        self.keys = key if self.keys is None else torch.cat([self.keys, key])
        self.values = value if self.values is None else torch.cat([self.values, value])
        return len(self.values) - 1

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor] | None:
        """Each option's gain [Q, O], and how far each sentence is its evidence [Q, O, S]."""
        if self.keys is None or self.values is None:
            return None
        gains = self.values.new_zeros(batch.option_mask.shape)
        evidence = gains.new_zeros(*gains.shape, batch.sentences.shape[1])
        for row in range(len(batch)):
            question, options, sentences = (
                ((bags.to(keys) @ keys.T - _UNLIKE) / (1 - _UNLIKE)).clamp(min=0)
                for bags, keys in zip(_bags(batch, row), self.keys.unbind(1), strict=True)
            )
            asked, (gain, is_evidence) = question * options, self.values.T
            gains[row, : len(options)] = (asked * sentences.amax(0)) @ gain
            evidence[row, : len(options), : len(sentences)] = (asked * is_evidence) @ sentences.T
        return gains, evidence


def _bags(batch: Batch, row: int) -> tuple[Tensor, Tensor, Tensor]:
    """[1, width], [O, width] and [S, width], for the question, the options and the sentences."""
    [asked], options, [passage] = (
        map(Text, batch.documents[row][x]) for x in ("q", "a", "passage")
    )
    starts = [start for start in batch.sentences[row, :, 0].tolist() if start >= 0]
    sentences = map(passage.document.sentence_at, starts)
    # Most of a question's words only ask, while a rival option may differ in just their order.
    wanted = [asked.terms[word] for word in asked.words[:1] + asked.content_words]
    spelt = ([token.lemma for token in each.tokens] for each in options)
    return (
        _bag(wanted or [""])[None],
        torch.stack([_bag([*each, *map(" ".join, pairwise(each))]) for each in spelt]),
        torch.stack([_bag(passage.written_terms[each.first : each.stop]) for each in sentences]),
    )


def _bag(words: Iterable[str]) -> Tensor:
    """A unit vector, such that a cosine is about the share of words in common.

    Each word takes four signed places, so that two words hardly ever hash alike.
    """
    bag = [0.0] * _WIDTH
    for word in set(words):
        for code in unpack("<4H", blake2b(ascii(word).encode(), digest_size=8).digest()):
            bag[code % _WIDTH] += 1 if code & _WIDTH else -1
    return nn.functional.normalize(torch.tensor(bag), dim=0)


def _make_room(memory: Memory, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    stored = state.get(f"{prefix}keys")
    memory.keys = None if stored is None else stored.new_empty(*stored.shape[:1], 3, _WIDTH)
    memory.values = None if stored is None else stored.new_empty(*stored.shape[:1], 2)
