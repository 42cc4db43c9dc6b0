from datetime import datetime, time

import pytest
from openpyxl import Workbook

from mc_latent.data import Example, read_examples
from mc_latent.errors import InputError

HEADER = ["Passage", "Question", "A", "B", "C", "Answer"]


def read(book, folder):
    book.save(folder / "quiz.xlsx")
    return list(read_examples(folder / "quiz.xlsx"))


def test_sheets_titles_and_merged_cells(tmp_path):
    book = Workbook()
    book.active.append(["Notes for the teacher"])
    for name in ("one", "hidden", "two"):
        sheet = book.create_sheet(name)
        for row in (["Quiz"], [], HEADER, [name, "Who?", "Ada", "Bo", None, "B"]):
            sheet.append(row)
        sheet.append([None, "How many?", 7, 2.5, "None"])
        sheet.merge_cells("A4:A5")
    book["hidden"].sheet_state = "hidden"
    assert read(book, tmp_path) == [
        example
        for name in ("one", "two")
        for example in (
            Example(name, "Who?", ("Ada", "Bo"), 1),
            Example(name, "How many?", ("7", "2.5", "None")),
        )
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0.0%", "12.5%"),
        (5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "$5"),
        (-1200.5, "[$£-809]#,##0.00", "-£1,200.50"),
        (datetime(2020, 5, 4), "d-mmm", "4 May"),
        (datetime(2020, 5, 4), "mm-dd-yy", "4 May 2020"),
        (time(15, 5), "h:mm AM/PM", "3:05 PM"),
    ],
)
def test_a_typed_value_reads_as_it_is_shown(tmp_path, value, number_format, shown):
    book = Workbook()
    book.active.append(HEADER)
    book.active.append(["Hi.", "What?", "x", value])
    book.active["D2"].number_format = number_format
    assert read(book, tmp_path)[0].options == ("x", shown)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no questions"),
        ([["a", "b"]], "row 1, read as a table's header: no column or key for the passage"),
        ([HEADER, [], ["Hi.", "Who?", "x"]], "sheet 'Sheet', row 3: a question needs 2"),
        ([HEADER[:4], ["Hi.", "Who?", "x", "y", "z"]], "column 5, '', looks like a further option"),
    ],
)
def test_an_error_names_the_sheet_and_row(tmp_path, rows, message):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    with pytest.raises(InputError, match=rf"quiz\.xlsx: .*{message}"):
        read(book, tmp_path)
