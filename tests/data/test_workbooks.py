import re
from datetime import datetime, time, timedelta
from zipfile import ZipFile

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
        (datetime(2020, 5, 4), "d-mmm", "4-May"),
        (datetime(2020, 5, 4), "dddd", "Monday"),
        (datetime(2020, 5, 4), "DD.MM.YYYY", "04.05.2020"),
        (timedelta(hours=30, minutes=2), "[h]:mm", "30:02"),
        (time(0, 3, 20, 500_000), "mm:ss.0", "03:20.5"),
        (1 / 3, "# ?/?", "1/3"),
        (1.5, "# ??/??", "1 1/2"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
        (50, '0"%"', "50%"),
        (-5, "0;(0)", "(5)"),
        (1_500_000, '0.0,,"M"', "1.5M"),
        (123456789012345, "General", "123456789012345"),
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
        ([HEADER, ["Hi.", "Who?", "x", "y", "=2+2"]], "row 2: the formula in cell E2 has no saved"),
        ([HEADER, ["Hi.", "Who?", "x", "y"], ["=A2", "Why?", "x", "y"]], "formula in cell A3"),
        ([[*HEADER[:4], "=1"], ["Hi.", "Who?", "x", "y", "z"]], "header: the formula in cell E1"),
        ([HEADER[:4], ["Hi.", "Who?", "x", "y", "z"]], "column 5, '', looks like a further option"),
    ],
)
def test_an_error_names_the_sheet_and_row(tmp_path, rows, message):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    with pytest.raises(InputError, match=rf"quiz\.xlsx: .*{message}"):
        read(book, tmp_path)


def test_an_option_merged_downwards_is_in_each_row(tmp_path):
    book = Workbook()
    for row in (HEADER, ["Hi.", "Who?", "a", "b", "None"], ["Bye.", "Why?", "c", "d"]):
        book.active.append(row)
    book.active.append(["So.", "How?", "e", "f"])
    book.active.merge_cells("E2:E3")
    assert [each.options[1:] for each in read(book, tmp_path)] == [
        ("b", "None"),
        ("d", "None"),
        ("f",),
    ]


def test_a_cell_that_cannot_be_shown_is_refused_only_where_it_is_used(tmp_path):
    book = Workbook()
    book.active.append([*HEADER, "Notes"])
    book.active.append(["Hi.", "Who?", 1, 2, 0, "A", "=NOW()"])
    assert read(book, tmp_path)[0].options == ("1", "2", "0")
    book.active["E2"].number_format = "0;-0;;@"
    with pytest.raises(InputError, match="cell E2 holds 0, which its format"):
        read(book, tmp_path)


@pytest.mark.parametrize(("saved", "shown"), [("4", "4"), ("0", None)])
def test_a_formula_reads_as_its_saved_value_but_not_as_a_placeholder(tmp_path, saved, shown):
    book = Workbook()
    book.active.append(HEADER)
    book.active.append(["Hi.", "Who?", "x", "=2+2"])
    book.save(tmp_path / "plain.xlsx")
    with ZipFile(tmp_path / "plain.xlsx") as old, ZipFile(tmp_path / "quiz.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, re.sub("</f><v ?/?>(</v>)?", f"</f><v>{saved}</v>", old.read(name).decode())
            )
    if shown:
        assert next(read_examples(tmp_path / "quiz.xlsx")).options == ("x", shown)
    else:
        with pytest.raises(InputError, match="formula in cell D2"):
            next(read_examples(tmp_path / "quiz.xlsx"))
