"""A text's headings, paragraphs, items, turns and rows: what a parser reads, and in what pieces."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from math import inf
from statistics import median
from typing import Literal

import regex

from mc_latent.text.document import Sentence
from mc_latent.text.lexicon import FUNCTION_WORDS
from mc_latent.text.normalization import normalize, without_markup
from mc_latent.text.tables import Offsets, find_rows

CHUNK_CHARACTERS = 10_000
"""A parser's memory grows with the longest block. Few paragraphs are longer than this."""

_EMOJI = regex.compile(r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X")
_LAST_LETTER = re.compile(r"(?<!\S)([^\s.]+) ([A-Z])\.$")
_LINE = re.compile(r"\S(?:.*\S)?")
_WHOLE_LINE = re.compile(r".*")
_RULE = re.compile(r"([-=*_]) ?(?:\1 ?){2,}+|(?=.*\|)(?=.*-)[-|:+ ]++|\+[-=+]++|#++")
_HEADING = re.compile(r"(#{1,6}) ++(.*[^ #])[ #]*+|(={2,6}) ?([^=]*[^= ]) ?={2,6}")
_ITEM = re.compile(r"(?:[-*+] |[•◦▪‣·]) *+(?=\S)|(?P<number>(?:\d{1,2}[.)]|\(?[a-z\d]\)) ) *+")
_TURN = re.compile(
    r"(?P<time>[\[(]?[\d/., -]{0,16}\d:\d\d[\d:]*+(?: ?[AaPp][Mm])?[\])]? (?:- )?)?"
    r"<?(?P<speaker>@?[^\W\d][\w.'-]*+(?: [\w.'-]++){0,2})(?: [\[(][^\])]{1,30}[\])])?[:>] ++\S"
)
_BYLINE = re.compile(r"[^\W\d][\w.'-]*+(?: [\w.'-]+){0,2} +\[?\d?\d:\d\d ?[AP]M]?")
_LABEL = re.compile(r"(?:[A-Z][\w.]* ?){1,3}:(?!\d)|- ")
_SENTENCE_END = re.compile(r"(?<=[a-z]{3})[.!?][\"')]*\s+(?=[\"A-Z])")
_GLUED_SENTENCE = re.compile(r"(?:[a-z\d]{2}|\)) ?[.!?][\"')]?(?=[\"*]?(?:[A-Z][a-z]|[AI][ ']))")
_SPACE = re.compile(r"\s")
_JOINING_WORDS = frozenset(
    {"a", "an", "and", "at", "by", "for", "in", "named", "of", "or", "the", "to", "with"}
    | {"mr.", "mrs.", "ms.", "dr."}
)
_TITLE_CHARACTERS = 60  # Text is seldom wrapped narrower.
_CONTEXT_CHARACTERS, _CONTEXT_DEPTH = 120, 4  # Every sentence below a heading repeats it.
_TITLE_LEVEL, _LEAD_IN_LEVEL, _ITEM_LEVEL = 7, 8, 9  # Below Markdown's six.
_UNWRAPPED_SHARE, _FULL_SHARE = 0.75, 0.95


@dataclass
class Block:
    """Text that no sentence runs into or out of. Offsets are into `Outline.text`."""

    start: int
    end: int
    kind: Literal["prose", "heading", "item", "turn", "row", "code"] = "prose"
    gap: int = 2
    """The line breaks before it; 2 after an empty line."""
    level: int = 0
    """It is context for the blocks that follow, until one of this level or a lower one."""
    headings: tuple[str, ...] = ()
    marker: str = ""
    """An item's number or a turn's time, which models read but the parser does not."""
    speaker: str = ""
    cells: list[tuple[str, Offsets]] = field(default_factory=list)
    """A row's, each with its column's name."""


class Outline:
    """The normalised text, and its blocks.

    >>> outline = Outline("# The Fox\\nA fox ran all the way\\nhome.[1]\\n- It slept")
    >>> [outline.text[start:end] for start, end in outline.spans()]
    ['The Fox', 'A fox ran all the way\\nhome.', 'It slept']
    """

    def __init__(self, original: str) -> None:
        clean = normalize(original)
        if not clean.text.isascii():  # An emoji as one character, which no tokenizer can split.
            clean = clean.rewrite(_EMOJI, lambda emoji: emoji[0][0])
        self.original, self.text = original, clean.text
        self.to_original, self.from_original = clean.to_original, clean.from_original
        lines = [Block(*line.span()) for line in _LINE.finditer(self.text)]
        for before, line in pairwise(lines):
            line.gap = min(self.text.count("\n", before.end, line.start), 2)
        self.blocks = lines
        if "\n" in self.text.rstrip():  # Alone, "1. May" and "- 5" are what they say.
            self.blocks = self._joined(self._classified(lines) or lines)
            self._find_headings()
        self._starts = [self.to_original(block.start, block.end)[0] for block in self.blocks]

    def spans(self) -> Iterator[Offsets]:
        """What the parser reads, each on its own: blocks, cells, and chunks of very long ones."""
        for block in self.blocks:
            for span in [span for _, span in block.cells] or [(block.start, block.end)]:
                yield from _chunks(self.text, *span)

    def block_at(self, offset: int) -> Block:
        """The block that holds this offset of the original."""
        return self.blocks[bisect_right(self._starts, offset) - 1]

    def sentence(self, first: int, stop: int, start: int, end: int) -> Sentence:
        """The sentence of these tokens and offsets in the original, with its context."""
        block, (low, high) = self.block_at(start), self.from_original(start, end)
        said, opens = self.text[low:high], low <= block.start
        speaker = "" if opens else block.speaker
        if block.cells:
            said = "; ".join(
                f"{name}: " * bool(name) + self.text[a:b] for name, (a, b) in block.cells
            )
        header = ", ".join(name for name, _ in block.cells if name)
        context = ": ".join(filter(None, (*block.headings, header, speaker)))
        rendering = ": ".join(filter(None, (*block.headings, speaker, block.marker * opens + said)))
        is_plain = rendering == said and not block.cells and not self._has_markup
        return Sentence(first, stop, start, end, context, "" if is_plain else rendering)

    def paragraphs(self) -> list[Offsets]:
        """In the original, without headings. Empty lines part them, or failing those, lines."""
        body = [block for block in self.blocks if not 0 < block.level <= _TITLE_LEVEL]
        by_line = all(block.gap < 2 for block in body[1:])
        spans: list[Offsets] = []
        for block in body:
            cuts = [block.start, *(self._paragraph_starts(block) if by_line else ())]
            if spans and not by_line and block.gap < 2:
                cuts[0] = spans.pop()[0]
            spans += pairwise([*cuts, block.end])
        return [self.to_original(*span) for span in spans]

    def _paragraph_starts(self, block: Block) -> Iterator[int]:
        """Where lines are wrapped, a sentence may end a full line by chance.

        A text whose line breaks were deleted shows them as stops with no space after them.
        """
        if "\n" not in self.text.strip():
            glued = [each.end() for each in _GLUED_SENTENCE.finditer(self.text)]
            # One is a slip of the typist's, and so many that they outnumber the rest are a habit.
            yield from glued if 1 < len(glued) <= len(_SENTENCE_END.findall(self.text)) + 1 else ()
        lines = list(_LINE.finditer(self.text, block.start, block.end))
        widths = [len(line[0]) for line in lines[:-1] if line[0][-1].isalnum()]
        full = _FULL_SHARE * median(widths) if len(widths) > len(lines) / 3 else inf
        for line, after in pairwise(lines):
            has_room = len(line[0]) + len(after[0].split(maxsplit=1)[0]) < full
            if _is_finished(line[0]) and (has_room or self.text[after.start() - 1] == " "):
                yield after.start()

    @cached_property
    def _has_markup(self) -> bool:
        return without_markup(self.original).text != self.original

    def _said(self, block: Block) -> str:
        return self.text[block.start : block.end]

    def _given(self, start: int, end: int) -> str:
        return self.original[slice(*self.to_original(start, end))]

    def _classified(self, lines: list[Block]) -> list[Block]:
        """Gives each line its kind, and drops the marks and lines that only show it."""
        kept: list[Block] = []
        ruled: set[int] = set()
        in_code = False
        # One number makes no list, and nor do the dashes that open each speech of a story.
        marked = [(line.gap, mark) for line in lines if (mark := _ITEM.match(self._said(line)))]
        numbered = sum(bool(mark["number"]) for _, mark in marked) > 1
        is_spaced = all(gap == 2 for gap, _ in marked)
        speech = "-" if is_spaced and any("?" in mark.string for _, mark in marked) else None
        for line, following in pairwise([*lines, Block(0, 0)]):
            said, above = self._said(line), kept[-1] if kept and line.gap == 1 else None
            item = _ITEM.match(said)
            if re.fullmatch(r"```[\w+-]*", said):
                in_code = not in_code
                continue
            if in_code:
                line.kind = "code"
            elif _RULE.fullmatch(said):
                following.gap = max(following.gap, line.gap)
                ruled.add(above.start if above else -1)
                if above and above.gap == 2 and said[:3] in ("===", "---") and self._is_bare(above):
                    above.kind, above.level = "heading", 1 + (said[0] == "-")
                continue
            elif heading := _HEADING.fullmatch(said):
                marks, title = (1, 2) if heading[1] else (3, 4)
                line.kind, line.level = "heading", len(heading[marks])
                line.start, line.end = (line.start + at for at in heading.span(title))
            elif _BYLINE.fullmatch(said) and not _BYLINE.fullmatch(self._said(following)):
                line.kind, line.level = "heading", _TITLE_LEVEL - 1  # Above a chat's message.
            elif item and (numbered if item["number"] else said[0] != speech):
                indent = line.start - self.text.rfind("\n", 0, line.start) - 1
                line.kind, line.level = "item", _ITEM_LEVEL + indent
                line.start, line.marker = line.start + item.end(), item["number"] or ""
            kept.append(line)
        self._find_turns(kept)
        for is_prose, run in groupby(kept, lambda line: line.kind == "prose"):
            self._find_rows(list(run) if is_prose else [], ruled)
        return [line for line in kept if line.kind != "row" or line.cells]

    def _is_bare(self, line: Block) -> bool:
        return line.kind == "prose" and not re.search(r"[.,;]$|  |\|", self._said(line))

    def _find_turns(self, lines: list[Block]) -> None:
        """A label makes a turn if the line before or after has one too, or if it comes again."""
        turns = [_TURN.match(self._said(line)) if line.kind == "prose" else None for line in lines]
        counts = Counter(turn["speaker"] for turn in turns if turn)
        for at, (line, turn) in enumerate(zip(lines, turns, strict=True)):
            beside = [*turns[max(at - 1, 0) : at], *turns[at + 1 : at + 2]]
            if turn and (any(beside) or counts[turn["speaker"]] > 1):
                line.kind, line.speaker, line.marker = "turn", turn["speaker"], turn["time"] or ""
                line.start += len(line.marker)

    def _find_rows(self, lines: list[Block], ruled: set[int]) -> None:
        def spelt(line: Block) -> tuple[int, str]:
            """The whole line, with the tabs that normalising made into spaces."""
            start = self.text.rfind("\n", 0, line.start) + 1
            whole = _WHOLE_LINE.match(self.text, start)[0]  # type: ignore[index]
            if "\t" in self._given(start, start + len(whole)):
                places = enumerate(whole, start)
                whole = "".join("\t" if self._given(n, n + 1) == "\t" else c for n, c in places)
            return start, whole

        starts = [at for at, line in enumerate(lines) if at == 0 or line.gap == 2]
        for first, stop in pairwise([*starts, len(lines)]):
            run = lines[first:stop]
            underlined = [line.start in ruled for line in run]
            for at, cells in find_rows(list(map(spelt, run)), underlined):
                run[at].kind, run[at].cells = "row", cells

    def _joined(self, lines: list[Block]) -> list[Block]:
        """Joins each line that was only wrapped to the one before it."""
        # Wrapped prose mostly goes on in lower case. A web page's lines mostly start anew.
        anew = [
            not self._said(after)[0].islower() or self._said(before).count(" ") < 2
            for before, after in pairwise(lines)
            if (before.kind, after.kind, after.gap) == ("prose", "prose", 1)
            and not (_is_finished(self._said(before)) or _goes_on(self._said(before)))
        ]
        unwrapped = sum(anew) >= max(_UNWRAPPED_SHARE * len(anew), 2)
        blocks, last = [lines[0]], lines[0].start
        for line in lines[1:]:
            block = blocks[-1]
            before = self.text[last : block.end]
            is_section = _is_finished(before) and not _goes_on(before) and self._heads(line)
            if is_section or self._ends_block(block, line, before, unwrapped):
                blocks.append(line)
            else:
                block.end = line.end
            last = line.start
        return blocks

    def _ends_block(self, block: Block, line: Block, before: str, unwrapped: bool) -> bool:
        after, is_one_line = self._said(line), len(before) == block.end - block.start
        if line.kind != "prose" or block.kind in ("heading", "row", "code"):
            return True
        if self.text[block.end : line.start].strip():  # A rule, or the end of some code.
            return True
        if "<" in self._given(block.end, line.start):  # HTML's.
            return True
        if _LABEL.match(after) and (is_one_line or not before[-1].isalnum()):
            return True
        if _letter_ends_sentence(before, after):
            return True
        if _goes_on(before):
            return False
        if line.gap == 2 or block.kind == "item" or (block.kind == "turn" and before[-1].isalnum()):
            return not after[0].islower() or _is_finished(before)
        if unwrapped and not _is_finished(before):
            return not after[0].islower() or len(before) < _TITLE_CHARACTERS
        return is_one_line and _is_title(before, after)

    def _heads(self, line: Block) -> bool:
        """Whether the line looks like the title of the one after it."""
        said, after = self._said(line), _LINE.search(self.text, line.end)
        is_short = len(said) < _TITLE_CHARACTERS and "\n" not in said and not _goes_on(said)
        is_title = is_short and said[0].isupper() and said[-1].isalnum() and after
        return bool(is_title and after and _is_title(said, after[0].lstrip("-*•|1.) ") or "A"))

    def _find_headings(self) -> None:
        blocks = self.blocks
        if not any(block.kind == "heading" for block in blocks):
            for before, block in pairwise([*blocks[:1], *blocks]):
                opens = block.gap == 2 or _is_finished(self._said(before))
                if block.kind == "prose" and opens and self._heads(block):
                    block.level = _TITLE_LEVEL
        # A story's one title tells none of its sentences from another.
        has_sections = any(block.level == _TITLE_LEVEL for block in blocks[1:])
        above: list[Block] = []
        for block, following in pairwise([*blocks, Block(0, 0)]):
            leads_in = self._said(block).endswith(":") and following.kind in ("item", "row", "code")
            block.level = block.level or _LEAD_IN_LEVEL * leads_in
            rank = block.level or (_ITEM_LEVEL if block.kind in ("row", "code") else _LEAD_IN_LEVEL)
            above = [each for each in above if each.level < rank][-_CONTEXT_DEPTH:]
            block.headings = tuple(map(self._as_context, above))
            if block.level and (block.level != _TITLE_LEVEL or has_sections):
                above.append(block)

    def _as_context(self, block: Block) -> str:
        """Its last sentence, if it has several."""
        ending = self.text[max(block.start, block.end - _CONTEXT_CHARACTERS) : block.end]
        return " ".join(_SENTENCE_END.split(ending)[-1].split()).rstrip(":")


def plain_text(text: str) -> str:
    """A question or option without its markup; itself, to the letter, if it has none.

    >>> plain_text("<p>Both <b>A</b> and B</p>"), plain_text("x < 5")
    ('Both A and B', 'x < 5')
    """
    if without_markup(text).text == text:
        return text
    outline = Outline(text)
    return " ".join(outline.text[start:end] for start, end in outline.spans()) or text


def _is_finished(line: str) -> bool:
    return line.rstrip("\"') ").endswith((".", "!", "?"))


def _goes_on(line: str) -> bool:
    return line.rsplit(maxsplit=1)[-1].lower() in _JOINING_WORDS or line[-1] == ","


def _is_title(line: str, after: str) -> bool:
    # A wrapped line is full: the next word would not have fitted on it. A title is not.
    has_room = len(line) + 1 + len(after.split(maxsplit=1)[0]) < min(len(after), _TITLE_CHARACTERS)
    is_capitalised = all(word[0].isupper() for word in line.split() if len(word) > 3)
    is_title = has_room or (is_capitalised and not line.isupper() and " " in line)
    return is_title and not _is_finished(line) and after.lstrip("\"'(")[:1].isupper()


def _letter_ends_sentence(before: str, after: str) -> bool:
    """Tokenizers take "Charles I." and "vitamin C." for initials, like "John F." before a name."""
    ending = _LAST_LETTER.search(before[-_TITLE_CHARACTERS:])
    opening = after.split(maxsplit=1)[0].lstrip("\"'(")
    if not ending or not opening[:1].isupper() or opening.endswith("."):
        return False
    word, letter = ending.groups()
    is_numeral = letter in "IVX" and word.istitle()
    return is_numeral or opening.lower() in FUNCTION_WORDS


def _chunks(plain: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > CHUNK_CHARACTERS:
        low, high = start + CHUNK_CHARACTERS // 2, start + CHUNK_CHARACTERS
        gap = _SENTENCE_END.search(plain, low, high) or _SPACE.search(plain, low, high)
        cut = gap.end() if gap else high
        yield start, cut
        start = cut
    yield start, end
