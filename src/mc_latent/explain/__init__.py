"""Alignments, evidence and score contributions as plain data, and their pictures."""
