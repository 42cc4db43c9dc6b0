"""Whether a pronoun can stand for an entity, or for anything at all."""

import re

from mc_latent.text.coreference.entities import Entity
from mc_latent.text.coreference.words import IMPERSONAL
from mc_latent.text.tree import Tree

ACTIVE_ROLES = ("nsubj", "nsubj:pass", "nmod:poss")

# What follows an "it" that stands for nothing, as lemmas.
_IDIOMS = re.compile(
    r"(?:be|get) (?:\w+ )?(?:cold|hot|warm|nice|chilly|cool) (?:outside|out|there|in|now|today)\b"
    r"|(?:\w+ ){1,4}(?:dark|late)\b"
    r"|be (?:because|like to)|come to |(?:\w+ ){0,2}take (?:\w+ ){0,3}(?:long|to)\b"
)
_RAISING = frozenset({"seem", "appear", "look", "turn", "take", "feel", "happen"})


def agreement(entity: Entity, person: str, relation: str) -> float:
    """From 0 to 1: how well "he", "she", "it" or "they", in this role, fits the entity."""
    if person == "they":
        acts = relation in ACTIVE_ROLES
        if entity.collective:
            return 0.8 if acts else 0.4
        if not entity.plural:
            return 0.0
        return (0.3 if acts else 1.0) if entity.kind == "thing" else (1.0 if acts else 0.7)
    if entity.plural:
        return 0.0
    if person == "it":
        if entity.kind == "creature":
            return 0.1 if entity.named else 0.4 if entity.gender or entity.likely_gender else 1.0
        return 1.0 if entity.kind == "thing" else 0.3 * entity.collective
    if entity.collective or entity.gender not in ("", person):
        return 0.0
    if entity.kind == "thing":
        return 0.1 if entity.named else 0.02 * entity.acts
    if person in (entity.gender, entity.likely_gender):
        return 1.0
    if entity.likely_gender:
        return 0.04
    return 0.8 if entity.named else 0.5


def is_pleonastic(tree: Tree, it: int) -> bool:
    """ "It rained", "it was time", "it is hard to say", "it seems that"."""
    token = tree.tokens[it]
    if token.relation == "expl":
        return True
    following = " ".join(word.lemma for word in tree.tokens[it + 1 : it + 8])
    if token.relation == "obj":  # "She did it", "we made it home", "he loved it when ..."
        verb = tree.tokens[token.head].lemma
        arrives = verb == "make" and following.startswith(("to ", "home", "back"))
        enjoys = verb in ("love", "like", "hate") and following.startswith("when ")
        return verb == "do" or arrives or enjoys
    if token.relation != "nsubj":
        return False
    predicate = tree.tokens[token.head]
    complements = tree.dependents(token.head, "xcomp")
    if any(tree.tokens[word].lemma in IMPERSONAL for word in (token.head, *complements)):
        return True
    if _IDIOMS.match(following):
        return True
    clauses = [
        clause
        for clause in tree.dependents(token.head, "xcomp", "ccomp", "csubj", "advcl")
        if clause > token.head
        and tree.is_predication(clause)
        and (
            tree.relations[clause] != "advcl"
            or any(
                tree.tokens[mark].lemma in ("to", "that", "like")
                for mark in tree.dependents(clause, "mark")
            )
        )
    ]
    return bool(clauses) and (
        predicate.lemma in _RAISING or bool(tree.dependents(token.head, "cop"))
    )
