import pytest


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """A cache apart from the user's, with a link to any pipeline that was downloaded there."""
    from mc_latent.data import cache_folder

    folder = tmp_path_factory.mktemp("cache")
    for download in cache_folder().glob("*"):
        if download.name != "features":
            (folder / download.name).symlink_to(download)
    return folder


@pytest.fixture
def workspace(tmp_path, shared_cache, monkeypatch):
    """An empty working directory, and features that are computed once for all tests."""
    monkeypatch.setenv("MC_LATENT_CACHE", str(shared_cache))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cold_cache(workspace, shared_cache, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cold")
    for download in shared_cache.iterdir():
        if download.is_symlink():
            (folder / download.name).symlink_to(download)
    monkeypatch.setenv("MC_LATENT_CACHE", str(folder))
    return folder
