import csv
import json
import subprocess
import sys

import pytest

from mc_latent.cli import main

ROW = {
    "id": "q1",
    "passage": "Mia wanted a kite. She bought a ${ball}.",
    "question": "What did Mia buy?",
    "options": ["a kite", "=a ball"],
}


@pytest.fixture
def questions(tmp_path):
    path = tmp_path / "questions.jsonl"
    path.write_text(f"{json.dumps(ROW)}\n{json.dumps(ROW | {'id': 'q2'})}\n")
    return path


def test_standard_input_to_standard_output(questions):
    command = [sys.executable, "-m", "mc_latent.cli", "predict", "-"]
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


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl"),
        (["{}", "--output", "{}"], "input"),
        (["{}", "--model", "nonesuch"], "nonesuch"),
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
