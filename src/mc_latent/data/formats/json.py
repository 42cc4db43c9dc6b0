"""JSON Lines, JSON documents and Python objects, however their rows are nested."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from mc_latent.data.example import Example
from mc_latent.data.formats.text import JSON_LIMIT, Lines, filled, join_lines
from mc_latent.data.rows.cells import plain
from mc_latent.data.rows.columns import Schema, find_layout
from mc_latent.data.rows.questions import Record
from mc_latent.errors import InputError, brief, located

MAX_NESTING = 50
_MAX_ROW_DEPTH = 8


def parse_json_lines(lines: Lines, named: Schema) -> Iterator[Record | Example]:
    """An object a line."""
    for number, line in filled(lines):
        yield from _records(_decode(line.rstrip(), number), named, f"line {number}", {})


def parse_json_document(lines: Lines, first_line: int, named: Schema) -> Iterator[Record | Example]:
    """An array of objects, or one object spread over several lines."""
    document = _decode(join_lines(lines, JSON_LIMIT), first_line)
    return parse_objects(document if isinstance(document, list) else [document], named, "record", 1)


def parse_objects(
    objects: Iterable[Any], named: Schema, unit: str, start: int, in_table: bool = False
) -> Iterator[Record | Example]:
    """Objects that messages call `unit` and count from `start`."""
    for number, each in enumerate(objects, start):
        for record in _records(each, named, f"{unit} {number}", {}):
            yield record._replace(in_table=in_table) if isinstance(record, Record) else record


def _records(
    given: Any, named: Schema, place: str, inherited: Mapping[str, Any]
) -> Iterator[Record | Example]:
    """An object is a row, or else holds rows, which inherit its passage, its options and its id."""
    match given:
        case Example():
            yield given
            return
        case [list(turns), list(questions), name]:  # DREAM gives no names.
            given = {"dialogue": turns, "questions": questions, "id": name}
    with located(place):
        if not isinstance(given, Mapping):
            kind = "null" if given is None else f"a bare {type(given).__name__}"
            raise InputError(
                f"expected a {named.subject} and its {named.text} under their names, not {kind}"
            )
        own = {str(key): value for key, value in given.items()}
        if inherited and any(named.may_hold("id", key) for key in own):
            inherited = {k: value for k, value in inherited.items() if not named.may_hold("id", k)}
        row, (holder, rows) = {**inherited, **own}, _nested(own, named)
        record = None if rows else Record(place, find_layout(tuple(row), named), [*row.values()])
    if record:
        yield record
        return
    row = {
        key: value for key, value in row.items() if key != holder and plain(value) not in (None, [])
    }
    ids = {key: value for key, value in row.items() if named.may_hold("id", key)}
    shared = {
        key: value
        for key, value in row.items()
        if named.may_hold(named.text, key) or named.may_hold(named.listed, key)
    }
    unit = named.subject if holder in ("", f"{named.subject}s") else brief(holder)
    for index, each in enumerate(rows):
        numbered = {key: f"{value}.{index}" for key, value in ids.items()}
        yield from _records(each, named, f"{place}: {unit} {index + 1}", shared | numbered)


def _nested(given: Mapping[str, Any], named: Schema) -> tuple[str, list[Any]]:
    """The key that holds an object's rows, and those rows; none if it is a row itself."""
    plural = f"{named.subject}s"
    if isinstance(listed := plain(given.get(plural)), list) and named.subject not in given:
        if not listed:
            raise InputError(f"has no {plural}")
        return plural, listed if isinstance(listed[0], Mapping) else _side_by_side(given, named)
    if any(map(named.is_subject, given)):
        return "", []
    holders = [key for key, value in given.items() if _holds_rows(value, named, _MAX_ROW_DEPTH)]
    if len(holders) == 1:
        inner = given[holders[0]]
        return holders[0], inner if isinstance(inner, list) else [inner]
    if not all(_holds_rows(given[key], named, 0) for key in holders):
        one, other = map(brief, holders[:2])
        raise InputError(f"both {one} and {other} hold {plural}; give each its own file")
    return "", [{"id": key, **given[key]} for key in holders]


def _holds_rows(value: Any, named: Schema, depth: int) -> bool:
    if isinstance(value, Mapping) and any(named.is_subject(str(key)) for key in value):
        return True
    inner = value.values() if isinstance(value, Mapping) else value
    is_open = depth > 0 and isinstance(value, Mapping | list)
    return is_open and any(_holds_rows(each, named, depth - 1) for each in inner)


def _side_by_side(given: Mapping[str, Any], named: Schema) -> list[dict[str, Any]]:
    """Rows from lists that have an item for each, as in RACE."""
    lists = {
        key: items
        for key, value in given.items()
        if isinstance(items := plain(value), list) and items and not named.may_hold(named.text, key)
    }
    if len(set(map(len, lists.values()))) > 1:
        raise InputError(f"{', '.join(map(brief, lists))} must be lists of one length")
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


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
