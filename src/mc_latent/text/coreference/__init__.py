"""What a passage's pronouns stand for: by rules, or by a resolver that the user brings."""

from mc_latent.text.coreference.resolvers import (
    NoResolver,
    RuleResolver,
    WithResolver,
    resolve_passage,
)
from mc_latent.text.coreference.rules import resolve_pronouns

__all__ = ["NoResolver", "RuleResolver", "WithResolver", "resolve_passage", "resolve_pronouns"]
