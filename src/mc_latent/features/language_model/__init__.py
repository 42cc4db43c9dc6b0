"""A pretrained language model: its prompts, one pass over them, and where it looked."""
