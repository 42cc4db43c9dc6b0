"""Who can read the cache, and what happens when it is turned off or cannot be written."""

import os
import stat

import pytest

from mc_latent.cli import main
from mc_latent.features.cache import Cache
from mc_latent.text.vectors.file import FileVectors


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MC_LATENT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def store(key="key"):
    with Cache().writing():
        Cache().put(key, "private")


def modes(root):
    files = {stat.S_IMODE(path.stat().st_mode) for path in (root / "features").iterdir()}
    return stat.S_IMODE((root / "features").stat().st_mode), *files


@pytest.mark.parametrize("mode", [0o755, 0o775, 0o777])
def test_the_default_cache_is_private_whatever_the_umask_made_of_it(mode, root, monkeypatch):
    monkeypatch.delenv("MC_LATENT_CACHE")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: root)
    root.mkdir()
    root.chmod(mode)
    store()
    assert modes(root) == (0o700, 0o600)


@pytest.mark.parametrize("use", [lambda: Cache().get("other"), store, lambda: main(["cache"])])
def test_entries_that_were_open_to_all_are_closed_by_any_use(use, root):
    store()
    [entry] = root.rglob("*.entry")
    for path, mode in ((root, 0o755), (entry.parent, 0o755), (entry, 0o644)):
        path.chmod(mode)
    use()
    assert modes(root) == (0o700, 0o600)
    assert Cache().get("key") == "private"


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (0o755, (0o700, 0o600)),
        (0o2775, (0o2770, 0o660)),
        (0o2750, (0o2750, 0o640)),
        (0o1777, (0o1777, 0o666)),
    ],
)
def test_a_named_cache_is_shared_as_far_as_its_folder_invites(mode, expected, root):
    root.mkdir()
    root.chmod(mode)
    store()
    assert modes(root) == expected
    assert stat.S_IMODE(root.stat().st_mode) == mode


def test_sharing_a_cache_later_opens_nothing_that_was_private(root):
    store()
    root.chmod(0o777)
    store("later")
    assert modes(root) == (0o700, 0o600)


def test_a_cache_that_is_off_is_neither_written_nor_read(root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MC_LATENT_NO_CACHE", "1")
        store()
    assert not root.exists()
    store()
    monkeypatch.setenv("MC_LATENT_NO_CACHE", "1")
    assert Cache().get("key") is None


def test_an_unwritable_cache_is_mentioned_once_and_hides_no_other_error(root, capsys):
    root.touch()
    store()
    store()
    assert Cache().get("key") is None
    assert capsys.readouterr().err.count("without caching") == 1
    with pytest.raises(FileNotFoundError), Cache().writing():
        root.with_name("absent").read_text()


def test_the_command_shows_and_clears_all_that_is_ours_and_nothing_else(root, tmp_path, capsys):
    store()
    (tmp_path / "v.txt").write_text("".join(f"word{n} 1 2\n" for n in range(100_000)))
    FileVectors(tmp_path / "v.txt", "glove").lookup(["word1"])
    downloads = {root / "spacy/en_core_web_lg-3.8.0/vectors", root / "mctest/MCTest.zip"}
    own = {root / "features/my.entry", root / "spacy/mine/config.cfg", root / "mctest/notes"}
    for path in downloads | own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(2**20))

    def after(*words):
        assert main(["cache", *words]) == 0
        sizes = [line.split()[1] for line in capsys.readouterr().out.splitlines() if "MiB" in line]
        return sizes, {path for path in root.rglob("*") if path.is_file() and path.name != "lock"}

    sizes, files = after()
    assert sizes == ["0.0", "0.0", "1.1", "1.0", "1.0"]
    assert len(files - downloads - own) == 3
    assert after("--clear") == (["0.0", "0.0", "0.0", "1.0", "1.0"], downloads | own)
    assert after("--clear-all") == (["0.0"] * 5, own)
