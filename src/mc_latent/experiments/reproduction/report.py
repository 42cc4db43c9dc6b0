"""From a config to a folder of tables and plots."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from boltons.fileutils import atomic_save

from mc_latent.data.runs import CONFIG
from mc_latent.errors import InputError
from mc_latent.experiments.configs import settings_of
from mc_latent.experiments.reproduction import rendering, systems, tables
from mc_latent.experiments.reproduction.claims import judge_claims
from mc_latent.experiments.reproduction.systems import Corpus
from mc_latent.experiments.settings import Settings
from mc_latent.experiments.tables import to_latex, to_markdown
from mc_latent.text.sources import make_annotator, make_vectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS = "results.md"
_TITLES = {
    tables.li_table_3: "Li et al., Table 3: {graded}",
    tables.li_table_4: "Li et al., Table 4: h_g + h_t on dev",
    tables.smith_table_1: "Smith et al., Table 1: train+dev",
    tables.smith_table_2: "Smith et al., Table 2: {graded}",
    tables.smith_table_3: "Smith et al., Table 3: the final system {rte} RTE, {graded}",
    tables.smith_agreement: "The same pick as Smith et al.'s score files",
}
_CLAIMS_TITLE = "The papers' claims, with 95% intervals over stories and seeds"
_LEGEND = "A cell is our percentage ± its standard deviation over seeds (the published figure).\n"


def reproduce(
    config: Mapping[Any, Any], scores: str | Path | None = None, entailment: bool = False
) -> str:
    """Write every table into `config.output`, and return them all as Markdown.

    `scores` is a folder of Smith et al.'s score files; without it the RTE rows are left out.
    `entailment` adds rows for `model=smith_rte`, at about a second a question.
    """
    settings = settings_of(config)
    corpora = _open_corpora(
        settings, None if scores is None else Path(scores).expanduser(), entailment
    )
    folder = _new_folder(Path(settings.output).expanduser())
    sources = make_annotator(settings.annotator), make_vectors(settings.vectors)
    for corpus in corpora:
        corpus.prepare(tables.architectures(corpus), sources)
    words = {"graded": corpora[0].graded[0], "rte": "with" if scores else "without"}
    files, sections, cells = {CONFIG: settings.to_yaml().encode()}, [_LEGEND], {}

    def add(name: str, title: str, table: pd.DataFrame, grid: pd.DataFrame, plot: "Figure") -> None:
        picture = BytesIO()
        plot.savefig(picture, format="png", dpi=120)
        files[f"{name}.png"] = picture.getvalue()
        files[f"{name}.csv"] = table.to_csv(index=False, float_format="%.4f").encode()
        files[f"{name}.tex"] = to_latex(grid).encode()
        sections.append(f"## {title}\n\n{to_markdown(grid)}")

    for make, pattern in _TITLES.items():
        if found := [cell for corpus in corpora for cell in make(corpus)]:
            name, title, table = make.__name__, pattern.format(**words), rendering.records(found)
            cells[name] = found
            grid, plot = rendering.figures_grid(table), rendering.plot_figures(table, title)
            add(name, title, table, grid, plot)
    claims = pd.DataFrame(judge_claims(cells))
    plot = rendering.plot_claims(claims, _CLAIMS_TITLE)
    add("claims", _CLAIMS_TITLE, claims, rendering.claims_grid(claims), plot)

    markdown = "\n".join(sections)
    for name, content in (files | {RESULTS: markdown.encode()}).items():
        with atomic_save(str(folder / name), overwrite=False) as file:
            file.write(content)
    return markdown


def _open_corpora(settings: Settings, scores: Path | None, entailment: bool) -> list[Corpus]:
    """Everything that can be wrong with the settings or the files is found here."""
    if not settings.data.corpora or not settings.data.dev:
        raise InputError("data: choose from mctest, mc160, mc500, sample, each with its dev set")
    if settings.model.scorers != systems.li(tables.FULL, {}).scorers:
        raise InputError("model: the papers' rows name the scorers, so leave it as model=paper")
    if len(settings.rates) > 1 or settings.trainer.folds:
        raise InputError("reproduce takes one optim.rate and no trainer.folds; tune with train")
    corpora = [Corpus(name, settings, scores, entailment) for name in settings.data.corpora]
    for corpus in corpora:
        corpus.score_files("biutee")
        list(tables.authors_scores(corpus))
    return corpora


def _new_folder(path: Path) -> Path:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: is not an empty folder; choose another output")
    path.mkdir(parents=True, exist_ok=True)
    return path
