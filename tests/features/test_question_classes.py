import pytest

from mc_latent.data import Example
from mc_latent.features.extractor import Extractor
from mc_latent.features.question_classes import CLASS_TABLE, CLASSES, classify
from mc_latent.text.vectors import SpacyVectors


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("What did James not eat for dinner?", "soup", {"what", "negation"}),
        ("What did Jane do before she went home?", "She swam.", {"what", "temporal"}),
        ("What did Jane eat last night?", "soup", {"what", "temporal"}),
        ("Which character is mentioned in the story?", "Jane", {"which", "narrative"}),
        ("How many cats did Jane have?", "three", {"how", "numerical", "quantifier"}),
        ("To whom did Jane write?", "Tom", {"who"}),
        ("Who smiled when Jane did not come?", "Tom", {"who"}),
        ("Did Jane swim?", "yes", {"other"}),
    ],
)
def test_classes(annotator, text, option, expected):
    example = Example("Jane swam.", text, [option, "nothing"])
    (question,) = Extractor(annotator, SpacyVectors(), []).annotate([example])
    assert classify(question) == expected
    assert CLASS_TABLE.extract(question).tolist() == [[name in expected for name in CLASSES]]
