"""One spelling for text that looks the same, with the way back to the original's offsets.

Parsers, encoders and language models all read `normalize(text).text`.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from mc_latent.text import markup
from mc_latent.text.lexicon import is_common_word

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛′´ʼ", "'") | dict.fromkeys("“”„‟″«»", '"') | dict.fromkeys("‐‑‒−", "-")
)
_LINE_BREAK = regex.compile(r"\r(?!\n)|[\x0c\x85\u2028\u2029]")
_SPACE_OR_CONTROL = regex.compile(r"[^\S\n ]|[^\P{Cc}\n]")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_THOUSANDS_SPACE = regex.compile(r"(?<=\b\d{1,3})[\u2009\u202f](?=\d{3}\b)")
_RANGE_DASH = regex.compile(r"(?<=\d)–(?=\d)")
# Joiners and variation selectors inside an emoji are part of the picture.
_INVISIBLE = regex.compile(
    r"((?=\p{Extended_Pictographic})\X)|\p{Default_Ignorable_Code_Point}+",
)
_LETTER_WITH_ITS_MARKS = regex.compile(r"(?=.?[^\x00-\x7f])\X")
_LINE_END_HYPHEN = regex.compile(
    r"(?P<hyphen>[-\xad])(?<=(?P<left>[\p{L}\d-]{1,40}).) *\n *(?=(?P<right>[\p{L}\d-]{1,40}))"
)
_BREAK_IN_COMPOUND = regex.compile(r"(?<=[\p{L}\d]-) *\n *(?=[\p{L}\d])")


@dataclass(frozen=True)
class Normalized:
    """A rewritten text. Its character `i` stands for `original[starts[i]:ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def to_original(self, start: int, end: int) -> tuple[int, int]:
        """The span of the original that `text[start:end]` stands for."""
        if start < end:
            return self.starts[start], self.ends[end - 1]
        place = self.ends[start - 1] if start else 0
        return place, place

    def from_original(self, start: int, end: int) -> tuple[int, int]:
        """The span of `text` that stands for `original[start:end]`."""
        first = bisect_right(self.ends, start)
        return first, max(first, bisect_left(self.starts, end))

    def rewrite(self, pattern: regex.Pattern, spell: Callable[[regex.Match], str]) -> "Normalized":
        """Like `pattern.sub`."""
        return self.edited((*match.span(), spell(match)) for match in pattern.finditer(self.text))

    def edited(self, edits: Iterable[markup.Edit]) -> "Normalized":
        """With spans replaced, in order. Each character put in stands for the whole of its span."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        kept_from = 0
        for first, stop, spelling in edits:
            if spelling != self.text[first:stop]:
                kept = slice(kept_from, first)
                start, end = self.to_original(first, stop)
                pieces += self.text[kept], spelling
                starts += [*self.starts[kept], *[start] * len(spelling)]
                ends += [*self.ends[kept], *[end] * len(spelling)]
                kept_from = stop
        if not pieces:
            return self
        return Normalized(
            "".join(pieces) + self.text[kept_from:],
            [*starts, *self.starts[kept_from:]],
            [*ends, *self.ends[kept_from:]],
        )


def normalize(text: str) -> Normalized:
    """The text without what markup and typography add. Its only whitespace is " " and "\\n".

    Ligatures and wide or styled letters become plain, but 10² stays. A hyphen at a line's end goes,
    except before a capital or digit, or between two common words that do not join into one.

    >>> clean = normalize("“Two ﬁsh and some straw-\\nberries”")
    >>> clean.text
    '"Two fish and some strawberries"'
    >>> clean.to_original(5, 9), clean.from_original(5, 8)
    ((5, 8), (5, 9))
    """
    clean = without_markup(text)
    clean = replace(clean, text=_plain(clean.text))
    if not clean.text.isascii():
        clean = clean.rewrite(_INVISIBLE, _unless_invisible)
        if not unicodedata.is_normalized("NFKC", clean.text):
            clean = clean.rewrite(_LETTER_WITH_ITS_MARKS, _composed)
    if "\n" in clean.text and _LINE_END_HYPHEN.search(clean.text):
        clean = clean.rewrite(_LINE_END_HYPHEN, lambda end: "" if _breaks_word(end) else end[0])
        clean = clean.rewrite(_BREAK_IN_COMPOUND, lambda _: "")
    return clean


def without_markup(text: str) -> Normalized:
    """HTML's blocks become Markdown's lines. A text that would lose all its words keeps them."""
    whole = clean = Normalized(text, range(len(text)), range(1, len(text) + 1))
    for find_edits in markup.PASSES if markup.SIGN.search(text) else ():
        clean = clean.edited(find_edits(clean.text))
    return clean if regex.search(r"[^\s#|-]", clean.text) else whole


def normal_spelling(word: str) -> str:
    """`normalize(word).text`, quickly for the usual word."""
    is_plain = word.isascii() and word.isprintable() and "&" not in word and "<" not in word
    return word if is_plain else normalize(word).text


def _plain(text: str) -> str:
    """The replacements that keep the length."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    text = _RANGE_DASH.sub("-", _THOUSANDS_SPACE.sub(",", text))
    text = _SPACE_OR_CONTROL.sub(" ", _LINE_BREAK.sub("\n", text))
    return _SURROGATE.sub("\ufffd", text).translate(_PLAIN_MARKS)


def _unless_invisible(match: regex.Match) -> str:
    # A soft hyphen shows at the end of a line, where it stays for `_LINE_END_HYPHEN`.
    line_end = match[0] == "\xad" and _LINE_END_HYPHEN.match(match.string, match.start())
    return match[0] if match[1] or line_end else ""


def _composed(match: regex.Match) -> str:
    """NFKC for ligatures and wide or styled letters, else NFC: NFKC would make 10² into 102."""
    compatible = unicodedata.normalize("NFKC", match[0])
    variant = unicodedata.decomposition(match[0][0]).partition(" ")[0]
    is_ligature = variant == "<compat>" and match[0][0].isalpha() and compatible.isalpha()
    if is_ligature or variant in ("<wide>", "<font>"):
        return compatible
    return unicodedata.normalize("NFC", match[0])


def _breaks_word(line_end: regex.Match) -> bool:
    """Tell "straw-berries", which the typesetter broke, from "well-known" and "COVID-19"."""
    if line_end["hyphen"] == "\xad":
        return True
    left, right = line_end["left"].rpartition("-")[2], line_end["right"].partition("-")[0]
    if not (left.isalpha() and right.isalpha()):
        return False
    if right[0].isupper() and not (left + right).isupper():
        return False
    return is_common_word(left + right) or not (is_common_word(left) and is_common_word(right))
