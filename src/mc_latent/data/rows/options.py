"""A question's options: in one cell or a column each, and without markers such as "(B)"."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from string import ascii_lowercase
from string import ascii_uppercase as LETTERS
from typing import Any

from mc_latent.data.rows.cells import plain, unpack
from mc_latent.errors import InputError, brief

# After a full stop, a digit would make "1.5" a marker, and a letter with a stop "A.D. 70".
MARKER = re.compile(
    r"""\s*+(?P<open>[(\[（])?\ ?(?P<mark>[A-Za-z]|[0-9]{1,2})\ ?
    (?:[)\]）] | (?(open)(?!)|(?:[、．] | [.:](?=\s) | (?<![0-9])\.(?![A-Za-z]\.))))
    \s*+(?=\S)""",
    re.VERBOSE,
)
_WORDS = ("option", "answer", "choice", "mc_answer", "ans", "opt")
_OPTION_COLUMN = re.compile(rf"(?:({'|'.join(_WORDS)})_?|(?=[a-z]))([a-z]|[0-9]{{1,3}})")
_TOKEN = re.compile(r"[^\W\d_]+|[0-9]+")
_FURTHER = {"third", "fourth", "fifth", "sixth", "last", "extra", "other", "optional"}


def option_list(value: Any) -> tuple[list[Any], list[str]]:
    """The options in one cell, and the labels that it gives them, if any."""
    match options := unpack(value):
        case {"text": texts, "label": labels}:  # ARC, as Hugging Face rows
            texts, labels = plain(texts), plain(labels)
            if isinstance(texts, list) and isinstance(labels, list) and len(texts) == len(labels):
                return texts, list(map(str, labels))
        case Mapping():
            lettered = {str(key).upper(): option for key, option in options.items()}
            if sorted(lettered) == list(LETTERS[: len(options)]):
                # Parquet gives every row the keys of the longest.
                texts = [lettered[letter] for letter in sorted(lettered)]
                while texts and texts[-1] is None:
                    texts.pop()
                return texts, []
        case [*items] if all(isinstance(i, Mapping) and {"text", "label"} <= set(i) for i in items):
            return [item["text"] for item in items], [str(item["label"]) for item in items]
        case [*items]:
            return items, []
    raise InputError(f'the options must be a list such as ["red", "blue"], not {brief(value)}')


def without_markers(options: Sequence[str], passage: str = "") -> tuple[str, ...]:
    """Drop the markers, if every option starts with its own: A, B, C... or 1, 2, 3...

    Initials and ordinals look like markers, so options stay whole if `passage` holds one of them
    that way, or if they would no longer differ.

    >>> without_markers(["(A)Ada", "  B. Bo"])
    ('Ada', 'Bo')
    >>> without_markers(["A. Smith", "B. Jones"], "The prize went to B. Jones.")
    ('A. Smith', 'B. Jones')
    >>> without_markers(["1. May", "2. May", "3. June"])
    ('1. May', '2. May', '3. June')
    """
    matches = []
    for option in options:
        if not (match := MARKER.match(option)):
            return tuple(options)
        matches.append(match)
    marks = [match["mark"].upper() for match in matches]
    in_order = marks in (list(LETTERS[: len(marks)]), [str(n + 1) for n in range(len(marks))])
    bare = tuple(match.string[match.end() :].rstrip() for match in matches)
    # Exams do repeat an option now and then, so under letters all must be the same.
    have_merged = len(set(bare)) < (len(bare) if marks[:1] == ["1"] else 2)
    is_text = (
        have_merged or (match["mark"].isupper() and match.string.strip().rstrip(".") in passage)
        for match in matches
        if match[0].rstrip().endswith(".")
    )
    return bare if in_order and not any(is_text) else tuple(options)


def find_option_columns(header: Sequence[str], names: Mapping[int, str]) -> tuple[int, ...]:
    """The option columns in order, among those whose normalised `names` are given."""
    families: dict[tuple[str, bool], list[tuple[int, int]]] = defaultdict(list)
    for column, name in names.items():
        if match := _OPTION_COLUMN.fullmatch(name):
            prefix, mark = match.groups("")
            rank = int(mark) if mark.isdigit() else ascii_lowercase.index(mark)
            families[prefix, mark.isdigit()].append((rank, column))
    # A lone letter far beyond A, B, C... is some other column, such as R's row number X.
    letters = families["", False]
    letters[:] = [(rank, column) for rank, column in letters if rank <= len(letters) + 1]

    found = [(sorted(members), key[1]) for key, members in families.items() if len(members) > 1]
    if not found:
        return ()
    if len(found) > 1:
        one, other = (brief(header[members[0][1]]) for members, _ in found[:2])
        raise InputError(f"both {one} and {other} could hold the first option")
    members, numbered = found[0]
    first = min(members[0][0], 1) if numbered else 0
    for expected, (rank, column) in enumerate(members, first):
        if rank != expected:
            raise InputError(
                f"the option columns skip or repeat a place at {brief(header[column])}"
            )
    return tuple(column for _, column in members)


def find_lookalikes(names: Mapping[int, str], options: Sequence[int]) -> tuple[int, ...]:
    """Other columns that seem meant as one more option.

    >>> names = ["option_a", "option_b", "opton_c", "why_a", "why_b", "why_c"]
    >>> find_lookalikes(dict(enumerate(names)), (0, 1))
    (2,)
    """
    prefix, last = _OPTION_COLUMN.fullmatch(names[options[-1]]).groups("")  # type: ignore[union-attr]
    count = len(options)
    if last.isdigit():
        beyond = {str(int(last) + 1), ascii_lowercase[count : count + 1]}
        beyond |= {"0"} if int(last) == count else set()
    else:
        beyond = {*ascii_lowercase[count : count + 1], str(count + 1)}
    others = {c: _TOKEN.findall(name) for c, name in names.items() if c not in options}
    found = []
    for column, tokens in others.items():
        marks = beyond.intersection(tokens)
        if not tokens or tokens[0] == "unnamed":  # pandas calls a blank heading "Unnamed: 5".
            is_alike = column == max(options) + 1
        elif [last if token in marks else token for token in tokens] in [
            other for place, other in others.items() if place != column
        ]:
            is_alike = False  # One of a series of its own, such as a comment on each option.
        else:
            about_options = any(get_close_matches(word, _WORDS, cutoff=0.75) for word in tokens)
            is_alike = (
                any(mark.isalpha() or about_options or tokens == [mark] for mark in marks)
                or (about_options and not _FURTHER.isdisjoint(tokens))
                or (bool(prefix) and _is_misspelt("".join(tokens), prefix, beyond))
            )
        if is_alike:
            found.append(column)
    return tuple(found)


def _is_misspelt(name: str, prefix: str, marks: set[str]) -> bool:
    return name[-1] in marks and bool(get_close_matches(name[:-1], [prefix], cutoff=0.8))
