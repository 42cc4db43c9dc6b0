import pytest

from mc_latent.text.conllu import read_conllu
from tests.text.tiny_stanza import TREEBANK, train_tiny_stanza


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MC_LATENT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny_story():
    return read_conllu(TREEBANK)[0]


@pytest.fixture(scope="session")
def ewt_file(mctest_dir):
    path = mctest_dir.parent / "ud-ewt" / "answers-dev.conllu"
    if not path.exists():
        pytest.skip("UD English-EWT is not beside MCTEST_DIR")
    return path


@pytest.fixture(scope="session")
def stanza_dir(tmp_path_factory):
    pytest.importorskip("stanza")
    return train_tiny_stanza(tmp_path_factory.mktemp("stanza"))
