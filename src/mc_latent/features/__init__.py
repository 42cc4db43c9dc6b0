"""Annotated text as named feature tensors, in batches, with a cache."""
