"""One multiple-choice question about a passage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    """A question, its options and, when known, its gold labels."""

    passage: str
    question: str
    options: tuple[str, ...]
    answer: int | None = None
    """The right option's 0-based index."""
    id: str | None = None
    evidence: tuple[tuple[int, int], ...] = ()
    """Gold evidence, as (start, end) character offsets into the passage."""
    kind: str | None = None
    """MCTest's label for how many sentences the answer needs: "one" or "multiple"."""

    @property
    def right_options(self) -> tuple[int, ...]:
        """The answer's index and those of its duplicates; empty when the answer is unknown."""
        if self.answer is None:
            return ()
        right = self.options[self.answer].split()
        return tuple(index for index, text in enumerate(self.options) if text.split() == right)
