"""Annotators and vectors from plain settings, and documents from other libraries' objects.

A spec is what configs and checkpoints hold, such as `{"kind": "spacy", "model": "..."}`. Its
kind is looked up in the tables here, so it cannot name code to import.
"""

import sys
from collections.abc import Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from mc_latent.errors import InputError
from mc_latent.text.coreference import WithResolver, with_named_resolver
from mc_latent.text.document import Document
from mc_latent.text.protocols import Annotator, Vectors
from mc_latent.text.spacy_annotator import SpacyAnnotator, from_spacy
from mc_latent.text.stanza_annotator import StanzaAnnotator, from_stanza
from mc_latent.text.vectors import SpacyVectors
from mc_latent.text.vectors.file import FileVectors

_ANNOTATORS = {"spacy": SpacyAnnotator, "stanza": StanzaAnnotator}
_VECTORS = {
    "spacy": SpacyVectors,
    "word2vec": FileVectors,
    "glove": FileVectors,
    "fasttext": FileVectors,
}


def make_annotator(spec: Mapping[str, Any]) -> Annotator:
    """The annotator that a spec describes. Nothing is loaded yet.

    >>> make_annotator({"kind": "spacy"})
    SpacyAnnotator(model='en_core_web_lg')
    """
    annotator = _make("annotator", _ANNOTATORS, spec, "resolver")
    return with_named_resolver(annotator, spec.get("resolver"))


def make_vectors(spec: Mapping[str, Any]) -> Vectors:
    """The vectors that a spec describes. Nothing is loaded yet."""
    return _make("vectors", _VECTORS, spec)


def spec_of(source: Annotator | Vectors) -> dict[str, Any]:
    """Settings, fit for JSON, from which `make_annotator` or `make_vectors` makes it again.

    A table in memory or a user's own class gets a spec that says to pass the object itself.
    """
    if isinstance(source, WithResolver):
        return spec_of(source.annotator) | {"resolver": source.name}
    if isinstance(source, SpacyAnnotator):
        return {"kind": "spacy", "model": source.model}
    return getattr(source, "spec", {"kind": "custom"})


def as_document(parsed: Any, *, one_sentence: bool = False) -> Document:
    """A `Document` as it is, or one made from a parsed spaCy `Doc` or Stanza `Document`."""
    if isinstance(parsed, Document):
        return parsed
    # A library that has not been imported cannot have made the object.
    if (spacy := sys.modules.get("spacy.tokens")) and isinstance(parsed, spacy.Doc):
        return from_spacy(parsed, one_sentence=one_sentence)
    if (stanza := sys.modules.get("stanza")) and isinstance(parsed, stanza.Document):
        return from_stanza(parsed, one_sentence=one_sentence)
    raise InputError(
        f"expected a Document, a spaCy Doc or a Stanza Document, not {type(parsed).__name__}"
    )


def _make(role: str, kinds: Mapping[str, Any], spec: Mapping[str, Any], *shared: str) -> Any:
    """`shared` are keys that every kind allows, and that the caller reads."""
    if not isinstance(spec, Mapping):
        raise InputError(f"{role}: expected settings with a kind, not {type(spec).__name__}")
    kind = spec.get("kind")
    if kind in ("tensor", "custom"):
        raise InputError(
            f"{role}: an object in memory was used, which a checkpoint does not hold; "
            f"pass it to load(..., {role}=...)"
        )
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"{role}: unknown kind {kind!r}; choose from {', '.join(kinds)}")
    required = {field.name: field.default is MISSING for field in fields(kinds[kind])}
    for key, value in spec.items():
        if key not in ("kind", *required, *shared):
            valid = ", ".join(name for name in (*required, *shared) if name != "kind")
            raise InputError(f"{role}: {kind} has no setting {key!r}; choose from {valid}")
        if not isinstance(value, str | Path | None):
            raise InputError(f"{role}: {key} must be text, not {value!r}")
    settings = {key: str(spec[key]) for key in required if spec.get(key) is not None}
    if absent := [key for key in required if required[key] and key not in settings]:
        raise InputError(f"{role}: {kind} needs a {absent[0]}")
    return kinds[kind](**settings)
