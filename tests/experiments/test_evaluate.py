import json

import pytest

from mc_latent.cli import main
from mc_latent.data import load_mctest, read_scores, write_scores
from mc_latent.training.metrics import accuracy, credit

ROWS = [
    {"question": "Who ran?", "options": ["Ada", "Zed", "Cy", "Di"], "answer": 0},
    {"question": "Who swam?", "options": ["Zed", "Bo", "Cy", "Di"], "answer": 1},
    {"question": "What did Bo eat?", "options": ["soup", "rice", "figs", "jam"], "answer": 2},
    {"question": "What did Bo not do?", "options": ["swim", "eat", "swam", "fly"], "answer": 3},
]


@pytest.fixture
def evaluate(workspace, annotator, capsys, monkeypatch):
    # One parser for all the tests: loading it is most of their time.
    monkeypatch.setattr("mc_latent.experiments.evaluation.SpacyAnnotator", lambda: annotator)
    monkeypatch.setattr("mc_latent.model.checkpoint.make_annotator", lambda _: annotator)

    def run(*words, rows=ROWS, parse=json.loads):
        lines = [json.dumps({"passage": "Ada ran. Bo swam and ate figs.", **row}) for row in rows]
        (workspace / "data.jsonl").write_text("\n".join(lines))
        status = main(["evaluate", "data.jsonl", *words])
        captured = capsys.readouterr()
        return captured.err if status else parse(captured.out)

    write_scores("other.scores", [[1, 0, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    return run


def test_a_score_file_is_graded_by_class_with_credit_for_ties(evaluate):
    assert evaluate("--scores", "other.scores") == {
        "questions": 4,
        "accuracy": {"all": 62.5},
        "classes": {
            "what": {"questions": 2, "accuracy": 50},
            "who": {"questions": 2, "accuracy": 75},
            "negation": {"questions": 1, "accuracy": 100},
        },
    }


def test_a_models_written_scores_grade_the_same(evaluate):
    report = evaluate("--model", "smith", "--write-scores", "smith.scores")
    assert report["accuracy"] == {"all": 100}
    assert report["confidence"]["accuracy_by_coverage"]["100"] == 100
    assert "kept" in report["evidence"]
    assert evaluate("--scores", "smith.scores").items() <= report.items()


def test_erasure_says_when_it_covers_only_a_sample(evaluate):
    default, whole, none = (
        evaluate("--model", "smith", *words, rows=ROWS * 6)["evidence"]
        for words in ([], ["--erasure", "1"], ["--no-erasure"])
    )
    assert default["sample"] == {"questions": 20, "accuracy": 100}
    assert default.keys() - {"sample"} == whole.keys() >= {"kept"}
    assert none == {}


def test_a_terminal_gets_a_table(evaluate, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    lines = evaluate("--model", "smith", "--versus", "other.scores", parse=str.splitlines)
    rows = [" ".join(line.split()) for line in lines]
    assert rows[:3] == ["questions accuracy", "all 4 100.0", "what 2 100.0"]
    assert rows[-3:] == [
        "second system 62.5% right",
        "first less second +37.5 points",
        "wins, losses 2, 0; McNemar's p = 0.5",
    ]


def test_two_systems_are_compared_either_way_round(evaluate):
    ahead = evaluate("--model", "smith", "--versus", "other.scores")["versus"]
    behind = evaluate("--scores", "other.scores", "--versus", "smith")["versus"]
    assert (ahead["difference"], ahead["wins"], ahead["mcnemar_p"]) == (37.5, 2, 0.5)
    assert (behind["difference"], behind["losses"]) == (-37.5, 2)
    assert (ahead["accuracy"], behind["accuracy"]) == ({"all": 62.5}, {"all": 100})


@pytest.mark.parametrize(
    ("words", "rows", "message"),
    [
        (["--model", "nope"], [*ROWS, ROWS[0] | {"answer": None}], "has no answer"),
        (["--model", "nope", "--write-scores", "out"], ROWS[:3], "4 questions a story"),
        (["--write-scores", "data.jsonl"], ROWS, "would overwrite the input"),
        (["--model", "smith", "--erasure", "20"], ROWS, "from 0 to 1"),
        (["--write-scores", "-"], ROWS, "needs a file"),
        (["--scores", "other.scores"], ROWS[:3], "scores 4 questions, but there are 3"),
        (["--scores", "other.scores", "--model", "smith"], ROWS, "not both"),
        (["--scores", "other.scores", "--versus", "nope"], ROWS, "nope"),
    ],
)
def test_bad_input_is_one_line(evaluate, words, rows, message):
    (line,) = evaluate(*words, rows=rows).splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("system", "expected"),
    [("norte", (72.19, 62.50)), ("rte", (74.27, 65.79)), ("biutee", (57.92, 55.01))],
)
def test_the_authors_files_earn_their_known_accuracy(mctest_dir, system, expected):
    folder = mctest_dir.parent / "mctest-scores"
    if not folder.is_dir():
        pytest.skip("the authors' score files are absent")
    for corpus, figure in zip(("mc160", "mc500"), expected, strict=True):
        examples = load_mctest(corpus, "test")
        credits = map(credit, examples, read_scores(folder / f"{corpus}.test_{system}.scores"))
        assert accuracy(examples, credits)["all"] == pytest.approx(figure, abs=0.005)
