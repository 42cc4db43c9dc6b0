"""The fetch runs for real, against a conda channel served on loopback."""

import hashlib
import io
import json
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mc_latent.data import locations
from mc_latent.errors import InputError
from mc_latent.text import spacy_pipeline
from mc_latent.text.spacy_pipeline import load_pipeline, pipeline_folder, pipeline_identity

NAME = "en_tiny_test"


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        faults = self.server.faults.get(self.path.rpartition(".")[2])
        fault = faults.pop(0) if faults else None
        if fault == "busy":
            self.send_error(503)
        elif fault == "silent":
            self.rfile.read()  # Until the client hangs up.
        elif fault == "cut":
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nBZh")
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.faults = {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def archive(tmp_path, monkeypatch, empty_cache, server):
    path = tmp_path / "channel" / "noarch" / f"spacy-model-{NAME}-3.8.0-0.tar.bz2"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:bz2") as tar:
        member = tarfile.TarInfo(f"site-packages/{NAME}/{NAME}-3.8.0/config.cfg")
        member.size = 5
        tar.addfile(member, io.BytesIO(b"[nlp]"))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    record = {"name": f"spacy-model-{NAME}", "version": "3.8.0", "build": "0", "build_number": 0}
    record |= {"depends": [], "subdir": "noarch", "sha256": checksum}
    index = {"info": {"subdir": "noarch"}, "packages": {path.name: record}}
    path.with_name("repodata.json").write_text(json.dumps(index))
    monkeypatch.setattr(spacy_pipeline, "DEFAULT_PIPELINE", NAME)
    monkeypatch.setattr(spacy_pipeline, "CHANNEL", f"http://127.0.0.1:{server.server_port}/channel")
    monkeypatch.setattr(spacy_pipeline, "SHA256", checksum)
    return path


def test_a_second_run_needs_no_channel(archive, capsys):
    folder = pipeline_folder(NAME)
    assert (folder / "config.cfg").read_text() == "[nlp]"
    shown = capsys.readouterr().err
    assert "Fetching" in shown and "100%" in shown
    shutil.rmtree(archive.parent)
    assert pipeline_folder(NAME) == folder


@pytest.mark.parametrize("fault", ["busy", "silent", "cut"])
def test_a_failed_download_is_tried_again_but_not_for_ever(archive, server, fault, monkeypatch):
    monkeypatch.setattr(locations, "SILENT_SECONDS", 0.2 if fault == "silent" else 30)
    server.faults["bz2"] = [fault] * (locations.RETRIES + 2)
    with pytest.raises(InputError, match="could not fetch"):
        pipeline_folder(NAME)
    assert server.faults["bz2"] == [fault]
    assert (pipeline_folder(NAME) / "config.cfg").read_text() == "[nlp]"


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["busy", "silent"])
def test_a_failed_request_for_the_index_is_tried_again(archive, server, fault, monkeypatch):
    monkeypatch.setattr(spacy_pipeline, "INDEX_SECONDS", 2)
    server.faults["json"] = [fault]
    assert (pipeline_folder(NAME) / "config.cfg").read_text() == "[nlp]"
    assert not server.faults["json"]


def test_an_unusable_cache_leaves_the_download_to_the_users_own(archive, tmp_path, monkeypatch):
    monkeypatch.setenv("MC_LATENT_CACHE", str(archive / "beneath a file"))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "own")
    assert pipeline_folder(NAME).is_relative_to(tmp_path / "own")


def test_a_damaged_download_leaves_nothing_and_the_next_run_succeeds(archive, empty_cache):
    whole = archive.read_bytes()
    for damaged in (whole[:50], whole + b"extra"):
        archive.write_bytes(damaged)
        with pytest.raises(InputError, match="could not fetch") as error:
            pipeline_folder(NAME)
        assert "\n" not in str(error.value)
        assert not [path for path in (empty_cache / "spacy").iterdir() if path.is_dir()]
    archive.write_bytes(whole)
    assert (pipeline_folder(NAME) / "config.cfg").exists()


def test_what_a_killed_fetch_left_is_discarded(archive, empty_cache):
    inside = f"spacy/{NAME}-3.8.0.partial/package/site-packages/{NAME}/{NAME}-3.8.0/half"
    (empty_cache / inside).mkdir(parents=True)
    assert [path.name for path in pipeline_folder(NAME).iterdir()] == ["config.cfg"]
    assert not list(empty_cache.glob("spacy/*.partial"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stalled_fetch_can_be_interrupted(archive, empty_cache, stop):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        silent_server.settimeout(60)
        code = (
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
            f"from mc_latent.text import spacy_pipeline as s; s.DEFAULT_PIPELINE = {NAME!r};"
            f"s.CHANNEL = 'http://127.0.0.1:{silent_server.getsockname()[1]}/channel';"
            "s.pipeline_folder(s.DEFAULT_PIPELINE)"
        )
        process = subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL)
        try:
            with silent_server.accept()[0]:
                process.send_signal(stop)
                assert process.wait(timeout=60) != 0
        finally:
            process.kill()
    assert (pipeline_folder(NAME) / "config.cfg").read_text() == "[nlp]"


def test_an_installed_package_is_preferred(archive, tmp_path, monkeypatch):
    folder = tmp_path / "site" / NAME / f"{NAME}-9.0"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "config.cfg").touch()
    (folder / "meta.json").write_text('{"version": "9.0"}')
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert (pipeline_folder(NAME), pipeline_identity(NAME)) == (folder, f"{NAME}/9.0")


def test_a_folders_identity_follows_its_content(tmp_path):
    (tmp_path / "config.cfg").write_text("a")
    before = pipeline_identity(str(tmp_path))
    (tmp_path / "config.cfg").write_text("b")
    assert pipeline_identity(str(tmp_path)) != before


def test_unknown_and_broken_pipelines_are_refused(tmp_path):
    with pytest.raises(InputError, match="neither an installed"):
        pipeline_folder("en_no_such_pipeline")
    (tmp_path / "config.cfg").touch()
    with pytest.raises(InputError, match="cannot load"):
        load_pipeline(str(tmp_path))


def test_identity_does_not_import_spacy():
    code = (
        "import sys; from mc_latent.text.spacy_annotator import SpacyAnnotator;"
        "print(SpacyAnnotator().identity, 'spacy' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == ["spacy/en_core_web_lg/3.8.0", "False"]
