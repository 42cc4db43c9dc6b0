"""Finds what HTML, Markdown and footnotes add to a text's words.

Only what is plainly markup goes: `x < 5`, `List<int>`, `a[0]` and `2*3*4` are text, and so is
anything inside Markdown's code. Markup libraries give no offsets for inline marks, hence patterns.
"""

import html
from collections.abc import Callable, Iterator

import regex

Edit = tuple[int, int, str]
"""A span, and what stands in its place."""

_BLOCK_TAGS = (
    "article|aside|blockquote|body|br|caption|center|dd|details|div|dl|dt|figcaption|figure|footer"
    "|form|h[1-6]|head|header|hr|html|li|main|nav|ol|p|pre|section|summary|table|tbody|td|tfoot|th"
    "|thead|title|tr|ul"
)
_INLINE_TAGS = (
    "a|abbr|b|button|cite|code|col|colgroup|del|em|font|i|img|input|ins|kbd|label|link|mark|meta"
    "|o:p|q|s|small|span|strong|sub|sup|time|tt|u|var|wbr"
)
_VALUE = r"""(?:"[^"]{0,5000}+"|'[^']{0,5000}+'|[^\s<>]++)"""
_FLAGS = "async|checked|defer|disabled|hidden|itemscope|nowrap|open|required|selected"
_TAG_END = rf"(?:\s++(?:[\w:-]++={_VALUE}(?:\s++[\w-]++(?!=))*+|{_FLAGS}))*+\s*+/?>"
_CODE = r"(?<![\w`])(?P<mark>`)(?=\S)[^`\n]{1,300}+(?<=\S)(?P<mark>`)(?![\w`])"
_FENCED = r"(?m:^ *+```[\w+-]*+\r?$)(?s:.*?)(?:\n *+```|\Z)"
_NOTE = (
    r"\[(?:[1-9]\d{0,2}(?:[,–-] ?\d{1,3}){0,9}|[a-z]|(?:note|nb) \d+|[a-z ]{3,20} needed|\w+\?)\]"
)
_STOP = r"""\S[.,;:!?]["'”’)]?|\w["”’]|\S\)"""


def _outside_code(pattern: str) -> regex.Pattern:
    return regex.compile(rf"(?:{_FENCED}|{_CODE})(*SKIP)(*FAIL)|{pattern}", regex.IGNORECASE)


_IS_HTML = _outside_code(r"</\w+>|<[bh]r ?/?>(?=\s*\w)|<\w+ [\w:-]+=|<!|\A\s*<(?:p|li)>\w")
_HTML = _outside_code(
    r"(?:<!--(?s:.*?)(?:-->|(?P<unclosed>\Z))|<!doctype[^<>]*+>"
    r"|<(?P<code>script|style)\b(?s:.*?)(?:</(?P=code)>|(?P<unclosed>\Z)))"
    rf"|(?<={_STOP})(?<!\))<sup>[\d, ]++</sup>|(?<=\d)(?P<power><sup>)(?=[-−\d])"
    rf"|<sup{_TAG_END}<a{_TAG_END}[^<]{{1,9}}</a></sup>|</?(?:{_INLINE_TAGS}){_TAG_END}"
    rf"|(?:(?<!\s)\s++)?(?:<(?P<block>/?(?:{_BLOCK_TAGS})){_TAG_END}\s*+)++"
)
_IN_MARKDOWN = {"tr": "\n", "td": " | ", "th": " | ", "li": "\n- "} | {
    f"h{level}": f"\n\n{'#' * level} " for level in range(1, 7)
}
_LINK = _outside_code(
    r"(?P<mark>!?\[)(?:[^\[\]\n]|\[\w+\]){0,300}+"
    r"(?P<mark>\]\((?=[^\s)]{0,300}[/.#])(?:[^\s()]|\(\w*\)){1,2000}+(?: \"[^\"\n]*+\")?\))"
)
_EMPHASIS = _outside_code(
    r"(?<![\w*])(?P<mark>(?P<opening>\*{1,3}+|_(?=\p{L})|__(?=\p{L}[^_ ]{0,50} )))"
    r"(?=\S)[^*_\n]{1,500}+"
    r"(?<=\S)(?P<mark>(?P=opening))(?![\w*])"
    r"|(?m:^)(?P<mark>(?:> ?)++)(?![\d= ])(?:(?<=\n[> ]+)|(?=.*\n))"  # A quotation's margin.
)
_FOOTNOTE = _outside_code(
    rf"(?<={_STOP})(?:(?:{_NOTE})++(?::\s?\d[\d–-]*+)?(?!(?-i:[a-z]))"
    rf"|(?<=[.!?]) (?:{_NOTE})++(?!\w)|(?<!\))[⁰¹²³⁴-⁹]++)"
    rf"|\[\^\w+\]:?| ?\[edit\]|(?<=\w{{3}})(?P<on_word>{_NOTE})++(?![\w?])"
)
_INDEXING = regex.compile(r"\w\[[0ijkn]\]|\] ?=")
_TICKS = regex.compile(rf"{_FENCED}(*SKIP)(*FAIL)|{_CODE}")
_ENTITY = _outside_code(r"&#?\w{1,30};")
SIGN = regex.compile(r"[<>\[*_`⁰¹²³⁴-⁹&]")
"""A text without one of these has no markup that `PASSES` would find."""


def _html(text: str) -> Iterator[Edit]:
    for found in _HTML.finditer(text) if _IS_HTML.search(text) else ():
        spelling = "^" if found["power"] else "" if found["unclosed"] is None else found[0]
        yield *found.span(), _as_markdown(found.captures("block")) if found["block"] else spelling


def _as_markdown(tags: list[str]) -> str:
    """What opens a line after this run of tags, so that one reader of layout serves both."""
    names = " ".join(tags).lower()
    opening = "".join(_IN_MARKDOWN.get(name, "") for name in names.split())
    if "/th /tr" in names and opening:
        return "\n|-|" + opening
    return "\n" if names == "br" else "\n\n" * ("table" in names or not opening) + opening


def _marks(pattern: regex.Pattern) -> Callable[[str], Iterator[Edit]]:
    return lambda text: (
        (start, end, "") for found in pattern.finditer(text) for start, end in found.spans("mark")
    )


def _footnotes(text: str) -> Iterator[Edit]:
    is_program = bool(_INDEXING.search(text))
    for found in _FOOTNOTE.finditer(text):
        if not (found["on_word"] and is_program):
            yield *found.span(), ""


def _entities(text: str) -> Iterator[Edit]:
    for found in _ENTITY.finditer(text):
        if len(character := html.unescape(found[0])) == 1:
            yield *found.span(), character


PASSES = (_html, *map(_marks, (_LINK, _EMPHASIS, _EMPHASIS)), _footnotes, _entities, _marks(_TICKS))
"""Each gives the edits to the text that the one before it left. Emphasis can nest."""
