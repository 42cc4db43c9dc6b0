"""Compare runs, sweeps or files of answers over all their seeds, and write a paper's table.

Each row has its accuracy on dev or in cross-validation, and its difference from a baseline with a
95 percent interval over stories and seeds, corrected for the number of comparisons.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mc_latent.cli.arguments import add_reading_arguments, read_graded
from mc_latent.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="a run, a sweep, or a prediction or score file")
    add("--baseline", metavar="RUN", help="a row's name or path (default: the first row)")
    add("--test", action="store_true", help="add test figures, which never change the order")
    add("--output", help="also write the table to a .tex, .md or .csv file")
    add("--data", dest="file", metavar="FILE", help="the questions that the files answer")
    add_reading_arguments(parser)


def run(arguments: Namespace) -> None:
    from mc_latent.data import check_output, open_output

    suffix = Path(arguments.output or "table.md").suffix.lower()
    if suffix not in (".tex", ".md", ".csv"):
        raise InputError(f"{arguments.output}: the output must end in .tex, .md or .csv")
    files = [each for each in arguments.runs if Path(each).expanduser().is_file()]
    check_output(arguments.output, arguments.file, *files)
    examples = read_graded(arguments) if arguments.file else None
    from mc_latent.experiments.comparison import compare_runs, comparison_grid
    from mc_latent.experiments.tables import to_csv, to_latex, to_markdown

    options = {"examples": examples, "baseline": arguments.baseline, "test": arguments.test}
    table = compare_runs(*arguments.runs, **options)
    grid, caption = comparison_grid(table)
    if arguments.output:
        latex, markdown = f"% {caption}\n{to_latex(grid)}", f"{to_markdown(grid)}\n{caption}\n"
        with open_output(arguments.output) as file:
            file.write({".tex": latex, ".md": markdown, ".csv": to_csv(table)}[suffix])
    print(f"{grid.to_string(index=False)}\n\n{caption}")
