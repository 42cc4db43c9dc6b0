"""Stanza as the annotator, and Stanza's documents as input."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mc_latent.errors import InputError, import_extra
from mc_latent.text.conllu.words import ConlluWord, sentence_tokens, word_spans
from mc_latent.text.document import Document, Reference, Token
from mc_latent.text.fingerprint import fingerprint
from mc_latent.text.labels import universal_document
from mc_latent.text.names import parse_with_names
from mc_latent.text.outline import Outline

_REQUIRED = ("tokenize", "pos", "lemma", "depparse")
_SENTENCE_BREAK = "\n\n"


@dataclass(frozen=True)
class StanzaAnnotator:
    """Parses with Stanza models that are already on disk. It never uses the network.

    `processors` defaults to tokenize, pos, lemma and depparse, with mwt and ner if the language
    has them. List `coref` too, and its chains replace the pronoun rules.
    """

    language: str = "en"
    dir: str | Path | None = None
    package: str = "default"
    processors: str | None = None
    device: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.dir is not None:  # A checkpoint records it, and is loaded from other folders.
            object.__setattr__(self, "dir", str(Path(self.dir).expanduser().absolute()))

    @property
    def spec(self) -> dict[str, Any]:
        """Without the device, which belongs to the machine."""
        keys = ("language", "dir", "package", "processors")
        return {"kind": "stanza"} | {key: getattr(self, key) for key in keys}

    @cached_property
    def identity(self) -> str:
        release = ".".join(import_extra("stanza", "stanza").__version__.split(".")[:2])
        digest = hashlib.sha256("".join(sorted(map(fingerprint, self._models[1]))).encode())
        return f"stanza/{release}/{self.language}/{digest.hexdigest()[:16]}"

    def parse(self, texts: Sequence[str], *, one_sentence: bool = False) -> list[Document]:
        """Annotate each text. With `one_sentence`, as for questions and options, as one tree."""
        if not texts:
            return []
        return parse_with_names(partial(self._parse, one_sentence=one_sentence), texts)

    def _parse(self, texts: Sequence[str], one_sentence: bool) -> list[Document]:
        outlines = list(map(Outline, texts))
        prepared = list(map(_prepare, outlines))
        steps = [step for step in self._models[0] if step != "coref"]
        filled = [text for text, _ in prepared if text]
        docs = iter(self._pipeline.bulk_process(filled, processors=steps))
        # A question's pronouns mostly point outside it, and coreference is the slowest step.
        if "coref" in self._models[0] and not one_sentence:
            # In bulk, Stanza merges the documents and leaves the chains on the merged one.
            docs = (self._pipeline(doc, processors="coref") for doc in docs)
        return [
            _convert(next(docs), text, locate, one_sentence, outline)
            if read
            else Document(text, (), ())
            for text, outline, (read, locate) in zip(texts, outlines, prepared, strict=True)
        ]

    @cached_property
    def _folder(self) -> Path:
        return Path(self.dir or import_extra("stanza.resources.common", "stanza").DEFAULT_MODEL_DIR)

    @cached_property
    def _models(self) -> tuple[list[str], list[Path]]:
        """The processors to run, and the files that they load."""
        catalogue = import_extra("stanza.resources.common", "stanza")
        try:
            resources = catalogue.load_resources_json(str(self._folder))
            language = resources[self.language].get("alias", self.language)
            listed = resources[language]
        except (OSError, ValueError, KeyError) as error:
            raise self._missing(f"no Stanza models for {self.language!r}") from error
        steps = [*_REQUIRED, *(step for step in ("mwt", "ner") if step in listed)]
        if self.processors is not None:
            steps = [step.strip() for step in self.processors.split(",")]
        if lacking := [step for step in _REQUIRED if step not in steps]:
            raise InputError(f"Stanza's processors must include {', '.join(lacking)}")
        if unknown := [step for step in steps if step not in listed]:
            raise InputError(f"{self._folder}: Stanza has no {unknown[0]!r} for {language!r}")
        wanted = dict.fromkeys(steps, self.package)
        models = catalogue.maintain_processor_list(resources, language, None, wanted)
        if lacking := sorted(set(steps).difference(step for step, _ in models)):
            raise InputError(f"{self._folder}: package {self.package!r} has no {lacking[0]} model")
        models = catalogue.add_dependencies(resources, language, models)
        files = [
            self._folder / language / step / f"{package}.pt"
            for step, package in catalogue.flatten_processor_list(models)
            if package != "identity"
        ]
        if absent := [file for file in files if not file.is_file()]:
            raise self._missing(f"{absent[0].relative_to(self._folder)} is missing")
        return steps, files

    def _missing(self, cause: str) -> InputError:
        """`stanza.download` would leave out the transformers that some processors are built on."""
        options = {"dir": self.dir, "processors": self.processors, "package": self.package}
        given = "".join(f", {key}={value!r}" for key, value in options.items() if value)
        return InputError(
            f"{self._folder}: {cause}; "
            f'run python -c "import stanza; stanza.Pipeline({self.language!r}{given})"'
        )

    @cached_property
    def _pipeline(self) -> Any:
        stanza, (steps, _) = import_extra("stanza", "stanza"), self._models
        try:
            return stanza.Pipeline(
                self.language,
                dir=str(self._folder),
                package=self.package,
                processors=steps,
                device=self.device,
                download_method=None,
                logging_level="ERROR",
            )
        except Exception as error:  # Stanza passes on whatever torch or transformers raise.
            cause = " ".join(str(error).split())[:300]
            raise self._missing(f"Stanza cannot load its models: {cause}") from error


def from_stanza(doc: Any, *, one_sentence: bool = False) -> Document:
    """Convert a parsed `stanza.Document`, with its entities and coreference if it has them."""
    placed = (token.start_char is not None for token in doc.iter_tokens())
    if doc.text is not None and all(placed):
        return _convert(
            doc, doc.text, lambda token: (token.start_char, token.end_char), one_sentence
        )
    # A document made from trees has no text, so it is rebuilt.
    pieces, spans, length = [], {}, 0
    for token in doc.iter_tokens():
        spans[id(token)] = (length, length + len(token.text))
        pieces.append(token.text + token.spaces_after)
        length += len(pieces[-1])
    return _convert(doc, "".join(pieces).rstrip(), lambda token: spans[id(token)], one_sentence)


_Locate = Callable[[Any], tuple[int, int]]
"""From a Stanza token to its offsets in the user's text."""


def _prepare(outline: Outline) -> tuple[str, _Locate]:
    """The text as Stanza should read it: a blank line ends a sentence, and a wrapped one not."""
    plain, spans = outline.text, list(outline.spans())
    starts = [0, *accumulate(end - start + len(_SENTENCE_BREAK) for start, end in spans)]

    def locate(token: Any) -> tuple[int, int]:
        block = bisect_right(starts, token.start_char) - 1
        shift = spans[block][0] - starts[block]
        return outline.to_original(token.start_char + shift, token.end_char + shift)

    return _SENTENCE_BREAK.join(plain[a:b].replace("\n", " ") for a, b in spans), locate


def _convert(
    doc: Any, text: str, locate: _Locate, one_sentence: bool, outline: Outline | None = None
) -> Document:
    tokens: list[Token] = []
    firsts = []
    for number, sentence in enumerate(doc.sentences, 1):
        words = []
        for token in sentence.tokens:
            start, end = locate(token)
            spans = word_spans(text[start:end], start, [word.text for word in token.words])
            for word, span in zip(token.words, spans, strict=True):
                place = f"Stanza document, sentence {number}, word {word.id}"
                labels = word.lemma, word.upos, word.xpos, word.feats, word.head, word.deprel
                words.append(ConlluWord(place, span, *labels, token.ner))
        firsts.append(len(tokens))
        tokens += sentence_tokens(words, len(tokens))
    document = universal_document(text, tokens, one_sentence=one_sentence, outline=outline)
    # Without coreference and with no chain found, `doc.coref` is equally empty.
    if all(word.coref_chains is None for word in doc.iter_words()):
        return document
    found = {r.pronoun: r for chain in doc.coref for r in _references(chain, tokens, firsts)}
    return replace(document, references=tuple(found[pronoun] for pronoun in sorted(found)))


def _references(chain: Any, tokens: list[Token], firsts: list[int]) -> Iterator[Reference]:
    """Point each pronoun of a chain at the chain's first name, or failing that its first noun."""
    pronouns, phrases = [], []
    for mention in chain.mentions:
        if isinstance(mention.start_word, tuple):  # A dropped pronoun, which has no token.
            continue
        first = firsts[mention.sentence]
        span = range(first + mention.start_word, first + mention.end_word)
        tops = [index for index in span if tokens[index].head not in span]
        head = next((index for index in tops if tokens[index].pos != "PUNCT"), tops[0])
        joined = [i for i in span if tokens[i].head == head and tokens[i].relation == "conj"]
        if tokens[head].tag.startswith("PRP") and not joined:
            pronouns.append(head)
        else:
            phrases.append((head, *joined))
    if phrases:
        referents = min(phrases, key=lambda heads: (tokens[heads[0]].pos != "PROPN", heads))
        yield from (Reference(pronoun, referents) for pronoun in pronouns)
