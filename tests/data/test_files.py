"""JSON, CSV and TSV files, folders and standard input."""

import gzip
import json
import re
import subprocess
import sys
import tracemalloc

import pytest

from mc_latent.data import Example, read_examples, read_passage, sample_stories
from mc_latent.errors import InputError

ROW = {"passage": "Zoë ran.", "question": "Who?", "options": ["Zoë", "Bo"], "answer": 0}
LINE = json.dumps(ROW, ensure_ascii=False) + "\n"
EXAMPLE = Example(**ROW)
HEADER = "passage,question,A,B,answer\n"
CSV = HEADER + "Zoë ran.,Who?,Zoë,Bo,A\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="data.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_examples(tmp_path / name))

    return write_and_read


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        LINE,
        "\ufeff\n" + LINE + "  \n",
        json.dumps([ROW]),
        json.dumps([ROW], indent=2),
        json.dumps(ROW, indent=2),
        CSV,
        "\ufeff" + CSV + ",,,,\n\n",
        ",,,,\n" + CSV.strip(),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace("\n", ",\n"),
    ],
)
def test_ordinary_forms_of_one_file_agree(read, text, ending):
    assert read(text.replace("\n", ending)) == [EXAMPLE]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("passage", ["Zoë ran.", "£5", "“Ada’s café” – €3½…", "“CAFÉ”"])
def test_encodings_and_gzip(read, passage, encoding, pack):
    text = HEADER + "Plain.,Who?,x,y,A\r\n" * 500 + f"{passage},Who?,x,y,B\r\n"
    examples = read(pack(text.encode(encoding)))
    assert (len(examples), examples[-1]) == (501, Example(passage, "Who?", ("x", "y"), 1))


def test_an_empty_passage_cell_means_the_one_above(read):
    rows = "One.,Who?,x,y,A\n,Why?,x,y,A\n,,,,\nTwo.,Who?,x,y,A\n,Why?,x,y,A\n,How?,x,y,A\n"
    assert [each.passage for each in read(HEADER + rows)] == ["One."] * 2 + ["Two."] * 3


@pytest.mark.parametrize(
    "mark", ["SAME", "same as above", '""""', "〃", "Ditto.", "-do-", "(same)"]
)
def test_a_ditto_mark_means_the_passage_above(read, mark):
    rows = f"One.,Who?,x,y,A\n{mark},Why?,x,y,A\nSame day.,Who?,x,y,A\n{mark},Why?,x,y,A\n"
    assert [each.passage for each in read(HEADER + rows)] == ["One."] * 2 + ["Same day."] * 2


ASKED = {"question": "Who?", "options": ["Zoë", "Bo"], "answer": 0}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("document", "ids"),
    [
        ([{"passage": "Zoë ran.", "questions": [ASKED, ASKED]}], [None, None]),
        ({"version": 1, "label": "Quiz", "items": [ROW, ROW | {"id": 7}]}, [None, "7"]),
        ({"id": "p", "text": "Zoë ran.", "qas": [ASKED, ASKED | {"id": "q"}]}, ["p.0", "q"]),
        ({"data": [{"paragraphs": [{"context": "Zoë ran.", "qas": [ASKED]}]}]}, [None]),
        ({"quiz": {"story": "Zoë ran.", "questions": [ASKED]}}, [None]),
        ({"a": ROW, "b": ROW}, ["a", "b"]),
        (
            {"story": "Zoë ran.", "choices": ["Zoë", "Bo"]}
            | {"questions": [{"text": "Who?", "correctIndex": 0}]},
            [None],
        ),
    ],
)
def test_questions_nested_in_any_way_inherit_their_passage(read, document, ids, indent):
    assert read(json.dumps(document, indent=indent)) == [Example(**ROW, id=each) for each in ids]


BOMBS = {
    "commas": ("", ","),
    "letters": ("", "a"),
    "array": ("[", "[],"),
    "objects on lines": ("[\n", '{"a": 1.5},\n'),
    "endless row": (HEADER, '"a\n",'),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_hugely_is_refused_under_a_memory_cap(tmp_path, name):
    start, unit = BOMBS[name]
    block = gzip.compress(unit.encode() * (2**20 // len(unit)))
    (tmp_path / "data.gz").write_bytes(gzip.compress(start.encode()) + block * 200)
    script = (
        "import resource, sys; from mc_latent.data import read_examples\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29)); list(read_examples(sys.argv[1]))"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "data.gz"], capture_output=True
    )
    assert re.search(rb"InputError: .*data.gz: .*the limit", result.stderr.splitlines()[-1])


def test_a_quoted_cell_of_several_lines_is_one_row_whatever_its_commas(read):
    passage = "Ada had a cat, a dog, a hen, a pig, and a cow.\nShe fed them."
    assert [each.passage for each in read(f'{HEADER}"{passage}",Who?,x,y,A')] == [passage]


def test_cells_stay_the_text_they_are_and_options_vary_in_number(read):
    text = 'id,story,question,A,B,C,D,answer\n007," Hi,\r\n""Bo"" ",NA,None,NA,007,1.0,1.0\n'
    assert read(text + "8, Hi.,Who?,x,None,,,None\n") == [
        Example(' Hi,\r\n"Bo" ', "NA", ("None", "NA", "007", "1.0"), 3, "007"),
        Example(" Hi.", "Who?", ("x", "None"), 1, "8"),
    ]


def test_json_numbers_as_options_keep_their_spelling(read):
    [example] = read('{"id": 7, "passage": "Hi.", "question": "Price?", "options": [2.50, 3]}')
    assert (example.id, example.options) == ("7", ("2.50", "3"))


def test_a_tsv_without_quoting_keeps_its_quotation_marks_and_rows(read):
    passages = [
        '"Run," said Bo.',
        '"Never closed',
        "Plain.",
        'Bo said "run"',
        '"Go.',
        "Mid.",
        'Gone."',
    ]
    rows = "".join(f"{passage}\tWho?\tBo\tCy\tA\n" for passage in passages)
    assert [each.passage for each in read(HEADER.replace(",", "\t") + rows)] == passages


def test_a_book_fits_in_a_cell(read):
    assert len(read(HEADER + "word " * 300_000 + ",Who?,x,y,A")[0].passage) == 1_500_000


def test_dream_answers_are_texts(read):
    questions = [{"question": "Which grade?", "choice": ["B", "A", "C"], "answer": "A"}]
    assert read(json.dumps([[["W: Well?", "M: An A."], questions, "5-1"]], indent=2)) == [
        Example("W: Well?\nM: An A.", "Which grade?", ("B", "A", "C"), 1, "5-1.0")
    ]


def test_a_race_folder_is_read_in_natural_order(tmp_path):
    for name in ("high/10.txt", "high/2.txt", "middle/1.txt"):
        article = {"id": name, "article": "Bo got an A.He ran.", "answers": ["B", "A"]}
        article |= {"questions": ["Bo got _ .", "Who?"], "options": [["B", "A"], ["Bo", "Bo"]]}
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(article))
    (tmp_path / "README.md").write_text("About this data")
    (tmp_path / ".DS_Store").write_bytes(b"\xff")
    (tmp_path / "middle" / "loop").symlink_to(tmp_path)
    assert [(each.id, each.right_options) for each in read_examples(tmp_path)] == [
        (f"{name}.{index}", right)
        for name in ("high/2.txt", "high/10.txt", "middle/1.txt")
        for index, right in enumerate([(1,), (0, 1)])
    ]


def test_a_folder_neither_skips_nor_doubles_a_file(tmp_path, read):
    with pytest.raises(InputError, match="holds no data files"):
        list(read_examples(tmp_path))
    read(LINE, "license_questions.jsonl")
    assert list(read_examples(tmp_path)) == [EXAMPLE]
    (tmp_path / "more.xlsx").write_bytes(b"PK\x03\x04\xff")
    with pytest.raises(InputError, match=r"more\.xlsx: is damaged, or not an .xlsx"):
        list(read_examples(tmp_path))
    read(CSV, "license_questions.csv")
    with pytest.raises(InputError, match="the same data twice"):
        list(read_examples(tmp_path))


BAD_FILES = [
    ("", "holds no questions"),
    ("[]", "holds no questions"),
    (HEADER, "holds no questions"),
    ("Once upon a time.", "line 1, read as a table's header: no column or key for the passage"),
    (LINE + "\n" + LINE[:30], "line 3: not valid JSON"),
    (LINE[:-2] + "\n" + LINE, "line 1: not valid JSON"),
    (LINE + "null", "line 2: expected a question and its passage"),
    (LINE + LINE.replace("Who?", ""), "line 2: the question is empty"),
    (LINE.replace("Who?", r"\ud800"), "line 1: the question is not valid Unicode"),
    (LINE.replace("0}", '0, "answer": 1}'), "line 1: the key 'answer' occurs twice"),
    (LINE.replace("0}", "9" * 5000 + "}"), "line 1: a number is too large"),
    ("\n" + json.dumps([ROW], indent=1)[:-1], "line 12: not valid JSON"),
    (json.dumps([ROW, ROW | {"answer": 2}]), "record 2: answer 2 is out of range"),
    ("[" * 51 + "]" * 51, "line 1: nested deeper than the limit, 50"),
    ("[" * 100_000, "line 1: nested deeper than the limit, 50"),
    ('{"text": "Hi.", "questions": ["Who?"], "options": [[], []]}', "line 1: .* of one length"),
    ('{"passage": "Hi.", "questions": []}', "line 1: has no questions"),
    (json.dumps({"train": [ROW], "test": [ROW]}), "line 1: both 'train' and 'test' hold questions"),
    (json.dumps({"data": [ROW, ROW | {"question": ""}]}), "line 1: 'data' 2: the question is"),
    (CSV + CSV[len(HEADER) :] + ",Why?,x,y,A", "line 4: the passage is empty, though line 3"),
    (CSV + ",Why?,x,y,A\n" + CSV[len(HEADER) :], "line 3: the passage is empty, though line 4"),
    (CSV + "Same,Why?,x,y,A\n,Why?,x,y,A", "line 4: the passage is empty, though line 3"),
    (CSV + "Hi.,Why?,x,y,A\n" + CSV[len(HEADER) :] + ",Why?,x,y,A", "line 5: the passage is empty"),
    (HEADER + "SAME,Who?,x,y,A", "line 2: 'SAME' refers to another text"),
    (CSV + "Same as Q1,Who?,x,y,A", "line 3: 'Same as Q1' refers to another text"),
    (LINE + LINE.replace("Zoë ran.", "ditto"), "line 2: 'ditto' refers to another text"),
    (f"PassageID,{HEADER}1,Hi.,Who?,x,y,A\n2,SAME,Who?,x,y,A", "line 3: 'SAME' refers to"),
    (HEADER.replace("answer", "C,label") + "Hi.,Who?,x,y,z,1", "line 2: .* from 0 or from 1"),
    (HEADER.strip() + ",x" * 20_000, "line 1.*columns; the limit is 16,384"),
    ('[[["W: Hi."], [{"question": "Who?"}], "1"]]', "record 1: question 1: no column or key"),
    (CSV + '"Two\nlines.",Who?,x,y,A\nHi.,Who?,x', "line 5: the header has 5 cells but .* 3"),
    (CSV + "Hi, Bo.,Who?,x,y,\n", "line 3: the header has 5 cells but this row has 6"),
    (CSV + '"Hi.,Who?,x,y,A\nHi.,Who?,x,y,A\n', "line 3: a quotation mark"),
    (CSV.replace("answer", "Question"), "line 1.*both 'question' and 'Question'"),
    (CSV + '"Hi.,Who?,x,y,A\nBye.",Who?,x,y,B\n', "line 3: a quotation mark opens .* line 4"),
    (HEADER + ",Who?,x,y,A\n", "line 2: the passage is empty"),
    (CSV + "\u200b,Who?,x,y,A\n", "line 3: the passage is empty, but for invisible"),
    (LINE + LINE.replace("Zoë ran.", ""), "line 2: the passage is empty"),
    (CSV.encode() + "Zoë hid.,Who?,x,y,A".encode("cp1252"), "line 3: not UTF-8, though other"),
    (CSV.encode("cp1252") + "Zoë hid.,Who?,x,y,A".encode(), "line 2: not UTF-8, though other"),
    (HEADER.encode() + b"\x81\x8d,Who?,x,y,A", "line 2: not UTF-8, UTF-16 or Windows-1252"),
    (CSV.encode("utf-16-le"), "line 1: not text, or UTF-16 with no byte-order mark"),
    (gzip.compress(CSV.encode())[:-12], "is a damaged or incomplete gzip file"),
    (b"\xd0\xcf\x11\xe0\xa1", "is an .xls file or has a password"),
]


@pytest.mark.parametrize(("content", "message"), BAD_FILES, ids=[each[1] for each in BAD_FILES])
def test_an_error_names_the_file_the_row_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=rf"data\.txt: {message}"):
        read(content)


@pytest.mark.parametrize("reader", [read_passage, lambda path: list(read_examples(path))])
def test_a_missing_file(tmp_path, reader):
    with pytest.raises(InputError, match=r"absent\.txt: cannot be read: No such file"):
        reader(tmp_path / "absent.txt")


def test_a_passage_file_is_kept_exactly(tmp_path):
    path = tmp_path / "story.txt"
    path.write_bytes("\ufeff\n Zoë ran.\r\nShe sat.\r\n".encode())
    assert read_passage(path) == "\n Zoë ran.\r\nShe sat.\r\n"
    too_long = ["a" * 2_000_001, ("a" * 999 + "\n") * 2001]
    for text, message in [(" \n", "empty"), *((text, "limit") for text in too_long)]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            read_passage(path)


def test_standard_input_is_read_as_it_arrives_and_without_heavy_imports():
    script = (
        "import sys; from mc_latent.data import read_examples\n"
        "print(ascii(next(read_examples('-')).passage), sys.stdin.closed,"
        " {'torch', 'pandas', 'pooch', 'numpy'} & set(sys.modules))"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as child:
        child.stdin.write(LINE.encode())
        child.stdin.flush()
        assert child.wait(60) == 0
        assert child.stdout.read() == b"'Zo\\xeb ran.' False set()\n"


@pytest.mark.parametrize("header, row", [("", LINE), (HEADER, CSV.removeprefix(HEADER))])
def test_memory_is_flat(tmp_path, header, row):
    peaks = []
    for count in (200, 2000):
        (tmp_path / "data").write_text(header + row.replace("ran.", "ran." * 250) * count, "utf-8")
        tracemalloc.start()
        assert sum(1 for _ in read_examples(tmp_path / "data")) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 300_000  # The larger file holds 2 MB.


def test_cosmosqa_agrees_with_pandas(mctest_dir):
    import pandas as pd

    path = mctest_dir.parent / "cosmosqa" / "valid-first-200.csv"
    if not path.exists():
        pytest.skip("CosmosQA is absent")
    rows = pd.read_csv(path, keep_default_na=False).itertuples(index=False)
    expected = [Example(row.context, row.question, row[3:7], row.label, row.id) for row in rows]
    assert list(read_examples(path)) == expected


def test_onestopqa_keeps_its_evidence(mctest_dir):
    path = mctest_dir.parent / "onestopqa" / "elementary.jsonl"
    if not path.exists():
        pytest.skip("OneStopQA is absent")
    rows = map(json.loads, path.read_bytes().splitlines())
    for example, row in zip(read_examples(path), rows, strict=True):
        assert [{"start": start, "end": end} for start, end in example.evidence] == row["evidence"]
        assert (example.passage, example.answer) == (row["passage"], row["answer"])


def test_sample_stories_are_distinct_balanced_and_labelled():
    splits = [sample_stories(split) for split in ("train", "dev", "test")]
    assert [len(split) for split in splits] == [64, 16, 16]
    assert len({each.passage for split in splits for each in split}) == 24
    for split in splits:
        assert sorted(each.answer for each in split) == sorted([0, 1, 2, 3] * (len(split) // 4))
        for each in split:
            assert each.evidence
            assert each.kind == ("one" if len(each.evidence) == 1 else "multiple")
    with pytest.raises(InputError, match="use train, dev or test"):
        sample_stories("validation")


@pytest.mark.parametrize(
    "title",
    [
        "Quiz 3\n",
        "Quiz 3,,,,\n,,,,\nMay 4, 2020,,,\n\n",
        "sep=,\n",
        "[Draft] 3\n",
        "[1]\n",
        "{name}\n",
    ],
)
def test_a_title_above_the_header_is_passed_over(tmp_path, title):
    path = tmp_path / "quiz.csv"
    path.write_text(f"{title}story,Question,A,B,answer\nAda ran.,Who ran?,Bo,Ada,B\n")
    assert [(each.question, each.answer) for each in read_examples(path)] == [("Who ran?", 1)]


def test_a_question_above_the_header_is_no_title(tmp_path):
    path = tmp_path / "quiz.csv"
    path.write_text("Ada ran.,Who ran?,Bo,Ada\nstory,question,A,B\nBo hid.,Who hid?,Bo,Ada\n")
    with pytest.raises(InputError, match="line 1"):
        list(read_examples(path))
