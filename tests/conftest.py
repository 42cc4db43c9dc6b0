import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def mctest_dir():
    if not os.environ.get("MCTEST_DIR"):
        pytest.skip("MCTEST_DIR is not set")
    return Path(os.environ["MCTEST_DIR"])


@pytest.fixture(scope="session")
def annotator():
    from mc_latent.text.spacy_annotator import SpacyAnnotator

    return SpacyAnnotator()


@pytest.fixture(scope="session")
def tiny_grounded(tmp_path_factory, annotator):
    """Makes readers shaped like `grounded`, of random models. Keywords are `entailment`'s."""
    from mc_latent.reader import Architecture, Reader
    from mc_latent.training.initial import initial_model
    from tests.model import tiny_language_models as tiny

    t5 = tiny.save_tiny_model("flan", tmp_path_factory.mktemp("guide"))
    judge = tiny.save_tiny_judge(tmp_path_factory.mktemp("judge"))
    encoder = tiny.save_tiny_encoder(tmp_path_factory.mktemp("encoder"))

    def make(**settings):
        settings = {
            "neural": {"encoder": encoder, "guide": t5, "precision": "float32"},
            "entailment": {"model": judge, "second_judge": t5, "precision": "float32"} | settings,
        }
        architecture = Architecture(tuple(settings), settings=settings)
        return Reader(initial_model(architecture, 0), annotator)

    return make


@pytest.fixture(scope="session")
def grounded():
    """The shipped model. Its judge is not on every mirror of the Hugging Face hub."""
    from mc_latent import InputError, load

    reader = load("grounded")
    try:
        reader.model.entailment.judge.judge([("Ada ran.", "Ada ran.")])
    except InputError as error:
        if "hub" not in str(error):
            raise
        pytest.skip(str(error))
    return reader


@pytest.fixture
def skip_unless_runnable(request):
    """Given a program's text, skips the test if it needs `grounded` and that cannot be had."""

    def check(program):
        if "load()" in program or "grounded" in program:
            request.getfixturevalue("grounded")

    return check


@pytest.fixture(scope="session")
def paper():
    from mc_latent import load

    return load("paper")


@pytest.fixture(scope="session")
def structured():
    from mc_latent import load

    return load("structured")
