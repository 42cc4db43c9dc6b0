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
def paper():
    from mc_latent import load

    return load("paper")


@pytest.fixture(scope="session")
def structured():
    from mc_latent import load

    return load("structured")
