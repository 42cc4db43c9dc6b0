"""A scorer whose alignment is its answer: one tree over q∘a, with potentials from an encoder."""

from typing import Annotated, NamedTuple

import msgspec
import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.features.neural import TYPICAL, NeuralInputs
from mc_latent.features.neural.arcs import Shape
from mc_latent.features.neural.live import live_cosines
from mc_latent.scorers.contract import Alignment
from mc_latent.scorers.guide import Guidance, Probe
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import reset_children
from mc_latent.text.pretrained import Precision

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

_SIDE_WEIGHT = 4.0
"""What the weights of the option's words sum to, as do the rest's: a useful range for a softmax."""
_FIRST_IMPORTANCE = {"rarity": 1.0, "repeats the question": -1.0, "in rival options": -1.0}
_SMALL = 0.1
"""Shrinks the first weights of output layers, so that training starts from plain matching."""
_CONSENSUS = 0.75
"""The part of a sentence's support that is the mean over options. Set on the choosing halves."""
_LEAST_RELEVANCE = 0.01
_EVIDENCE_WEIGHT = 0.5
_GATE_SHIFT = 1.5
"""Gates start at 0.2, and weight decay draws them back there."""
_TYPICAL_CLOSENESS = 0.3
"""Subtracted from each measure, so that an option gains nothing by merely having more arcs."""


class Words(NamedTuple):
    """A batch's M words without padding, each with K states."""

    of_option: Tensor
    """[M, 1]: 1 for a word of the option, 0 for one of the question."""
    facts: Tensor
    """[M, word features]"""
    states: Tensor
    """[M, K, state features]; the first is the match."""
    weights: Tensor
    """[M]"""
    heads: Tensor
    """[M]: each word's head among the M; any word at a root."""


class WordPotential(nn.Module):
    """A word's score at a token: its weight, times a small network's view of the pair."""

    def __init__(self, facts: int, states: int, width: int) -> None:
        super().__init__()
        self.of_word, self.of_state = nn.Linear(facts, width), nn.Linear(states, width, bias=False)
        self.last = nn.Parameter(torch.empty(2, states + width + facts))
        """The linear last layer: a row for the question's words, and one for the option's."""
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        reset_children(self)
        self.last.normal_(std=_SMALL / self.of_word.out_features**0.5)[:, 0] = 0.5

    def forward(self, words: Words) -> Tensor:
        hidden = nn.functional.gelu(
            self.of_state(words.states) + self.of_word(words.facts)[:, None]
        )
        sizes = [each.shape[-1] for each in (words.states, hidden, words.facts)]
        on_states, on_hidden, on_facts = self.last.T.split(sizes)
        both = words.states @ on_states + hidden @ on_hidden + words.facts[:, None] @ on_facts
        return both[..., 0].lerp(both[..., 1], words.of_option) * words.weights[:, None]


class ArcPotential(nn.Module):
    """An arc's score: gates on measures of closeness, which count more where both ends match.

    The gates are positive, so that closeness helps, and depend on the arc's two words alone.
    """

    def __init__(self, facts: int, states: int, measures: int, width: int) -> None:
        super().__init__()
        self.hidden, self.gates = nn.Linear(2 * facts + 1, width), nn.Linear(width, measures + 3)
        self.firmness = nn.Linear(states, 1)
        self.last = nn.Parameter(torch.zeros(measures + 1))
        """The linear last layer: added to a factor of 1 on the offset and each gated measure."""
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        reset_children(self)
        self.last.zero_()
        self.gates.weight.mul_(_SMALL)
        self.firmness.weight.mul_(_SMALL)[0, 0] = 2.0

    def forward(self, words: Words, closeness: Tensor) -> Tensor:
        facts, heads = words.facts, words.heads
        crosses = (words.of_option - words.of_option[heads]).abs()
        outputs = self.gates(
            nn.functional.gelu(self.hidden(torch.cat([facts, facts[heads], crosses], -1)))
        )
        floors, offset, gates = outputs.split([2, 1, closeness.shape[-1]], -1)
        # Rounding can make a weight 0, where a square root has no gradient.
        weight = (words.weights * words.weights[heads] + 1e-9).sqrt()[:, None]
        gates = nn.functional.softplus(gates - _GATE_SHIFT) * (1 + self.last[1:]) * weight
        offset = offset * (1 + self.last[0]) * weight - _TYPICAL_CLOSENESS * gates.sum(-1, True)
        firm, floors = self.firmness(words.states)[..., 0].sigmoid(), (floors - 1).sigmoid()
        upper = floors[:, :1] + (1 - floors[:, :1]) * firm[heads]
        lower = floors[:, 1:] + (1 - floors[:, 1:]) * firm
        gated = (gates[:, None] @ closeness.flatten(1, 2).mT).view(closeness.shape[:-1])
        return gated * upper[:, :, None] * lower[:, None] + offset[:, None]


class NeuralScorer(LatentScorer):
    """h_n: the best alignment of the words of q∘a to passage tokens, tied along its tree.

    Args:
        encoder: A Hugging Face encoder, by name or folder.
        fine_tune: Train the encoder too, and keep it in the checkpoint. Its weights' names hold
            "encoder", for `rate_factors`. The frozen one still picks the candidates.
        tree: What ties the words together.
        width: The size of the hidden layers.
        precision: That of the frozen encoder, and of the guide.
        guide: A T5 model, by name or folder, that reads the passage and the question, but no
            option. Its attention tells each state whether the answer lies there.
        guide_heads: How many attention heads that has. By default its config is asked.
    """

    name = "neural"
    symbol = "h_n"
    pretrained_settings = ("encoder", "guide")
    description = "Aligns each word of question and option to the passage word that fits it best."
    typical_facts: Tensor
    typical_states: Tensor

    def __init__(
        self,
        encoder: str = MINILM,
        fine_tune: bool = False,
        tree: Shape = "dependency",
        width: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 32,
        precision: Precision = "auto",
        guide: str | None = None,
        guide_heads: Annotated[int, msgspec.Meta(ge=1, le=2**16)] | None = None,
    ) -> None:
        source = NeuralInputs(encoder, precision, tree, guide)
        tables = (
            source.word_table(),
            source.state_table(),
            source.cosine_table(),
            source.arc_table(),
        )
        facts, tokens, cosines, measures = (len(table.features) for table in tables)
        states = tokens + cosines + (2 * Probe.VIEWS if guide else 0)
        super().__init__(
            source.structure(),
            WordPotential(facts, states, width),
            None if tree == "none" else ArcPotential(facts, states, measures, width),
        )
        self.encoder, self.fine_tune, self.tree = encoder, fine_tune, tree
        self.width, self.precision = width, precision
        self._source, self._tables = source, tables[: 3 if self.edge is None else 4]
        self.guide, self.guide_heads = guide, guide_heads
        self._guide_tables = list(source.guide_tables()) if guide else []
        self.inputs = (self.structure, *self._tables, *self._guide_tables)  # type: ignore[assignment]
        self.probe = None
        if guide:
            self.guide_heads = guide_heads or source.guide.head_count  # type: ignore[union-attr]
            self.probe = Probe(self.guide_heads)
        self.register_buffer("typical_facts", torch.empty(facts), persistent=False)
        self.register_buffer("typical_states", torch.empty(tokens + cosines), persistent=False)
        self.importance = nn.Parameter(torch.empty(2, facts))
        self.tuned_encoder = source.encoder.load(torch.float32) if fine_tune else None
        self._reset_own()

    def reset_parameters(self) -> None:
        """A fine-tuned encoder keeps its weights."""
        for module in filter(None, (self.node, self.edge, self.probe)):
            module.reset_parameters()  # type: ignore[operator]
        self._reset_own()

    @torch.no_grad()
    def _reset_own(self) -> None:
        for tensor, values, tables in (
            (self.importance, _FIRST_IMPORTANCE, self._tables[:1]),
            (self.typical_facts, TYPICAL, self._tables[:1]),
            (self.typical_states, TYPICAL, self._tables[1:3]),
        ):
            names = [each.name for table in tables for each in table.features]
            tensor.copy_(tensor.new_tensor([values.get(name, 0.0) for name in names]))

    def word_weights(self, batch: Batch) -> Tensor:
        """[Q, O, N]: they sum to 1 over the option's words, and to 1 over the rest."""
        facts = batch.features[self._tables[0].name].to(self.importance.dtype)
        real = batch.trees[self.structure.name].words[..., None] >= 0
        members = torch.cat([facts[..., :1] == 0, facts[..., :1] != 0], -1) & real
        logits = (facts @ self.importance.T).masked_fill(~members, torch.finfo(facts.dtype).min)
        return (logits.softmax(-2) * members).sum(-1)

    def match_strength(self, batch: Batch) -> Tensor:
        """[Q, O, N, K]: how alike each word and each of its tokens are, from 0 to 1."""
        return batch.features[self._tables[1].name][..., 0]

    def guidance(self, batch: Batch) -> Guidance | None:
        """Where the guide, if there is one, expects the answer."""
        if self.probe is None:
            return None
        rows = batch.features[self._guide_tables[0].name][:, 0].to(self.importance.dtype)
        if rows.shape[-1] - 1 != self.guide_heads:
            raise InputError(f"guide_heads: {self.guide} has {rows.shape[-1] - 1} heads")
        return self.probe(rows, batch.sentences.shape[1])

    def evidence_loss(self, batch: Batch, marked: Tensor) -> Tensor | None:
        """[Q]: how far the guide is from expecting the answer in a `marked` [Q, S] sentence."""
        if (guidance := self.guidance(batch)) is None:
            return None
        free = ~marked.any(-1, keepdim=True)
        return -_EVIDENCE_WEIGHT * guidance.relevance.where(marked | free, -torch.inf).logsumexp(-1)

    def potentials(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """On a CPU the networks skip padding, half of a batch. A GPU would wait to count it."""
        trees, dtype = batch.trees[self.structure.name], self.importance.dtype
        real = (trees.words >= 0).flatten() | (not trees.words.is_cpu)
        rows = real.nonzero()[:, 0] if real.is_cpu else torch.arange(len(real), device=real.device)

        def packed(values: Tensor) -> Tensor:
            return values.flatten(0, 2).index_select(0, rows)

        def padded(values: Tensor) -> Tensor:
            blank = values.new_zeros(len(real), *values.shape[1:])
            return blank.index_copy_(0, rows, values).unflatten(0, trees.words.shape)

        facts, tokens, cosines, *closeness = (batch.features[table.name] for table in self._tables)
        if self.tuned_encoder is not None:
            cosines = live_cosines(self._source.encoder, self.tuned_encoder, batch, trees)
        position = (real.cumsum(0) - 1).view_as(trees.words)
        states = torch.cat([packed(tokens), packed(cosines)], -1).to(dtype) - self.typical_states
        if guidance := self.guidance(batch):
            places = packed(batch.features[self._guide_tables[1].name])[..., 0].long()
            question = rows // trees.words[0].numel()
            views = guidance.tokens[question[:, None], places]
            states = torch.cat([states, views, views * packed(tokens[..., :1]).to(dtype)], -1)
        words = Words(
            packed(facts[..., :1]).to(dtype),
            packed(facts).to(dtype) - self.typical_facts,
            states,
            packed(self.word_weights(batch)) * _SIDE_WEIGHT,
            packed(position.gather(-1, trees.heads.clamp(min=0))),
        )
        node = padded(self.node(words))  # type: ignore[misc]
        if self.edge is None:
            return node, None
        return node, padded(self.edge(words, packed(closeness[0]).to(dtype)))

    def support(self, batch: Batch, alignment: Alignment) -> Tensor:
        """An option's support is the sentences that its words align to, by the words' weights.

        Among those, one counts for more if the guide expects the answer there. Without a guide, it
        does if the other options align there too, because authors write wrong options from the
        sentences that a question is about.
        """
        own = alignment.support(self.word_weights(batch))
        if guidance := self.guidance(batch):
            support = own * guidance.relevance.exp().clamp(min=_LEAST_RELEVANCE)[:, None]
        else:
            mean = own.sum(1, keepdim=True) / batch.option_mask.sum(1)[:, None, None]
            support = own.lerp(mean, _CONSENSUS) * (own > 0)
        return nn.functional.normalize(support, 1, -1)
