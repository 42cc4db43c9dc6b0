"""Annotated text: parsers, coreference, frames, vectors and hypotheses."""
