"""The lexicon's builder, on a model-written miniature in FrameNet's format."""

import gzip

import msgspec
import pytest

from mc_latent.text import frames
from mc_latent.text.frames.lexicon import Lexicon
from scripts.build_frame_lexicon import main
from scripts.framenet.corpus import read_corpus

NAMESPACE = 'xmlns="http://framenet.icsi.berkeley.edu"'
UNITS = {1: ("Hurrying", "Runner", "Goal"), 2: ("Managing", "Boss", "Business")}


def sentence(unit, subject, rest):
    text = f"{subject} ran {rest} ."
    _, first, second = UNITS[unit]

    def label(name, part):
        start = text.index(part)
        return f'<label name="{name}" start="{start}" end="{start + len(part) - 1}"/>'

    return f"""<sentence><text>{text}</text><annotationSet luID="{unit}">
        <layer rank="1" name="Target">{label("Target", "ran")}</layer>
        <layer rank="1" name="FE">{label(first, subject)}{label(second, rest)}
        <label name="Source" itype="DNI"/></layer></annotationSet></sentence>"""


@pytest.fixture
def framenet(tmp_path):
    def write(name, tag, content, attributes=""):
        (path := tmp_path / f"{name}.xml").parent.mkdir(exist_ok=True)
        path.write_text(f"<{tag} {NAMESPACE} {attributes}>{content}</{tag}>")

    for unit, (frame, *roles) in UNITS.items():
        content = "".join(f'<FE name="{role}"/>' for role in roles)
        content += f"""<lexUnit ID="{unit}" POS="V"><sentenceCount annotated="1"/>
            <lexeme order="1" name="run"/></lexUnit>"""
        write(f"frame/{frame}", "frame", content, f'name="{frame}"')
    write("lu/lu1", "lexUnit", sentence(1, "Ann", "to the park"))  # Repeats a document's.
    write("lu/lu2", "lexUnit", sentence(2, "They", "a farm"))
    for name in ("Ann", "Tom", "Kim"):
        hurrying = sentence(1, name, "to the park") + sentence(1, name, "to a door")
        write(f"fulltext/{name}", "fullTextAnnotation", hurrying + sentence(2, name, "the shop"))
    return tmp_path


def test_documents_sentences_do_not_return_as_exemplars(framenet):
    exemplars = [sample.text for sample in read_corpus(framenet).samples if not sample.source]
    assert exemplars == ["They ran a farm ."]


def test_a_built_lexicon_labels_new_sentences(framenet, annotator, monkeypatch):
    main([str(framenet), "--output", str(output := framenet / "lexicon.gz")])
    lexicon = msgspec.json.decode(gzip.decompress(output.read_bytes()), type=Lexicon)
    monkeypatch.setattr(frames, "shipped_lexicon", lambda: lexicon)
    documents = annotator.parse(["We ran to school.", "We ran a hotel."])
    assert [(f.name, f.arguments) for d in documents for f in frames.find_frames(d).frames] == [
        ("Hurrying", (("Runner", 0), ("Goal", 3))),
        ("Managing", (("Boss", 0), ("Business", 3))),
    ]


def test_cross_validation_reports_the_baseline_too(framenet, capsys):
    main([str(framenet), "--folds", "3"])
    table = capsys.readouterr().out
    assert "| word given, all, most frequent | 9 | 66.7 |" in table
    assert "| word given, all, by context | 9 | 100.0 |" in table
