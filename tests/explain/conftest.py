import os

import pytest
import torch

from mc_latent import Example, load
from mc_latent.data import sample_stories
from mc_latent.model.checkpoint import SHIPPED
from mc_latent.reader import Architecture, Model, Reader
from scripts.browsers import find_browser, open_browser

QUICK = ("paper", "smith", "structured")
PAPER = ("lexical", "question_tree", "answer_tree", "frame", "sentence_pair")


@pytest.fixture(scope="session")
def seeded(annotator):
    """The paper's scorers with seeded weights, so that no test depends on the shipped ones."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return Reader(Model.build(Architecture(PAPER, vote=True)), annotator)


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(path.name, marks=[pytest.mark.slow] if path.name not in QUICK else [])
        for path in sorted(SHIPPED.iterdir())
        if path.name != "hybrid-large"  # It differs from hybrid only in what it downloads.
    ],
)
def shipped(request):
    if request.param == "grounded":
        return request.getfixturevalue("grounded")
    return load(request.param)


@pytest.fixture(scope="session")
def turtle():
    """ "Where did Zara keep the turtle while he rested?" Its options are not in sorted order."""
    return sample_stories("dev")[3]


@pytest.fixture(scope="session")
def why(seeded, turtle):
    return next(seeded.predict([turtle])).explain()


@pytest.fixture(scope="session")
def markup():
    """A question in which every text looks like HTML, a template, TeX or a terminal code."""
    tag = """</script></textarea><img src=x onerror="document.title='ran'"> {{ 7 * 7 }} &amp;"""
    return Example(
        f"Ada drew {tag} on a wall. She paid $\\nosuch$ for \x1b[2J chalk. Bo drew a cat.",
        f"What did Ada draw for $\\nosuch$ {tag}?",
        [tag, "a <b>cat</b>", "\x1b[2J chalk"],
        answer=0,
        id=f'" onclick="x {tag}',
        kind=tag,
    )


@pytest.fixture(scope="session")
def long_question():
    """1,000 sentences, ten options and a long question."""
    filler = [f"On day {n} the clerk counted {n % 17} boxes in the shed." for n in range(999)]
    filler.insert(700, "Mara hid the brass key under the old red flower pot beside the back door.")
    places = "the shed, a box, the mat, her coat, the well, a shoe, the barn, a drawer, the roof"
    return Example(
        " ".join(filler),
        "Where, after the clerk had counted all of the boxes in the shed on a long and rainy day "
        "at the very end of the summer, did Mara finally decide to hide the brass key?",
        ["under the old red flower pot beside the back door", *places.split(", ")],
        answer=0,
    )


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    name = os.environ.get("TEST_BROWSER", "chromium")
    if find_browser(name) is None:
        pytest.skip(f"{name} is not on PATH")
    with open_browser(name) as opened:
        yield opened


@pytest.fixture
def new_page(browser):
    """Opens pages, and fails the test if one logs an error or asks for anything elsewhere."""
    pages, problems = [], []

    def opened(url, **settings):
        page = browser.new_page(**{"viewport": {"width": 1100, "height": 1000}, **settings})
        pages.append(page)
        own = (
            url.partition("#")[0] if url.startswith("file:") else "http://127.0.0.1:",
            "data:",
            "blob:",
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.goto(url)
        return page

    yield opened
    found = list(problems)
    for page in pages:
        page.close()
    assert found == []


@pytest.fixture
def show(new_page, tmp_path):
    def shown(html, **settings):
        path = tmp_path / "page.html"
        path.write_text('<!doctype html><meta charset="utf-8">' + html, encoding="utf-8")
        return new_page(path.as_uri(), **settings)

    return shown
