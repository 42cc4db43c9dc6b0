import html
import json
import re

import pandas as pd
import pytest

from mc_latent import Reader, load
from mc_latent.cli import main
from mc_latent.experiments.evaluation.claims import Tally

SOURCES = {"memo": "Ada fed the goat. She left at noon.", "faq": "The shop opens at nine."}
ROWS = [
    {"id": "a", "sources": SOURCES, "claim": "Ada fed the goat.", "label": "supported"},
    {"id": "b", "sources": [*SOURCES.values()], "claim": "=Bo <b>sang</b>.", "label": "NEI"},
    {"id": "c", "source": SOURCES["faq"], "claim": "The shop opens. It opens at ten."},
]


@pytest.fixture(scope="module")
def model(tiny_grounded, tmp_path_factory):
    tiny_grounded().save(folder := tmp_path_factory.mktemp("model"))
    return str(folder)


@pytest.fixture
def words(model, tmp_path):
    (tmp_path / "claims.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    return ["check", str(tmp_path / "claims.jsonl"), "--model", model]


def test_each_row_gets_the_readers_verdict_and_the_file_is_graded(words, model, capsys):
    assert main(words) == 0
    output, reader = capsys.readouterr(), load(model)
    for row, record in zip(ROWS, map(json.loads, output.out.splitlines()), strict=True):
        verdict = reader.check(row.get("sources") or row["source"], row["claim"])
        assert (record.pop("id"), record.pop("gold_label", None)) == (row["id"], row.get("label"))
        assert record == verdict.to_record()
    assert "Of 2 with a label" in output.err


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interrupted_check_resumes_and_grades_every_row(words, tmp_path, capsys, name):
    words += ["--output", str(tmp_path / name)]
    check = Reader.check

    def interrupted_at(text):
        def checking(reader, sources, claim):
            if claim == text:
                raise KeyboardInterrupt
            return check(reader, sources, claim)

        return checking

    for row, status in (ROWS[1], 130), (ROWS[0], 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Reader, "check", interrupted_at(row["claim"]))
            assert main(words) == status
    table = getattr(pd, "read_" + name.removeprefix("out."))(tmp_path / name)
    assert list(table.id) == ["a", "b", "c"]
    assert "Of 2 with a label" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["claims.jsonl", name]


def test_the_report_holds_every_claim_as_text(words, tmp_path):
    assert main([*words, "--output", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text()
    text = html.unescape(re.sub("<[^>]*>", "", page))
    for part in ("Of 2 with a label", ROWS[0]["claim"], ROWS[1]["claim"], "It opens at ten."):
        assert part in text
    assert "<b>sang" not in page


def test_an_empty_claim_is_refused_before_any_model_loads(words, tmp_path, capsys):
    with (tmp_path / "claims.jsonl").open("a") as file:
        file.write('\n{"sources": "Hi.", "claim": " "}')
    assert main([*words, "--model", "nonesuch"]) == 1
    assert "claims.jsonl: line 4: the claim is empty" in capsys.readouterr().err


def test_a_model_without_a_judge_names_one_that_has(words, capsys):
    assert main([*words, "--model", "structured"]) == 1
    assert "grounded" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("golds", "supported", "grades"),
    [
        # Of the four pairs of a supported claim and another, 0.3 < 0.4 is the one out of order.
        ("SUPPORTS,REFUTES,entailment,neutral", None, "75.0% .* not, and 50.0% exactly; .* 75.0"),
        ("True,False,True,partially_supported", None, "75.0% .* not; the area .* 75.0"),
        ("0.0,1.0,0.0,2.0", "0", "75.0% .* not; the area .* 75.0"),
        ("1,0,1,0", "yes", "Not graded: no row has the label 'yes'"),
        ("1,0,1,0", None, "Not graded: the label '1' .* --supported"),
    ],
)
def test_grades(golds, supported, grades):
    tally = Tally(supported)
    verdicts = [("supported", 0.9), ("not stated", 0.4), ("not stated", 0.3), ("not stated", 0.1)]
    for (label, probability), gold in zip(verdicts, golds.split(","), strict=True):
        tally.add({"label": label, "probability": probability, "gold_label": gold})
    assert re.match(f"Claims: 3 not stated, 1 supported. .*{grades}", tally.summary())
