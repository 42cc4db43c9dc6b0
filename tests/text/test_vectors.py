import ssl

import numpy as np
import pytest
import torch

from mc_latent.errors import InputError
from mc_latent.text.spacy_pipeline import load_pipeline
from mc_latent.text.vectors import SpacyVectors, TensorVectors, from_torchtext
from mc_latent.text.vectors.file import FileVectors

WORDS = ["cat", "Cat", "café", "dog", "007"]
TABLE = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


def test_spacy_vectors_are_the_pipelines():
    vocab = load_pipeline("en_core_web_lg").vocab
    words = ["apple", "Apple", "café", "number", "root"]  # The last two are symbols in spaCy.
    found = SpacyVectors().lookup([*words, "aPpLe", "xqzzyq", "", "\ud800"])
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found[:6], [vocab[word].vector for word in [*words, "apple"]])
    assert found[:6].any(axis=1).all()
    assert not found[6:].any()
    assert SpacyVectors().lookup([]).shape == (0, 300)


def test_a_pipeline_without_vectors_is_refused(tmp_path):
    import spacy

    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(InputError, match="no table of word vectors"):
        SpacyVectors(str(tmp_path)).lookup(["cat"])


def test_a_tensor_is_copied_and_identified_by_content():
    weight = torch.nn.Parameter(torch.tensor(TABLE))
    vectors = TensorVectors(weight, WORDS)
    weight.data += 1
    np.testing.assert_array_equal(vectors.lookup(["Cat", "DOG"]), TABLE[[1, 3]])
    mapping = {word: WORDS.index(word) for word in reversed(WORDS)}
    assert vectors.identity == TensorVectors(TABLE, mapping).identity
    assert vectors.identity != TensorVectors(weight, WORDS).identity
    assert vectors.identity != TensorVectors(TABLE, WORDS[::-1]).identity


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        (TABLE[0], WORDS, "shape"),
        (TABLE, WORDS[:2], "2 words were given for 5"),
        (TABLE, {"cat": 5}, "'cat' has row 5"),
        (TABLE, {"cat": -1}, "'cat' has row -1"),
        (TABLE * np.nan, WORDS, "NaN"),
    ],
)
def test_bad_tables_are_refused(table, words, message):
    with pytest.raises(InputError, match=message):
        TensorVectors(table, words)


@pytest.mark.parametrize("kind", ["glove", "fasttext"])
def test_torchtext_and_our_reader_agree(kind, tmp_path, empty_cache, monkeypatch):
    vocab = pytest.importorskip("torchtext.vocab")
    monkeypatch.setattr(vocab, "urlretrieve", lambda *_, **__: pytest.fail("it downloaded"))
    # torchtext replaces this; setting it here has it put back.
    monkeypatch.setattr(ssl, "_create_default_https_context", ssl._create_default_https_context)
    lines = "".join(f"{w} {' '.join(map(str, row))}\n" for w, row in zip(WORDS, TABLE, strict=True))
    if kind == "glove":
        (path := tmp_path / "glove.6B.4d.txt").write_text(lines, "utf-8")
        theirs = vocab.GloVe("6B", 4, cache=str(tmp_path))
    else:
        (path := tmp_path / "wiki.en.vec").write_text(f"5 4\n{lines}", "utf-8")
        theirs = vocab.FastText("en", cache=str(tmp_path))
    words = [*WORDS, "DOG", "emu"]
    expected = theirs.get_vecs_by_tokens(words, lower_case_backup=True).numpy()
    np.testing.assert_array_equal(expected[:5], TABLE)
    np.testing.assert_array_equal(from_torchtext(theirs).lookup(words), expected)
    np.testing.assert_array_equal(FileVectors(path, kind).lookup(words), expected)
