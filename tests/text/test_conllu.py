import contextlib
import random
import re

import pytest

from mc_latent.errors import InputError
from mc_latent.text.conllu import read_conllu
from mc_latent.text.coreference import resolve_pronouns
from tests.text.tiny_stanza import TREEBANK


def table(*rows):
    """Rows of ID, form, UPOS, head and relation."""
    template = "{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t_\n"
    return "".join(template.format(*row.split()) for row in rows)


def test_documents_paragraphs_and_multiword_tokens():
    story, questions, options = read_conllu(TREEBANK)
    assert story.text.startswith(
        "Sarah bought a hat from the shop. She didn't like the color.\n\nTom and Sarah"
    )
    assert [len(document.sentences) for document in (story, questions, options)] == [6, 3, 3]
    assert all(story.text[token.start : token.end] == token.text for token in story.tokens)
    negation = story.tokens[10]
    assert (negation.text, negation.lemma, story.tokens[negation.head].text) == (
        "n't",
        "not",
        "like",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_and_files_agree(encoding, newline, tmp_path):
    content = TREEBANK.read_text().rstrip().replace("\n", newline).encode(encoding)
    (path := tmp_path / "trees.conllu").write_bytes(content)
    assert read_conllu(str(path)) == read_conllu(content.decode()) == read_conllu(TREEBANK)


def test_empty_nodes_bare_columns_and_a_fused_token():
    rows = "1-2 won't _ _ _", "1 will AUX 3 aux", "2 not PART 3 advmod", "2.1 be AUX _ _"
    [document] = read_conllu(table(*rows, "3 Go VERB 0 root"))
    assert document.text == "won't Go"
    assert [(t.text, t.start, t.end, t.lemma, t.tag) for t in document.tokens] == [
        ("will", 0, 2, "will", "MD"),
        ("not", 2, 5, "not", "RB"),
        ("Go", 6, 8, "go", "VB"),
    ]


def test_gold_text_is_rebuilt(ewt_file):
    texts = re.findall(r"^# text = (.*)$", ewt_file.read_text("utf-8"), re.MULTILINE)
    documents = read_conllu(ewt_file, each_sentence=True)
    assert [document.text for document in documents] == texts
    assert all(d.text[t.start : t.end] == t.text for d in documents for t in d.tokens)


def test_missing_penn_tags_are_derived(ewt_file):
    bare = re.sub(r"(?m)^((?:[^\t\n]*\t){4})[^\t]*", r"\1_", ewt_file.read_text("utf-8"))
    gold, derived = (
        [token.tag for doc in read_conllu(source) for token in doc.tokens if token.pos != "PUNCT"]
        for source in (ewt_file, bare)
    )
    assert 0.93 < sum(map(str.__eq__, gold, derived)) / len(gold) < 1


def with_other_tagset(content):
    """Tags in the manner of ParTUT, whose possessives are determiners."""
    tags = {"NOUN": "S", "PROPN": "SP", "VERB": "V", "AUX": "VA", "PRON": "PE", "CCONJ": "CC"}
    rows = [line.split("\t") for line in content.split("\n")]
    for row in rows:
        if len(row) == 10 and row[0].isdigit():
            row[3:5] = ("DET", "AP") if row[4] == "PRP$" else (row[3], tags.get(row[3], "X"))
    return "\n".join(map("\t".join, rows))


def test_another_tagset_resolves_the_same_pronouns(tiny_story):
    story = read_conllu(with_other_tagset(TREEBANK.read_text()))[0]
    assert [(t.pos, t.tag) for t in story.tokens] == [(t.pos, t.tag) for t in tiny_story.tokens]
    references = resolve_pronouns(story).references
    assert {"She", "They", "his"} <= {story.tokens[each.pronoun].text for each in references}
    assert references == resolve_pronouns(tiny_story).references


def test_another_tagset_resolves_a_treebank_nearly_alike(ewt_file):
    penn, other = (
        {(n, r) for n, doc in enumerate(read_conllu(s)) for r in resolve_pronouns(doc).references}
        for s in (ewt_file, with_other_tagset(ewt_file.read_text("utf-8")))
    )
    assert len(penn) > 50
    assert len(penn & other) > 0.95 * len(penn | other)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table("1 a DET 2 det", "2 b NOUN 1 obj"), "line 1: its heads lead to a cycle"),
        (table("1 a NOUN 0 root", "2 b NOUN 2 obj"), "line 2: its heads lead to a cycle"),
        (table("1 a NOUN 0 root", "2 b NOUN 0 root"), "line 2: the sentence has a second root"),
        (table("1 a NOUN 0 root", "2 b NOUN 3 obj"), "line 2: head 3 is outside"),
        (table("1 a NOUN _ _"), "line 1: the word has no head"),
        (table("1 a _ 0 root"), "line 1: '_' is not a universal part of speech"),
        (table("1 a NOUN 0 root", "3 b NOUN 1 obj"), "line 2: expected ID 2, not 3"),
        (table("1-2 ab _ _ _", "1 a NOUN 0 root"), "line 1: words 1 to 2 must follow"),
        (table("1.1 a NOUN _ _"), "no sentences"),
        ("# note\n\n" + table("1 a NOUN x root"), "line 3: .*head"),
        ("1\ta\tNOUN\n", "line 1: expected 10 fields between tabs, not 3"),
        ("# note\n", "no sentences"),
        ("absent.conllu", "absent.conllu: No such file"),
    ],
)
def test_bad_input_is_refused_with_its_line(content, message):
    with pytest.raises(InputError, match=message):
        read_conllu(content)


def test_mutated_files_are_read_or_refused():
    generator, pieces = random.Random(0), re.split(r"([\t\n])", TREEBANK.read_text()[:1500])
    pieces = pieces[: max(n for n, piece in enumerate(pieces) if not piece)]
    for _ in range(500):
        mutated = pieces[:]
        mutated[generator.randrange(len(pieces))] = generator.choice(
            ["", "_", "0", "2", "-1", "1-99999999999", "1.1", "\t", "\n", "cop", "prep", "9" * 5000]
        )
        with contextlib.suppress(InputError):
            for document in read_conllu("".join(mutated)):
                assert sum(token.head < 0 for token in document.tokens) == len(document.sentences)
