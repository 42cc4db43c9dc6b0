import shutil
import socket

import pytest

from mc_latent.errors import InputError
from mc_latent.text.conllu import read_conllu
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.sources import as_document, make_annotator
from mc_latent.text.stanza_annotator import StanzaAnnotator, from_stanza
from tests.text.tiny_stanza import TREEBANK, write_resources

stanza = pytest.importorskip("stanza")


@pytest.fixture(autouse=True)
def offline(monkeypatch, empty_cache):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("it used the network"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))


def stanza_document(content):
    from stanza.utils.conll import CoNLL

    return CoNLL.conll2doc(input_str=content)


def labels(tokens):
    return [(t.text, t.lemma, t.pos, t.tag, t.head, t.relation) for t in tokens]


def test_gold_trees_convert_as_they_read(ewt_file):
    content = ewt_file.read_text("utf-8").replace("# newdoc", "# old")
    converted = as_document(stanza_document(content))
    assert labels(converted.tokens) == labels(read_conllu(content)[0].tokens)
    assert all(converted.text[t.start : t.end] == t.text for t in converted.tokens)


def test_coreference_chains_replace_the_rules():
    from stanza.models.coref.coref_chain import CorefChain, CorefMention

    doc = stanza_document(TREEBANK.read_text())
    assert from_stanza(doc).references is None
    chains = [
        [(0, 2, 4), (1, 0, 1)],  # "a hat" and "She": no rule would say so.
        [(2, 0, 3), (3, 0, 1)],
        [(3, 2, 4), (4, 0, 1), (4, 2, 3)],
    ]
    doc.coref = [
        CorefChain(number, [CorefMention(*mention) for mention in chain], "", 0)
        for number, chain in enumerate(chains)
    ]
    doc.coref[0].mentions.append(CorefMention(1, (1, 1), (1, 1)))
    document = resolve_pronouns(from_stanza(doc))
    words = [token.text for token in document.tokens]
    assert [(words[r.pronoun], [words[i] for i in r.referents]) for r in document.references] == [
        ("She", ["hat"]),
        ("They", ["Tom", "Sarah"]),
        ("his", ["Tom"]),
    ]


def test_entities_are_kept_and_a_missing_parse_is_refused():
    word = {"id": 1, "text": "Tom", "upos": "PROPN", "ner": "S-PERSON"}
    assert from_stanza(stanza.Document([[word | {"head": 0}]])).tokens[0].entity == "PERSON"
    with pytest.raises(InputError, match="sentence 1, word 1: the word has no head"):
        from_stanza(stanza.Document([[word]]))


def test_missing_and_damaged_models_get_one_line(tmp_path):
    def refused(message, **settings):
        with pytest.raises(InputError, match=message) as caught:
            StanzaAnnotator(dir=tmp_path, **settings).parse(["Hello."])
        assert "\n" not in str(caught.value)

    refused(r"no Stanza models for 'en'; run .*stanza\.Pipeline\('en'")
    write_resources(tmp_path, steps := ["tokenize", "pos", "lemma", "depparse"])
    refused("no Stanza models for 'fr'", language="fr")
    refused(r"tiny\.pt is missing; run .*stanza\.Pipeline")
    refused("package 'other' has no", package="other")
    refused("must include lemma, depparse", processors="tokenize,pos")
    refused("has no 'coref'", processors=",".join([*steps, "coref"]))
    for step in steps:
        (tmp_path / "en" / step).mkdir(parents=True)
        (tmp_path / "en" / step / "tiny.pt").write_text("damaged")
    refused("cannot load its models")


@pytest.mark.slow
def test_a_real_pipeline_gives_the_trees_it_learned(stanza_dir, tiny_story):
    annotator = make_annotator({"kind": "stanza", "dir": str(stanza_dir), "device": "cpu"})
    gold = [tiny_story, *read_conllu(TREEBANK, each_sentence=True)]
    assert annotator.parse([document.text for document in gold]) == gold
    pipeline = stanza.Pipeline("en", dir=str(stanza_dir), download_method=None)
    assert as_document(pipeline(tiny_story.text)) == tiny_story


@pytest.mark.slow
@pytest.mark.parametrize("one_sentence", [False, True])
def test_offsets_are_exact_in_untidy_text(stanza_dir, one_sentence):
    texts = [
        "\ufeff  The Hat\r\nSarah bought from the\r\nshop.\u00a0She didn’t like “café” 🎩.\n\n\n",
        "",
        " \n",
        "W: Who saw a dog?\nM: TOM.Tom\tsaw ____ " + "a" * 1500 + " \x00 dog.",
        "?",
    ]
    documents = StanzaAnnotator(dir=stanza_dir).parse(texts, one_sentence=one_sentence)
    for text, document in zip(texts, documents, strict=True):
        assert document.text == text
        assert all(text[t.start : t.end] == t.text for t in document.tokens)
        visible = filter(str.isprintable, "".join(text.split()))
        assert "".join(t.text for t in document.tokens).replace(" ", "") == "".join(visible)
    assert (len(documents[0].sentences) == 1) == one_sentence


@pytest.mark.slow
def test_identity_follows_the_models_not_their_folder(stanza_dir, tmp_path):
    copy = shutil.copytree(stanza_dir, tmp_path / "copy")
    assert StanzaAnnotator(dir=copy).identity == StanzaAnnotator(dir=stanza_dir).identity
    (copy / "en" / "pos" / "tiny.pt").write_text("retrained")
    assert StanzaAnnotator(dir=copy).identity != StanzaAnnotator(dir=stanza_dir).identity
