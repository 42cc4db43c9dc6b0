"""How long pictures and what-if edits take on MC500 train, and how large a report is.

python -m benchmarks.explaining [MODEL ...]
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mc_latent import Prediction, load
from mc_latent.data import load_mctest
from mc_latent.explain.report import report_html
from mc_latent.explain.what_if import WhatIf
from mc_latent.training.metrics import credit
from scripts.browsers import open_browser

QUESTIONS, TIMED_EVERY = 600, 12


def steps(prediction: Prediction) -> dict[str, Callable[[], Any]]:
    """Each edit includes drawing its result."""
    why = prediction.explain()
    evidence = next(iter(why.options[why.index].evidence), 1)
    edits = {
        "forbid": partial(why.forbid, evidence),
        "remove": partial(why.remove, evidence),
        "reword": partial(why.reword, options={0: "a big red dog"}),
        "turn off": partial(why.turn_off, next(iter(why.scorers))),
    }
    if why.main_scorer and len(cells := why.support().shortfalls) > len(why.support().aligned):
        edits["pin"] = partial(why.pin, *max(cells, key=cells.__getitem__), option=why.index)
        edits["next best"] = partial(why.alternative, 2)
    drawn = {name: lambda edit=edit: edit().to_html() for name, edit in edits.items()}
    return {"draw": why.to_html, "explain and draw": prediction.to_html, **drawn}


def measure(model: str) -> None:
    reader, examples = load(model), load_mctest("mc500", "train")[:QUESTIONS]
    times = defaultdict(list)
    for example in examples[::TIMED_EVERY]:
        for name, step in steps(next(reader.predict([example]))).items():
            start = time.perf_counter()
            step()
            times[name].append(1000 * (time.perf_counter() - start))
    for name, values in times.items():
        median, slow = np.percentile(values, [50, 90])
        print(f"{model}: {name}: median {median:.0f} ms, 90th percentile {slow:.0f}")

    start = time.perf_counter()
    html = report_html("MC500", [model], ([WhatIf.of(reader, each)] for each in examples), credit)
    written = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser:
        path, page = Path(folder) / "report.html", browser.new_page()
        size = path.write_bytes(html.encode())
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.get_by_text(f"{QUESTIONS} of {QUESTIONS}").wait_for()
        opened = time.perf_counter() - start
    print(
        f"{model}: report: {size / 1e6:.1f} MB, written in {written:.0f} s, opens in {opened:.1f} s"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["neural"]:
        measure(name)
