"""What a pronoun can stand for, by agreement and by its own sentence's structure."""

import re

from mc_latent.text.coreference.entities import NAMING_VERBS, Entity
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


_ARGUMENTS = ("obj", "iobj", "obl", "obl:agent")
_SUBJECTS = ("nsubj", "nsubj:pass")
_PLACES = frozenset({"with", "behind", "around", "near", "beside", "under", "above"})
_DEEPEST = 6


def barred_words(tree: Tree, pronoun: int) -> list[int | None]:
    """Words that it cannot corefer with: "Tom saw him" and "he saw Tom" each speak of two."""
    token = tree.tokens[pronoun]
    head, relation = token.head, token.relation
    if _is_reflexive(token.spelling):
        return []
    if tree.dependents(pronoun, "cop"):  # "A spider was on it."
        return [tree.subject(pronoun)] if tree.dependents(pronoun, "case") else []
    if relation in ("nmod:poss", "nmod", "conj"):
        return [head]
    barred: list[int | None] = [*tree.dependents(pronoun, "conj")]
    if relation in _ARGUMENTS:
        cases = tree.dependents(pronoun, "case")
        is_place = any(tree.tokens[case].lemma in _PLACES for case in cases)
        if not (is_place and tree.dependents(head, "obj")):  # "She took it with her."
            barred += _with_conjuncts(tree, tree.subject(head))
        barred += tree.dependents(head, "obj", "iobj")
    elif relation in _SUBJECTS:
        if token.text.lower() in ("him", "her", "them"):  # "Tom helped him climb."
            barred += _with_conjuncts(tree, _subject_above(tree, head))
        below = tree.dependents(head, *_ARGUMENTS)
        for clause in tree.dependents(head, "xcomp", "ccomp"):
            below += tree.dependents(clause, *_SUBJECTS, *_ARGUMENTS)
        below += [owner for word in below for owner in tree.dependents(word, "nmod:poss")]
        barred += [word for word in below if word > pronoun]
    return barred


def favoured_words(tree: Tree, pronoun: int) -> list[tuple[int | None, float]]:
    """Words that it is likely to corefer with, each with a bonus to its salience."""
    token = tree.tokens[pronoun]
    if token.head < 0:
        return []
    head = tree.tokens[token.head]
    if _is_reflexive(token.spelling):
        return [(_subject_above(tree, pronoun), 5.0)]
    if token.relation == "nmod:poss":
        partner = head.head if head.relation == "conj" else None  # "Tom and his dog"
        subject = _subject_above(tree, pronoun)
        if subject is not None and subject > pronoun:  # Only "On his way, Tom ..." looks ahead.
            looks_ahead = head.relation == "obl" and tree.tokens[subject].pos == "PROPN"
            subject = subject if looks_ahead else None
        return [(partner, 1.0), (subject, 0.8)]
    if token.relation in _ARGUMENTS and (subject := tree.subject(token.head)) is not None:
        return [
            (owner, 0.4) for owner in tree.dependents(subject, "nmod:poss")
        ]  # "Al's dad saw him."
    if token.relation in _SUBJECTS and head.relation in ("advcl", "ccomp", "conj", "acl:relcl"):
        subject = _subject_above(tree, token.head)
        if head.relation == "ccomp" and tree.tokens[head.head].lemma == "ask":
            subject = next(iter(tree.dependents(head.head, "obj", "iobj")), subject)
        if subject is not None and subject < pronoun:
            return [(subject, 0.3)]
        if subject is not None and head.relation == "advcl" and tree.tokens[subject].pos == "PROPN":
            return [(subject, 0.8)]  # "When he woke, Tom ..."
    return []


def name_given(tree: Tree, word: int) -> int | None:
    """The name in "her name was Kim", "the dog's name is Rex" or "they called him Rex"."""
    token = tree.tokens[word]
    head = tree.tokens[token.head]
    if token.relation == "nmod:poss" and head.lemma == "name" and head.relation == "nsubj":
        return head.head
    if token.relation in ("obj", "nsubj:pass") and head.lemma in NAMING_VERBS:
        return next(iter(tree.dependents(token.head, "xcomp")), None)
    return None


def _is_reflexive(pronoun: str) -> bool:
    return pronoun.lower().endswith(("self", "selves"))


def _with_conjuncts(tree: Tree, word: int | None) -> list[int]:
    return [] if word is None else [word, *tree.dependents(word, "conj")]


def _subject_above(tree: Tree, word: int) -> int | None:
    """The subject of the nearest clause that holds the word."""
    for _ in range(_DEEPEST):
        if (word := tree.heads[word]) < 0:
            break
        if (subject := tree.subject(word)) is not None:
            return subject
    return None
