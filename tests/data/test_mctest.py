"""MCTest's formats, and loading a made-up release from folders and a loopback server."""

import csv
import hashlib
import io
import signal
import subprocess
import sys
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mc_latent.data import Example, load_mctest, mctest, read_examples
from mc_latent.errors import InputError

OPTIONS = ('"Hi"', "None", "B", "A")
STORY = '"Hi," said Ada.\nShe\tran.'
ESCAPED = r'"Hi," said Ada.\newlineShe\tabran.'
KINDS = ("one", "multiple") * 2
QUESTIONS = [cell for kind in KINDS for cell in (f"{kind}: Who: Ada?", *OPTIONS)]
ROWS = [[f"mc160.test.{story}", "Author: 1", ESCAPED, *QUESTIONS] for story in range(2)]
TSV = "".join("\t".join(row) + "\r\n" for row in ROWS).encode()
ANS = b"A\tB\tC\tD\r\n" * 2
EXPECTED = [
    Example(STORY, "Who: Ada?", OPTIONS, index, f"mc160.test.{story}.{index}", kind=kind)
    for story in range(2)
    for index, kind in enumerate(KINDS)
]
RELEASE = {"MCTest/mc160.test.tsv": TSV, "MCTestAnswers/mc160.test.ans": ANS}
FINGERPRINTS = {name.split("/")[1]: mctest.fingerprint(data) for name, data in RELEASE.items()}


def zipped(member, content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(member, content)
        archive.writestr("padding", bytes(200_000))
    return buffer.getvalue()


ZIPS = {name.split("/")[0] + ".zip": zipped(name, data) for name, data in RELEASE.items()}
CHECKSUMS = {name: hashlib.sha256(data).hexdigest() for name, data in ZIPS.items()}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture
def made_up_release(monkeypatch):
    monkeypatch.setattr(mctest, "FINGERPRINTS", FINGERPRINTS)


def test_tsv_finds_its_answers_beside_it_or_in_the_answers_archive(tmp_path):
    assert list(read_examples(write(tmp_path, RELEASE) / "MCTest/mc160.test.tsv")) == EXPECTED
    assert list(read_examples(write(tmp_path / "x", {"a.tsv": TSV, "a.ans": ANS}))) == EXPECTED
    alone = read_examples(write(tmp_path / "y", {"a.tsv": TSV}))
    assert [each.answer for each in alone] == [None] * 8


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_tsv_saved_again_by_a_spreadsheet(tmp_path, quoting):
    csv.writer(text := io.StringIO(), delimiter="\t", quoting=quoting).writerows(ROWS)
    write(tmp_path, {"a.tsv": text.getvalue().encode(), "a.ans": ANS})
    assert list(read_examples(tmp_path)) == EXPECTED


@pytest.mark.parametrize(
    ("tsv", "ans", "message"),
    [
        (TSV, ANS[:9], "line 2: the .ans file has answers for only 1 stories"),
        (TSV[: len(TSV) // 2], ANS, "has 1 stories, but its .ans file has answers for 2"),
        (TSV[:-20], ANS, "line 2: an MCTest row has 23 cells, not 19"),
        (TSV, ANS[:-4], "a.ans: line 2: expected 4 letters"),
        (TSV, ANS.replace(b"D", b"E"), "a.ans: line 1: expected 4 letters"),
    ],
    ids=range(5),
)
def test_broken_tsv_and_ans(tmp_path, tsv, ans, message):
    with pytest.raises(InputError, match=message):
        list(read_examples(write(tmp_path, {"a.tsv": tsv, "a.ans": ans})))


def test_txt(tmp_path):
    text = ""
    for story in range(2):
        text += "*" * 51 + f"\nStory:      mc160.test.{story}\nAuthor:     1\n\n{STORY}\n\n"
        for index, kind in enumerate(KINDS):
            text += f"{index + 1}: {kind}: Who: Ada?\n"
            for place, option in enumerate(OPTIONS):
                text += f"{'*' if place == index else ' '}{'ABCD'[place]}) {option}\n"
            text += "\n"
    assert list(read_examples(write(tmp_path, {"a.txt": text.encode()}))) == EXPECTED
    for broken, message in [
        (text[: text.rindex("4: ")], "4 questions, not 3"),
        (text.replace(" B) None\n", "", 1), "line 8: expected a numbered question"),
        (text.replace(" B)", "*B)"), "line 8: more than one option"),
    ]:
        with pytest.raises(InputError, match=message):
            list(read_examples(write(tmp_path, {"a.txt": broken.encode()})))


@pytest.mark.parametrize(
    "files",
    [
        RELEASE,
        ZIPS,
        {"mc160.test.tsv": TSV.replace(b"\r", b""), "mc160.test.ans": ANS},
        {f"downloads/{name}": data for name, data in ZIPS.items()},
    ],
)
def test_any_layout_of_the_folder(tmp_path, monkeypatch, made_up_release, files):
    monkeypatch.setenv("MCTEST_DIR", str(write(tmp_path, files)))
    assert load_mctest("mc160", "test") == EXPECTED


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "not a folder"),
        ({"MCTest.zip": ZIPS["MCTest.zip"]}, "holds no mc160.test.ans.*MCTestAnswers.zip"),
        (ZIPS | {"MCTest.zip": ZIPS["MCTest.zip"][:900]}, "MCTest.zip: damaged"),
        (ZIPS | {"mc160.test.tsv": TSV[: len(TSV) // 2]}, "mc160.test.tsv: truncated"),
        (ZIPS | {"mc160.test.ans": ANS.replace(b"A", b"B")}, "not MCTest's mc160.test.ans"),
    ],
)
def test_a_missing_truncated_or_mismatched_file(tmp_path, made_up_release, files, message):
    with pytest.raises(InputError, match=message):
        load_mctest("mc160", "test", write(tmp_path / "release", files))


def test_an_unknown_split_names_the_choices(tmp_path):
    with pytest.raises(InputError, match="mc160 or mc500; train, dev or test"):
        load_mctest("mc500", "valid", tmp_path)


def test_the_real_release(mctest_dir):
    stories = {"mc160": (70, 30, 60), "mc500": (300, 50, 150)}
    for name, counts in stories.items():
        for split, count in zip(("train", "dev", "test"), counts, strict=True):
            ids = [each.id for each in load_mctest(name, split, mctest_dir)]
            assert ids == [f"{name}.{split}.{s}.{q}" for s in range(count) for q in range(4)]
    for path in mctest_dir.rglob("mc*.train.txt"):
        from_tsv = load_mctest(path.name[:5], "train", mctest_dir)
        for txt, tsv in zip(read_examples(path), from_tsv, strict=True):
            assert txt == tsv


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.server.files[self.path[1:]]
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        try:
            self.wfile.write(content[:100_000])
            self.server.go_on.wait()
            self.wfile.write(content[100_000:])
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch, made_up_release):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.go_on = dict(ZIPS), 0, threading.Event()
        server.go_on.set()
        monkeypatch.setattr(mctest, "URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(mctest, "ARCHIVES", CHECKSUMS)
        monkeypatch.setenv("MC_LATENT_CACHE", str(tmp_path))
        monkeypatch.setattr("mc_latent.data.locations.RETRIES", 0)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("MCTEST_DIR", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.go_on.set()
        server.shutdown()


def test_a_download_happens_once_and_again_if_damaged(server, tmp_path, capsys):
    assert load_mctest("mc160", "test") == load_mctest("mc160", "test") == EXPECTED
    assert server.requests == 2
    shown = capsys.readouterr()
    assert not shown.out and "100%" in shown.err
    (tmp_path / "mctest" / "MCTest.zip").write_bytes(b"damaged")
    assert load_mctest("mc160", "test") == EXPECTED
    assert server.requests == 3


def test_a_wrong_download_is_not_kept(server, tmp_path):
    server.files["MCTest.zip"] = b"<html>Sign in</html>"
    with pytest.raises(InputError, match=r"wrong checksum.*set MCTEST_DIR"):
        load_mctest("mc160", "test")
    assert not list((tmp_path / "mctest").iterdir())


@pytest.mark.parametrize("event", [signal.SIGKILL, signal.SIGINT, "full disk"])
def test_an_interrupted_download_leaves_no_archive_and_the_next_succeeds(server, tmp_path, event):
    script = f"""
import resource, signal
from mc_latent.data import mctest
signal.signal(signal.SIGINT, signal.default_int_handler)
mctest.URL, mctest.ARCHIVES = {mctest.URL!r}, {CHECKSUMS!r}
if {event == "full disk"}:
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
mctest.load_mctest("mc160", "test")
"""
    folder = tmp_path / "mctest"
    server.go_on.clear()
    with subprocess.Popen([sys.executable, "-Bc", script], stderr=subprocess.PIPE) as child:
        if event == "full disk":
            assert b"(File too large)" in child.stderr.read().splitlines()[-1]
        else:
            while child.poll() is None and not any(p.stat().st_size for p in folder.glob("*")):
                time.sleep(0.01)
            child.send_signal(event)
            assert child.wait() == -event
    assert not list(folder.glob("*.zip"))
    server.go_on.set()
    assert load_mctest("mc160", "test") == EXPECTED
