import json
import subprocess
import sys

import numpy as np
import pytest

from mc_latent.errors import InputError
from mc_latent.text.sources import as_document, make_annotator, make_vectors, spec_of
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.stanza_annotator import StanzaAnnotator
from mc_latent.text.vectors import SpacyVectors, TensorVectors
from mc_latent.text.vectors.file import FileVectors


@pytest.mark.parametrize(
    ("make", "source"),
    [
        (make_annotator, SpacyAnnotator("en_core_web_md")),
        (make_annotator, StanzaAnnotator()),
        (make_annotator, StanzaAnnotator("en", "models", "ewt", "tokenize,pos", "cpu")),
        (make_vectors, SpacyVectors("en_core_web_md")),
        (make_vectors, FileVectors("news.bin", "word2vec")),
        (make_vectors, FileVectors("glove.txt", "glove")),
        (make_vectors, FileVectors("wiki.vec", "fasttext")),
    ],
)
def test_specs_round_trip_through_json_from_another_folder(make, source, tmp_path, monkeypatch):
    saved = json.dumps(spec_of(source))
    monkeypatch.chdir(tmp_path)
    assert make(json.loads(saved)) == source


@pytest.mark.parametrize(
    ("make", "spec", "message"),
    [
        (make_annotator, {"kind": "corenlp"}, "choose from spacy, stanza"),
        (make_annotator, {"kind": ["spacy"]}, "unknown kind"),
        (make_annotator, {}, "unknown kind None"),
        (make_annotator, "spacy", "expected settings"),
        (make_annotator, {"kind": "spacy", "_target_": "a.B"}, "'_target_'; choose from model"),
        (make_annotator, {"kind": "spacy", "model": 3}, "model must be text"),
        (make_annotator, spec_of(object()), r"load\(\.\.\., annotator="),
        (make_vectors, {"kind": "glove", "path": None}, "glove needs a path"),
        (make_vectors, spec_of(TensorVectors(np.eye(1), ["a"])), r"load\(\.\.\., vectors="),
    ],
)
def test_bad_specs_are_refused(make, spec, message):
    with pytest.raises(InputError, match=message):
        make(spec)


def test_as_document(tiny_story):
    import spacy

    assert as_document(tiny_story) is tiny_story
    labels = {"heads": [1, 1], "deps": ["nsubj", "ROOT"], "pos": ["NOUN", "VERB"]}
    doc = spacy.tokens.Doc(spacy.Vocab(), ["Dogs", "bark"], **labels)
    assert [(t.text, t.head) for t in as_document(doc).tokens] == [("Dogs", 1), ("bark", -1)]
    with pytest.raises(InputError, match="not str"):
        as_document("Dogs bark")


def test_making_and_naming_load_no_parser():
    code = """
import sys
from mc_latent.text.sources import make_annotator, make_vectors
make_annotator({"kind": "stanza"}), make_vectors({"kind": "spacy"}).identity
sys.exit(bool({"spacy", "stanza"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
