"""A question as a language model's tokens, and the tokens that stand for its options."""

import re
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from mc_latent.errors import InputError
from mc_latent.text.pretrained import PretrainedFiles

_CUE = "Answer:"
_MESSAGE = "\N{OBJECT REPLACEMENT CHARACTER}"
_REQUEST = "Reply with the letter of the right option."
_FIXED_DAY = "{% macro strftime_now(format) %}26 Jul 2024{% endmacro %}"
"""What a template that prints the date is told, so that scores do not change daily."""
_OPEN_THOUGHT = re.compile(r"<((?:\w+:)?(?:think|thought|reason)\w*)>\s*$")


class Prompt(NamedTuple):
    """What a language model reads."""

    tokens: list[int]
    sentences: Sequence[int] = ()
    """The lengths of the sentences that the tokens start with, if attention to them is wanted."""
    lines: Sequence[int] = ()
    """The lengths of the lines after those: the question, then each option."""


class Prompter:
    """Writes prompts that a model answers with one token: the label of an option."""

    def __init__(self, files: PretrainedFiles, causal: bool, chat: bool) -> None:
        self._files, self._tokenizer, self._causal = files, files.tokenizer, causal
        tokenizer = files.tokenizer
        added = tokenizer.added_tokens_decoder
        special = {*tokenizer.all_special_ids, *(key for key in added if added[key].special)}
        self._special = special - {tokenizer.unk_token_id} | {tokenizer.eos_token_id}
        replies = {
            label: self._plain(f"{_CUE} {label}" if causal else label)
            for label in ascii_uppercase + digits[1:] + ascii_lowercase
        }
        self.lead = replies["A"][:-1]
        """The tokens of a reply that come before its label."""
        # T5 spells X and Y with two tokens, so later characters stand in for those.
        by_token: dict[int, str] = {}
        for label, reply in replies.items():
            if reply and reply[:-1] == self.lead and reply[-1] != tokenizer.unk_token_id:
                by_token.setdefault(reply[-1], label)
        self.labels = {label: token for token, label in list(by_token.items())[:26]}
        """Each option's label in turn, and its token."""
        self._turn = self._user_turn() if chat and causal and tokenizer.chat_template else None

    def prompt(self, context: str, question: str, options: Sequence[str]) -> Prompt:
        """The tokens, however many. None of the texts can put a special token among them."""
        cue = _REQUEST if self._turn else f"{_CUE} A" if self._causal else _CUE
        lines = [context, *self._lines(question, options), cue]
        text = "\n".join(map(self._written, lines))
        if self._turn:
            return Prompt(self._in_turn(text, *self._turn))
        encoding = self._tokenizer(text, return_special_tokens_mask=True, verbose=False)
        marked = list(zip(encoding["input_ids"], encoding["special_tokens_mask"], strict=True))
        if self._causal:  # Stop just before the label, however the tokenizer treats its space.
            while marked.pop()[1]:
                pass
        return Prompt(
            [each for token, own in marked for each in ([token] if own else self._defused(token))]
        )

    def count_lines(self, question: str, options: Sequence[str]) -> list[int]:
        """`Prompt.lines`. Counts are exact where, as in T5, no token spans a space."""
        return list(map(self.length, self._lines(question, options)))

    def length(self, text: str) -> int:
        """About how many tokens a text adds to a prompt."""
        return sum(len(self._defused(token)) for token in self._plain(self._written(text)))

    def _written(self, text: str) -> str:
        return " ".join(self._files.legible(text).split())

    def _in_turn(self, message: str, before: str, after: str) -> list[int]:
        """Encoded whole, as the model was tuned: apart, each piece could gain a space."""
        text = f"{before}{message}{after}{_CUE} A"
        found = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        first, stop = len(before), len(before) + len(message)
        return [
            each
            for token, (start, end) in zip(found.input_ids, found.offset_mapping, strict=True)
            for each in (self._defused(token) if first <= start and end <= stop else [token])
        ][:-1]

    def _lines(self, question: str, options: Sequence[str]) -> list[str]:
        if len(options) > len(self.labels):
            raise self._files.error(
                f"its tokenizer can label {len(self.labels)} options, not {len(options)}"
            )
        listed = [f"{label}. {text}" for label, text in zip(self.labels, options, strict=False)]
        return [f"Question: {question}", *listed]

    def _user_turn(self) -> tuple[str, str]:
        """The chat template's text before a user's message, and from there to the reply."""
        text = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": _MESSAGE}],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            chat_template=_FIXED_DAY + self._tokenizer.get_chat_template(),
        )
        if text.count(_MESSAGE) != 1:
            raise InputError("its chat template does not show a user's message once")
        before, after = text.split(_MESSAGE)
        if opened := _OPEN_THOUGHT.search(after):
            after += f"\n</{opened[1]}>\n\n"
        return before, after

    def _plain(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]

    def _defused(self, token: int) -> list[int]:
        """A special token, spelt out. `split_special_tokens` misses those in T5's vocabulary."""
        if token not in self._special:
            return [token]
        spelt = self._plain(" ".join(self._tokenizer.convert_ids_to_tokens(token)))
        return [each for each in spelt if each not in self._special]
