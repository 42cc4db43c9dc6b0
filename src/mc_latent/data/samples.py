"""A small bundled data set, for trying the library without MCTest."""

from pathlib import Path

from mc_latent.data.example import Example
from mc_latent.data.reading import read_examples
from mc_latent.errors import InputError


def sample_stories(split: str) -> list[Example]:
    """Model-written, model-labelled stories: 16 in "train", 4 in "dev" and 4 in "test".

    >>> sample_stories("train")[0].question
    'What did Nora build out of newspaper?'
    """
    if split not in ("train", "dev", "test"):
        raise InputError(f"the sample stories have no split {split!r}: use train, dev or test")
    return list(read_examples(Path(__file__).with_name("stories") / f"{split}.jsonl"))
