"""Column names and answers, through rows held in memory."""

import io
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from mc_latent.data import Example, read_examples
from mc_latent.errors import InputError

TEXT = {"passage": "Ada ran.", "question": "Who ran?"}
NAMES = {"options": ["Ada", "Bo", "Cy"]}


def read_one(row):
    [example] = read_examples([row])
    return example


@pytest.mark.parametrize("passage", ["passage", "Context", "ARTICLE", " story "])
@pytest.mark.parametrize(
    "columns",
    ["option_a,option_b", "Option A,Option B", "answer0,answer1", "A,B", "answerA,answerB"],
)
def test_usual_column_names(passage, columns):
    first, second = columns.split(",")
    row = {second: "Bo", "X": 1, first: "Ada", "QUESTION": "Who ran?", passage: "Ada ran."}
    assert read_one(row | {"Label": 1}) == Example("Ada ran.", "Who ran?", ("Ada", "Bo"), 1)


@pytest.mark.parametrize("marks", [ascii_lowercase, range(26), range(1, 27)])
def test_26_option_columns_keep_their_order(marks):
    columns = sorted((f"option_{mark}", f"text {mark}") for mark in marks)
    assert read_one(TEXT | dict(columns)).options == tuple(f"text {mark}" for mark in marks)


@pytest.mark.parametrize(
    ("row", "index"),
    [
        *[(NAMES | {"answer": form}, 1) for form in (1, 1.0, "B", "b", "(B)", "B.", " bo ")],
        *[(NAMES | {"label": form}, 1) for form in (1, "1", "1.0", "1E+00", "B", np.int8(1))],
        *[(NAMES | {"answer": form}, None) for form in (None, "", float("nan"))],
        (NAMES | {"label": 2, "answer": "Cy"}, 2),
        ({"options": ["1", "2", "3"], "answer": 2}, 2),
        ({"options": ["1", "2", "3"], "answer": "2"}, 1),
        ({"options": ["1", "2", "3"], "label": "2"}, 2),
        ({"options": ["7", "007", "7.0"], "answer": "007"}, 1),
        ({"options": [10, 20], "answer": 20}, 1),
        ({"options": ["A", "B"], "answer": "B"}, 1),
        ({"options": ["You", "I"], "answer": "I"}, 1),
        ({"options": ["us", "US"], "answer": "US"}, 1),
        ({"options": ["x", "Bo", "Bo"], "answer": "Bo"}, 1),
        ({"options": ["Zoe", "Zoe\u0308"], "answer": "Zo\u00eb"}, 1),
        ({"options": {"B": "Bo", "A": "Ada"}, "answer": "Bo"}, 1),
        ({"option1": "Ada", "option2": "Bo", "answer": "B"}, 1),
    ],
)
def test_answers(row, index):
    assert read_one(TEXT | row).answer == index


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"options": ["B", "A"], "answer": "A"}, "ambiguous: it could mean option A .* option B"),
        ({"options": ["the", "a"], "answer": "a"}, "ambiguous"),
        ({"options": ["us", "US"], "answer": "Us"}, "ambiguous"),
        ({"options": [1, 2, 3], "answer": 2}, "an index or the option 2"),
        ({"option1": "Ada", "option2": "Bo", "label": 1}, "option columns from 1"),
        (NAMES | {"answer": "1"}, "could count from 0 or from 1"),
        (NAMES | {"answer": "D"}, "neither a letter from A to C nor the text"),
        (NAMES | {"answer": 1.5}, "neither a letter"),
        (NAMES | {"answer": True}, "neither a letter"),
        (NAMES | {"label": 3}, "out of range"),
        (NAMES | {"label": 0, "answer": "B"}, "name different options"),
        (NAMES | {"context": "Bo sat."}, "both 'passage' and 'context'"),
        (NAMES | {"A": "x", "B": "y"}, "both 'options' and 'A'"),
        (NAMES | {"evidence": "Ada ran."}, "the evidence must be a list"),
        ({"A": "x", "B": "y", "answer0": "x", "answer1": "y"}, "both 'A' and 'answer0'"),
        ({"A": "x", "B": "y", "D": "z"}, "skip or repeat a place at 'D'"),
        ({"A": "x", "B": None, "C": "z"}, "option B is missing"),
        ({"options": "Ada|Bo"}, "the options must be a list"),
        ({"options": ["Ada", ["Bo"]]}, "option B must be text"),
        ({"alternatives": ["Ada", "Bo"]}, "no column or key for the options"),
    ],
)
def test_a_doubtful_row_is_refused_by_position(row, message):
    with pytest.raises(InputError, match=f"^the data: row 1: .*{message}"):
        list(read_examples([TEXT | NAMES, TEXT | row]))


def test_hugging_face_rows_of_race_answer_by_letter():
    row = {"example_id": "high1.txt", "article": "Ada got an A.", "question": "Ada got _"}
    example = read_one(row | {"options": ["B", "A"], "answer": "B"})
    assert example == Example("Ada got an A.", "Ada got _", ("B", "A"), 1, "high1.txt")


def test_hugging_face_rows_of_mctest_are_unescaped():
    row = {"story": r"Ada\newlineran.\tab", "question": "Who?", "question_is_multiple": True}
    example = read_one(row | {"answer_options": {"A": "B", "B": "Ada"}, "answer": "B"})
    assert example == Example("Ada\nran.\t", "Who?", ("B", "Ada"), 1, kind="multiple")
    assert read_one(TEXT | NAMES | {"passage": r"C:\table"}).passage == r"C:\table"


def test_a_dataframe_with_missing_values_and_a_named_index():
    text = "id,story,question,A,B,C,label\n5,Ada ran.,Who?,Ada,1,Cy,2\n6,Bo sat.,Who?,Bo,2,,\n"
    expected = [
        Example("Ada ran.", "Who?", ("Ada", "1", "Cy"), 2, "5"),
        Example("Bo sat.", "Who?", ("Bo", "2"), None, "6"),
    ]
    frame = pd.read_csv(io.StringIO(text), index_col="id")
    assert list(read_examples(frame)) == list(read_examples(frame.convert_dtypes())) == expected


@pytest.mark.parametrize("container", [list, np.array])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_dataframe_of_lists_reads_the_same_once_saved(tmp_path, container, separator):
    options = ("Ada's 'hat'", 'a "cap"', "None", "é " * 40, "back\\slash")
    evidence = container([{"start": 0, "end": 3}, {"start": 4, "end": 8}])
    frame = pd.DataFrame([TEXT | {"options": container(options), "evidence": evidence}])
    frame.to_csv(tmp_path / "saved.csv", sep=separator)
    expected = [Example(**TEXT, options=options, evidence=((0, 3), (4, 8)))]
    assert list(read_examples(frame)) == list(read_examples(tmp_path / "saved.csv")) == expected


@pytest.mark.parametrize("source", [None, 3, {"train": []}, [], ["Ada ran."], pd.DataFrame()])
def test_other_sources_are_refused(source):
    with pytest.raises(InputError):
        list(read_examples(source))
