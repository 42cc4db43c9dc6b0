"""The questions that a config names."""

from collections.abc import Iterable
from dataclasses import dataclass

from mc_latent.data import Example, load_mctest, read_examples, sample_stories
from mc_latent.errors import InputError

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Data:
    """With `corpora`, the other fields name their splits. Without, they are paths."""

    corpora: tuple[str, ...] = ()
    train: str = "train"
    dev: str | None = None
    test: str | None = None

    def __post_init__(self) -> None:
        if not self.train:
            raise InputError("data.train: expected a path, but it is empty")
        for split in SPLITS:
            if self.corpora and getattr(self, split) not in (split, None):
                raise InputError(
                    f"data.{split}: to read {getattr(self, split)!r}, also give data=file"
                )


def load_splits(data: Data, splits: Iterable[str]) -> dict[str, list[list[Example]]]:
    """Those of `splits` that `data` has, each as one list of questions per corpus or file."""
    return {split: _load(data, split) for split in splits if getattr(data, split)}


def _load(data: Data, split: str) -> list[list[Example]]:
    if data.corpora:
        return [
            sample_stories(split) if corpus == "sample" else load_mctest(corpus, split)
            for corpus in data.corpora
        ]
    path = getattr(data, split)
    examples = list(read_examples(path))
    lacking = [number for number, each in enumerate(examples, 1) if each.answer is None]
    # A test file with no answers at all is answered but not graded.
    if lacking and (split != "test" or len(lacking) < len(examples)):
        raise InputError(f"{path}: question {lacking[0]} has no answer")
    return [examples]
