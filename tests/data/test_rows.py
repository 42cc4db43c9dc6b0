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


@pytest.mark.parametrize(
    "passage", ["passage", "Context", "ARTICLE", " story ", "document", "PassageText"]
)
@pytest.mark.parametrize(
    "columns",
    [
        "option_a,option_b",
        "Option A,Option B",
        "answer0,answer1",
        "A,B",
        "answerA,answerB",
        "ans0,ans1",
    ],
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
        (NAMES | {"gold_answer": "Cy", "correctIndex": 2}, 2),
        *[(NAMES | {"answer": form}, 1) for form in ("Option B", "B) Bo", "2. Bo", "option 2")],
        *[(NAMES | {"label": form}, None) for form in (-1, "-1", -1.0)],
        ({"options": ["1", "-1"], "answer": -1}, 1),
        ({"options": ["0", "1", "2"], "answer": 2}, 2),
        ({"options": ["1", "2", "3"], "answer": 3}, 2),
        ({"options": ["No", "Yes"], "answer": True}, 1),
        ({"option0": "Ada", "option1": "Bo", "answer": "Option 1"}, 1),
        ({"option1": "Ada", "option2": "Bo", "answer": "1"}, 0),
        ({"options": ["1) Ada", "2) Bo"], "answer": "1"}, 0),
        ({"options": ["A) Ada", "B) Bo"], "answer": "B) Bo"}, 1),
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
        ({"option1": "Ada", "option2": "Bo", "label": 1}, "could count from 0 or from 1"),
        ({"options": ["1", "2", "3"], "answer": 2}, "an index or the option 2"),
        ({"option1": "2", "option2": "4", "answer": "2"}, "an index or the option 2"),
        ({"options": ["1) Ada", "2) Bo"], "answer": 1}, "could count from 0 or from 1"),
        (NAMES | {"gold_label": 1}, "could count from 0 or from 1"),
        (NAMES | {"answer": "A) Bo"}, "ambiguous"),
        (NAMES | {"label": 0, "gold_label": "B"}, "name different options"),
        ({"alternatives": ["Yes", "No", "Maybe"], "answer": "No"}, "--column options="),
        ({"label": 1}, "no column or key for the options"),
        (NAMES | {"answer": "1"}, "could count from 0 or from 1"),
        (NAMES | {"answer": "D"}, "neither a letter from A to C nor the text"),
        (NAMES | {"answer": 1.5}, "neither a letter"),
        (NAMES | {"answer": True}, "neither a letter"),
        (NAMES | {"label": 4}, "out of range"),
        (NAMES | {"label": 0, "answer": "B"}, "name different options"),
        (NAMES | {"context": "Bo sat."}, "both 'passage' and 'context'"),
        (NAMES | {"A": "x", "B": "y"}, "both 'options' and 'A'"),
        (NAMES | {"evidence": "Ad"}, "the evidence 'Ad' is not in the passage"),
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
    text = "id,story,question,A,B,C,label\n5,Ada ran.,Who?,Ada,1,Cy,0\n6,Bo sat.,Who?,Bo,2,,\n"
    expected = [
        Example("Ada ran.", "Who?", ("Ada", "1", "Cy"), 0, "5"),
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


@pytest.mark.parametrize(
    "row",
    [
        {"context": 0, "question": 0, "answers": 0, "correct_answer_id": 1},  # QuAIL
        {"context": 0, "question": 0, "answers": 0, "label": 1},  # ReClor
        {"context": 0, "query": 0, "options": 0, "correct_option": 1},  # LogiQA
        {"text": 0, "question": 0, "options": 0, "answer": "B"},  # LogiQA 2.0's names
        {"article": 0, "question": 0, "options": 0, "gold_label": 2, "writer_label": 1},  # QuALITY
        {"context": 0, "question": 0, "label": "2\n"}  # Social IQa
        | {"answerA": "Ada", "answerB": "Bo", "answerC": "Cy"},
        {"flores_passage": 0, "question": 0, "correct_answer_num": "2", "question_number": 4}
        | {"mc_answer1": "Ada", "mc_answer2": "Bo", "mc_answer3": "Cy"},  # Belebele
        TEXT | {"choices": {"text": NAMES["options"], "label": ["1", "2", "3"]}, "answerKey": "2"},
        TEXT | {"choices": {"text": NAMES["options"], "label": ["B", "A", "C"]}, "answerKey": "A"},
        TEXT
        | {"choices": [{"text": t, "label": t[0]} for t in NAMES["options"]], "answerKey": "B"},
        TEXT | NAMES | {"label": "B", "text": "other", "query": "other", "answers": "other"},
    ],
)
@pytest.mark.parametrize("form", ["rows", "frame", "csv", "parquet"])
def test_public_shapes(tmp_path, row, form):
    usual = dict(zip(row, TEXT.values(), strict=False))
    source = [{k: usual.get(k, NAMES["options"]) if v == 0 else v for k, v in row.items()}]
    if form != "rows":
        source = pd.DataFrame(source)
    if form in ("csv", "parquet"):
        getattr(source, f"to_{form}")(source := tmp_path / "data")
    assert list(read_examples(source)) == [Example(**TEXT, **NAMES, answer=1)]


@pytest.mark.parametrize(
    ("key", "index"),
    [
        ({"answer": True, "url": "x"}, 0),
        ({"label": False}, 1),
        ({"answer": "FALSE"}, 1),
        ({"answer": "yes"}, 0),
        ({"idx": 7, "label": 1}, 0),
        ({"idx": 7, "label": 0}, 1),
        ({"label": -1}, None),
    ],
)
def test_boolq_gets_yes_and_no(key, index):
    assert read_one(TEXT | key) == Example(**TEXT, options=("Yes", "No"), answer=index)


@pytest.mark.parametrize(
    "options",
    [
        ["(A)Ada", "(B)Bo"],
        ["   A. Ada   ", "(B)Bo"],
        ["A .Ada", "B.Bo"],
        ["a) Ada", "b) Bo"],
        ["1. Ada", "2. Bo"],
        ["（A）Ada", "B、Bo"],
        ["A: Ada", "[B] Bo"],
    ],
)
def test_markers_are_dropped(options):
    assert read_one(TEXT | {"options": options}).options == ("Ada", "Bo")


@pytest.mark.parametrize(
    "options",
    [
        ["1.5 kg", "2.5 kg"],
        ["1:30", "2:30"],
        ["1. May", "2. May", "3. May"],
        ["A. Lee", "B. Lee"],
        ["A.D. 70", "B.C. 70"],
        ["A cat", "B vitamins"],
        ["(A)", "(B)"],
        ["B. Jones", "A. Brown"],
        ["A. Smith", "B. Jones"],
        ["A. Brown", "Jones"],
    ],
)
def test_what_only_looks_like_markers_stays(options):
    row = TEXT | {"passage": "A. Smith ran.", "options": options}
    assert read_one(row).options == tuple(options)


@pytest.mark.parametrize(
    ("usual", "further"),
    [
        *[("A,B,C", name) for name in ("D (if any)", "Opton D", "Option D", "option 4", "", "4")],
        *[("Option A,Option B", name) for name in ("Opton C", "optoinc", "C", "Other option")],
        *[("option1,option2", name) for name in ("opton3", "option 3 text", "opton0", "choice3")],
    ],
)
def test_a_further_option_is_never_dropped(usual, further):
    row = TEXT | {name: f"text {name}" for name in usual.split(",")}
    assert read_one(row | {further: ""}) == read_one(row)
    with pytest.raises(InputError, match=r"looks like a further option.*--column options="):
        read_one(row | {further: "Di"})


def test_other_columns_are_no_options():
    row = TEXT | {"A": "Ada", "B": "Bo", "C (optional)": "Cy", "grade 4": "x", "num_options": 3}
    row |= {f"why {letter}": "because" for letter in "ABCD"}
    assert read_one(row).options == ("Ada", "Bo", "Cy")


@pytest.mark.parametrize(
    ("evidence", "spans"),
    [
        ("Bo’s hen hid.", [(9, 22)]),
        ('"ada ran"', [(0, 7), (23, 30)]),
        (["hen", "hid"], [(14, 17), (18, 21)]),
        ("hid.\nBo's", [(18, 22), (9, 13)]),
    ],
)
def test_evidence_as_quotations(evidence, spans):
    row = TEXT | NAMES | {"passage": "Ada ran. Bo's hen\nhid. Ada ran.", "evidence": evidence}
    assert list(read_one(row).evidence) == spans


OWN = {"Body": "Ada ran.", "ask": "Who ran?", "x": "Ada", "y": "Bo", "truth": "Bo", "label": "tag"}
OWN_NAMES = {"passage": "body", "question": "ask", "options": ["x", "y"], "answer": "truth"}


@pytest.mark.parametrize("options", [["x", "y"], "x,y"])
def test_named_columns_replace_the_usual_ones(options):
    rows = [OWN | {"context": "Other.", "A": 1, "B": 2}]
    [example] = read_examples(rows, columns=OWN_NAMES | {"options": options})
    assert example == Example(**TEXT, options=("Ada", "Bo"), answer=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"passage": None}, "--column passage=NAME .columns= in Python, data.columns.passage="),
        ({"answer": "truht"}, "no column or key is called 'truht'"),
        ({"options": ["x", "z"]}, "no column or key is called 'z'"),
        ({"story": "body"}, "no field 'story'"),
    ],
)
def test_a_wrong_name_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        list(read_examples([OWN], columns=OWN_NAMES | change))


def test_examples_pass_through_one_at_a_time():
    example = Example(**TEXT, options=("(A)Ada", "(B)Bo"))
    source = iter([example, TEXT | NAMES])
    assert next(read_examples(source)) is example
    assert list(source) == [TEXT | NAMES]
    assert list(read_examples([], allow_empty=True)) == []


def test_a_message_stays_short_whatever_the_data():
    nested = {str(n): [[["x" * 99] * 9] * 9] * 9 for n in range(9)}
    for row in (TEXT | {"options": nested}, {"x" * 9999 + str(n): 1 for n in range(99)}):
        with pytest.raises(InputError) as caught:
            read_one(row)
        assert len(str(caught.value)) < 500
    assert len(str(InputError("x" * 128_000))) < 1000
