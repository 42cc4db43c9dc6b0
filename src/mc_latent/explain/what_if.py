"""Change one thing about a question or its alignments, and infer again."""

import operator
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.data import Example
from mc_latent.errors import InputError, import_extra
from mc_latent.explain.calls import Call, aligned_words, as_python, named, refusing, scoped
from mc_latent.explain.edits import Edits
from mc_latent.explain.explaining import explain
from mc_latent.explain.explanation import Explanation
from mc_latent.model.decision import Decision
from mc_latent.model.snapshot import Answerer
from mc_latent.text.document import Document

MAX_RANK = 1000


@dataclass(frozen=True, repr=False, eq=False)
class WhatIf(Explanation):
    """An explanation that can be edited. Each edit returns a new one and leaves this as it was.

    Sentences go by their number in the picture, options by index or letter. An edit that changes
    nothing returns the same explanation.
    """

    _reader: Answerer = field(kw_only=True)
    _parsed: Mapping[str, Document] = field(kw_only=True)
    _edits: Edits = field(kw_only=True)
    _calls: tuple[Call, ...] = field(kw_only=True, default=())
    _unedited: "WhatIf | None" = field(kw_only=True, default=None)

    @classmethod
    def of(
        cls,
        reader: Answerer,
        example: Example,
        parsed: Mapping[str, Document] | None = None,
        edits: Edits | None = None,
        made: Decision | None = None,
    ) -> "WhatIf":
        """Answer and explain in one pass, or explain a decision that was already `made`."""
        parsed, edits = parsed or {}, edits or Edits()
        facts = vars(explain(reader, example, parsed, edits, made))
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
        found = aligned_words(self, word, scorer, option)
        pins = {key: sentence for key, each in found.items() if sentence in each.max_marginals}
        text, word = named(self, found, word, scorer, option)
        if not pins:
            choices = sorted({number for each in found.values() for number in each.max_marginals})
            raise InputError(f"{text!r} cannot be in sentence {sentence}; choose from {choices}")
        call = scoped(
            self, f"pin “{text}” to sentence {sentence}", "pin", (word, sentence), scorer, option
        )
        return self._with_pins({**self._edits.pins, **pins}, call)

    def unpin(
        self, word: str | int, *, scorer: str | None = None, option: int | str | None = None
    ) -> "WhatIf":
        """Let a pinned word move again."""
        found = aligned_words(self, word, scorer, option)
        pins = {key: sentence for key, sentence in self._edits.pins.items() if key not in found}
        text, word = named(self, found, word, scorer, option)
        return self._with_pins(
            pins, scoped(self, f"unpin “{text}”", "unpin", (word,), scorer, option)
        )

    def alternative(
        self, rank: int, *, scorer: str | None = None, option: int | str | None = None
    ) -> "WhatIf":
        """Take the `rank`-th best alignment; by default `main_scorer`'s, for the chosen option.

        Two can differ only in which occurrence within a sentence a word takes. The heat map keeps
        its values from before any pin or rank, so that every cell stays in view.
        """
        if rank not in range(1, MAX_RANK + 1):
            raise InputError(f"the rank must be from 1 to {MAX_RANK:,}, not {rank!r}")
        self.support(scorer, option)
        key = scorer or self.main_scorer, self.aligned_option(option)
        if rank == self._edits.ranks.get(key, 1):
            return self
        call = scoped(self, f"take alignment {rank}", "alternative", (rank,), *key)
        ranks = {**self._edits.ranks, key: int(rank)}
        return self._then(call, ranks={key: rank for key, rank in ranks.items() if rank > 1})

    def forbid(self, sentence: int) -> "WhatIf":
        """No word may take this sentence as support, and no language model or judge reads it.

        A word found nowhere else loses its variable. Features of a whole option, such as h_g's,
        still read the sentence and keep their values.
        """
        sentence = self._sentence(sentence)
        if sentence in self._edits.removed:
            return self
        call = Call(f"forbid sentence {sentence}", "forbid", (sentence,))
        return self._then(call, forbidden=self._edits.forbidden | {sentence})

    def remove(self, sentence: int) -> "WhatIf":
        """Read the passage, and resolve its pronouns, without it. The others keep their numbers."""
        sentence = self._sentence(sentence)
        call = Call(f"remove sentence {sentence}", "remove", (sentence,))
        return self._then(call, removed=self._edits.removed | {sentence})

    def reword(
        self, question: str | None = None, options: Mapping[Any, str] | None = None
    ) -> "WhatIf":
        """Change the question, or options by index or letter. Pins and ranks are dropped.

        Changing the question or the right option makes the answer and its gold evidence unknown.
        """
        if not isinstance(options, Mapping | None):
            raise InputError('options: expected the new texts by option, such as {"B": "a cat"}')
        example, texts, changed = self.example, list(self.example.options), {}
        question = None if question == example.question else question
        notes = [] if question is None else [f"ask “{question}”"]
        answer = None if notes else example.answer
        for option, text in (options or {}).items():
            index = self.option_index(option)
            if text != texts[index]:
                texts[index] = changed[LETTERS[index]] = text
                answer = None if index == answer else answer
                notes.append(f"make {LETTERS[index]} “{text}”")
        if not notes:
            return self
        if self._edits.pins or self._edits.ranks:
            notes.append("drop the pins and ranks")
        call = Call(
            ", ".join(notes), "reword", (), {"question": question, "options": changed or None}
        )
        asked = example.question if question is None else question
        # Gold evidence is for the answer, and goes with it.
        gold = example.evidence if question is None and answer == example.answer else ()
        with refusing(call.note):
            example = replace(
                example, question=asked, options=tuple(texts), answer=answer, evidence=gold
            )
        return self._then(call, example, pins={}, ranks={})

    def turn_off(self, scorer: str) -> "WhatIf":
        """Leave a part out of the sum. Nothing is retrained or recalibrated.

        VOTE and the wording rules go by the scorers that are left. A scorer that is off still
        chooses what a language model or a judge reads.
        """
        off = self._edits.off | {self._scorer(scorer)}
        return self._then(Call(f"turn off {scorer}", "turn_off", (scorer,)), off=off)

    def turn_on(self, scorer: str) -> "WhatIf":
        off = self._edits.off - {self._scorer(scorer)}
        return self._then(Call(f"turn on {scorer}", "turn_on", (scorer,)), off=off)

    def without_edit(self, index: int) -> "WhatIf":
        """Take back `edits[index]`, and keep those before and after it, unless one rests on it."""
        calls = list(self._calls)
        if self._unedited is None or index not in range(-len(calls), len(calls)):
            raise InputError(f"no edit {index!r}; there are {len(calls)}, counted from 0")
        why = self._unedited
        with refusing(f"take back the edit to {calls.pop(index).note}"):
            for call in calls:
                why = why._again(call)
        return why

    def to_python(self, name: str = "why") -> str:
        """The edits as an expression that makes them again, on an explanation called `name`."""
        start = (self._unedited or self).example
        check = Call("", "about", (start.question, _checksum(start)))
        return as_python(name, [check, *self._calls] if self._calls else [])

    def about(self, question: str, checksum: str) -> "WhatIf":
        """Itself, if it is of the question that `to_python`'s edits were made on."""
        if (question, checksum) != (self.example.question, _checksum(self.example)):
            other = "another passage or other options" if question == self.example.question else ""
            raise InputError(
                f"these edits are for {question!r}, and this explanation is of "
                f"{other or repr(self.example.question)}"
            )
        return self

    def to_example(self, answer: int | str | None = None) -> Example:
        """The question with the right option's pinned sentences as gold evidence, for `fit`.

        `answer` names the right option where the question has none, or corrects it. Pins on other
        options, and all other edits but `reword`, are not kept.
        """
        right = self.example.answer if answer is None else self.option_index(answer)
        if right is None:
            raise InputError('the right option is unknown; give it, as in to_example(answer="B")')
        own = self.aligned_option(right)
        pinned = {number for (_, option, _), number in self._edits.pins.items() if option == own}
        if not pinned:
            raise InputError(f"no word is pinned for the right option, {LETTERS[right]}")
        spans = tuple((each.start, each.end) for each in self.sentences if each.number in pinned)
        return replace(self.example, answer=right, evidence=spans)

    @property
    def scorers(self) -> dict[str, bool]:
        """Each part that counts or was turned off, and whether it is on."""
        names = (part.scorer for part in self.options[0].parts)
        return {name: name not in self.off for name in names if name in (*self.weighed, *self.off)}

    def widget(self) -> Any:
        """These edits by mouse and keyboard, in Jupyter."""
        import_extra("anywidget", "notebook")
        from mc_latent.explain.widget import WhatIfWidget

        return WhatIfWidget(self)

    def _then(self, call: Call, example: Example | None = None, **changes: Any) -> "WhatIf":
        edits = replace(self._edits, **changes)
        if example is None and edits == self._edits:
            return self
        with refusing(call.note):
            self._check(edits)
            edited = self.of(self._reader, example or self.example, self._parsed, edits)
        # A rank is listed only while it holds: a pin undoes it, and so does the next rank.
        calls = [each for each in (*self._calls, call) if each.holds(edits)]
        unedited = self._unedited or self
        return replace(
            edited,
            edits=tuple(each.note for each in calls),
            scores_before=tuple(unedited.scores) if calls else (),
            _calls=tuple(calls),
            _unedited=unedited,
        )

    def _check(self, edits: Edits) -> None:
        if len(edits.removed) == len(self.sentences):
            raise InputError("at least one sentence must remain in the passage")
        for (scorer, _, _), sentence in edits.pins.items():
            if scorer not in edits.off and sentence in edits.forbidden | edits.removed:
                raise InputError(f"a word is pinned to sentence {sentence}; unpin first")

    def _again(self, call: Call) -> "WhatIf":
        with suppress(InputError):
            edited = getattr(self, call.method)(*call.arguments, **call.keywords)
            # Without an earlier rewording, a position can be that of another word.
            if edited is self or call.method != "pin" or edited.edits[-1] == call.note:
                return edited
        raise InputError(f"the edit to {call.note} rests on it; take that back first")

    def _with_pins(self, pins: Mapping[tuple[str, int, int], int], call: Call) -> "WhatIf":
        """An alignment whose pins change goes back to its best."""
        moved = {key[:2] for key, _ in pins.items() ^ self._edits.pins.items()}
        ranks = {key: rank for key, rank in self._edits.ranks.items() if key not in moved}
        return self._then(call, pins=pins, ranks=ranks)

    def _sentence(self, number: int) -> int:
        if number not in range(1, len(self.sentences) + 1):
            raise InputError(f"no sentence {number!r}; they run from 1 to {len(self.sentences):,}")
        return operator.index(number)

    def _scorer(self, name: str) -> str:
        if name not in (names := [part.scorer for part in self.options[0].parts]):
            raise InputError(f"no scorer {name!r}; choose from {', '.join(names)}")
        return name


def _checksum(example: Example) -> str:
    return f"{zlib.crc32(ascii((example.passage, *example.options)).encode()):08x}"
