from importlib.resources import files

import pytest
from msgspec.structs import replace

from mc_latent.text.conllu import read_conllu
from mc_latent.text.document import Frame
from mc_latent.text.frames import find_frames
from mc_latent.text.frames.lexicon import LEXICON_FILE


@pytest.fixture
def frames(annotator):
    def by_trigger(text):
        document = find_frames(annotator.parse([text], one_sentence=True)[0])
        words = [token.text for token in document.tokens]
        return {
            words[frame.trigger]: (frame.name, {role: words[i] for role, i in frame.arguments})
            for frame in document.frames
        }

    return by_trigger


@pytest.mark.parametrize(
    ("text", "trigger"),
    [
        ("What did Sarah buy from the shop?", "buy"),  # The paper's example.
        ("What was bought by Sarah from the shop?", "bought"),
        ("What did Sarah want to buy from the shop?", "buy"),
    ],
)
def test_arguments(frames, text, trigger):
    roles = {"Buyer": "Sarah", "Goods": "What", "Seller": "shop"}
    assert frames(text)[trigger] == ("Commerce_buy", roles)


@pytest.mark.parametrize(
    "text", ["I like the hat that Sarah bought.", "I like the hat Sarah bought."]
)
def test_a_relative_clause_reaches_its_noun(frames, text):
    assert frames(text)["bought"][1] == {"Buyer": "Sarah", "Goods": "hat"}


@pytest.mark.parametrize(
    ("text", "trigger", "name"),
    [
        ("She made him cry.", "made", "Causation"),
        ("She made a cake.", "made", "Intentionally_create"),
        ("Tom got a new bike.", "got", "Getting"),
        ("Tom got to the station.", "got", "Arriving"),
        ("Tom took his coat off.", "took", "Undressing"),
        ("The party took place.", "took", "Event"),
        ("Tom came to the park.", "came", "Arriving"),  # Not "come to", which is waking up.
        ("They left on Monday.", "Monday", "Calendric_unit"),
    ],
)
def test_context_chooses_the_frame(frames, text, trigger, name):
    assert frames(text)[trigger][0] == name


@pytest.mark.parametrize(
    ("text", "triggers"),
    [
        ("Sarah has a hat.", {"has", "hat"}),
        ("Sarah has to eat.", {"eat"}),
        ("Sarah is going to eat.", {"eat"}),
        ("When did Bill eat?", {"eat"}),
        ("Tom took a walk.", {"walk"}),
        ("Tom ate in the living room.", {"ate", "room"}),
    ],
)
def test_function_words_names_and_parts_of_phrases_are_not_triggers(frames, text, triggers):
    assert set(frames(text)) == triggers


@pytest.mark.parametrize("own", [(), (Frame("Mine", 1),)])
def test_a_users_frames_are_kept(tiny_story, own):
    assert find_frames(replace(tiny_story, frames=own)).frames == own


def test_arguments_can_be_skipped(tiny_story):
    full = find_frames(tiny_story).frames
    assert Frame("Commerce_buy", 1, (("Buyer", 0), ("Goods", 3), ("Seller", 6))) in full
    bare = tuple(replace(frame, arguments=()) for frame in full)
    assert find_frames(tiny_story, arguments=False).frames == bare


def test_gold_trees_and_spacys_give_much_the_same_frames(ewt_file, annotator):
    gold = read_conllu(ewt_file, each_sentence=True)
    parsed = annotator.parse([document.text for document in gold], one_sentence=True)
    ours, theirs = (
        {
            (number, document.tokens[frame.trigger].start, frame.name)
            for number, document in enumerate(map(find_frames, documents))
            for frame in document.frames
        }
        for documents in (gold, parsed)
    )
    assert len(ours) > 1000
    assert len(ours & theirs) > 0.8 * max(len(ours), len(theirs))


def test_arguments_stay_in_their_triggers_sentence(ewt_file):
    count = 0
    for document in map(find_frames, read_conllu(ewt_file)):
        for frame in document.frames:
            [sentence] = [s for s in document.sentences if s.first <= frame.trigger < s.stop]
            assert all(sentence.first <= word < sentence.stop for _, word in frame.arguments)
            assert len(dict(frame.arguments)) == len(frame.arguments)
            count += len(frame.arguments)
    assert count > 1000


def test_the_lexicon_is_small_and_credited():
    folder = files("mc_latent.text.frames")
    assert len(folder.joinpath(LEXICON_FILE).read_bytes()) < 10**6
    assert "Creative Commons Attribution 3.0" in folder.joinpath("frame_lexicon.NOTICE").read_text()
