"""The sum of scorers, VOTE, evidence, the language model as a second stage, and checkpoints."""
