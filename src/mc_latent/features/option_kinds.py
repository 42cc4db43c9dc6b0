"""Options that state no answer of their own: "yes", "not stated", "all of the above"."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from mc_latent.data.example import MAX_OPTION_CHARACTERS

Kind = Literal["yes", "no", "unstated", "all", "none"]

_THE_OTHERS = (
    r"(?:of )?(?:the )?(?:above|below|these|them|those|others?|foregoing|preceding|(?=options|"
    r"answers|choices))(?: ?(?:mentioned|listed|options|answers|choices|statements))?"
)
_ARE_RIGHT = r"(?: (?:is|are) (?:correct|right|true))?"
_THE_TEXT = r"(?:the )?(?:passage|text|story|article|author|writer|paragraph)"
_TOLD = r"(?:stated|mentioned|given|specified|said|provided|known|clear)"
_IN_THE_TEXT = rf"(?: (?:in|from|by) {_THE_TEXT}| from the information(?: given| provided)?)?"
_PATTERNS: dict[Kind, str] = {
    "yes": r"yes|true|correct",
    "no": r"no|false|incorrect|not true",
    "unstated": (
        rf"(?:(?:it is |it's )?not {_TOLD}|it isn't {_TOLD}|unknown|unclear"
        r"|(?:un|in|not )(?:answerable|determinable|determined|specified)"
        r"|(?:there is )?(?:not enough|insufficient|no) (?:information|info)"
        rf"(?: {_TOLD})?(?: to (?:tell|say|answer|know))?"
        r"|(?:it |we |you |i )?(?:can ?not|can't) (?:tell|say|know|answer|be (?:determined|known|"
        r"told|answered|inferred))|impossible to (?:tell|say|know)|(?:we|i) (?:do not|don't) know"
        rf"|(?:it |{_THE_TEXT} )?(?:does not|doesn't) (?:say|tell(?: us)?|mention(?: it)?))"
        rf"{_IN_THE_TEXT}"
    ),
    "all": rf"(?:all(?: three| four)?|both)(?: {_THE_OTHERS})?{_ARE_RIGHT}",
    # A bare "none" answers "how many".
    "none": rf"(?:none {_THE_OTHERS}|neither(?: {_THE_OTHERS}| one)?){_ARE_RIGHT}",
}
_LETTER = r"\(?\b[a-z]\b\)?"
_BY_LETTER = re.compile(
    rf"(?:only )?(?:(?:both|all of|(?P<denied>neither|none of)) )?(?:(?:options|answers|choices) )?"
    rf"(?P<letters>{_LETTER}(?:(?:, ?| ?& ?| ?\+ ?|,? (?:and|nor) ){_LETTER})+)"
    rf"(?: only| above)?{_ARE_RIGHT}"
)
_JOINS = re.compile(r"(?:both|neither|and|nor|[\s,])*")


@lru_cache(maxsize=1024)
def kind_of(option: str) -> Kind | None:
    """None for an ordinary option.

    >>> [kind_of(each) for each in ("True.", "Not given", "None of these", "Both are red")]
    ['yes', 'unstated', 'none', None]
    """
    text = _plain(option)
    return next((kind for kind, form in _PATTERNS.items() if re.fullmatch(form, text)), None)


def spelt_out(options: Sequence[str], passage: str) -> list[str]:
    """The options, reworded where their meaning would not survive a change of order.

    >>> spelt_out(["figs", "limes", "plums", "Both A and C"], "Ann bought figs.")[3]
    'both figs and plums'
    """
    ordinary = [at for at, option in enumerate(options) if not _refers(option)]
    spelt = list(options)
    for at, text in enumerate(map(_plain, options)):
        named, denied = [], False
        if (found := _BY_LETTER.fullmatch(text)) and not _literal(found, options, passage):
            named = sorted({ord(each) - ord("a") for each in _letters(found)})
            denied = bool(found["denied"])
        elif kind_of(text) == "all" and "above" in text and any(each > at for each in ordinary):
            named = [each for each in ordinary if each < at]
        if len(named) > 1 and set(named) <= set(ordinary):
            listed = listing([options[each] for each in named], denied)
            spelt[at] = listed[:MAX_OPTION_CHARACTERS]
    return spelt


def listing(options: Sequence[str], denied: bool = False) -> str:
    """One option that affirms, or denies, all of these."""
    *rest, last = sorted(option.strip().rstrip(" .") for option in options)
    if denied:
        return f"neither {' nor '.join([*rest, last])}"
    return f"{'both ' * (len(rest) == 1)}{', '.join(rest)} and {last}"


def references(options: Sequence[str]) -> dict[int, tuple[bool, list[int]]]:
    """For each `spelt_out` option about others: whether it affirms them, and which they are.

    >>> references(["figs", "limes", "plums", "both figs and plums", "Not stated"])
    {3: (True, [0, 2]), 4: (False, [0, 1, 2])}
    """
    texts = [_plain(option) for option in options]
    found = {
        at: (not text.startswith("neither"), parts)
        for at, text in enumerate(texts)
        if len(parts := _parts(text, texts)) > 1
    }
    ordinary = [at for at, text in enumerate(texts) if at not in found and not kind_of(text)]
    for at, kind in enumerate(map(kind_of, texts)):
        if kind in ("all", "none", "unstated") and len(ordinary) > (kind == "all"):
            found[at] = (kind == "all", ordinary)
    return found


def _plain(option: str) -> str:
    return " ".join(option.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split()).rstrip(
        " .!"
    )


def _refers(option: str) -> bool:
    by_letter = _BY_LETTER.fullmatch(_plain(option))
    return bool(by_letter) or kind_of(option) in ("all", "none", "unstated")


def _letters(found: re.Match[str]) -> list[str]:
    return re.findall(r"\b[a-z]\b", found["letters"])


def _literal(found: re.Match[str], options: Sequence[str], passage: str) -> bool:
    """The letters name things, as in "vitamins A and C", and not options."""
    in_passage = re.search(rf"\b{re.escape(found['letters'])}\b", passage, re.IGNORECASE)
    return bool(in_passage) or not set(_letters(found)).isdisjoint(map(_plain, options))


def _parts(text: str, texts: Sequence[str]) -> list[int]:
    """The other options that this one lists, if it does nothing else."""
    parts = []
    if " and " in text or " nor " in text:
        rest = text
        for at in sorted(range(len(texts)), key=lambda at: -len(texts[at])):
            if texts[at] and texts[at] != text:
                rest, count = re.subn(rf"(?<!\w){re.escape(texts[at])}(?!\w)", " ", rest, count=1)
                parts += [at] * count
        if not _JOINS.fullmatch(rest):
            return []
    return sorted(parts)
