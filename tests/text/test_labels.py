import pytest

from mc_latent.text.conllu import read_conllu
from mc_latent.text.document import Token
from mc_latent.text.labels import universal_document
from tests.text.trees import arcs, assert_well_formed


def convert(rows, **settings):
    """From "word/lemma/POS/head/relation ...", with heads counted from 0."""
    tokens, text = [], ""
    for row in rows.split():
        word, lemma, pos, head, relation = row.split("/")
        span = len(text), len(text) + len(word)
        tag = "TO" if pos == "PART" else ""
        tokens.append(Token(word, *span, lemma or word, pos, tag, int(head), relation))
        text += f"{word} "
    document = universal_document(text, tokens, **settings)
    assert_well_formed(document)
    return document


@pytest.mark.parametrize(
    ("clearnlp", "universal"),
    [
        (
            "ran//VERB/-1/ROOT out//ADP/0/prep of//ADP/1/prep town//NOUN/2/pobj",
            "root(, ran); case(town, out); case(town, of); obl(ran, town)",
        ),
        (
            "fear//NOUN/-1/ROOT of//ADP/0/prep losing//VERB/1/pcomp "
            "his//PRON/4/poss hat//NOUN/2/dobj",
            "root(, fear); mark(losing, of); acl(fear, losing); "
            "nmod:poss(hat, his); obj(losing, hat)",
        ),
        (
            "he//PRON/1/nsubj was/be/AUX/-1/ROOT not//PART/1/neg sad//ADJ/1/acomp",
            "nsubj(sad, he); cop(sad, was); advmod(sad, not); root(, sad)",
        ),
        (
            "he//PRON/1/nsubj is/be/AUX/-1/ROOT in//ADP/1/prep bed//NOUN/2/pobj",
            "nsubj(bed, he); cop(bed, is); case(bed, in); root(, bed)",
        ),
        (
            "there//PRON/1/expl is/be/VERB/-1/ROOT tea//NOUN/1/attr",
            "expl(is, there); root(, is); nsubj(is, tea)",
        ),
        (
            "A//NOUN/-1/ROOT B//NOUN/0/conj and//CCONJ/1/cc C//NOUN/1/conj",
            "root(, A); conj(A, B); cc(C, and); conj(A, C)",
        ),
        (
            "it//PRON/2/nsubjpass was/be/AUX/2/auxpass seen//VERB/-1/ROOT by//ADP/2/agent "
            "Al//PROPN/3/pobj",
            "nsubj:pass(seen, it); aux:pass(seen, was); root(, seen); case(Al, by); "
            "obl:agent(seen, Al)",
        ),
        (
            "try//VERB/-1/ROOT to//PART/2/aux go//VERB/0/xcomp",
            "root(, try); mark(go, to); xcomp(try, go)",
        ),
    ],
)
def test_clearnlp_becomes_universal(clearnlp, universal):
    assert arcs(convert(clearnlp)) == set(universal.split("; "))


def test_sentences_are_read_off_the_trees_or_joined():
    rows = "Go//VERB/-1/root !//PUNCT/-1/root Stop//VERB/-1/root"
    assert [(s.first, s.stop) for s in convert(rows).sentences] == [(0, 2), (2, 3)]
    assert "parataxis(Go, Stop)" in arcs(convert(rows, one_sentence=True))


def test_gold_universal_trees_pass_through(ewt_file):
    rows = [line.split("\t") for line in ewt_file.read_text(encoding="utf-8").splitlines()]
    gold = [(int(row[6]) - 1, row[7]) for row in rows if row[0].isdigit()]
    sentences = read_conllu(ewt_file, each_sentence=True)
    assert [(t.head, t.relation) for sentence in sentences for t in sentence.tokens] == gold
