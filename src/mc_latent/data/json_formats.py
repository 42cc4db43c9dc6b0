"""JSON Lines and JSON documents of native rows, RACE articles or DREAM dialogues."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from reprlib import repr as brief
from typing import Any

from mc_latent.data.answers import by_letter, by_text
from mc_latent.data.example import Example
from mc_latent.data.rows import example_from_mapping
from mc_latent.data.text_files import MAX_JSON_CHARACTERS, Lines, filled, join_lines, located
from mc_latent.errors import InputError

MAX_NESTING = 50


def parse_json_lines(lines: Lines) -> Iterator[Example]:
    """A record a line."""
    for number, line in filled(lines):
        record = _decode(line.rstrip(), number)
        with located(f"line {number}"):
            yield from examples_from_record(record)


def parse_json_document(lines: Lines, first_line: int) -> Iterator[Example]:
    """An array of records, or one record spread over several lines."""
    document = _decode(join_lines(lines, MAX_JSON_CHARACTERS), first_line)
    for number, record in enumerate(document if isinstance(document, list) else [document], 1):
        with located(f"record {number}"):
            yield from examples_from_record(record)


def examples_from_record(record: Any) -> Iterator[Example]:
    """The one or more questions in a record."""
    match record:
        case Example():
            yield record
        case {"article": article, "questions": list(questions), "options": list(options)}:
            answers = record.get("answers") or [None] * len(questions)
            if not isinstance(answers, list) or not len(questions) == len(options) == len(answers):
                raise InputError("questions, options and answers must be lists of one length")
            triples = list(zip(questions, options, answers, strict=True))
            yield from _about(article, record.get("id"), triples, by_letter)
        case Mapping():
            yield example_from_mapping(record)
        case [list(turns), list(questions), name] if all(isinstance(q, dict) for q in questions):
            triples = [(q.get("question"), q.get("choice"), q.get("answer")) for q in questions]
            yield from _about(turns, name, triples, by_text)
        case _:
            raise InputError(
                f"expected a passage, a question and options under their names, not {_kind(record)}"
            )


def _kind(record: object) -> str:
    return "null" if record is None else f"a bare {type(record).__name__}"


def _about(
    passage: Any,
    name: Any,
    questions: list[tuple[Any, Any, Any]],
    find_answer: Callable[[Any, Sequence[str]], int],
) -> Iterator[Example]:
    if not questions:
        raise InputError("the passage has no questions")
    for index, (question, options, answer) in enumerate(questions):
        with located(f"question {index + 1}"):
            row = {"passage": passage, "question": question, "options": options}
            example = example_from_mapping(
                row | {"id": None if name is None else f"{name}.{index}"}
            )
            if answer is not None:
                example = replace(example, answer=find_answer(answer, example.options))
        yield example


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
