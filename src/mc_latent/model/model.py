"""The sum of scorers (Equation 6), VOTE, and the language model's turn after both."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from mc_latent.errors import InputError
from mc_latent.features.batch import Batch
from mc_latent.model.decision import Decision, total
from mc_latent.model.entailment.stage import EntailmentScorer
from mc_latent.model.language_model.stage import LanguageModelScorer
from mc_latent.model.memory import Memory
from mc_latent.model.vote import VOTE, vote
from mc_latent.scorers import LinearPotential
from mc_latent.scorers.catalog import Supplied, describe, make_module, make_scorer, present_settings
from mc_latent.scorers.contract import infer, score
from mc_latent.text.pretrained import pinned

LANGUAGE_MODEL = LanguageModelScorer.name
Stage = LanguageModelScorer | EntailmentScorer
_STAGES = {each.name: each for each in (LanguageModelScorer, EntailmentScorer)}


@dataclass(frozen=True)
class Architecture:
    """A model without its weights, as configs and checkpoints describe it."""

    scorers: tuple[str, ...]
    """Their names, and "language_model" or "entailment" for a second stage."""
    vote: bool = False
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Keyword arguments, by scorer name."""
    voters_apart: bool = False
    """VOTE asks a second copy of each scorer, trained alone, instead of the parts of the sum."""


class Model(nn.Module):
    """Adds up named scorers. A `language_model` or `entailment` then revises their decision."""

    temperature: Tensor

    def __init__(
        self,
        scorers: Mapping[str, nn.Module],
        vote: bool = False,
        *,
        voters: Mapping[str, nn.Module] | None = None,
        language_model: LanguageModelScorer | None = None,
        entailment: EntailmentScorer | None = None,
    ) -> None:
        super().__init__()
        if not scorers:
            raise InputError("a model needs at least one scorer, also to guide a language model")
        if taken := {VOTE, Memory.name, *_STAGES} & scorers.keys():
            raise InputError(f"a scorer cannot be named {taken.pop()!r}")
        if language_model and entailment:
            raise InputError("a model takes language_model or entailment, not both")
        self.scorers = nn.ModuleDict(scorers)
        self.vote = vote
        self.voters = nn.ModuleDict(voters)
        self.language_model, self.entailment = language_model, entailment
        self.corrections = Memory()
        self.recipe: dict[str, Any] = {}
        """How it was trained, which further training takes as its default."""
        self.register_buffer("temperature", torch.ones(()))

    @classmethod
    def build(
        cls, architecture: Architecture, scorers: Supplied | None = None, *, trusted: bool = True
    ) -> "Model":
        """With random weights. Unless `trusted`, a `_target_` in the settings is never imported."""

        def make(name: str) -> Any:
            settings = architecture.settings.get(name, {})
            if name in _STAGES:
                return make_module(name, _STAGES[name], settings)
            return make_scorer(name, settings, scorers, trusted)

        made = {name: make(name) for name in architecture.scorers}
        # Unused settings are built too, so that a misspelt one never passes in silence.
        with torch.random.fork_rng(devices=[]):
            for name in architecture.settings.keys() - made.keys():
                make(name)
        stages = {name: made.pop(name, None) for name in _STAGES}
        voters = {name: make(name) for name in made if architecture.voters_apart}
        return cls(made, architecture.vote, voters=voters, **stages)

    @property
    def architecture(self) -> Architecture:
        """What the model is now, after any changes to its scorers and their settings."""
        settings = {name: describe(name, scorer) for name, scorer in self.scorers.items()}
        modules: dict[str, nn.Module] = dict(self.scorers.items())
        if self.stage is not None:
            settings[self.stage.name] = present_settings(self.stage)
            modules[self.stage.name] = self.stage
        for name, module in modules.items():
            for key in getattr(module, "pretrained_settings", ()):
                if value := getattr(module, key):
                    settings[name][key] = pinned(value)
        given = {name: each for name, each in settings.items() if each}
        return Architecture(tuple(settings), self.vote, given, bool(self.voters))

    def forward(self, batch: Batch, marginalize: bool = False) -> Tensor:
        """h(x, y), which training fits: [Q, O], -inf at padded options."""
        return total({n: score(s, batch, marginalize) for n, s in self.scorers.items()}, batch)

    def first_stage(self, batch: Batch) -> Tensor:
        """The scores after VOTE and before the language model: [Q, O]."""
        parts = {name: score(scorer, batch) for name, scorer in self.scorers.items()}
        return total(self._voted(parts, batch), batch)

    @property
    def stage(self) -> Stage | None:
        """The second stage, which reads what the scorers point to and revises their decision."""
        return self.language_model or self.entailment

    def decision(self, batch: Batch) -> Decision:
        """The scores, their parts and the evidence, from one pass of each scorer."""
        return self.revise(self.first_decision(batch))

    def revise(self, first: Decision) -> Decision:
        """After any second stage, and any corrections, whose evidence that stage also reads."""
        if (recalled := self.corrections(first.batch)) is None:
            return self.stage.revise(first) if self.stage else first
        gains, evidence = (each.to(first.support) for each in recalled)

        def pointed(each: Decision) -> Decision:
            lead = each.support.amax(-1, keepdim=True) + 1
            return replace(each, support=each.support + lead * evidence)

        decision = pointed(self.stage.revise(pointed(first)) if self.stage else first)
        return replace(decision, parts=decision.parts | {Memory.name: gains})

    def first_decision(self, batch: Batch) -> Decision:
        """The decision before any second stage."""
        verdicts = {name: infer(scorer, batch) for name, scorer in self.scorers.items()}
        parts = self._voted({name: each.scores for name, each in verdicts.items()}, batch)
        support = self.temperature.new_zeros(*batch.option_mask.shape, batch.sentences.shape[1])
        for verdict in verdicts.values():
            if verdict.support is not None:
                support += verdict.support.detach()
        alignments = {name: each.alignment for name, each in verdicts.items() if each.alignment}
        return Decision(batch, parts, support, alignments)

    def parts(self, batch: Batch) -> dict[str, Tensor]:
        """What each scorer, VOTE and the language model add to `decide(batch)`: [Q, O] each."""
        return self.decision(batch).parts

    def decide(self, batch: Batch) -> Tensor:
        """The final scores: [Q, O], -inf at padded options."""
        return self.decision(batch).scores

    def trainees(self) -> list["Model"]:
        """The sums that are fitted apart, on these same modules: the scorers, then each voter."""
        sums = [dict(self.scorers.items()), *({name: each} for name, each in self.voters.items())]
        models = list(map(Model, sums))
        for model in models:
            model.temperature = self.temperature
        return models

    def potentials(self) -> dict[str, LinearPotential]:
        """The modules that weigh features, by their path in the state dict."""
        modules = self.named_modules()
        return {path: module for path, module in modules if isinstance(module, LinearPotential)}

    def _voted(self, parts: dict[str, Tensor], batch: Batch) -> dict[str, Tensor]:
        parts = {n: torch.broadcast_tensors(p, batch.option_mask)[0] for n, p in parts.items()}
        if self.vote:
            apart = {name: each for name, each in self.voters.items() if name in self.scorers}
            scores = parts | {name: score(each, batch) for name, each in apart.items()}
            parts[VOTE] = vote(total(parts, batch), dict(self.scorers.items()), scores, batch)
        # With a language model the temperature is the mixture's, and must not sway what is read.
        scale = torch.ones_like(self.temperature) if self.stage else self.temperature
        for name, scorer in self.scorers.items():
            if overrule := getattr(scorer, "overrule", None):
                parts[name] = parts[name] + overrule(total(parts, batch), batch, scale)
        return parts
