"""The second stage: a language model reads what the scorers point to."""
