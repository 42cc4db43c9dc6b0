"""FrameNet 1.7's XML as plain data, and a bounded sample of its sentences, parsed."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import msgspec
from msgspec import Struct
from tqdm import tqdm

from mc_latent.text.document import Document

Span = tuple[int, int]

EXEMPLARS = 12
"""Sentences kept for each verb and each ambiguous word; a quarter as many for the rest."""
EXEMPLAR_CHARACTERS = 140


class Unit(Struct, frozen=True):
    """A lexical unit: one sense of a word or phrase."""

    id: int
    frame: str
    words: tuple[str, ...]
    head: int
    word_class: str
    exemplars: int


class Target(Struct, frozen=True):
    """An annotated use of a unit, and the character spans of its frame elements."""

    unit: int
    spans: tuple[Span, ...]
    elements: tuple[tuple[str, Span], ...]


class Sample(Struct):
    """A sentence of the full-text document `source`, or an exemplar if `source` is empty."""

    source: str
    text: str
    targets: tuple[Target, ...]
    parsed: Document | None = None


class Corpus(Struct):
    units: dict[int, Unit]
    elements: dict[str, list[str]]
    """Each frame's elements."""
    samples: list[Sample]


def read_corpus(folder: Path) -> Corpus:
    """All units and full-text sentences, and a seeded choice of short exemplar sentences."""
    units, elements = {}, {}
    for path in sorted((folder / "frame").glob("*.xml")):
        frame = ElementTree.parse(path).getroot()
        name = frame.attrib["name"]
        elements[name] = [element.attrib["name"] for element in frame.iterfind("{*}FE")]
        for node in frame.iterfind("{*}lexUnit"):
            if node.get("status") != "Problem":
                units[int(node.attrib["ID"])] = _read_unit(node, name)
    samples = [
        sample
        for path in sorted((folder / "fulltext").glob("*.xml"))
        for sample in _read_samples(path, path.stem)
    ]
    # The units' files repeat the full-text sentences, which would leak into held-out folds.
    full_text = {_letters(sample.text) for sample in samples}
    senses = Counter((unit.words, unit.word_class) for unit in units.values())
    for unit in tqdm([unit for unit in units.values() if unit.exemplars], desc="Reading"):
        found = [
            sample
            for sample in _read_samples(folder / "lu" / f"lu{unit.id}.xml", "", unit.id)
            if len(sample.text) <= EXEMPLAR_CHARACTERS and _letters(sample.text) not in full_text
        ]
        random.Random(unit.id).shuffle(found)
        important = unit.word_class == "v" or senses[unit.words, unit.word_class] > 1
        samples += found[: EXEMPLARS if important else EXEMPLARS // 4]
    return Corpus(units, elements, [sample for sample in samples if sample.targets])


def parsed_corpus(folder: Path, cache: Path | None) -> Corpus:
    """Read and parse the corpus, or load the result from `cache`."""
    from mc_latent.text.spacy_annotator import SpacyAnnotator

    if cache and cache.exists():
        return msgspec.msgpack.decode(cache.read_bytes(), type=Corpus)
    corpus, annotator, step = read_corpus(folder), SpacyAnnotator(), 500
    for first in tqdm(range(0, len(corpus.samples), step), desc="Parsing"):
        batch = corpus.samples[first : first + step]
        documents = annotator.parse([sample.text for sample in batch], one_sentence=True)
        for sample, document in zip(batch, documents, strict=True):
            sample.parsed = document
    if cache:
        cache.write_bytes(msgspec.msgpack.encode(corpus))
    return corpus


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def _read_unit(node: ElementTree.Element, frame: str) -> Unit:
    lexemes = sorted(node.iterfind("{*}lexeme"), key=lambda lexeme: int(lexeme.get("order", 0)))
    word_class = node.attrib["POS"].lower()
    heads = [index for index, lexeme in enumerate(lexemes) if lexeme.get("headword") == "true"]
    return Unit(
        id=int(node.attrib["ID"]),
        frame=frame,
        words=tuple(lexeme.attrib["name"] for lexeme in lexemes),
        head=heads[0] if heads else 0 if word_class == "v" else len(lexemes) - 1,
        word_class=word_class,
        exemplars=int(node.find("{*}sentenceCount").attrib["annotated"]),
    )


def _read_samples(path: Path, source: str, unit: int | None = None) -> Iterator[Sample]:
    for sentence in ElementTree.parse(path).iterfind(".//{*}sentence"):
        targets = tuple(
            Target(int(annotation.get("luID", unit)), spans, _labels(annotation, "FE"))
            for annotation in sentence.iterfind("{*}annotationSet")
            if (spans := tuple(span for _, span in _labels(annotation, "Target")))
        )
        yield Sample(source, sentence.findtext("{*}text", ""), targets)


def _labels(annotation: ElementTree.Element, layer: str) -> tuple[tuple[str, Span], ...]:
    """A layer's labels, less the null instantiations, which have no offsets."""
    return tuple(
        (label.attrib["name"], (int(label.attrib["start"]), int(label.attrib["end"]) + 1))
        for label in annotation.iterfind(f"{{*}}layer[@name='{layer}'][@rank='1']/{{*}}label")
        if "start" in label.attrib and "end" in label.attrib
    )
