import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mc_latent.text.normalization import normalize


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("an oﬃce ﬂoor", "an office floor"),
        ("pump\xadkin, pu\u200cmp\u2060kin, \ufeffpump\u200bkin", "pumpkin, pumpkin, pumpkin"),
        ("Rene\u0301e", "Renée"),
        ("Ｎｏ．１，𝐛𝐨𝐥𝐝", "No.1,bold"),
        ("a pump-\nkin, a pump\xad\r\n  kin", "a pumpkin, a pumpkin"),
        ("the mito-\nchondria", "the mitochondria"),
        ("well-\nknown ice-\ncream, twenty-\none", "well-known ice-cream, twenty-one"),
        ("my son-in-\nlaw, Anglo-\nSaxon, B-\n52", "my son-in-law, Anglo-Saxon, B-52"),
        ("−5 in 1990–95, 12\u202f000", "-5 in 1990-95, 12,000"),
    ],
)
def test_typography_is_removed(written, read):
    assert normalize(written).text == read


@pytest.mark.parametrize(
    "text",
    ["10² and 1½ of H₂O", "He ran--\nand fell.", "Bring:\n- tea\n- milk", "👩\u200d🚀 ❤\ufe0f"],
)
def test_meaning_is_kept(text):
    assert normalize(text).text == text


WORDS = {"ﬁg": "fig", "e\u0301te\u0301": "été", "be-\nhind": "behind", "o\xadak": "oak", "a": "a"}


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(sorted(WORDS)), max_size=8))
def test_offsets_lead_both_ways(words):
    text = " \u200b".join(words)
    clean = normalize(text)
    assert clean.text == " ".join(WORDS[word] for word in words)
    start = place = 0
    for word in words:
        written, read = (start, start + len(word)), (place, place + len(WORDS[word]))
        assert (clean.from_original(*written), clean.to_original(*read)) == (read, written)
        start, place = written[1] + 2, read[1] + 1
