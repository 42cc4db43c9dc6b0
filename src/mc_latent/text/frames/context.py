"""What a tree says about a possible trigger: its senses, its context and its arguments' paths.

The lexicon's weights are learned through this same code: rebuild the lexicon after changing it.
"""

from collections.abc import Iterator

from msgspec import Struct

from mc_latent.text.document import Document, Token
from mc_latent.text.frames.lexicon import Lexicon, Sense

WORD_CLASSES = {"VERB": "v", "NOUN": "n", "PROPN": "name", "ADJ": "a", "ADV": "adv", "NUM": "num"}

_LIGHT_VERBS = frozenset({"do", "give", "have", "make", "take"})
_FUNCTION_RELATIONS = frozenset({"aux", "aux:pass", "case", "cc", "cop", "det", "mark", "punct"})
_NOT_ARGUMENTS = _FUNCTION_RELATIONS | {"compound:prt", "conj", "discourse", "expl", "parataxis"}
_PHRASE_PARTS = frozenset({"compound:prt", "advmod", "obj", "obl", "xcomp"})
_SHARES_SUBJECT = frozenset({"advcl", "conj", "xcomp"})
_MODIFIES_HEAD = frozenset({"acl", "acl:relcl", "advmod", "amod", "compound", "nummod"})
_TIME_FRAMES = frozenset({"Calendric_unit", "Measure_duration"})
_PEOPLE = frozenset({"i", "me", "you", "he", "him", "she", "her", "we", "us", "who", "whom"})
# Questions are rare in FrameNet, so a wh-word shares what is learned about its answers.
_ADVERB_KINDS = (
    dict.fromkeys(("where", "here", "there", "somewhere", "home", "outside", "inside"), "place")
    | dict.fromkeys(("when", "then", "now", "later", "soon", "ago"), "time")
    | dict.fromkeys(("why", "therefore"), "reason")
)
_LONGEST_CONTROL_CHAIN = 3


class Candidate(Struct, frozen=True, gc=False):
    """A sense that fits. For a phrase, `link` says how its other words, `covers`, are tied on."""

    sense: int
    link: str = ""
    covers: tuple[int, ...] = ()


class Context:
    """One document's trees, arranged so that each question about a token takes constant time."""

    def __init__(self, document: Document, lexicon: Lexicon) -> None:
        self.tokens, self.lexicon = document.tokens, lexicon
        self.children: list[list[int]] = [[] for _ in self.tokens]
        self.subjects: dict[int, int] = {}
        self.objects: dict[int, int] = {}
        self.markers: dict[int, str] = {}
        self.passives: set[int] = set()
        for index, token in enumerate(self.tokens):
            if token.head < 0:
                continue
            self.children[token.head].append(index)
            if token.relation in ("nsubj", "nsubj:pass"):
                self.subjects[token.head] = index
            elif token.relation == "obj":
                self.objects[token.head] = index
            elif token.relation in ("case", "mark"):
                self.markers.setdefault(token.head, token.lemma)
            elif token.relation == "aux:pass":
                self.passives.add(token.head)

    def candidates(self, index: int) -> list[Candidate]:
        """The senses that the token could have here: none for a function word or a name."""
        token = self.tokens[index]
        word_class = WORD_CLASSES.get(token.pos)
        if word_class is None or token.entity == "PERSON" or token.tag == "WRB":
            return []
        if word_class == "v" and self._is_auxiliary(index):
            return []
        key, words = f"{token.lemma}.{word_class}", self.lexicon.words
        numbers = () if word_class == "v" and self._is_light(index) else words.get(key, ())
        # "Glasses" is a word of its own, and parsers take "scared" for a verb or an adjective.
        if (word_class != "v" or token.tag == "VBN") and token.text.lower() != token.lemma:
            numbers += words.get(
                f"{token.text.lower()}.{'a' if word_class == 'v' else word_class}", ()
            )
        found = list(map(Candidate, numbers))
        if key in self.lexicon.phrases:
            found += self._phrases(index, self.lexicon.phrases[key])
        return found

    def features(self, index: int) -> list[str]:
        """The context by which a sense is chosen, without repeats."""
        tokens = self.tokens
        token = tokens[index]
        features = [token.tag, f"^{self._path(index)}"]
        if token.head >= 0:
            features.append(f"^={tokens[token.head].lemma}")
            if token.relation in _MODIFIES_HEAD:
                features += [f"^~{kind}" for kind in self._kinds(tokens[token.head])]
        if index not in self.objects and token.pos == "VERB":
            features.append("-obj")
        for child in self.children[index]:
            word = tokens[child]
            if word.relation in ("punct", "cc"):
                continue
            features.append(f"={word.lemma}")
            if word.relation not in _FUNCTION_RELATIONS:
                path = self._path(child)
                features.append(path)
                features += [f"{word.relation}~{kind}" for kind in self._kinds(word)]
        if index + 1 < len(tokens):
            features.append(f">{tokens[index + 1].lemma}")
        if index:
            features.append(f"<{tokens[index - 1].lemma}")
        return list(dict.fromkeys(features))

    def arguments(self, index: int) -> Iterator[tuple[str, int]]:
        """The path to each word that could head one of the trigger's arguments, and that word."""
        tokens, token = self.tokens, self.tokens[index]
        is_relative = token.relation == "acl:relcl"
        for child in self.children[index]:
            word = tokens[child]
            if word.relation in _NOT_ARGUMENTS or word.lemma == "not":
                continue
            if is_relative and word.pos in ("PRON", "DET") and word.tag in ("WDT", "WP"):
                yield self._active_path(child), token.head
                is_relative = False
            elif word.relation == "advmod" and word.lemma in _ADVERB_KINDS:
                yield f"advmod@{_ADVERB_KINDS[word.lemma]}", child
            else:
                yield self._active_path(child) + "@time" * self._is_time(word), child
        if is_relative:  # "The hat she bought" has no pronoun to show the noun's place.
            if index not in self.objects:
                yield "obj", token.head
        elif token.relation in _MODIFIES_HEAD - {"acl:relcl"} and token.head >= 0:
            yield f"^{token.relation}" + ":pass" * (token.tag == "VBN"), token.head
        elif (subject := self._shared_subject(index)) is not None:
            yield "obj" if self._is_passive(index) else "nsubj", subject

    def _shared_subject(self, index: int) -> int | None:
        """As in "Sarah wanted to buy", "told Sarah to buy" and "Sarah came and bought"."""
        if index in self.subjects or self.tokens[index].pos not in ("VERB", "ADJ"):
            return None
        for _ in range(_LONGEST_CONTROL_CHAIN):
            token = self.tokens[index]
            if token.relation not in _SHARES_SUBJECT:
                break
            index = token.head
            if token.relation == "xcomp" and index in self.objects:
                return self.objects[index]
            if index in self.subjects:
                return self.subjects[index]
        return None

    def _is_auxiliary(self, index: int) -> bool:
        """Also those that parsers tag as verbs: a bare "did", "has to", "going to", "used to"."""
        token = self.tokens[index]
        if token.lemma == "be" or (token.lemma == "do" and index not in self.objects):
            return True
        if token.lemma != "have" and token.text.lower() not in ("going", "used"):
            return False
        return index not in self.objects and any(
            self.tokens[child].relation == "xcomp" and self.markers.get(child) == "to"
            for child in self.children[index]
        )

    def _is_light(self, index: int) -> bool:
        """In "took a walk", the noun evokes the frame."""
        return (
            self.tokens[index].lemma in _LIGHT_VERBS
            and index in self.objects
            and self.tokens[self.objects[index]].lemma in self.lexicon.event_nouns
        )

    def _phrases(self, index: int, numbers: tuple[int, ...]) -> Iterator[Candidate]:
        """A verb's other words may stand apart from it; those of other phrases may not."""
        parts = self._phrase_parts(index) if self.tokens[index].pos == "VERB" else {}
        for number in numbers:
            sense = self.lexicon.senses[number]
            if sense.before or sense.word_class != "v":
                if covers := self._adjacent(index, sense):
                    yield Candidate(number, "adjacent", covers)
            elif sense.after[0] in parts and all(word in parts for word in sense.after):
                covers = tuple(parts[word] for word in sense.after)
                yield Candidate(number, self.tokens[covers[0]].relation, covers)

    def _phrase_parts(self, verb: int) -> dict[str, int]:
        """Words that could complete the verb: its particles, complements and their markers."""
        parts = {}
        for child in self.children[verb]:
            if self.tokens[child].relation in _PHRASE_PARTS:
                for below in self.children[child]:
                    if self.tokens[below].relation in ("case", "mark", "det"):
                        parts[self.tokens[below].lemma] = below
                parts[self.tokens[child].lemma] = parts[self.tokens[child].text.lower()] = child
        return parts

    def _adjacent(self, index: int, sense: Sense) -> tuple[int, ...]:
        first, stop = index - len(sense.before), index + 1 + len(sense.after)
        if first < 0 or stop > len(self.tokens):
            return ()
        places = (*range(first, index), *range(index + 1, stop))
        for place, word in zip(places, sense.before + sense.after, strict=True):
            if word != self.tokens[place].lemma and word != self.tokens[place].text.lower():
                return ()
        return places

    def _path(self, index: int) -> str:
        """The relation to the head, with any preposition or complementizer: "obl/from"."""
        token, marker = self.tokens[index], self.markers.get(index)
        if token.relation == "compound:prt":
            marker = token.lemma
        return f"{token.relation}/{marker}" if marker else token.relation

    def _active_path(self, index: int) -> str:
        """The path that the word would have if its clause were in the active voice."""
        path = self._path(index)
        if path in ("obl:agent/by", "obl/by") and self._is_passive(self.tokens[index].head):
            return "nsubj"
        return "obj" if path == "nsubj:pass" else path

    def _is_passive(self, index: int) -> bool:
        return self.tokens[index].tag == "VBN" and (
            index in self.passives or self.tokens[index].relation == "acl"
        )

    def _kinds(self, token: Token) -> list[str]:
        """What sort of thing a word names: its entity type, or the frames that it can evoke."""
        if token.entity:
            return [token.entity]
        if token.pos != "NOUN":
            return ["PERSON" if token.lemma in _PEOPLE else token.pos]
        senses = self.lexicon.senses
        return [senses[number].frame for number in self.lexicon.words.get(f"{token.lemma}.n", ())]

    def _is_time(self, token: Token) -> bool:
        if not token.relation.startswith("obl"):
            return False
        return token.entity in ("DATE", "TIME") or not _TIME_FRAMES.isdisjoint(self._kinds(token))
