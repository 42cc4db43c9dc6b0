"""Who says "I" and who is called "you", in quotations and in the turns of a dialogue."""

from collections.abc import Iterator
from dataclasses import dataclass

from mc_latent.text.coreference.entities import Entity
from mc_latent.text.coreference.words import PRONOUNS, SPEECH_VERBS
from mc_latent.text.document import Document
from mc_latent.text.tree import Tree

_QUOTES = frozenset('"“”')
_LONGEST_LABEL = 3
_REACH = 40
"""How many tokens from a quotation its speaker or hearer may stand."""


@dataclass(frozen=True)
class Utterance:
    """`tokens[first:stop]`, and the word that labels or attributes them, if any."""

    first: int
    stop: int
    speaker: int | None
    verb: int | None = None

    @property
    def is_turn(self) -> bool:
        return self.speaker is not None and self.verb is None


def find_utterances(document: Document, tree: Tree) -> list[Utterance]:
    """The turns of a dialogue, if this is one; otherwise the quotations."""
    if turns := _turns(document):
        return turns
    spans = list(_quotations(document))
    edges = [(0, 0), *spans, (len(document.tokens), 0)]
    return [
        _attribute(tree, first, stop, before[1], after[0])
        for before, (first, stop), after in zip(edges, spans, edges[2:], strict=False)
    ]


def resolve_speakers(
    tree: Tree, utterances: list[Utterance], mentions: dict[int, Entity]
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each first- and second-person pronoun that is spoken, with its referents."""
    labels = {
        tree.tokens[u.speaker].lemma: u.speaker
        for u in reversed(utterances)
        if u.is_turn and u.speaker is not None
    }
    voices = {label: Entity((word,), "person") for label, word in reversed(labels.items())}
    speaker = hearer = None
    previous_stop = 0
    for utterance in utterances:
        last_speaker, last_hearer = speaker, hearer
        narration = range(utterance.first - 1, max(previous_stop, utterance.first - _REACH) - 1, -1)
        if utterance.speaker is None:
            actors = (mentions.get(i) for i in narration if tree.relations[i] == "nsubj")
            actor = next((e for e in actors if e and e.kind != "thing"), None)
            speaker = actor or (last_speaker if narration else last_hearer)
        elif utterance.is_turn:
            speaker = voices[tree.tokens[utterance.speaker].lemma]
        else:
            speaker = mentions.get(utterance.speaker)
        earlier = [last_speaker, last_hearer] if len(narration) < _REACH // 2 else []
        nearby = range(utterance.first - 1, max(utterance.first - 2 * _REACH, -1), -1)
        candidates = [
            *(mentions.get(word) for word in _addressed(tree, utterance)),
            *earlier,
            *(voices.values() if len(voices) == 2 else map(mentions.get, nearby)),
        ]
        hearer = next((e for e in candidates if e and e is not speaker and e.kind != "thing"), None)
        persons = {"i": [speaker], "you": [hearer], "we": [speaker, hearer] if speaker else []}
        for word in range(utterance.first, utterance.stop):
            if tree.tokens[word].pos == "PRON":
                entities = persons.get(PRONOUNS.get(tree.tokens[word].spelling.lower(), ""), [])
                if heads := {head for entity in entities if entity for head in entity.heads}:
                    yield word, tuple(sorted(heads))
        previous_stop = utterance.stop


def is_vocative(tree: Tree, word: int) -> bool:
    """A name set off by punctuation: "Come here, Rex!"."""
    tokens = tree.tokens
    if not tokens[word].text.istitle() or tokens[word].relation == "conj":
        return False
    first = min([word, *tree.dependents(word, "compound")])
    opened = first == 0 or tokens[first - 1].pos in ("PUNCT", "INTJ")
    return opened and word + 1 < len(tokens) and tokens[word + 1].pos == "PUNCT"


def _addressed(tree: Tree, utterance: Utterance) -> list[int]:
    words = [word for word in range(utterance.first, utterance.stop) if is_vocative(tree, word)]
    if utterance.verb is not None:
        words += tree.dependents(utterance.verb, "iobj", "obj", "obl")
    return words


def _turns(document: Document) -> list[Utterance]:
    """Sentences that open with a label and a colon, if the text opens so and another follows."""
    tokens, colons = document.tokens, []
    for sentence in document.sentences:
        for index in range(sentence.first, min(sentence.first + _LONGEST_LABEL, sentence.stop - 1)):
            initial = tokens[index].text[0]
            if not (initial.isalpha() if index == sentence.first else initial.isupper()):
                break
            if tokens[index + 1].text == ":":
                colons.append((sentence.first, index + 1))
    if len(colons) < 2:
        return []
    stops = [first for first, _ in colons[1:]] + [len(tokens)]
    return [Utterance(c + 1, stop, c - 1) for (_, c), stop in zip(colons, stops, strict=True)]


def _quotations(document: Document) -> Iterator[tuple[int, int]]:
    """Spacing tells an opening mark from a closing one, so one stray mark upsets no others."""
    text, first = document.text, None
    for index, token in enumerate(document.tokens):
        if token.text in _QUOTES:
            before, after = text[token.start - 1 : token.start], text[token.end : token.end + 1]
            opens = after.isalnum() or (first is None and not before.strip())
            if not opens and first is not None:
                yield first, index + 1
            first = index if opens else None


def _attribute(tree: Tree, first: int, stop: int, floor: int, ceiling: int) -> Utterance:
    """Look for "Tom said," before the quotation, then for "said Tom" after it."""
    tokens = tree.tokens
    before = range(first - 1, max(floor, first - _REACH) - 1, -1)
    after = range(stop, min(ceiling, stop + 6))
    is_closed = tokens[stop - 2].text == "." and stop < len(tokens) and tokens[stop].text.istitle()
    for side in (before, () if is_closed else after):
        for verb in side:
            if tokens[verb].text in (".", "!", "?"):
                break
            speaks = tokens[verb].lemma in SPEECH_VERBS and tokens[verb].pos == "VERB"
            if speaks and (speaker := _subject(tree, verb, first, stop)) is not None:
                return Utterance(first, stop, speaker, verb)
    return Utterance(first, stop, None)


def _subject(tree: Tree, verb: int, first: int, stop: int) -> int | None:
    if tree.tokens[verb - 1].text in _QUOTES:  # "said Tom", "said the old man"
        following = range(verb + 1, min(verb + 6, len(tree.tokens)))
        heads = (w for w in following if tree.relations[w] not in ("compound", "nmod:poss"))
        return next((w for w in heads if tree.tokens[w].pos in ("NOUN", "PROPN", "PRON")), None)
    subject = tree.subject(verb)
    return None if subject is None or first <= subject < stop else subject
