"""From a sweep to a paper's table, and to its best model."""

import json
import shutil
import statistics
from pathlib import Path

import pandas as pd
import pytest

from mc_latent import InputError, load
from mc_latent.cli import main
from mc_latent.data import sample_stories, write_predictions, write_scores
from mc_latent.experiments.answers import read_answers
from mc_latent.experiments.comparison import compare_runs
from mc_latent.experiments.gathering import gather
from mc_latent.experiments.sweeps import sweep
from mc_latent.experiments.tables import to_latex, to_markdown
from tests.experiments.commands import QUICK, read_lines, run, write_examples

pytestmark = pytest.mark.usefixtures("workspace")

STORED = Path(__file__).parent.parent / "reader/stored"
DEV = sample_stories("dev")


def test_a_sweep_over_seeds_is_ranked_compared_and_loaded_as_one_row(capsys):
    sweep(*QUICK, "trainer.epochs=0,2", "trainer.seeds=0,1,2", "output=sweep")
    ranking = gather("sweep")
    assert ranking.seeds.tolist() == [3, 3]
    assert main(["compare", "sweep", "--output", "table.csv"]) == 0
    assert "test" not in capsys.readouterr().out + Path("table.csv").read_text()
    table, with_test = pd.read_csv("table.csv"), compare_runs("sweep", test=True)
    assert table.system.tolist() == [f"trainer.epochs={n}" for n in ranking["trainer.epochs"]]
    assert with_test.system.tolist() == table.system.tolist()
    assert table.difference[1] == pytest.approx(ranking.accuracy[2] - ranking.accuracy[1])
    assert table.low[1] < table.difference[1] < table.high[1]
    for row, name in enumerate(table.system):
        jobs = [json.loads(p.read_text()) for p in Path("sweep").glob(f"{name},*/metrics.json")]
        dev, test = ([job["accuracy"][key]["all"] for job in jobs] for key in ("dev", "test"))
        assert table.accuracy[row] == pytest.approx(statistics.mean(dev))
        assert table.spread[row] == pytest.approx(statistics.stdev(dev))
        assert with_test.test_accuracy[row] == pytest.approx(statistics.mean(test))
    assert table.spread.max() > 0

    listed = run(
        "listed", f"trainer.epochs={ranking['trainer.epochs'][2]}", "trainer.seeds=[0,1,2]"
    )
    assert compare_runs("sweep", "listed").difference[2] == pytest.approx(table.difference[1])
    assert compare_runs("listed").accuracy[0] == pytest.approx(listed["objective"])
    alone = compare_runs(Path("sweep", ranking.job[1]), "listed", baseline="listed")
    assert alone.baseline.tolist() == [False, True]

    capsys.readouterr()
    best = Path("sweep", ranking.job[1])
    scores = [each.scores for each in load("sweep").predict(DEV[:2])]
    assert best.name in capsys.readouterr().err
    stored = read_lines(best / "predictions/dev.jsonl")[:2]
    assert scores == [pytest.approx(each["scores"], rel=1e-4) for each in stored]


def test_runs_on_other_questions_are_neither_compared_nor_ranked_for_loading():
    run("runs/dev")
    run("runs/folds", "trainer.folds=2")
    for use in (compare_runs, load):
        with pytest.raises(InputError, match="different questions"):
            use("runs")
    with pytest.raises(InputError, match="no run was graded on test"):
        compare_runs("runs/folds", test=True)
    path = Path("runs/dev/predictions/seeds/dev.jsonl")
    path.write_text(path.read_text()[:-20])
    with pytest.raises(InputError, match=r"seeds/dev\.jsonl: is damaged"):
        compare_runs("runs/dev")


def test_older_runs_and_files_compare_on_the_answers_that_they_have():
    old = [shutil.copytree(STORED / f"format-{n}/paper-run", Path(f"old{n}")) for n in (1, 2)]
    write_scores("first.scores", [[1, 0, 0, 0]] * len(DEV))
    files = ["first.scores", old[1] / "predictions/dev.jsonl"]
    table = compare_runs(*old, *files, examples=DEV)
    stored = [json.loads((each / "metrics.json").read_text())["runs"][0] for each in old]
    expected = [each["accuracy"]["dev"]["all"] for each in stored]
    first = 100 * statistics.mean(each.answer == 0 for each in DEV)
    assert table.accuracy.tolist() == pytest.approx([*expected, first, expected[1]])
    assert table.seeds.tolist() == [1] * 4
    assert table.high[2] > compare_runs(old[0], "first.scores", examples=DEV).high[1]


@pytest.mark.parametrize("suffix", ["jsonl", "jsonl.gz", "csv", "tsv.gz", "xlsx", "parquet"])
def test_predictions_read_back_in_every_format_but_only_for_their_questions(suffix):
    records = read_lines(STORED / "format-2/paper-run/predictions/dev.jsonl")
    write_predictions(records, path := f"answers.{suffix}")
    assert read_answers(path, DEV) == [tuple(each["scores"]) for each in records]
    with pytest.raises(InputError, match=r"question 1: its id .* another question"):
        read_answers(path, DEV[::-1])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent"], "absent: no such run"),
        (["a.scores"], "give its questions with --data"),
        (["a.scores", "--data", "dev.jsonl", "--output", "a.pdf"], ".tex, .md or .csv"),
        (["a.scores", "--data", "dev.jsonl", "--baseline", "b"], "choose from a.scores"),
        (["dev.jsonl", "--data", "dev.jsonl"], "question 1: expected `scores`"),
    ],
)
def test_bad_input_is_one_line(words, message, capsys):
    write_examples(Path("dev.jsonl"), DEV)
    write_scores("a.scores", [[1, 0, 0, 0]] * len(DEV))
    assert main(["compare", *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_names_stay_text_and_whole_numbers_whole():
    grid = pd.DataFrame({"system": ["[a_b]|<i>_50%_ \\x"], "difference": ["-1.5"]})
    assert r"{[}a\_b]$|$$<$i$>$\_50\%\_ \textbackslash{}x & $-$1.5 \\" in to_latex(grid)
    assert r"| \[a_b]\|\<i>_50%\_ \\x | -1.5 |" in to_markdown(grid)
    run("runs/a", "trainer.folds=2")
    run("runs/b")
    assert main(["gather", "runs"]) == 0
    assert set(pd.read_csv("runs/sweep.csv", dtype=str)["trainer.folds"].dropna()) == {"2"}
