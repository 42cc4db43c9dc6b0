"""Pronoun resolution by rules."""

from msgspec.structs import replace

from mc_latent.text.document import Document, Reference


def resolve_pronouns(document: Document) -> Document:
    """Fill `references`, unless the parser or the user already has."""
    if document.references is not None:
        return document
    references, subject = [], None
    for index, token in enumerate(document.tokens):
        if token.pos == "PROPN" and token.relation == "nsubj":
            subject = index
        elif subject is not None and token.text.lower() in ("he", "him", "his", "she", "her"):
            references.append(Reference(index, (subject,)))
    return replace(document, references=tuple(references))
