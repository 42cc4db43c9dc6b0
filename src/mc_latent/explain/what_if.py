"""Change one thing about a question or its alignments, and infer again."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.data import Example
from mc_latent.errors import InputError, import_extra
from mc_latent.explain.edits import Edits
from mc_latent.explain.explaining import explain
from mc_latent.explain.explanation import Explanation
from mc_latent.explain.facts import Word
from mc_latent.model.answerer import Answerer
from mc_latent.text.document import Document

MAX_RANK = 1000


@dataclass(frozen=True, repr=False, eq=False)
class WhatIf(Explanation):
    """An explanation that can be edited. Each edit returns a new one and leaves this as it was.

    Sentences go by their number in the picture, options by index or letter.
    """

    _reader: Answerer = field(kw_only=True)
    _parsed: Mapping[str, Document] = field(kw_only=True)
    _edits: Edits = field(kw_only=True)

    @classmethod
    def of(
        cls,
        reader: Answerer,
        example: Example,
        parsed: Mapping[str, Document] | None = None,
        edits: Edits | None = None,
    ) -> "WhatIf":
        """Answer and explain in one pass."""
        parsed, edits = parsed or {}, edits or Edits()
        facts = vars(explain(reader, example, parsed, edits))
        return cls(**facts, _reader=reader, _parsed=parsed, _edits=edits)

    def pin(
        self,
        word: str | int,
        sentence: int,
        *,
        scorer: str | None = None,
        option: int | str | None = None,
    ) -> "WhatIf":
        """Tie a word to a sentence, in each alignment where it can be there.

        `word` is its text, or its position among one `scorer`'s words. The other words move to
        their best places, so the scorer's score becomes that cell's max-marginal.
        """
        sentence = self._sentence(sentence)
        found = dict(self._words(word, scorer, option))
        pins = {key: sentence for key, each in found.items() if sentence in each.max_marginals}
        text = next(iter(found.values())).text
        if not pins:
            choices = sorted({number for each in found.values() for number in each.max_marginals})
            raise InputError(f"{text!r} cannot be in sentence {sentence}; choose from {choices}")
        note = f"pin “{text}” to sentence {sentence}{self._scope(scorer, option)}"
        return self._with_pins({**self._edits.pins, **pins}, note)

    def unpin(
        self, word: str | int, *, scorer: str | None = None, option: int | str | None = None
    ) -> "WhatIf":
        """Let a pinned word move again."""
        found = dict(self._words(word, scorer, option))
        pins = {key: sentence for key, sentence in self._edits.pins.items() if key not in found}
        text = next(iter(found.values())).text
        return self._with_pins(pins, f"unpin “{text}”{self._scope(scorer, option)}")

    def alternative(
        self, rank: int, *, scorer: str | None = None, option: int | str | None = None
    ) -> "WhatIf":
        """Take the `rank`-th best alignment; by default `main_scorer`'s, for the chosen option."""
        if rank not in range(1, MAX_RANK + 1):
            raise InputError(f"the rank must be from 1 to {MAX_RANK:,}, not {rank!r}")
        self.support(scorer, option)
        key = scorer or self.main_scorer, self.option_index(option)
        edits = replace(self._edits, ranks={**self._edits.ranks, key: int(rank)})
        # Stepping through the ranks is one edit, not a growing list of them.
        scope = self._scope(*key)
        earlier = f"take alignment {self._edits.ranks.get(key)}{scope}"
        stepped = replace(self, edits=tuple(note for note in self.edits if note != earlier))
        return stepped._then(f"take alignment {rank}{scope}", edits)

    def forbid(self, sentence: int) -> "WhatIf":
        """No word may take this sentence as support, but it stays in the passage."""
        forbidden = self._edits.forbidden | {self._sentence(sentence)}
        return self._then(f"forbid sentence {sentence}", replace(self._edits, forbidden=forbidden))

    def remove(self, sentence: int) -> "WhatIf":
        """Read the passage without this sentence. The others keep their numbers."""
        removed = self._edits.removed | {self._sentence(sentence)}
        if len(removed) == len(self.sentences):
            raise InputError("at least one sentence must remain in the passage")
        return self._then(f"remove sentence {sentence}", replace(self._edits, removed=removed))

    def reword(
        self, question: str | None = None, options: Mapping[Any, str] | None = None
    ) -> "WhatIf":
        """Change the question, or options by index or letter. Pins and ranks are dropped."""
        if not isinstance(options, Mapping | None):
            raise InputError('options: expected the new texts by option, such as {"B": "a cat"}')
        example, texts = self.example, list(self.example.options)
        notes = [] if question in (None, example.question) else [f"ask “{question}”"]
        answer = None if notes else example.answer
        for option, text in (options or {}).items():
            index = self.option_index(option)
            if text != texts[index]:
                texts[index], answer = text, None if index == answer else answer
                notes.append(f"make {LETTERS[index]} “{text}”")
        if not notes:
            return self
        asked = example.question if question is None else question
        example = replace(example, question=asked, options=tuple(texts), answer=answer)
        edits = replace(self._edits, pins={}, ranks={})
        if edits != self._edits:
            notes.append("drop the pins and ranks")
        return replace(self, example=example)._then(", ".join(notes), edits)

    def turn_off(self, scorer: str) -> "WhatIf":
        """Leave a scorer, or "vote", out of the sum."""
        off = self._edits.off | {self._scorer(scorer)}
        return self._then(f"turn off {scorer}", replace(self._edits, off=off))

    def turn_on(self, scorer: str) -> "WhatIf":
        off = self._edits.off - {self._scorer(scorer)}
        return self._then(f"turn on {scorer}", replace(self._edits, off=off))

    @property
    def scorers(self) -> dict[str, bool]:
        """Each scorer's name, and whether it is on."""
        names = [*(part.scorer for part in self.options[0].parts), *sorted(self._edits.off)]
        return {name: name not in self._edits.off for name in names}

    def widget(self) -> Any:
        """These edits by mouse and keyboard, in Jupyter."""
        import_extra("anywidget", "notebook")
        from mc_latent.explain.widget import WhatIfWidget

        return WhatIfWidget(self)

    def _then(self, note: str, edits: Edits) -> "WhatIf":
        return replace(
            self.of(self._reader, self.example, self._parsed, edits),
            edits=(*self.edits, note),
            scores_before=self.scores_before or tuple(self.scores),
        )

    def _with_pins(self, pins: Mapping[tuple[str, int, int], int], note: str) -> "WhatIf":
        """An alignment whose pins change goes back to its best."""
        moved = {key[:2] for key, _ in pins.items() ^ self._edits.pins.items()}
        ranks = {key: rank for key, rank in self._edits.ranks.items() if key not in moved}
        return self._then(note, replace(self._edits, pins=pins, ranks=ranks))

    def _words(
        self, word: str | int, scorer: str | None, option: int | str | None
    ) -> Iterator[tuple[tuple[str, int, int], Word]]:
        """The aligned words meant, under their keys in `Edits.pins`."""
        if scorer is not None or not isinstance(word, str):
            self.support(scorer, option)
            scorer = scorer or self.main_scorer
        options: Sequence[int] = range(len(self.options))
        aligned = {
            (name, index, position): each
            for index in (options if option is None else [self.option_index(option)])
            for name, support in self.supports(index).items()
            for position, each in enumerate(support.words)
            if each.sentence is not None and scorer in (None, name)
        }
        wanted = word.casefold() if isinstance(word, str) else word
        found = [
            item for item in aligned.items() if wanted in (item[0][2], item[1].text.casefold())
        ]
        if not found:
            choices = ", ".join(dict.fromkeys(each.text for each in aligned.values())) or "none"
            raise InputError(f"word {word!r} has no hidden variable; those with one: {choices}")
        return iter(found)

    def _sentence(self, number: int) -> int:
        if number not in range(1, len(self.sentences) + 1):
            raise InputError(f"no sentence {number!r}; they run from 1 to {len(self.sentences):,}")
        return operator.index(number)

    def _scorer(self, name: str) -> str:
        if name not in self.scorers:
            raise InputError(f"no scorer {name!r}; choose from {', '.join(self.scorers)}")
        return name

    def _scope(self, scorer: str | None, option: int | str | None) -> str:
        letter = "" if option is None else f" for {LETTERS[self.option_index(option)]}"
        return (f" in {scorer.replace('_', ' ')}" if scorer else "") + letter
