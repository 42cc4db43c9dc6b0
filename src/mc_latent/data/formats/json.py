"""JSON Lines, JSON documents and Python objects: rows, RACE articles or DREAM dialogues."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

from mc_latent.data.example import Example
from mc_latent.data.formats.text import MAX_JSON_CHARACTERS, Lines, filled, join_lines
from mc_latent.data.rows.columns import Columns, KeyStyle, find_layout
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, brief, located

MAX_NESTING = 50


def parse_json_lines(lines: Lines, named: Columns) -> Iterator[Record | Example]:
    """An object a line."""
    for number, line in filled(lines):
        yield from _records(_decode(line.rstrip(), number), named, f"line {number}")


def parse_json_document(
    lines: Lines, first_line: int, named: Columns
) -> Iterator[Record | Example]:
    """An array of objects, or one object spread over several lines."""
    document = _decode(join_lines(lines, MAX_JSON_CHARACTERS), first_line)
    return parse_objects(document if isinstance(document, list) else [document], named, "record", 1)


def parse_objects(
    objects: Iterable[Any], named: Columns, unit: str, start: int
) -> Iterator[Record | Example]:
    """Objects that messages call `unit` and count from `start`."""
    for number, each in enumerate(objects, start):
        yield from _records(each, named, f"{unit} {number}")


def _records(given: Any, named: Columns, place: str) -> Iterable[Record | Example]:
    """The one or more questions in an object."""
    with located(place):
        match given:
            case Example():
                return [given]
            case {"article": article, "questions": list(questions), "options": list(options)}:
                keys = given.get("answers") or [None] * len(questions)
                if not isinstance(keys, list) or not len(questions) == len(options) == len(keys):
                    raise InputError("questions, options and answers must be lists of one length")
                triples = list(zip(questions, options, keys, strict=True))
                return _about(article, given.get("id"), triples, "letter", place)
            case Mapping():
                layout = find_layout(tuple(map(str, given)), named)
                return [Record(place, layout, list(given.values()))]
            case [list(turns), list(asked), name] if all(isinstance(q, dict) for q in asked):
                triples = [(q.get("question"), q.get("choice"), q.get("answer")) for q in asked]
                return _about(turns, name, triples, "text", place)
        kind = "null" if given is None else f"a bare {type(given).__name__}"
        raise InputError(
            f"expected a passage, a question and options under their names, not {kind}"
        )


def _about(
    passage: Any, name: Any, questions: list[tuple[Any, Any, Any]], style: KeyStyle, place: str
) -> list[Record]:
    if not questions:
        raise InputError("the passage has no questions")
    layout = find_layout(("answer", "question", "options", "passage", "id"), Columns())
    layout = replace(layout, keys={0: style})
    return [
        Record(
            f"{place}: question {index + 1}",
            layout,
            [answer, question, options, passage, None if name is None else f"{name}.{index}"],
        )
        for index, (question, options, answer) in enumerate(questions)
    ]


def _decode(text: str, first_line: int) -> Any:
    too_deep = f"nested deeper than the limit, {MAX_NESTING} levels"
    try:
        # Decimal keeps an option written 2.50 as it is.
        value = json.loads(text, parse_float=Decimal, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        line, cause = first_line + error.lineno - 1, error.msg.removesuffix(" at")
        raise InputError(f"line {line}: not valid JSON: {cause} at column {error.colno}") from None
    except InputError as error:
        problem = str(error)
    except (ValueError, ArithmeticError):
        problem = "a number is too large"
    except RecursionError:
        problem = too_deep
    else:
        if not _is_too_deep(value):
            return value
        problem = too_deep
    raise InputError(f"line {first_line}: {problem}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {brief(key)} occurs twice in one object")
    return record


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        if not level:
            break
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    return bool(level)
