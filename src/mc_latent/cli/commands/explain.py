"""Show why each option was chosen: as text, as JSON Lines, or as one page for error analysis."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mc_latent.cli.arguments import (
    add_model_arguments,
    add_question_arguments,
    load_reader,
    read_questions,
)
from mc_latent.errors import InputError

_FORMATS = {".html": "html", ".htm": "html", ".jsonl": "jsonl", ".txt": "text", "": "text"}
_MAX_WIDTH = 100


def add_arguments(parser: ArgumentParser) -> None:
    add_question_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument("--compare", metavar="MODEL", help="a second model, for the page")
    parser.add_argument("--output", help="a .html, .jsonl or .txt file (default: text on screen)")


def run(arguments: Namespace) -> None:
    from mc_latent.data import check_output, open_output

    check_output(arguments.output, arguments.file)
    form = _FORMATS.get(Path(arguments.output or "").suffix.lower())
    if form is None:
        raise InputError(f"{arguments.output}: the output must end in .html, .jsonl or .txt")
    if arguments.compare and form != "html":
        raise InputError("--compare needs --output with a name that ends in .html")
    # Read to the end first: a bad last line should not cost a long wait.
    examples = list(read_questions(arguments))

    from tqdm.auto import tqdm

    from mc_latent.experiments.significance import compare
    from mc_latent.explain.picture import body
    from mc_latent.explain.rendering import page
    from mc_latent.explain.report import report_html
    from mc_latent.explain.what_if import WhatIf
    from mc_latent.reader import DEFAULT_MODEL
    from mc_latent.text.language import require_english
    from mc_latent.training.metrics import credit

    readers, names = [load_reader(arguments)], [arguments.model or DEFAULT_MODEL]
    if arguments.compare:
        readers.append(load_reader(arguments, arguments.compare))
        names.append(arguments.compare)
    for example in examples if any(reader.english_only for reader in readers) else ():
        require_english(example)
    on_screen = arguments.output is None
    progress = tqdm(examples, "explaining", unit="q", delay=10, mininterval=1, disable=on_screen)
    questions = ([WhatIf.of(reader, example) for reader in readers] for example in progress)
    width = min(shutil.get_terminal_size().columns, _MAX_WIDTH)
    with open_output(arguments.output) as file:
        if form == "jsonl":
            for (why,) in questions:
                file.write(why.to_json() + "\n")
        elif form == "text":
            for number, (why,) in enumerate(questions):
                file.write(("─" * width + "\n" if number else "") + why.to_text(width) + "\n")
        elif len(examples) == len(readers) == 1:
            file.write(page(body(next(questions)[0]), examples[0].question))
        else:
            file.write(report_html(Path(arguments.file).name, names, questions, credit, compare))
