"""A question as a language model's tokens, and the tokens that stand for its options."""

from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from mc_latent.errors import InputError

_CUE = "Answer:"


class Prompter:
    """Writes prompts that a model answers with one token: the label of an option."""

    def __init__(self, name: str, tokenizer: Any, causal: bool) -> None:
        self._name, self._tokenizer, self._causal = name, tokenizer, causal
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

    def prompt(self, context: str, question: str, options: Sequence[str]) -> list[int]:
        """The tokens, however many. None of the texts can put a special token among them."""
        if len(options) > len(self.labels):
            raise InputError(
                f"language model {self._name}: its tokenizer can label {len(self.labels)} "
                f"options, not {len(options)}"
            )
        listed = [f"{label}. {text}" for label, text in zip(self.labels, options, strict=False)]
        lines = [context, f"Question: {question}", *listed, f"{_CUE} A" if self._causal else _CUE]
        text = "\n".join(" ".join(line.split()) for line in lines)
        encoding = self._tokenizer(text, return_special_tokens_mask=True, verbose=False)
        marked = list(zip(encoding["input_ids"], encoding["special_tokens_mask"], strict=True))
        if self._causal:  # Stop just before the label, however the tokenizer treats its space.
            while marked.pop()[1]:
                pass
        return [
            each for token, own in marked for each in ([token] if own else self._defused(token))
        ]

    def count(self, text: str) -> int:
        """About how many tokens a sentence adds to a prompt."""
        return len(self._plain(" ".join(text.split())))

    def _plain(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]

    def _defused(self, token: int) -> list[int]:
        """A special token, spelt out. `split_special_tokens` misses those in T5's vocabulary."""
        if token not in self._special:
            return [token]
        spelt = self._plain(" ".join(self._tokenizer.convert_ids_to_tokens(token)))
        return [each for each in spelt if each not in self._special]
