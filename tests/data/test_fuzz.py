"""Whatever is written is read back exactly; whatever is broken gives a one-line InputError."""

import csv
import json
import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mc_latent.data import Example, read_examples, read_scores
from mc_latent.data.rows.cells import is_ditto
from mc_latent.errors import InputError

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 50)),
    derandomize=True,
    deadline=None,
    database=None,
)

texts = st.text(
    st.sampled_from("\"',;\t\r\n\\ []A1") | st.characters(codec="utf-8"), min_size=1, max_size=8
).filter(lambda text: any(unicodedata.category(c)[0] in "LNPS" for c in text))
examples = st.builds(
    Example,
    texts.filter(lambda text: not is_ditto(text)),
    texts,
    st.lists(texts, min_size=2, max_size=4),
    st.integers(0, 1),
    texts,
)
KEYS = "passage article question questions options answer answers label id evidence A choice start"
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
    max_leaves=6,
)
ROW = {"passage": "Ada ran.", "question": "Who?", "options": ["Ada", "Bo"], "answer": 0}
RACE = {"article": "Ada ran.", "questions": ["Who?"], "options": [["Ada", "Bo"]], "answers": ["A"]}
SEEDS = [
    json.dumps(ROW | {"evidence": [{"start": 0, "end": 3}]}) + "\n" + json.dumps(RACE),
    json.dumps([[["W: Hi."], [{"question": "Who?", "choice": ["W", "M"], "answer": "W"}], "1"]]),
    'passage,question,A,B,label\n"Ada,\nran.",Who?,Ada,Bo,1\nBo sat.,Who?,Ada,Bo,0\n',
    "story\tquestion\toptions\tanswer\n\"Hi,\" said Ada.\tWho?\t['Ada' 'Bo']\tB\n",
    "s.0\tAuthor: 1\tAda ran." + "\tone: Who?\tAda\tBo\tCy\tDi" * 4 + "\n",
    "*" * 51 + "\nStory: s.0\n\nAda ran.\n\n" + "1: one: Who?\n*A) a\n B) b\n C) c\n D) d\n\n" * 4,
    "\t".join(["1, -2.5, 3e2, 0"] * 4) + "\n",
]
pieces = st.sampled_from([bytes([byte]) for byte in b"\"',;\t\r\n\\ []{}*:-0e\0\xff"] + [b""])
edits = st.tuples(st.integers(0, 300), st.integers(0, 12), pieces | st.binary(max_size=4))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "data"


def assert_read_or_refused(reader, path):
    try:
        assert list(reader(path))
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
        assert len(str(error).splitlines()) == 1


@fuzz
@given(st.lists(examples, min_size=1, max_size=3), st.sampled_from(",;\t"), st.booleans())
def test_tables_and_json_lines_round_trip(path, written, delimiter, quote_all):
    with path.open("w", encoding="utf-8", newline="") as file:
        quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
        table = csv.writer(file, delimiter=delimiter, quoting=quoting)
        table.writerow(["id", "question", "A", "B", "C", "D", "label", "passage"])
        for each in written:
            options = (*each.options, "", "")[:4]
            table.writerow([each.id, each.question, *options, each.answer, each.passage])
    assert list(read_examples(path, label_base=0)) == written
    rows = (vars(each) | {"answer": None, "label": each.answer} for each in written)
    lines = (json.dumps(row, ensure_ascii=False) for row in rows)
    path.write_text("\n".join(lines), encoding="utf-8")
    assert list(read_examples(path)) == written


@pytest.mark.parametrize("seed", SEEDS, ids=range(len(SEEDS)))
@fuzz
@given(changes=st.lists(edits, min_size=1, max_size=4))
def test_damaged_files(path, seed, changes):
    content = bytearray(seed.encode())
    for place, length, piece in changes:
        start = place % (len(content) + 1)
        content[start : start + length] = piece
    path.write_bytes(content)
    assert_read_or_refused(read_examples, path)
    assert_read_or_refused(read_scores, path)


@fuzz
@given(st.sampled_from([ROW, RACE]), st.sampled_from(KEYS.split()), values)
def test_values_of_any_type(path, record, key, value):
    dream = [["W: Hi."], [{"question": "Who?", "choice": ["W", "M"], key: value}], value]
    for each in (record | {key: value}, dream, value):
        path.write_text(json.dumps([each]))
        assert_read_or_refused(read_examples, path)
