from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mc_latent import load
from mc_latent.cli import main
from mc_latent.data import Example
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.experiments.reproduction import published, rendering, systems, tables
from mc_latent.experiments.reproduction.claims import judge_claims
from mc_latent.experiments.reproduction.systems import Corpus
from mc_latent.experiments.tables import to_latex, to_markdown
from mc_latent.experiments.training import train
from mc_latent.text.vectors import SpacyVectors
from tests.model.tiny_language_models import save_tiny_judge

QUICK = ["data=sample", "model=paper", "trainer.epochs=1", "trainer.seeds=[0,1]"]


def test_every_table_is_written_and_agrees_with_train(workspace, capsys):
    assert main(["reproduce", *QUICK, "output=out"]) == 0
    folder = workspace / "out"
    assert capsys.readouterr().out == (folder / "results.md").read_text()
    names = ["li_table_3", "li_table_4", *(f"smith_table_{n}" for n in (1, 2, 3)), "claims"]
    expected = {f"{name}.{kind}" for name in names for kind in ("csv", "tex", "png")}
    assert {path.name for path in folder.iterdir()} == {*expected, "results.md", "config.yaml"}

    third, fourth = (pd.read_csv(folder / f"{n}.csv", index_col=["row", "part"]) for n in names[:2])
    assert third.published.isna().all()
    assert set(published.LI_TABLE_3) < set(third.index.get_level_values("row"))
    full = train(compose(*QUICK, "model.vote=true", "output=full"))
    for kind in published.KINDS:
        cell = third.loc[f"{tables.FULL} (VOTE)", kind]
        assert cell.ours == pytest.approx(full["accuracy"]["test"][kind], abs=1e-3)
        assert cell.spread == pytest.approx(full["spread"]["test"][kind], abs=1e-3)
    words = ["model.scorers=[lexical,question_tree]", "model.vote=false", "trainer.without=[lex]"]
    ablated = train(compose(*QUICK, *words, "output=ablated"))["accuracy"]["dev"]["all"]
    assert fourth.ours["without lex", "all"] == pytest.approx(ablated, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model=smith"], "leave it as model=paper"),
        (["optim.rate=[0.1,0.2]"], "one optim.rate"),
        (["data.dev=null"], "dev set"),
        (["--scores", "."], "holds no sample.train_biutee.scores"),
        (["output=."], "not an empty folder"),
    ],
)
def test_bad_input_fails_before_any_work(workspace, capsys, words, message):
    (workspace / "mine.txt").touch()
    assert main(["reproduce", "data=sample", "output=out", *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in workspace.iterdir()] == ["mine.txt"]


def test_a_claim_needs_its_interval_clear_of_zero():
    examples = [Example(f"Story {n}.", "Who?", ["a", "b"]) for n in range(40)]

    def cell(row, right, figure):
        return tables.Cell(row, "mc500", "all", figure, examples, np.arange(40)[None] < right)

    cells = [cell("SW+D", 10, 60), cell("Enhanced SW+D", 20, 61.5)]
    cells += [cell("Enhanced + negation", 21, None), cell("Enhanced + stemming", 5, 62)]
    found = [
        (c["ours"], c["published"], c["verdict"]) for c in judge_claims({"smith_table_1": cells})
    ]
    assert found == [(25, 1.5, "holds"), (2.5, None, "within noise"), (-37.5, 0.5, "reversed")]


def test_a_cell_in_markdown_and_latex():
    examples = [Example("Ada ran.", "Who?", ["a", "b"])] * 2
    cell = tables.Cell("h_g + h'_t", "mc160", "one", 70, examples, np.array([[1, 0], [1, 1]]))
    fixed = replace(cell, part="all", published=None, credits=cell.credits[:1])
    grid = rendering.figures_grid(rendering.records([cell, fixed]))
    assert to_markdown(grid).splitlines() == [
        "|  | MC160 one | MC160 |",
        "| --- | --- | --- |",
        "| h_g + h'_t | 75.00 ± 35.4 (70.00) | 50.00 |",
    ]
    assert r"$h_g$ + $h'_t$ & 75.00 $\pm$ 35.4 (70.00) & 50.00 \\" in to_latex(grid)


def test_smith_rte_answers_any_text_and_its_row_is_what_train_gives(workspace, annotator):
    judge = f"model.settings.entailment.model={save_tiny_judge(workspace / 'judge')}"
    metrics = train(compose("model=smith_rte", judge, "trainer=final", "output=run"))
    question = "Jo ate soup. It rained. Jo slept.", "What did Jo eat?", ["soup", "figs"]
    why = load("run").answer(*question)
    assert [each.text for each in why.read] == ["Jo ate soup.", "Jo slept."]

    settings = settings_of(compose("experiment=reproduce", "data=sample", judge))
    corpus = Corpus("sample", settings, None, entailment=True)
    corpus.prepare(tables.architectures(corpus), (annotator, SpacyVectors()))
    *_, cell = tables.smith_table_2(corpus)
    assert (cell.row, cell.published) == (tables.STAND_IN, None)
    assert 100 * cell.credits.mean() == pytest.approx(metrics["accuracy"]["test"]["all"])
    [ours] = corpus.fixed(systems.smith_rte("sample", settings.model.settings))
    for key, value in load("run").model.state_dict().items():
        if key.endswith(("prior", "entailment.weight")):
            assert ours.state_dict()[key].tolist() == pytest.approx(value.tolist())


@pytest.mark.slow
def test_rows_from_the_authors_files_on_dev(workspace, mctest_dir, annotator):
    folder = mctest_dir.parent / "mctest-scores"
    if not folder.is_dir():
        pytest.skip("the authors' score files are absent")
    settings = settings_of(compose("experiment=reproduce", "data.test=null"))
    corpus = Corpus("mc160", settings, folder)
    corpus.prepare(tables.architectures(corpus), (annotator, SpacyVectors()))
    cells = list(tables.smith_table_2(corpus))
    assert [cell.row for cell in cells] == list(published.SMITH_TABLE_2)
    assert [cell.published for cell in cells] == [None] * 4
    (agreement,) = tables.smith_agreement(corpus)
    assert agreement.credits.mean() > 0.9
