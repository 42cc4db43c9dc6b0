import csv
import io
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from mc_latent.cli import main
from mc_latent.reader import Model, Reader

ROW = {
    "id": "q1",
    "passage": "Mia wanted a kite. She bought a ${ball}.",
    "question": "What did Mia buy?",
    "options": ["a kite", "=a ball"],
}
GERMAN = json.dumps(ROW | {"passage": "Der Hund ist nicht mit ihr in den Garten gegangen."})
OWN_SCORER = """
import torch

class Flat(torch.nn.Module):
    def forward(self, batch):
        return batch.option_mask.float()
"""


@pytest.fixture(autouse=True)
def quick_default(monkeypatch):
    monkeypatch.setattr("mc_latent.reader.DEFAULT_MODEL", "structured")


@pytest.fixture
def questions(tmp_path):
    path = tmp_path / "questions.jsonl"
    path.write_text(f"{json.dumps(ROW)}\n{json.dumps(ROW | {'id': 'q2'})}\n")
    return path


def test_standard_input_to_standard_output(questions):
    command = [sys.executable, "-m", "mc_latent.cli", "predict", "-", "--model", "structured"]
    output = subprocess.check_output(command, input=questions.read_bytes())
    first, second = map(json.loads, output.splitlines())
    assert (first["id"], second["id"], first["index"]) == ("q1", "q2", 1)
    assert first["evidence"][0]["text"] == "She bought a ${ball}."


def test_csv_output_holds_no_formula(questions, tmp_path):
    assert main(["predict", str(questions), "--output", str(tmp_path / "out.csv")]) == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["answer"] for row in rows] == ["'=a ball"] * 2


def test_one_question_about_a_text_file(tmp_path, capsys):
    story = tmp_path / "story.txt"
    story.write_text(ROW["passage"])
    assert (
        main(["predict", str(story), "--question", ROW["question"], "--options", "kite", "ball"])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["answer"] == "ball"


def test_a_broken_row_leaves_the_old_output(questions, tmp_path, capsys):
    output = tmp_path / "out.jsonl"
    output.write_text("old")
    questions.write_text(questions.read_text() + '{"passage": ')
    assert main(["predict", str(questions), "--output", str(output)]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "questions.jsonl" in line
    assert "3" in line.split("questions.jsonl")[1]
    assert output.read_text() == "old"


def test_a_file_is_checked_before_the_model_loads(questions, capsys):
    questions.write_text(questions.read_text() * 200 + "{}")
    assert main(["predict", str(questions), "--model", "nonesuch"]) == 1
    assert "line 401" in capsys.readouterr().err


def test_a_file_is_checked_for_its_language_before_any_answer(questions, capsys):
    questions.write_text(questions.read_text() * 200 + GERMAN)
    assert main(["predict", str(questions)]) == 1
    output = capsys.readouterr()
    assert "question 401: q1: the passage is not English" in output.err
    assert not output.out


def test_a_scorer_is_found_in_the_working_directory(questions, monkeypatch, capsys):
    monkeypatch.chdir(questions.parent)
    monkeypatch.setattr("sys.path", [path for path in sys.path if path])
    Path("own_flat.py").write_text(OWN_SCORER)
    own = runpy.run_path("own_flat.py", run_name="own_flat")["Flat"]
    Reader(Model({"flat": own()})).save("saved")
    words = ["predict", str(questions), "--model", "saved"]
    assert main(words) == 1
    assert main([*words, "--scorer", "flat=own_flat.Flat"]) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[0])["probabilities"] == [0.5, 0.5]


@pytest.mark.parametrize(("bad", "place"), [("{}", "line 3"), (GERMAN, "question 3")])
def test_a_pipe_gives_every_answer_before_a_bad_row(questions, capsys, monkeypatch, bad, place):
    piped = io.BytesIO(f"{questions.read_text()}{bad}\n{questions.read_text()}".encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    assert main(["predict", "-"]) == 1
    output = capsys.readouterr()
    assert [json.loads(line)["id"] for line in output.out.splitlines()] == ["q1", "q2"]
    assert f"standard input: {place}" in output.err


def test_columns_are_named_and_labels_are_not_needed(tmp_path, capsys):
    (path := tmp_path / "own.csv").write_text(
        f"body,ask,x,y,label\n{ROW['passage']},{ROW['question']},(A)kite,(B)ball,9\n"
    )
    named = ["--column=passage=body", "--column=question=ask", "--column=options=x,y"]
    assert main(["predict", *named, str(path)]) == 0
    assert json.loads(capsys.readouterr().out)["answer"] == "ball"


@pytest.mark.parametrize(
    ("change", "asked_again"),
    [
        ("nothing", "23"),
        pytest.param("cut line", "123", marks=pytest.mark.slow),
        pytest.param("question", "123", marks=pytest.mark.slow),
        pytest.param("model", "0123", marks=pytest.mark.slow),
    ],
)
def test_an_interrupted_run_resumes(tmp_path, monkeypatch, change, asked_again):
    path, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    rows = [ROW | {"id": str(number)} for number in range(4)]
    path.write_text("\n".join(map(json.dumps, rows)))
    words = ["predict", str(path), "--output", str(output)]
    answer, asked, stop_at = Reader.predict, [], ["2"]

    def watched(*arguments):
        for prediction in answer(*arguments):
            if prediction.example.id in stop_at:
                raise KeyboardInterrupt
            asked.append(prediction.example.id)
            yield prediction

    monkeypatch.setattr(Reader, "predict", watched)
    assert main(words) == 130
    journal = tmp_path / ".out.jsonl.resume"
    assert not output.exists() and journal.stat().st_mode & 0o077 == 0
    if change == "cut line":
        journal.write_bytes(journal.read_bytes()[:-1])
    elif change == "question":
        rows[1] |= {"question": "What did Mia want?"}
        path.write_text("\n".join(map(json.dumps, rows)))
    elif change == "model":
        words += ["--model", "smith"]
    asked.clear()
    stop_at.clear()
    assert main(words) == 0
    assert "".join(asked) == asked_again
    assert sorted(each.name for each in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]
    resumed = output.read_text()
    assert main(words) == 0
    for old, new in zip(resumed.splitlines(), output.read_text().splitlines(), strict=True):
        old, new = json.loads(old), json.loads(new)
        assert (old["id"], old["scores"]) == (new["id"], pytest.approx(new["scores"], abs=1e-4))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl"),
        (["{}", "--output", "{}"], "input"),
        (["{}", "--model", "nonesuch"], "nonesuch"),
        (["{}", "--column", "passage"], "FIELD=NAME"),
        (["{}", "--output", "{}.xls"], "cannot write this format"),
        (["{}", "--question", "Who?"], "--options"),
    ],
)
def test_mistakes_get_one_line(questions, capsys, words, cause):
    assert main(["predict", *(word.format(questions) for word in words)]) == 1
    output = capsys.readouterr()
    [line] = output.err.splitlines()
    assert cause in line
    assert not output.out


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mc_latent.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in result.stdout
    assert "torch" not in result.stderr


def test_the_cache_is_shown_and_cleared(tmp_path, monkeypatch, capsys):
    from mc_latent.features.cache import Cache

    monkeypatch.setenv("MC_LATENT_CACHE", str(tmp_path))
    with Cache().writing():
        Cache().put("key", "value")
    for words, entries in (["cache"], "1 entries"), (["cache", "--clear"], "0 entries"):
        assert main(words) == 0
        assert entries in capsys.readouterr().out
