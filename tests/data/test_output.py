import csv
import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from mc_latent.data import check_output, open_output, write_predictions
from mc_latent.errors import InputError

RECORD = {
    "id": None,
    "index": 1,
    "answer": 'Zoë said "hi",\n\tthen\u2028left',
    "scores": [-0.1, 1 / 3],
    "evidence": [{"start": 0, "end": 3, "text": "=1+", "score": 2.4}],
    "probabilities": [0.25, 0.75],
}
PRELUDE = "import sys, signal, resource, select; from mc_latent.data import *\n"


def python(script, *arguments):
    return [sys.executable, "-Bc", PRELUDE + script, *map(str, arguments)]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_json_lines_round_trip(tmp_path):
    write_predictions(iter([RECORD] * 2), tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, lines)) == [RECORD] * 2
    assert names(tmp_path) == ["out.jsonl"]


@pytest.mark.parametrize(("name", "delimiter"), [("out.CSV", ","), ("out.tsv", "\t")])
def test_tables_keep_values_and_hold_no_formula(tmp_path, name, delimiter):
    formulas = ["=1+1", "+1", "-A1", "-5+A1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"]
    records = [RECORD] + [RECORD | {"id": text, "answer": text} for text in formulas]
    write_predictions(records, tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        first, *rest = csv.DictReader(file, delimiter=delimiter)
    assert (first["id"], first["index"], first["answer"]) == ("", "1", RECORD["answer"])
    assert all(json.loads(first[key]) == RECORD[key] for key in list(RECORD)[3:])
    assert [(row["id"], row["answer"]) for row in rest] == [("'" + text,) * 2 for text in formulas]


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv", "a.csv.gz", "a.jsonl.gz"])
def test_every_format_carries_every_field(tmp_path, name):
    import pandas as pd

    later = {"id": "q2", "index": 0, "answer": "-5", "answerable": 0.25, "read": [{"start": 3}]}
    write_predictions([RECORD | {"answerable": None}, later], path := tmp_path / name)
    read = {
        "xlsx": pd.read_excel,
        "parquet": pd.read_parquet,
        "csv": pd.read_csv,
        "jsonl": lambda path: pd.read_json(path, lines=True),
    }[name.split(".")[1]]
    first, second = read(path).to_dict("records")
    assert first["answer"] == RECORD["answer"] and pd.isna(first["answerable"])
    assert (second["answer"], second["answerable"]) == ("-5", 0.25)
    spans = json.loads(second["read"]) if isinstance(second["read"], str) else list(second["read"])
    assert spans == [{"start": 3}]
    assert names(tmp_path) == [name]


def test_a_workbook_holds_no_formula_and_loses_no_text(tmp_path):
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    texts = ["=1+1", "#N/A", "a\0\r\x1b_x0041_", "long " * 10_000]
    write_predictions([{"answer": text} for text in texts], tmp_path / "a.xlsx")
    header, *rows = load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert [cell.value for cell in header] == ["answer", "answer (2)"]
    assert [row[0].data_type for row in rows] == ["s"] * 4
    assert ["".join(unescape(cell.value or "") for cell in row) for row in rows] == texts


@pytest.mark.parametrize("name", ["a.xls", "a.xlsx.gz", "a.zip"])
def test_a_name_never_promises_another_format(tmp_path, name):
    with pytest.raises(InputError, match="cannot write this format"):
        write_predictions([RECORD], tmp_path / name)


def test_a_checkpoint_or_run_is_no_output(tmp_path):
    from mc_latent.data import runs as files

    run = tmp_path / "run"
    for folder in (files.MODEL, files.PREDICTIONS):
        (run / folder).mkdir(parents=True)
    for marker in (run / files.RECORD, run / "model/model.json", tmp_path / "model.json"):
        marker.write_text('{"format": 1}')
    (tmp_path / "link").symlink_to(run / files.METRICS)
    own = [files.RECORD, files.METRICS, files.CONFIG, files.CURVE, files.STATE, files.ERROR]
    own += [
        "model/model.json",
        "predictions/dev.jsonl",
        "predictions/seeds",
        "../link",
        "../weights-0.safetensors",
    ]
    for name in own:
        with pytest.raises(InputError, match=r"is part of the (run|checkpoint) in"):
            check_output(run / name)
    write_predictions([RECORD], run / "predictions/model.json")
    for name in ("answers.csv", "predictions/mine.jsonl", "predictions/model.json", "../curve.csv"):
        check_output(run / name)


def test_standard_output_without_a_buffer():
    with redirect_stdout(StringIO()) as shown:
        write_predictions([RECORD], None)
    assert json.loads(shown.getvalue()) == RECORD


@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/stderr", "/dev/fd/2"])
def test_a_standard_stream_is_appended_to_in_utf8(tmp_path, output):
    (log := tmp_path / "log").write_text("before\n")
    command = python(r"write_predictions([{'a': '\xeb'}], sys.argv[1])", output)
    with log.open("a") as file:
        environment = os.environ | {"PYTHONIOENCODING": "ascii"}
        subprocess.run(command, stdout=file, stderr=file, env=environment, check=True)
    assert log.read_text("utf-8") == 'before\n{"a": "ë"}\n'


def test_a_fifo_gets_each_record_at_once_and_stays_a_fifo(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)

    def records():
        yield RECORD
        assert json.loads(os.read(reader, 1000)) == RECORD
        os.close(reader)
        yield RECORD

    with pytest.raises(BrokenPipeError):
        write_predictions(records(), fifo)
    assert fifo.is_fifo()


def test_a_device_is_written_directly():
    controller, terminal = os.openpty()
    write_predictions([{"index": 0}], os.ttyname(terminal))
    assert json.loads(os.read(controller, 100)) == {"index": 0}
    os.close(controller)
    os.close(terminal)


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    (link := tmp_path / "link").symlink_to(target := tmp_path / "target")
    write_predictions([{}], link)
    target.chmod(0o600)
    write_predictions([RECORD], link)
    assert link.is_symlink() and json.loads(target.read_bytes()) == RECORD
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.parametrize("event", [signal.SIGKILL, signal.SIGINT, "full disk"])
@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_an_interruption_leaves_the_old_file_and_the_next_run_succeeds(tmp_path, name, event):
    (output := tmp_path / name).write_text("old")
    script = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
if {event == "full disk"}:
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
def records():
    yield from [{{"answer": "x" * 100}}] * 500
    print(flush=True)
    # Until the input ends. A signal that comes just before one long wait would not interrupt it.
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        pass
write_predictions(records(), sys.argv[1])
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(python(script, output), **pipes) as child:
        if event == "full disk":
            last_line = child.communicate()[1].decode().splitlines()[-1]
            assert last_line.endswith(f"InputError: {output}: not written: File too large")
        else:
            assert child.stdout.readline()
            child.send_signal(event)
            assert child.wait() == -event
    assert output.read_text() == "old"
    assert event == signal.SIGKILL or names(tmp_path) == [name]
    write_predictions([{"answer": "new"}], output)
    assert "new" in output.read_text()
    assert names(tmp_path) == [name]


def test_writers_of_one_file_take_turns(tmp_path):
    def write(letter):
        with open_output(tmp_path / "out") as file:
            for _ in range(20):
                file.write(letter * 10_000)
        text = (tmp_path / "out").read_text()
        return len(text), len(set(text))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write, "abcdefgh" * 3)) == {(200_000, 1)}
    assert names(tmp_path) == ["out"]


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("folder").mkdir()
    for name in ("in.tsv", "outside.csv", "old.jsonl"):
        Path(name).write_text("data")
    Path("soft").symlink_to("in.tsv")
    Path("hard").hardlink_to("in.tsv")
    Path("folder_link").symlink_to("folder")
    Path("folder/linked.csv").symlink_to("../outside.csv")
    return "in.tsv", Path("folder"), None, "absent"


@pytest.mark.parametrize(
    ("output", "message"),
    [
        *[
            (name, "would overwrite the input")
            for name in ("in.tsv", "folder/../in.tsv", "soft", "hard", "in.ans", "outside.csv")
        ],
        ("folder/new.jsonl", "inside the input folder"),
        ("folder_link/new.jsonl", "inside the input folder"),
        ("folder", "is a folder"),
        ("nowhere/out.jsonl", "there is no folder"),
        ("in.tsv/out.jsonl", "there is no folder"),
        ("x" * 300, "File name too long"),
    ],
)
def test_a_harmful_or_impossible_output_is_refused(inputs, output, message):
    with pytest.raises(InputError, match=message):
        check_output(output, *inputs)


def test_other_outputs_pass_and_nothing_is_touched(inputs, tmp_path):
    before = names(tmp_path)
    for output in (None, "-", os.devnull, "/dev/stdout", "old.jsonl", "in.csv", "folder.jsonl"):
        check_output(output, *inputs)
    assert names(tmp_path) == before


def test_an_output_that_is_also_standard_input_is_refused(inputs):
    with Path("in.tsv").open() as file:
        run = subprocess.run(python("check_output('in.tsv', '-')"), stdin=file, capture_output=True)
    assert b"would overwrite the input (standard input)" in run.stderr


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_read_only_places_are_refused(inputs):
    Path("old.jsonl").chmod(0o400)
    Path("folder").chmod(0o500)
    for output in ("old.jsonl", "folder/out.jsonl"):
        with pytest.raises(InputError, match="no permission"):
            check_output(output)


def test_parquet_keeps_sources_that_are_named_in_one_row_and_numbered_in_another(tmp_path):
    import pandas as pd

    records = [{"evidence": [{"source": name}], "scores": [0.5]} for name in (0, "faq")]
    write_predictions(records, tmp_path / "out.parquet")
    table = pd.read_parquet(tmp_path / "out.parquet")
    assert list(map(json.loads, table.evidence)) == [each["evidence"] for each in records]
    assert list(map(list, table.scores)) == [[0.5], [0.5]]
