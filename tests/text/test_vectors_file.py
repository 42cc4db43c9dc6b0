import contextlib
import gzip
import hashlib
import os
import random
import zlib

import numpy as np
import pytest

from mc_latent.errors import InputError
from mc_latent.text.fingerprint import fingerprint
from mc_latent.text.vectors import file as vectors_file
from mc_latent.text.vectors.file import FileVectors

pytestmark = pytest.mark.usefixtures("empty_cache")

# "plumless" and "buckeroo" have the same CRC-32.
WORDS = ["</s>", "cat", "Cat", "café", "plumless", "buckeroo", "x" * 98, "cat"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 3)).astype("<f4")
TABLE[1] = np.frombuffer(b"\n \n \n\n\n\n    ", "<f4")  # Separators can occur inside numbers.


def binary(ending=b"\n"):
    rows = (w.encode() + b" " + row.tobytes() + ending for w, row in zip(WORDS, TABLE, strict=True))
    return b"%d 3\n" % len(WORDS) + b"".join(rows)


def text(ending="\n"):
    rows = (f"{w} {' '.join(map(str, row))}{ending}" for w, row in zip(WORDS, TABLE, strict=True))
    return "".join(rows).encode()


FILES = {
    "C tool": ("word2vec", binary()),
    "gensim": ("word2vec", binary(b"")),
    "GloVe": ("glove", text()),
    "Windows": ("glove", b"\xef\xbb\xbf" + text("\r\n") + b"\r\n"),
    "fastText": ("fasttext", b"8 3\n" + text(" \n")),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "vectors"


@pytest.mark.parametrize("name", FILES)
def test_every_word_gets_its_first_row(name, path):
    assert zlib.crc32(b"plumless") == zlib.crc32(b"buckeroo")
    kind, content = FILES[name]
    path.write_bytes(content)
    found = FileVectors(path, kind).lookup([*WORDS, "CAFÉ", "ca", "", "\ud800"])
    np.testing.assert_array_equal(found[:9], TABLE[[0, 1, 2, 3, 4, 5, 6, 1, 3]])
    assert not found[9:].any()


def test_a_glove_word_may_contain_spaces(path):
    path.write_text("at 1 2\n. . . 3 4\nat home 5 6\n")
    found = FileVectors(path, "glove").lookup([". . .", "at", "at home", "."])
    assert found.tolist() == [[3, 4], [1, 2], [5, 6], [0, 0]]


def test_identity_follows_content_not_name(path, tmp_path):
    path.write_text("cat 1 2\n")
    (tmp_path / "copy").write_text("cat 1 2\n")
    before = FileVectors(path, "glove")
    assert before.lookup(["cat"]).tolist() == [[1, 2]]
    assert before.identity == FileVectors(tmp_path / "copy", "glove").identity
    path.write_text("dog 1 3\n")
    after = FileVectors(path, "glove")
    assert after.identity != before.identity
    assert after.lookup(["cat", "dog"]).tolist() == [[0, 0], [1, 3]]


def test_a_large_files_digest_is_remembered_until_it_changes(path, monkeypatch):
    path.write_bytes(content := bytes(2**21))
    assert fingerprint(path) == hashlib.sha256(content).hexdigest()[:24]
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert fingerprint(path) == hashlib.sha256(content).hexdigest()[:24]
    path.write_bytes(content := content[:-1] + b"1")
    os.utime(path, (0, 0))
    assert fingerprint(path) == hashlib.sha256(content).hexdigest()[:24]


def test_the_index_is_reused_and_rebuilt_when_damaged(path, empty_cache, monkeypatch):
    path.write_bytes(binary())
    expected = FileVectors(path, "word2vec").lookup(WORDS)
    with monkeypatch.context() as patch:
        patch.delattr(vectors_file, "_build_index")
        np.testing.assert_array_equal(FileVectors(path, "word2vec").lookup(WORDS), expected)
    [index] = empty_cache.rglob("*.entry")
    whole = index.read_bytes()
    flipped = (whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(0, len(whole), 13))
    for damaged in (b"", whole[:100], *flipped):
        index.write_bytes(damaged)
        np.testing.assert_array_equal(FileVectors(path, "word2vec").lookup(WORDS), expected)


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("word2vec", binary()[:-5], "cut short"),
        ("word2vec", binary().replace(b"8 3", b"9 3"), "promises 9 words, but it holds 8"),
        ("word2vec", gzip.compress(binary(), mtime=0), "unpack it first"),
        ("word2vec", text(), "line 1"),
        ("word2vec", b"1 2\ncat 0.5 0.25\n", "it is text"),
        ("word2vec", b"1 99999999\n", "line 1"),
        ("word2vec", b"1 1\ncat \xff\xff\xff\xff", "'cat': it holds NaN"),
        ("glove", b"", "line 1"),
        ("glove", b"cat 1 2\ndog 1\n", "line 2: expected 2 numbers, not 1"),
        ("glove", b"cat 1 2\ndog 1 2 3\n", "line 2: expected 2 numbers, not 3"),
        ("glove", b"This is prose\n", "line 1: expected a word, then numbers"),
        ("glove", b"cat 1 two\n", "the vector of 'cat'"),
        ("fasttext", b"2 2\ncat 1 2\n", "promises 2 words"),
        ("fasttext", binary(), "line 2"),
        ("glove", None, "No such file"),
    ],
)
def test_a_broken_file_gets_one_line(kind, content, message, path):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message) as caught:
        FileVectors(path, kind).lookup(["cat"])
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", FILES)
def test_mutated_files_are_read_or_refused(name, path):
    kind, content = FILES[name]
    generator = random.Random(0)
    for _ in range(100):
        at, inserted = generator.randrange(len(content)), generator.choice([b"", b" ", b"\n", b"9"])
        path.write_bytes(content[:at] + inserted + content[at + generator.randrange(3) :])
        with contextlib.suppress(InputError):
            assert np.isfinite(FileVectors(path, kind).lookup(WORDS)).all()
