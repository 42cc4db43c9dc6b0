"""What a passage's pronouns stand for: by rules, or by a resolver that the user brings."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points

from msgspec.structs import replace

from mc_latent.errors import InputError
from mc_latent.text.coreference.rules import resolve_pronouns as resolve_pronouns
from mc_latent.text.document import Document, Reference
from mc_latent.text.protocols import Annotator, Resolver

ENTRY_POINTS = "mc_latent.resolvers"
UNNAMED = "custom"
"""What a spec calls a resolver that was given as an object."""


@dataclass(frozen=True)
class RuleResolver:
    """The default: pronouns, by salience and agreement."""

    identity = "rules"

    def resolve(self, passage: Document) -> Sequence[Reference]:
        return resolve_pronouns(passage).references or ()


@dataclass(frozen=True)
class NoResolver:
    """Leaves every pronoun as it is, to measure what coreference is worth."""

    identity = "none"

    def resolve(self, passage: Document) -> Sequence[Reference]:
        return ()


_BUILT_IN = {kind.identity: kind for kind in (RuleResolver, NoResolver)}


@dataclass(frozen=True)
class WithResolver:
    """An annotator whose passages go to `resolver` in place of the rules."""

    annotator: Annotator
    resolver: Resolver
    name: str = UNNAMED
    """What a checkpoint finds the resolver by."""

    @property
    def identity(self) -> str:
        return f"{self.annotator.identity}+{self.resolver.identity}"

    def parse(self, texts: Sequence[str], *, one_sentence: bool = False) -> list[Document]:
        return self.annotator.parse(texts, one_sentence=one_sentence)


def with_named_resolver(annotator: Annotator, name: object) -> Annotator:
    """`name` is built in or an installed entry point, so a spec cannot name code to import."""
    if name in (None, RuleResolver.identity):
        return annotator
    if name == UNNAMED:
        raise InputError(
            "annotator: a resolver in memory was used, which a checkpoint does not hold; "
            "pass it to load(..., annotator=WithResolver(annotator, resolver))"
        )
    installed = entry_points(group=ENTRY_POINTS)
    names = [*_BUILT_IN, *sorted(installed.names)]
    if not isinstance(name, str) or name not in names:
        raise InputError(f"annotator: unknown resolver {name!r}; choose from {', '.join(names)}")
    return WithResolver(annotator, (_BUILT_IN.get(name) or installed[name].load())(), name)


def resolve_passage(annotator: Annotator, passage: Document) -> Document:
    """Fill `references` with the annotator's resolver, unless the parser or the user has."""
    if passage.references is not None:
        return passage
    resolver = getattr(annotator, "resolver", None) or RuleResolver()
    references = sorted(resolver.resolve(passage), key=lambda reference: reference.pronoun)
    for reference in references:
        if not all(0 <= i < len(passage.tokens) for i in (reference.pronoun, *reference.referents)):
            raise InputError(
                f"resolver {resolver.identity}: {reference} points outside the passage, "
                f"which has {len(passage.tokens)} tokens"
            )
    plain = (Reference(int(r.pronoun), tuple(map(int, r.referents))) for r in references)
    return replace(passage, references=tuple(plain))
