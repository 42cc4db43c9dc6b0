import re

import pytest
from msgspec.structs import replace

from mc_latent.text.conllu import read_conllu
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.coreference.naming import with_names
from tests.text.trees import assert_well_formed

# Model-written. A pronoun that should be resolved is followed by its referents.
CASES = {
    "first names": "Paul met Laura. She[Laura] thanked him[Paul].",
    "titles": "Mrs. Okoro waved at the boy. He[boy] liked her[Okoro] hat.",
    "gender from earlier pronouns": "Zuri lost her[Zuri] hat. Paul laughed. She[Zuri] cried.",
    "a name is preferred": "Laura has a dog named Rex. The dog barks when he[Rex] is hungry.",
    "a name given later": "Laura had a friend. Her[Kim] name was Kim.",
    "things": "Paul found a coin. He[Paul] put it[coin] away.",
    "plurals": "The girls picked apples. They[girls] ate them[apples].",
    "coordination": "Paul and Laura went out. They[Paul+Laura] were happy.",
    "split antecedents": "Paul met Laura. They[Paul+Laura] went home.",
    "binding": "Paul saw Peter. Peter hit him[Paul]. Peter hurt himself[Peter].",
    "cataphora": "Peter was asleep. When he[Paul] came home, Paul cooked dinner.",
    "empty it": "Paul took the bus. It was raining. It was hard to see.",
    "speech": '"I[Laura] like your[Paul] hat," Laura told Paul.',
    "inverted attribution": 'Paul came in. "Can you[Paul] help me[Laura]?" asked Laura.',
    "attribution by pronoun": "Laura sat down. “I[Laura] am tired,” she[Laura] said.",
    "vocative": 'Laura said, "Peter, we[Laura+Peter] need your[Peter] map."',
    "turns": "W: Do you[M] like my[W] hat?\nM: Yes, I[M] do.",
    "narrator": "I took my sister to our school. She[sister] thanked me.",
}


@pytest.mark.parametrize("expected", CASES.values(), ids=CASES)
def test_referents(annotator, expected):
    text = re.sub(r"\[.*?\]", "", expected)
    document = resolve_pronouns(annotator.parse([text])[0])
    for reference in reversed(document.references):
        end = document.tokens[reference.pronoun].end
        names = "+".join(document.tokens[word].text for word in reference.referents)
        text = f"{text[:end]}[{names}]{text[end:]}"
    assert text == expected


def test_given_references_are_kept(annotator):
    document = replace(annotator.parse(["Paul ran. He fell."])[0], references=())
    assert resolve_pronouns(document) is document


def test_gold_universal_trees_resolve_pronouns_to_other_words(ewt_file):
    references = 0
    for document in read_conllu(ewt_file):
        resolved = resolve_pronouns(document)
        assert_well_formed(resolved)
        for reference in resolved.references:
            assert resolved.tokens[reference.pronoun].pos == "PRON"
            assert reference.referents and reference.pronoun not in reference.referents
            references += 1
    assert references > 50


def test_a_name_with_a_ligature_keeps_its_gender(annotator):
    text = "Je\ufb00 met Ti\ufb00any at noon. She waved."
    document = resolve_pronouns(annotator.parse([text])[0])
    assert [document.tokens[word].text for word in document.references[0].referents] == [
        "Ti\ufb00any"
    ]


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ([1], "Paul Ryan lost his hat."),
        ([0, 1], "Paul Ryan met Laura. He lost his hat."),
        ([2], "Laura's dog found the hat."),
        ([3], '"I am glad," said Paul.'),
    ],
)
def test_a_pronoun_is_named_once_if_its_referent_is_not_read(annotator, read, expected):
    text = 'Paul Ryan met Laura. He lost his hat. Her dog found the hat. "I am glad," said Paul.'
    document = resolve_pronouns(annotator.parse([text])[0])
    sentences = [document.sentences[at] for at in read]
    assert " ".join(with_names(document, sentences, document.read_together(sentences))) == expected
