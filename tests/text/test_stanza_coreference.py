"""Stanza's real pipeline, downloader and coreference processor, around a tiny random network."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from mc_latent.errors import InputError
from mc_latent.text.coreference import resolve_passage
from mc_latent.text.stanza_annotator import StanzaAnnotator

pytestmark = pytest.mark.slow
PROCESSORS = "tokenize,mwt,pos,lemma,depparse,coref"


def save_network(folder):
    """Like the English model: low-rank adapters, and a transformer that is kept elsewhere."""
    from stanza.models.coref.config import Config
    from stanza.models.coref.model import CorefModel
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder / "encoder")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=5, num_hidden_layers=1, **sizes)).save_pretrained(
        folder / "encoder"
    )
    blank = {int: 4, float: 0.0, bool: False, str: ""}
    settings = {field.name: blank.get(field.type, []) for field in fields(Config)} | {
        "device": "cpu",
        "bert_model": str(folder / "encoder"),
        "bert_window_size": 128,
        "tokenizer_kwargs": {},
        "sp_embedding_size": 64,  # The span predictor assumes it.
        "lora": True,
        "lora_target_modules": ["query"],
        "bce_loss_weight": 0.5,
    }
    model = CorefModel(config=Config(**settings), build_optimizers=False)
    model.save_weights(str(folder / "en" / "coref" / "tiny.pt"), save_optimizers=False)


@pytest.fixture(scope="module")
def coref_dir(stanza_dir, tmp_path_factory):
    pytest.importorskip("peft")
    folder = shutil.copytree(stanza_dir, tmp_path_factory.mktemp("coref") / "models")
    save_network(folder)
    resources = json.loads((folder / "resources.json").read_text())
    resources["en"]["packages"]["default"]["optional"] = {"coref": "tiny"}
    for step in PROCESSORS.split(","):
        model = (folder / "en" / step / "tiny.pt").read_bytes()
        resources["en"][step] = {"tiny": {"md5": hashlib.md5(model).hexdigest()}}
    (folder / "resources.json").write_text(json.dumps(resources))
    return folder


def test_each_passage_gets_its_own_chains(coref_dir, tiny_story, monkeypatch, empty_cache):
    from stanza.models.coref.model import CorefModel

    run = CorefModel.run

    def link_hat_and_she(model, doc):
        result = run(model, doc)
        words = [n for n, word in enumerate(doc["cased_words"]) if word in ("hat", "She")]
        result.word_clusters = [words] if words else []
        result.span_clusters = [[(n, n + 1) for n in chain] for chain in result.word_clusters]
        result.zero_scores = None
        return result

    monkeypatch.setattr(CorefModel, "run", link_hat_and_she)
    annotator = StanzaAnnotator(dir=coref_dir, processors=PROCESSORS, device="cpu")
    texts = ["Tom gave his ball to the dog.", "", tiny_story.text, tiny_story.text]
    unlinked, _, *stories = (resolve_passage(annotator, each) for each in annotator.parse(texts))
    assert unlinked.references == ()  # The rules would have resolved "his".
    for story in stories:
        [reference] = story.references
        linked = [story.tokens[word].text for word in (reference.pronoun, *reference.referents)]
        assert linked == ["She", "hat"]
    assert annotator.parse([tiny_story.text], one_sentence=True)[0].references is None


def test_the_command_in_the_error_fetches_all_that_is_needed(coref_dir, tmp_path, empty_cache):
    served = shutil.copytree(coref_dir, tmp_path / "served")
    (served / "resources.json").rename(served / "resources_0.json")
    annotator = StanzaAnnotator(dir=tmp_path / "new", processors=PROCESSORS, device="cpu")
    with pytest.raises(InputError) as caught:
        annotator.parse(["Tom saw a dog."])
    command = re.search(r'python -c "(.*)"', str(caught.value))[1]

    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "STANZA_RESOURCES_URL": url,
            "STANZA_RESOURCES_VERSION": "0",
            "STANZA_MODEL_URL": url + "/{lang}/{filename}",
            "HF_HUB_OFFLINE": "1",
            "no_proxy": "127.0.0.1",
        }
        try:
            subprocess.run([sys.executable, "-c", command], env=os.environ | settings, check=True)
        finally:
            server.shutdown()
    assert annotator.parse(["Tom saw a dog."])[0].references is not None
