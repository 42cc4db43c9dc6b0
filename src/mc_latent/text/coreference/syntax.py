"""What a sentence's structure says about a pronoun, whatever was said before."""

from mc_latent.text.coreference.entities import NAMING_VERBS
from mc_latent.text.tree import Tree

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
