"""The lexicon's senses, and each annotated target placed on its parse."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from mc_latent.text.document import Token
from mc_latent.text.frames.context import WORD_CLASSES, Candidate, Context
from mc_latent.text.frames.lexicon import Lexicon, Sense
from scripts.framenet.corpus import Corpus, Span, Unit

_FUNCTION_WORDS = {"a", "an", "at", "by", "for", "in", "of", "on", "out", "the", "to", "up", "-"}
_EVENT_ENDINGS = ("ion", "ment", "ance", "ence")


@dataclass(frozen=True)
class Instance:
    """An annotated target."""

    source: str
    context: Context
    trigger: int
    sense: int
    found: list[Candidate]
    """What `find_frames` would choose among, from the parser's lemma and tag."""
    given: list[Candidate]
    """The senses of the annotated word or phrase, as in published evaluations."""
    roles: dict[int, str]
    """The frame element that each argument's head word fills."""


def build_inventory(corpus: Corpus) -> tuple[Lexicon, list[Instance]]:
    """A lexicon with no weights or roles yet, and the instances to learn them from."""
    units = [unit for _, unit in sorted(corpus.units.items()) if _word_class(unit)]
    senses, words, phrases = [], {}, {}
    for number, unit in enumerate(units):
        before, head, after = _split(unit)
        senses.append(Sense(unit.frame, _word_class(unit), before=before, after=after))
        index = phrases if before or after else words
        for word_class in _classes(unit, is_phrase=index is phrases):
            key = f"{head}.{word_class}"
            index[key] = (*index.get(key, ()), number)
    lexicon = Lexicon(1, senses, words, phrases, _event_nouns(units))
    return lexicon, list(_instances(corpus, units, lexicon))


def _word_class(unit: Unit) -> str:
    """Empty for prepositions and other function words. FrameNet's idioms are verb phrases."""
    word_class = "v" if unit.word_class == "idio" else unit.word_class
    return word_class if word_class in WORD_CLASSES.values() else ""


def _split(unit: Unit) -> tuple[tuple[str, ...], str, tuple[str, ...]]:
    """The words before the head, the head and those after, cut at hyphens as parsers do."""
    lexemes = [re.sub(r"_?\(.*", "", word.lower()).replace("_", " ") for word in unit.words]
    parts = [re.findall(r"-|'s\b|[^-\s']+", lexeme) for lexeme in lexemes]
    words = [word for part in parts for word in part]
    head = sum(map(len, parts[: unit.head + 1])) - 1
    if _word_class(unit) == "v":
        head = head if "-" in parts[0] else 0
    elif words[head] in _FUNCTION_WORDS or words[head] == "'s":
        head = words.index(max(words, key=len))
    return tuple(words[:head]), words[head], tuple(words[head + 1 :])


def _classes(unit: Unit, *, is_phrase: bool) -> list[str]:
    """The tags under which the head counts. Only capitalised units, such as Monday, match names."""
    word_class = _word_class(unit)
    classes = ["n", "a", "adv", "num"] if is_phrase and word_class != "v" else [word_class]
    return classes + ["name"] * (word_class == "n" and unit.words[0][0].isupper())


def _event_nouns(units: list[Unit]) -> frozenset[str]:
    """Nouns that share a frame with the verb that they come from."""
    single = [(unit.frame, unit.words[0], unit.word_class) for unit in units if not unit.words[1:]]
    verbs = {(frame, word) for frame, word, word_class in single if word_class == "v"}
    stems = {(frame, word[:4]) for frame, word in verbs}
    return frozenset(
        word
        for frame, word, word_class in single
        if word_class == "n"
        and (
            (frame, word) in verbs or (word.endswith(_EVENT_ENDINGS) and (frame, word[:4]) in stems)
        )
    )


def _instances(corpus: Corpus, units: list[Unit], lexicon: Lexicon) -> Iterator[Instance]:
    numbers = {unit.id: number for number, unit in enumerate(units)}
    namesakes = defaultdict(list)
    for number, unit in enumerate(units):
        namesakes[_split(unit), _word_class(unit)].append(Candidate(number))
    for sample in corpus.samples:
        context, tokens = Context(sample.parsed, lexicon), sample.parsed.tokens
        for target in sample.targets:
            inside = [index for span in target.spans for index in _inside(tokens, span)]
            if target.unit not in numbers or not inside:
                continue
            unit = corpus.units[target.unit]
            words = _split(unit)
            named = [i for i in inside if words[1] in (tokens[i].lemma, tokens[i].text.lower())]
            trigger = named[0] if named else _head(tokens, inside)
            roles = {
                _head(tokens, filler): role
                for role, span in target.elements
                if (filler := [index for index in _inside(tokens, span) if index not in inside])
            }
            found, given = context.candidates(trigger), namesakes[words, _word_class(unit)]
            yield Instance(sample.source, context, trigger, numbers[unit.id], found, given, roles)


def _inside(tokens: tuple[Token, ...], span: Span) -> list[int]:
    return [i for i, token in enumerate(tokens) if token.start < span[1] and span[0] < token.end]


def _head(tokens: tuple[Token, ...], indices: list[int]) -> int:
    """The first content word whose own head lies outside."""
    tops = [index for index in indices if tokens[index].head not in indices]
    minor = ("punct", "det", "case", "mark", "cc", "aux", "cop")
    return next((index for index in tops if tokens[index].relation not in minor), tops[0])
