"""The questions that a config names."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mc_latent.data import Example, load_mctest, read_splits, sample_stories
from mc_latent.data.rows.columns import Columns, how_to_name
from mc_latent.errors import InputError

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Data:
    """With `corpora`, the other fields name their splits. Without, they are paths."""

    corpora: tuple[str, ...] = ()
    train: str = "train"
    dev: str | None = None
    test: str | None = None
    columns: Columns = field(default_factory=Columns)
    label_base: int | None = None
    """The number of the first option, 0 or 1, where the files cannot show it."""

    def __post_init__(self) -> None:
        if not self.train:
            raise InputError("data.train: expected a path, but it is empty")
        if self.label_base not in (None, 0, 1):
            raise InputError(f"data.label_base: expected 0 or 1, not {self.label_base}")
        if self.corpora and (self.columns != Columns() or self.label_base is not None):
            raise InputError("data.columns and data.label_base describe files; also give data=file")
        for split in SPLITS:
            if self.corpora and getattr(self, split) not in (split, None):
                raise InputError(
                    f"data.{split}: to read {getattr(self, split)!r}, also give data=file"
                )


def load_splits(data: Data, splits: Iterable[str]) -> dict[str, list[list[Example]]]:
    """Those of `splits` that `data` has, each as one list of questions per corpus or file."""
    present = [split for split in splits if getattr(data, split)]
    if data.corpora:
        return {split: [_corpus(name, split) for name in data.corpora] for split in present}
    paths = {f"data.{split}": getattr(data, split) for split in present}
    read = read_splits(paths, columns=data.columns, label_base=data.label_base)
    for name, examples in read.items():
        lacking = [number for number, each in enumerate(examples, 1) if each.answer is None]
        # A test file with no answers at all is answered but not graded.
        if lacking and (name != "data.test" or len(lacking) < len(examples)):
            raise InputError(
                f"{paths[name]}: question {lacking[0]} has no answer"
                + f"; {how_to_name('answer')}" * (len(lacking) == len(examples))
            )
    return {split: [read[f"data.{split}"]] for split in present}


def _corpus(name: str, split: str) -> list[Example]:
    return sample_stories(split) if name == "sample" else load_mctest(name, split)
