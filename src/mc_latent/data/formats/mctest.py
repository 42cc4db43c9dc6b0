"""MCTest's TSV, ANS and TXT formats, as the README of its release defines them."""

import re
from collections.abc import Iterator
from pathlib import Path

from mc_latent.data.example import MAX_PASSAGE_CHARACTERS, Example
from mc_latent.data.formats.text import Lines, filled, read_lines
from mc_latent.errors import InputError, brief, display_name, located

QUESTIONS_PER_STORY = 4
OPTION_LETTERS = ("A", "B", "C", "D")
TSV_START = re.compile(r"(?:[^\t]*+\t){3}\"?(?:one|multiple): ")
TXT_START = re.compile(r"\*{20,}\s*$")

_CELLS_PER_QUESTION = 1 + len(OPTION_LETTERS)
_CELLS_PER_STORY = 3 + QUESTIONS_PER_STORY * _CELLS_PER_QUESTION
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_HEADING = re.compile(r"(one|multiple): (.*)")
_TXT_QUESTION = re.compile(r"\s*[0-9]+: ((?:one|multiple): .*)")
_TXT_OPTION = re.compile(r"\s*(\*?)([A-D])\) ?(.*)")


def unescape(story: str) -> str:
    r"""Restore the line breaks and tabs that the TSV format writes as \newline and \tab."""
    return story.replace("\\newline", "\n").replace("\\tab", "\t")


def answer_files(tsv: Path) -> list[Path]:
    """Where a TSV file's answers may be: beside it, or in the release's separate archive."""
    tsv = tsv.with_suffix("") if tsv.suffix == ".gz" else tsv
    name = tsv.stem + (".ANS" if tsv.suffix.isupper() else ".ans")
    return [tsv.parent / name, tsv.absolute().parent.parent / "MCTestAnswers" / name]


def read_answers(path: Path) -> list[list[int]]:
    """An ANS file's indices, a list per story."""
    with located(display_name(path)):
        return parse_answers(read_lines(path))


def parse_answers(lines: Lines) -> list[list[int]]:
    """Lines of four letters as indices."""
    answers = []
    for number, line in filled(lines):
        letters = line.upper().split()
        if len(letters) != QUESTIONS_PER_STORY or not set(letters) <= set(OPTION_LETTERS):
            raise InputError(f"line {number}: expected 4 letters from A to D, not {brief(line)}")
        answers.append([OPTION_LETTERS.index(letter) for letter in letters])
    return answers


def parse_tsv(lines: Lines, answers: list[list[int]] | None) -> Iterator[Example]:
    """A story a line, with the answers of its ANS file if there is one."""
    stories = 0
    for stories, (number, line) in enumerate(filled(lines), 1):
        with located(f"line {number}"):
            cells = _split_cells(line)
            if answers is not None and stories > len(answers):
                raise InputError(f"the .ans file has answers for only {len(answers)} stories")
            name, story = cells[0], unescape(cells[2])
            for index in range(QUESTIONS_PER_STORY):
                heading, *options = cells[3 + index * _CELLS_PER_QUESTION :][:_CELLS_PER_QUESTION]
                answer = answers[stories - 1][index] if answers else None
                yield _example(name, story, index, heading, options, answer)
    if answers is not None and stories < len(answers):
        raise InputError(f"has {stories} stories, but its .ans file has answers for {len(answers)}")


def _split_cells(line: str) -> list[str]:
    cells = line.rstrip("\r\n\t").split("\t")
    if len(cells) != _CELLS_PER_STORY:
        raise InputError(f"an MCTest row has {_CELLS_PER_STORY} cells, not {len(cells)}")
    # The format has no quoting, so the csv module would alter it. A spreadsheet adds quoting when
    # it saves the file, and then no quotation mark is left outside a quoted cell.
    quoted = [_QUOTED_CELL.fullmatch(cell) for cell in cells]
    pairs = list(zip(cells, quoted, strict=True))
    is_resaved = all(match or '"' not in cell for cell, match in pairs) and any(
        match and (column <= 2 or '""' in match[1]) for column, match in enumerate(quoted)
    )
    return [match[1].replace('""', '"') if match and is_resaved else cell for cell, match in pairs]


def parse_txt(lines: Lines) -> Iterator[Example]:
    """Stories between rows of asterisks; an asterisk marks each right option."""
    block: list[tuple[int, str]] = []
    size = 0
    for number, line in lines:
        if block and TXT_START.match(line):
            yield from _parse_txt_story(block)
            block, size = [], 0
        block.append((number, line.rstrip("\r\n")))
        size += len(line)
        if size > 2 * MAX_PASSAGE_CHARACTERS:
            raise InputError(
                f"line {block[0][0]}: the story is longer than the limit, "
                f"{MAX_PASSAGE_CHARACTERS:,} characters"
            )
    yield from _parse_txt_story(block)


def _parse_txt_story(block: list[tuple[int, str]]) -> Iterator[Example]:
    texts = [text for _, text in block]
    start = next((at for at, text in enumerate(texts) if not text.strip()), len(texts))
    end = next((at for at, text in enumerate(texts) if _TXT_QUESTION.match(text)), len(texts))
    name = next((text[6:].strip() for text in texts[:start] if text.startswith("Story:")), None)
    rest = [(number, text) for number, text in block[end:] if text.strip()]
    if name is None:
        raise InputError(f"line {block[0][0]}: no 'Story:' line follows the asterisks")
    story = "\n".join(texts[start:end]).strip("\n")
    for index, at in enumerate(range(0, len(rest), _CELLS_PER_QUESTION)):
        (number, text), *option_lines = rest[at : at + _CELLS_PER_QUESTION]
        with located(f"line {number}"):
            question = _TXT_QUESTION.match(text)
            options = [match for _, line in option_lines if (match := _TXT_OPTION.match(line))]
            if not question or tuple(option[2] for option in options) != OPTION_LETTERS:
                raise InputError("expected a numbered question, then lines A) to D)")
            marked = [place for place, option in enumerate(options) if option[1]]
            if len(marked) > 1:
                raise InputError("more than one option is marked with *")
            answer = marked[0] if marked else None
            yield _example(name, story, index, question[1], [each[3] for each in options], answer)
    if (count := len(rest) // _CELLS_PER_QUESTION) != QUESTIONS_PER_STORY:
        raise InputError(f"line {block[0][0]}: an MCTest story has 4 questions, not {count}")


def _example(
    name: str, story: str, index: int, heading: str, options: list[str], answer: int | None
) -> Example:
    with located(f"question {index + 1}"):
        if not (match := _HEADING.match(heading.strip())):
            raise InputError(f"expected 'one: ' or 'multiple: ' and a question: {brief(heading)}")
        return Example(story, match[2], tuple(options), answer, f"{name}.{index}", kind=match[1])
