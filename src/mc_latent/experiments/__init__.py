"""Training, cross-validation, metrics and the papers' tables."""
