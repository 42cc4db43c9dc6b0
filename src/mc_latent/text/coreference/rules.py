"""Pronoun resolution by rules, in one pass over the passage.

Every mention raises its entity's salience by an amount that depends on its grammatical role, and
salience fades with each sentence. A pronoun takes the most salient entity that agrees with it and
that syntax allows. Gender comes from nouns, titles, first names and earlier pronouns.
"""

from msgspec.structs import replace

from mc_latent.text.coreference.constraints import (
    ACTIVE_ROLES,
    agreement,
    barred_words,
    favoured_words,
    is_pleonastic,
    name_given,
)
from mc_latent.text.coreference.entities import Entity, find_entities
from mc_latent.text.coreference.speech import Utterance, find_utterances, resolve_speakers
from mc_latent.text.coreference.words import PRONOUNS
from mc_latent.text.document import Document, Reference
from mc_latent.text.tree import Tree

_ROLE_WEIGHTS = {
    "nsubj": 1.0,
    "nsubj:pass": 1.0,
    "obj": 0.6,
    "iobj": 0.6,
    "nmod:poss": 0.5,
    "nmod": 0.3,
    "obl:agent": 0.7,
    "root": 0.3,
}
_OTHER_ROLE_WEIGHT = 0.4
_EMBEDDED_SUBJECT_WEIGHT = 0.7
_QUOTED_WEIGHT = 0.2
_SAME_UTTERANCE_BONUS = 0.3
_COORDINATION_WEIGHT = 1.3
_PAIR_WEIGHT = 0.7
_REPETITION_WEIGHT = 0.25
_FADING = 0.4
_SAME_OWNER_BONUS = 0.7
_LAST_OWNER_BONUS = 0.3
_OWNER_FADING = 0.8
_LEAST_SCORE_OF_IT = 0.05
_REMEMBERED = 20
"""Only so many of the latest entities are candidates, which keeps the time linear."""


def resolve_pronouns(document: Document) -> Document:
    """Fill `references`, unless the parser or the user already has."""
    if document.references is not None:
        return document
    tree = Tree(document.tokens)
    utterances = find_utterances(document, tree)
    discourse = _Discourse(tree, utterances)
    for number, sentence in enumerate(document.sentences):
        discourse.sentence = number
        for word in range(sentence.first, sentence.stop):
            discourse.read(word)
    referents = {word: discourse.mentions[word].heads for word in discourse.resolved}
    referents.update(resolve_speakers(tree, utterances, discourse.mentions))
    references = tuple(Reference(*pair) for pair in sorted(referents.items()))
    return replace(document, references=references)


class _Discourse:
    """What a reader has in mind, word by word."""

    def __init__(self, tree: Tree, utterances: list[Utterance]) -> None:
        self.tree = tree
        self.mentions = find_entities(tree)
        self.utterances = {word: u for u in utterances for word in range(u.first, u.stop)}
        self.resolved: list[int] = []
        self.characters: dict[Entity, None] = {}
        self.things: dict[Entity, None] = {}
        """The latest of each, oldest first: apart, so that a list of things evicts no character."""
        self.groups: dict[int, Entity] = {}
        """Coordinations, by their first conjunct."""
        self.bearers: dict[Entity, Entity] = {}
        """For a name given later ("his name was Rex"), the entity that was given it."""
        self.owners: dict[tuple[str, str], Entity] = {}
        """Whose the last "his mother" was, and under the noun "", the last "his" anything."""
        self.sentence = 0

    def read(self, word: int) -> None:
        token = self.tree.tokens[word]
        if token.pos == "PRON" and (person := PRONOUNS.get(token.spelling.lower())):
            entity = self._resolve(word, person)
            if entity:
                self.resolved.append(word)
            if entity and token.relation == "nmod:poss":
                self.owners[person, ""] = self.owners[person, self._owned(word)] = entity
            if entity and person in ("he", "she"):
                entity.likely_gender = person
                entity.kind = "creature" if entity.kind == "thing" else entity.kind
        else:
            entity = self._entity(word)
        if entity:
            self.mentions[word] = entity
            self._notice(entity, word)
            self._learn_name(entity, word)
            if token.relation == "conj" and token.head in self.mentions:
                self._coordinate(token.head, entity)

    def _entity(self, word: int | None) -> Entity | None:
        entity = None if word is None else self.mentions.get(word)
        return entity and self.bearers.get(entity, entity)

    def _salience(self, entity: Entity) -> float:
        return entity.salience * _FADING ** (self.sentence - entity.sentence)

    def _notice(self, entity: Entity, word: int) -> None:
        tree = self.tree
        role = tree.heads[word] if tree.relations[word] in ("conj", "appos") else word
        weight = _ROLE_WEIGHTS.get(tree.relations[role], _OTHER_ROLE_WEIGHT)
        if tree.relations[role].startswith("nsubj"):
            entity.acts |= tree.tokens[tree.heads[role]].pos == "VERB"
            if tree.relations[tree.heads[role]] not in ("root", "conj"):
                weight = _EMBEDDED_SUBJECT_WEIGHT
        if word in self.utterances and entity.kind != "thing":
            weight *= _QUOTED_WEIGHT
        # Repetition counts for little: a new subject takes over from an old protagonist.
        lesser, greater = sorted((self._salience(entity), weight))
        entity.salience, entity.sentence = greater + _REPETITION_WEIGHT * lesser, self.sentence
        entity.latest = word
        self._forget(entity)
        recent = self.things if entity.kind == "thing" else self.characters
        recent[entity] = None
        if len(recent) > _REMEMBERED:
            del recent[next(iter(recent))]

    def _forget(self, entity: Entity) -> None:
        self.things.pop(entity, None)
        self.characters.pop(entity, None)

    def _learn_name(self, entity: Entity, word: int) -> None:
        name = self._entity(name_given(self.tree, word))
        if name and name.named and not entity.named and not entity.plural:
            self.bearers[name] = entity
            entity.heads, entity.named = name.heads, True
            entity.likely_gender = entity.likely_gender or name.likely_gender
            entity.kind = name.kind if entity.kind == "thing" else entity.kind

    def _coordinate(self, first: int, member: Entity) -> None:
        earlier = self.groups.get(first) or self.mentions[first]
        if first in self.groups:
            self._forget(earlier)
        kind = member.kind if earlier.kind == "thing" else earlier.kind
        self.groups[first] = group = _group([earlier, member], kind)
        self._notice(group, first)
        group.salience *= _COORDINATION_WEIGHT

    def _resolve(self, word: int, person: str) -> Entity | None:
        tree = self.tree
        if person in ("i", "we", "you") or (person == "it" and is_pleonastic(tree, word)):
            return None
        utterance = self.utterances.get(word)
        others = [*barred_words(tree, word), utterance.speaker if utterance else None]
        barred = {self._entity(other) for other in others}
        barred.update(self.groups.get(other) for other in others if other is not None)
        bonuses = self._bonuses(word, person)
        name = self._entity(name_given(tree, word))
        relation = tree.relations[word]
        best, best_score = None, _LEAST_SCORE_OF_IT if person == "it" else 1e-9
        for entity in (*self.things, *self.characters, *bonuses):
            if (fit := agreement(entity, person, relation)) and entity not in barred:
                salience = self._salience(entity) + bonuses.get(entity, 0.0)
                if entity.kind != "thing" and person != "it":  # Characters stay in mind.
                    salience += 0.06 if entity.named else 0.03
                if utterance and entity.latest >= utterance.first and entity.kind != "thing":
                    salience += _SAME_UTTERANCE_BONUS
                if name and entity.named:  # What is being named has no name yet.
                    fit *= 0.1
                if fit * salience >= best_score:
                    best, best_score = entity, fit * salience
        if person == "they":  # As an object it more often means things than two characters.
            return self._pair(barred, best_score * (1 if relation in ACTIVE_ROLES else 3)) or best
        return best

    def _bonuses(self, word: int, person: str) -> dict[Entity, float]:
        tree, bonuses = self.tree, {}
        if tree.relations[word] == "nmod:poss":
            # A story goes on saying "his mother" and "his father" from the same point of view.
            opens_clause = tree.relations[tree.heads[word]].startswith("nsubj")
            for noun, bonus in (
                ("", _LAST_OWNER_BONUS * opens_clause),
                (self._owned(word), _SAME_OWNER_BONUS),
            ):
                if owner := self.owners.get((person, noun)):
                    bonuses[owner] = bonus * _OWNER_FADING ** (self.sentence - owner.sentence)
        for other, bonus in favoured_words(tree, word):
            group = self.groups.get(other) if other is not None and person == "they" else None
            if entity := group or self._entity(other):
                bonuses[entity] = bonuses.get(entity, 0.0) + bonus
        return bonuses

    def _owned(self, possessive: int) -> str:
        return self.tree.tokens[self.tree.heads[possessive]].lemma

    def _pair(self, barred: set[Entity | None], score_to_beat: float) -> Entity | None:
        """ "Tom met Sue. They ...": the two characters most in mind, as salient as the lesser."""
        characters = [
            entity for entity in self.characters if len(entity.heads) == 1 and not entity.collective
        ]
        pair = sorted((e for e in characters if e not in barred), key=self._salience)[-2:]
        if len(pair) < 2 or pair[1].plural:
            return None
        wins = _PAIR_WEIGHT * self._salience(pair[0]) > score_to_beat
        return _group(pair, "person") if wins else None


def _group(members: list[Entity], kind: str) -> Entity:
    heads = sorted({head for member in members for head in member.heads})
    return Entity(tuple(heads[:_REMEMBERED]), kind, plural=True)
