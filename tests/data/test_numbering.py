"""Whether numbers count from 0 or from 1, or are the options' own text."""

import json
from itertools import repeat

import pandas as pd
import pytest

from mc_latent.data import read_examples, read_splits
from mc_latent.errors import InputError

NAMES = ["Ada", "Bo", "Cy"]


def rows(keys, column="label", options=NAMES, passage="Ada ran."):
    return [
        {"passage": passage, "question": f"Who {n}?", "options": options, column: key}
        for n, key in enumerate(keys)
    ]


def answers(source, **settings):
    return [example.answer for example in read_examples(source, **settings)]


@pytest.mark.parametrize("column", ["label", "answer", "gold_label", "correct_answer_id"])
@pytest.mark.parametrize("form", [int, str, float])
@pytest.mark.parametrize("base", [0, 1])
def test_a_late_row_decides_the_base_of_all(column, form, base):
    expected = [1 - base] * 300 + [2 * base]
    assert answers(rows([form(index + base) for index in expected], column)) == expected


def test_twenty_labels_that_fit_both_bases_need_the_base_stated():
    assert answers(rows([1] * 19)) == [1] * 19
    with pytest.raises(InputError, match=r"none of 20 .* --label-base .* data\.label_base"):
        next(read_examples(rows([1, 2] * 10)))
    assert answers(rows([1, 2] * 10), label_base=0) == [1, 2] * 10
    assert answers(rows([1, 2] * 10), label_base=1) == [0, 1] * 10


@pytest.mark.parametrize(
    ("keys", "base", "message"),
    [
        ([1, 3, 0], None, r"neither from 0 nor from 1: 3 \(the data: row 1\) .* row 2 has 0"),
        ([0, 1, 3], None, "row 2: answer 3 is out of range: the answers count from 0"),
        ([3, 1, 4], None, "row 2: answer 4 is out of range: the answers count from 1"),
        ([1, 0], 1, "row 1: answer 0 is out of range"),
        ([1], 2, "label_base must be 0 or 1"),
    ],
)
def test_labels_that_fit_no_base(keys, base, message):
    with pytest.raises(InputError, match=message):
        answers(rows(keys), label_base=base)


def test_other_rows_show_whether_a_number_is_an_index_or_a_text():
    doubtful = rows([2], "answer", ["1", "2", "3"])
    assert answers(doubtful + rows([0], "answer")) == [2, 0]
    assert answers(doubtful + rows([20], "answer", ["10", "20"])) == [1, 1]
    assert answers(doubtful, label_base=0) == [2]


@pytest.mark.parametrize("keys", [["two", "3"], ["3", "two"]])
def test_among_texts_a_number_is_no_position(keys):
    with pytest.raises(InputError, match="answer '3' is no option's text"):
        answers(rows(keys, "answer", ["two", "three", "four"]))


def test_good_rows_come_out_before_a_bad_one_that_was_looked_ahead_at():
    examples = read_examples([*rows([1, 2]), {}])
    assert [next(examples).answer, next(examples).answer] == [1, 2]
    with pytest.raises(InputError, match="row 2"):
        next(examples)


def test_an_endless_stream_is_decided():
    assert next(read_examples(repeat(*rows([3])))).answer == 2


def test_a_folder_is_decided_as_a_whole(tmp_path):
    for number, row in enumerate(rows([1, 3])):
        (tmp_path / f"{number}.json").write_text(json.dumps(row))
    assert answers(tmp_path) == [0, 2]


def test_keys_need_not_stop_answering():
    assert answers(rows([1] * 20 + ["Z"]), answers="ignore") == [None] * 21
    with pytest.warns(UserWarning, match="row 1: answer 'Z'"):
        assert answers(rows([0, "Z", 1]), answers="try") == [0, None, 1]
    with pytest.warns(UserWarning, match="none of 20"):
        assert answers(rows([1] * 20), answers="try") == [None] * 20


def test_a_small_dev_set_counts_as_its_training_set_does():
    splits = read_splits({"train": rows([1, 3]), "dev": rows([2], passage="Bo hid.")})
    assert [[each.answer for each in split] for split in splits.values()] == [[0, 2], [1]]


@pytest.mark.parametrize("form", ["frame", "csv", "excel", "parquet"])
def test_a_table_never_has_its_base_guessed(tmp_path, form):
    def table(name, labels):
        asked = {"passage": name, "question": "Who?", "A": "Ada", "B": "Bo", "C": "Cy"}
        frame = pd.DataFrame([asked | {"label": label} for label in labels])
        if form != "frame":
            getattr(frame, f"to_{form}")(tmp_path / f"{name}.xlsx")
        return frame if form == "frame" else tmp_path / f"{name}.xlsx"

    with pytest.raises(InputError, match="could count from 0 or from 1"):
        answers(table("dev", [1, 2]))
    for labels, expected in ([0, 2], [1, 2]), ([1, 3], [0, 1]):
        splits = read_splits({"train": table("train", labels), "dev": table("dev", [1, 2])})
        assert [each.answer for each in splits["dev"]] == expected


def test_a_list_of_options_is_indexed_from_0_in_a_dataframe_too():
    assert answers(pd.DataFrame(rows([1, 2]))) == [1, 2]
