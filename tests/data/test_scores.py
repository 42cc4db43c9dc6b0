import pytest

from mc_latent.data import load_mctest, read_scores, write_scores
from mc_latent.errors import InputError

LINE = "\t".join(["1, 2, 3, 4"] * 4) + "\n"


def test_scores_are_written_in_the_official_format_and_read_back_exactly(tmp_path):
    scores = [(1 / 3, -1e-300, 1e22, float(question)) for question in range(8)]
    write_scores(tmp_path / "a.scores", iter(scores))
    assert read_scores(tmp_path / "a.scores") == scores
    write_scores(tmp_path / "a.scores", [[1, 2, 3, -0.5]] * 4)
    assert (tmp_path / "a.scores").read_text() == "\t".join(["1.0, 2.0, 3.0, -0.5"] * 4) + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no scores"),
        (LINE + LINE[:21], "line 2: expected 4 questions separated by tabs, not 2"),
        (LINE + LINE[:-4], "line 2: question 4: .* 4 scores a question, not 3"),
        (LINE.replace("2", "NaN"), "line 1: question 1: ' NaN' is not a finite number"),
        (LINE.replace("1", "A"), "line 1: question 1: 'A' is not a finite number"),
    ],
)
def test_a_broken_score_file(tmp_path, text, message):
    (tmp_path / "a.scores").write_text(text)
    with pytest.raises(InputError, match=rf"a\.scores: {message}"):
        read_scores(tmp_path / "a.scores")


@pytest.mark.parametrize("scores", [[], [[1, 2, 3, 4]] * 5, [[1, 2]] * 4, [[1, 2, 3, 1e999]] * 4])
def test_scores_that_the_format_cannot_hold_write_nothing(tmp_path, scores):
    with pytest.raises(InputError):
        write_scores(tmp_path / "a.scores", scores)
    assert not list(tmp_path.iterdir())


def test_a_published_score_file_gets_its_published_accuracy(mctest_dir):
    path = mctest_dir.parent / "mctest-scores" / "mc160.test_rte.scores"
    if not path.exists():
        pytest.skip("the score files are absent")
    pairs = zip(load_mctest("mc160", "test", mctest_dir), read_scores(path), strict=True)
    credits = [(row[each.answer] == max(row)) / row.count(max(row)) for each, row in pairs]
    assert round(100 * sum(credits) / len(credits), 2) == 74.27
