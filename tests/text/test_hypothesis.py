import pytest

from mc_latent.text.conllu import read_conllu
from mc_latent.text.focus import question_focus
from mc_latent.text.hypothesis import make_hypotheses, make_hypothesis
from mc_latent.text.hypothesis.inflection import inflect
from tests.text.trees import arcs, assert_well_formed

# Model-written: question | option | statement.
STATEMENTS = """
What did Sarah buy? | A hat. | Sarah bought a hat
what does Sarah carry | a bag | Sarah carries a bag
Who found the key? | Her aunt | Her aunt found the key
Who did Sarah give the key to? | Paul | Sarah gave the key to Paul
To whom did Sarah write? | Paul | Sarah wrote to Paul
Whose hat did Sarah take? | Paul | Sarah took Paul's hat
Which boy won the race? | Paul | Paul won the race
What's the name of the horse? | Paul | The name of the horse is Paul
Where did Sarah go? | the beach | Sarah went to the beach
Where was the key? | Under a rock | The key was under a rock
When did Sarah leave? | Monday | Sarah left on Monday
Why was Sarah sad? | She lost a key. | Sarah was sad because she lost a key
Why didn't Sarah swim? | Because it rained | Sarah didn't swim because it rained
How did Sarah feel at home? | happy | Sarah felt happy at home
How many dogs does Sarah have? | two | Sarah has two dogs
How tall is Sarah? | five feet | Sarah is five feet
What color was the door? | green | The door was green
What kind of soup did Sarah make? | pea soup | Sarah made pea soup
What did Sarah do after lunch? | Take a nap | Sarah took a nap after lunch
What did Sarah want to do? | She went home. | Sarah wanted to go home
What did Sarah do with the key? | She sold it. | Sarah sold the key
What happened to the kite? | It fell. | The kite fell
What did Sarah want to buy? | a hat | Sarah wanted to buy a hat
What did Sarah not eat? | the soup | Sarah did not eat the soup
After lunch, what did Sarah read? | a book | After lunch, Sarah read a book
What did Sarah buy? | Sarah bought a hat. | Sarah bought a hat
What did the stone break? | the ice | The stone broke the ice
What is the girl worried about? | school | The girl is worried about school
In what way are cats useful to us? | They hunt. | Cats are useful to us in that they hunt
For what reason did Sarah leave? | She was tired. | Sarah left because she was tired
In which city is Tom happy? | Paris | Tom is happy in Paris
Sarah lives in which town? | Paris | Sarah lives in Paris
Did Sarah go home? | Yes | Sarah went home
Did Sarah go home? | No, she stayed. | Sarah did not go home: she stayed
Sarah was sad because _ . | her dog died | Sarah was sad because her dog died
Sarah put the ___ on the ___. | cup; shelf | Sarah put the cup on the shelf
Sarah wanted to | go home | Sarah wanted to go home
Sarah was dressed like a... | pirate | Sarah was dressed like a pirate
"""


def hypothesis(annotator, question, option):
    return make_hypothesis(*annotator.parse([question, option], one_sentence=True))


@pytest.mark.parametrize("row", STATEMENTS.strip().splitlines())
def test_statements(annotator, row):
    question, option, expected = row.split(" | ")
    document = hypothesis(annotator, question, option).document
    assert_well_formed(document)
    assert document.text == expected


@pytest.mark.parametrize(
    ("question", "option", "statement"),
    [
        ("What did Sarah buy?", "a hat", "Sarah bought a hat"),
        ("Where did Sarah go?", "the beach", "Sarah went to the beach"),
        ("Who did Sarah play with?", "Paul", "Sarah played with Paul"),
        ("Why was Sarah sad?", "She lost a key.", "Sarah was sad because she lost a key"),
        ("Sarah was sad because _", "her dog died", "Sarah was sad because her dog died"),
        ("How many dogs does Sarah have?", "two", "Sarah has two dogs"),
        ("What color was the door?", "green", "The door was green"),
    ],
)
def test_the_grafted_tree_is_the_one_that_a_parser_finds(annotator, question, option, statement):
    [parsed] = annotator.parse([statement])
    assert arcs(hypothesis(annotator, question, option).document) == arcs(parsed)


def test_origins(annotator):
    origins = hypothesis(annotator, "Where did Sarah go?", "the beach").origins
    assert origins == (("question", 2), ("question", 3), None, ("option", 0), ("option", 1))


def test_options_do_not_affect_one_another(annotator):
    texts = ["What did Sarah do?", "She ran.", "Take a nap", "", "?", "nothing"]
    question, *options = annotator.parse(texts, one_sentence=True)
    assert make_hypotheses(question, options) == [make_hypothesis(question, o) for o in options]


def test_any_gold_sentence_with_any_option_gives_a_tree(annotator, ewt_file):
    sentences = read_conllu(ewt_file, each_sentence=True)
    options = annotator.parse(["a hat", "No, he left.", "to go home", "two"], one_sentence=True)
    for question, other in zip(sentences, reversed(sentences), strict=True):
        for option in (*options, other):
            result = make_hypothesis(question, option)
            assert_well_formed(result.document)
            assert len(result.document.sentences) == 1
            used = [origin for origin in result.origins if origin]
            assert len(set(used)) == len(used)
            sources = {"question": question, "option": option}
            for token, origin in zip(result.document.tokens, result.origins, strict=True):
                if origin and token.pos != "VERB":
                    assert token.lemma == sources[origin[0]].tokens[origin[1]].lemma


@pytest.mark.parametrize(
    ("text", "word", "phrase", "noun", "negated"),
    [
        ("What kind of dog did Sarah buy?", "what", "What kind of dog", "kind", False),
        ("How many red hats were not sold?", "how", "How many red hats", "hats", True),
        ("When Sarah came home, who was there?", "who", "who", None, False),
        ("What did Sarah do when she could not sleep?", "what", "What", None, False),
        ("Who never came?", "who", "Who", None, True),
        ("Did Sarah know where he was?", None, "", None, False),
        ("Sarah likes all of these except _", None, "", None, True),
    ],
)
def test_focus(annotator, text, word, phrase, noun, negated):
    [question] = annotator.parse([text], one_sentence=True)
    focus, words = question_focus(question), [token.text for token in question.tokens]
    assert (focus.word, focus.negated) == (word, negated)
    assert " ".join(words[index] for index in focus.phrase) == phrase
    assert (focus.noun and words[focus.noun]) == noun


def test_inflection_matches_a_treebank(ewt_file):
    verbs = {
        (token.lemma, token.tag, token.text.lower())
        for document in read_conllu(ewt_file)
        for token in document.tokens
        if token.pos == "VERB" and token.tag in ("VBD", "VBN", "VBZ", "VBG") and token.lemma != "be"
    }
    wrong = [verb for verb in verbs if inflect(*verb[:2]) != verb[2]]
    assert len(verbs) > 100
    assert len(wrong) < 0.08 * len(verbs), wrong  # The treebank keeps its writers' typos.
