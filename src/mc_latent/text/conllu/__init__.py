"""Reads CoNLL-U, the file format of Universal Dependencies."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import conllu
from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELDS, parse_line
from conllu.serializer import serialize_field

from mc_latent.errors import InputError
from mc_latent.text.conllu.words import ConlluWord, sentence_tokens, word_spans
from mc_latent.text.document import Document, Token
from mc_latent.text.labels import universal_document

_Row = tuple[str, conllu.Token]
"""A line's place, for messages, and its fields."""

_BREAK = re.compile(r"#\s*(newdoc|newpar)\b")


def read_conllu(source: str | Path, *, each_sentence: bool = False) -> list[Document]:
    """The documents in a file, or in a string that holds a tab: one for each `# newdoc`.

    With `each_sentence`, as for a file of questions, one for each sentence. The text is rebuilt
    from the forms, `SpaceAfter=No` and `# newpar`. Empty nodes and enhanced arcs are left out.
    Penn tags are derived where XPOS lacks them, and `ner=B-PERSON` in MISC gives an entity type.
    Without a lemma, a word matches only by its form.
    """
    name, content = _read(source)
    groups: list[list[tuple[str, list[_Row]]]] = []
    for breaks, rows in _sentences(name, content):
        if each_sentence or "newdoc" in breaks or not groups:
            groups.append([])
        groups[-1].append(("\n\n" if breaks else "", rows))
    if not groups:
        raise InputError(f"{name}: it has no sentences")
    return [_document(sentences) for sentences in groups]


def _read(source: str | Path) -> tuple[str, str]:
    if isinstance(source, str) and ("\t" in source or "\n" in source):
        return "CoNLL-U text", source.removeprefix("\ufeff")
    try:
        return str(source), Path(source).read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: byte {error.start} is not UTF-8") from error


def _sentences(name: str, content: str) -> Iterator[tuple[set[str], list[_Row]]]:
    """Parsed a line at a time, because `conllu.parse` does not say where an error is."""
    breaks: set[str] = set()
    lines = enumerate(content.split("\n"), 1)
    for _, block in groupby(lines, key=lambda line: not line[1].strip()):
        rows = []
        for number, line in block:
            if marker := _BREAK.match(line):
                breaks.add(marker[1])
            elif line.strip() and not line.startswith("#"):
                place = f"{name}, line {number}"
                fields = _fields(place, line.rstrip())
                if isinstance(fields["id"], int) or fields["id"][1] == "-":  # Not an empty node.
                    rows.append((place, fields))
        if rows:
            yield breaks, rows
            breaks = set()


def _fields(place: str, line: str) -> conllu.Token:
    if (count := line.count("\t") + 1) != len(DEFAULT_FIELDS):
        raise InputError(f"{place}: expected 10 fields between tabs, not {count}")
    try:
        fields = parse_line(line, DEFAULT_FIELDS)
    except (ParseException, ValueError) as error:
        raise InputError(f"{place}: {error}") from error
    if fields["id"] is None or not fields["form"].strip():
        raise InputError(f"{place}: the ID or the form is empty")
    return fields


def _document(sentences: list[tuple[str, list[_Row]]]) -> Document:
    pieces: list[str] = []
    tokens: list[Token] = []
    length, gap = 0, ""
    for paragraph_break, rows in sentences:
        gap = (paragraph_break or gap) if pieces else ""
        words = []
        for surface, parts in _surface_tokens(rows):
            forms = [fields["form"] for _, fields in parts]
            spans = word_spans(surface["form"], length + len(gap), forms)
            misc = surface["misc"] or {}
            entity = misc.get("ner") or misc.get("NER")
            words += [_word(*row, span, entity) for row, span in zip(parts, spans, strict=True)]
            pieces.append(gap + surface["form"])
            length += len(pieces[-1])
            gap = "" if misc.get("SpaceAfter") == "No" else " "
        tokens += sentence_tokens(words, len(tokens))
    return universal_document("".join(pieces), tokens)


def _surface_tokens(rows: list[_Row]) -> Iterator[tuple[conllu.Token, list[_Row]]]:
    """Each token of the text with its words: one, or those of a range such as 1-2."""
    position, expected = 0, 1
    while position < len(rows):
        place, surface = rows[position]
        is_range = not isinstance(surface["id"], int)
        low, high = surface["id"][::2] if is_range else (surface["id"], surface["id"])
        if low != expected:
            raise InputError(f"{place}: expected ID {expected}, not {low}")
        position += is_range
        parts = rows[position : position + high - low + 1]
        if high - low >= len(parts) or any(f["id"] != n for n, (_, f) in enumerate(parts, low)):
            raise InputError(f"{place}: words {low} to {high} must follow their range")
        yield surface, parts
        position, expected = position + len(parts), high + 1


def _word(
    place: str, fields: conllu.Token, span: tuple[str, int, int], entity: str | None
) -> ConlluWord:
    lemma, relation = (None if fields[key] == "_" else fields[key] for key in ("lemma", "deprel"))
    upos, xpos, features = fields["upos"], fields["xpos"], serialize_field(fields["feats"])
    return ConlluWord(place, span, lemma, upos, xpos, features, fields["head"], relation, entity)
