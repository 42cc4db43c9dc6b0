"""The sum of scorers (Equation 6), VOTE, and the language model's turn after both."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.model.evidence import Evidence, rank_evidence, support
from mc_latent.model.language_model.stage import LanguageModelScorer
from mc_latent.scorers import LatentScorer, LexicalScorer, LinearPotential
from mc_latent.scorers.catalog import make_module, make_scorer

VOTE = "vote"
TIE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Architecture:
    """A model without its weights, as configs and checkpoints describe it."""

    scorers: tuple[str, ...]
    vote: bool = False
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Keyword arguments, by scorer name."""

    def without_language_model(self) -> "Architecture":
        """The part that is trained first."""
        names = tuple(name for name in self.scorers if name != LanguageModelScorer.name)
        return replace(self, scorers=names)


@dataclass(frozen=True)
class Decision:
    """A model's scores for a batch, and the sentences behind them."""

    batch: Batch
    parts: dict[str, Tensor]
    support: Tensor
    """[Q, O, S]"""
    seen: Tensor | None = None
    """[Q, S]: the sentences that the language model read."""

    @property
    def scores(self) -> Tensor:
        """[Q, O], -inf at padded options."""
        return _total(self.parts, self.batch)

    def evidence(self, options: Tensor | int) -> list[tuple[Evidence, ...]]:
        """For one option of each question, best first."""
        shares = self.support[torch.arange(len(self.batch)), options]
        return rank_evidence(self.batch, shares, self.seen)


class Model(nn.Module):
    """Adds up named scorers."""

    temperature: Tensor

    def __init__(self, scorers: Mapping[str, nn.Module], vote: bool = False) -> None:
        super().__init__()
        if not scorers:
            raise InputError("a model needs at least one scorer")
        readers = sum(isinstance(scorer, LanguageModelScorer) for scorer in scorers.values())
        if readers > 1 or readers == len(scorers):
            raise InputError("a model can have one language model, and other scorers to guide it")
        self.scorers = nn.ModuleDict(scorers)
        self.vote = vote
        self.architecture: Architecture | None = None
        self.register_buffer("temperature", torch.ones(()))

    @classmethod
    def build(cls, architecture: Architecture) -> "Model":
        """Built-in scorers by name, with random weights."""
        # Also made for settings that go unused, so that a misspelt one never passes in silence.
        names = dict.fromkeys([*architecture.scorers, *architecture.settings])
        made = {name: _make(name, architecture.settings.get(name, {})) for name in names}
        model = cls({name: made[name] for name in architecture.scorers}, architecture.vote)
        model.architecture = architecture
        return model

    def completed(self, architecture: Architecture) -> "Model":
        """This model or stack, sharing its weights, with the language model of `architecture`."""
        name = LanguageModelScorer.name
        if name not in architecture.scorers:
            return self
        added = _make(name, architecture.settings.get(name, {})).to(self.temperature)
        added.weight = added.get_buffer("weight") * torch.ones_like(self.temperature)
        model = Model({**dict(self.scorers.items()), name: added}, self.vote)
        model.architecture, model.temperature = architecture, self.temperature
        return model

    @property
    def language_model(self) -> LanguageModelScorer | None:
        return next((s for s in self.scorers.values() if isinstance(s, LanguageModelScorer)), None)

    def forward(self, batch: Batch, marginalize: bool = False) -> Tensor:
        """h(x, y), which training fits: [Q, O], -inf at padded options."""
        return _total(self._scores(batch, marginalize), batch)

    def parts(self, batch: Batch) -> dict[str, Tensor]:
        """Each scorer's [Q, O] scores, and what VOTE adds. They sum to `decide(batch)`."""
        return self.decision(batch).parts if self.language_model else self._voted(batch)

    def decision(self, batch: Batch) -> Decision:
        """The parts and the evidence, from one pass. The language model's part is the last."""
        parts, seen = self._voted(batch), None
        with torch.no_grad():
            shares = support(self.scorers.values(), batch)
        for name, scorer in self.scorers.items():
            if isinstance(scorer, LanguageModelScorer):
                before = _total(parts, batch)
                seen = scorer.select(batch, before, shares)
                parts[name] = scorer(batch, before, seen)
        return Decision(batch, parts, shares, seen)

    def decide(self, batch: Batch) -> Tensor:
        """The final scores: [Q, O], -inf at padded options."""
        return _total(self.parts(batch), batch)

    def potentials(self) -> dict[str, LinearPotential]:
        """The modules that weigh features, by their path in the state dict."""
        modules = self.named_modules()
        return {path: module for path, module in modules if isinstance(module, LinearPotential)}

    def _scores(self, batch: Batch, marginalize: bool) -> dict[str, Tensor]:
        return {
            name: scorer(batch, marginalize) if isinstance(scorer, LatentScorer) else scorer(batch)
            for name, scorer in self.scorers.items()
            if not isinstance(scorer, LanguageModelScorer)
        }

    def _voted(self, batch: Batch) -> dict[str, Tensor]:
        parts = self._scores(batch, marginalize=False)
        if self.vote:
            parts[VOTE] = self._vote(parts, batch)
        return parts

    def _vote(self, parts: dict[str, Tensor], batch: Batch) -> Tensor:
        """If a latent scorer agrees with h_g, lift that option to lead by h_g's own margin."""
        total = _total(parts, batch)
        scorers = self.scorers.items()
        lexical = [name for name, scorer in scorers if isinstance(scorer, LexicalScorer)]
        latent = [name for name, scorer in scorers if isinstance(scorer, LatentScorer)]
        if not lexical or not latent:
            return torch.zeros_like(total)
        votes = [parts[name] for name in (lexical[0], *latent)]
        stacked = torch.stack(votes).where(batch.option_mask, -torch.inf)
        tops = best_options(stacked)
        picks = tops & (tops.sum(-1, keepdim=True) == 1)  # A scorer with a tie abstains.
        overruled = (picks[0] != best_options(total)).any(-1, keepdim=True)
        agreed = picks[0] & picks[1:].any(0) & overruled
        margin = -stacked[0].topk(2).values.diff()
        return torch.where(agreed, total.amax(-1, keepdim=True) - total + margin, 0)


def _make(name: str, settings: Mapping[str, Any]) -> nn.Module:
    if name == LanguageModelScorer.name:
        return make_module(name, LanguageModelScorer, settings)
    return make_scorer(name, settings)


def best_options(scores: Tensor) -> Tensor:
    """True for each option within rounding error of the best."""
    best = scores.amax(-1, keepdim=True)
    return scores >= best - TIE_TOLERANCE * best.abs()


def _total(parts: Mapping[str, Tensor], batch: Batch) -> Tensor:
    first, *rest = parts.values()
    return sum(rest, first).where(batch.option_mask, -torch.inf)
