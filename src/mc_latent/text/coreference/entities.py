"""The people, creatures and things that a passage mentions, and what it says of them."""

from dataclasses import dataclass

from mc_latent.text.coreference import words
from mc_latent.text.document import Token
from mc_latent.text.tree import Tree

_NOT_CHARACTERS = frozenset({"GPE", "LOC", "FAC", "DATE", "TIME", "EVENT", "NORP", "LANGUAGE"})
NAMING_VERBS = ("name", "call")


@dataclass(eq=False, slots=True)
class Entity:
    """Something that a pronoun may stand for."""

    heads: tuple[int, ...]
    """What references to it point at: its name if it has one; several for "Tom and Sue"."""
    kind: str
    """ "person", "creature" or "thing"."""
    plural: bool = False
    collective: bool = False
    named: bool = False
    gender: str = ""
    """ "he" or "she", when the passage says so: "aunt", "Mr.", "himself"."""
    likely_gender: str = ""
    """The same, going by a first name or by earlier pronouns."""
    latest: int = -1
    """The word that last mentioned it."""
    acts: bool = False
    """Whether it has been the subject of a verb so far."""
    salience: float = 0.0
    sentence: int = 0
    """Where it was last mentioned, and so where `salience` was last brought up to date."""


def find_entities(tree: Tree) -> dict[int, Entity]:
    """The entity of each noun that heads a phrase. Nouns with the same lemma share one."""
    names = _names(tree)
    descriptions = {name: _descriptions(tree, name, names) for name in names}
    describing = {noun for nouns in descriptions.values() for noun in nouns}
    mentions: dict[int, Entity] = {}
    known: dict[tuple[str, str], Entity] = {}
    for index in range(len(tree.tokens)):
        is_name = index in names
        if not (is_name or _is_common_noun(tree, index)) or index in describing:
            continue
        key = _key(tree, index, is_name)
        entity = known.get(key) or (_same_person(known, key) if is_name else None)
        if entity is None or (entity.named and not is_name and _is_another(tree, index)):
            entity = known[key] = _new_entity(tree, index, is_name)
        mentions[index] = entity
        for noun in descriptions.get(index, ()):
            _describe(entity, tree.tokens[noun].lemma)
            mentions[noun] = known[_key(tree, noun, False)] = entity
        _observe(entity, tree, index)
    return mentions


def _names(tree: Tree) -> set[int]:
    """The heads of names. Taggers take "Whiskers" for a common noun, so capitals count too."""
    tokens = tree.tokens
    nouns = [i for i, token in enumerate(tokens) if token.pos in ("NOUN", "PROPN")]
    spellings = {
        tokens[i].spelling
        for i in nouns
        if tokens[i].pos == "PROPN"
        or (i > 0 and tokens[i].text.istitle() and tokens[i - 1].pos != "PUNCT")
    }
    return {i for i in nouns if tokens[i].spelling in spellings and _heads_phrase(tokens[i])}


def _heads_phrase(token: Token) -> bool:
    return token.relation not in ("compound", "flat") and token.lemma not in words.EMPTY_NOUNS


def _is_common_noun(tree: Tree, index: int) -> bool:
    token = tree.tokens[index]
    return (token.pos == "NOUN" or token.lemma in words.GROUPS) and _heads_phrase(token)


def _modifiers(tree: Tree, index: int) -> list[str]:
    return [tree.tokens[word].lemma for word in tree.dependents(index, "compound", "flat")]


def _stated_gender(tree: Tree, index: int, is_name: bool) -> str:
    """ "Aunt Jo" and "the mother duck" are female, but "a girl's bicycle" is not."""
    lemmas = [tree.tokens[index].lemma]
    if is_name or lemmas[0] in words.CREATURES:
        lemmas += _modifiers(tree, index)
    return next((words.GENDERS[lemma] for lemma in lemmas if lemma in words.GENDERS), "")


def _key(tree: Tree, index: int, is_name: bool) -> tuple[str, str]:
    """Keeps dogs apart from a dog, and Mr. Lee from Mrs. Lee."""
    token = tree.tokens[index]
    if token.tag == "NNS" and not is_name:
        return token.lemma, "plural"
    return token.spelling.lower(), _stated_gender(tree, index, is_name)


def _same_person(known: dict[tuple[str, str], Entity], key: tuple[str, str]) -> Entity | None:
    """ "Ellen" is "Queen Ellen", whichever comes first."""
    name, gender = key
    for other in ("",) if gender else ("he", "she"):
        if (entity := known.get((name, other))) and (not gender or entity.gender in ("", gender)):
            entity.gender = entity.gender or gender
            return entity
    return None


def _is_another(tree: Tree, index: int) -> bool:
    """After "a dog named Rex", "the dog" is Rex but "another dog" is not."""
    signs = ("a", "an", "another", "other", "new", "every", "each", "one")
    return any(tree.tokens[child].lemma in signs for child in tree.children[index])


def _kind(lemma: str) -> str:
    return (
        "creature" if lemma in words.CREATURES else "person" if lemma in words.PEOPLE else "thing"
    )


def _new_entity(tree: Tree, index: int, is_name: bool) -> Entity:
    token = tree.tokens[index]
    entity = Entity((index,), _kind(token.lemma), plural=token.tag in ("NNS", "NNPS"))
    if token.lemma in words.GROUPS:
        entity.kind, entity.collective = "person", not entity.plural
    if not entity.plural:
        entity.gender = _stated_gender(tree, index, is_name)
    if is_name:
        entity.named = True
        names = words.first_names()
        parts = [*_modifiers(tree, index), token.spelling.lower()]
        entity.likely_gender = next((names[part] for part in parts if part in names), "")
        is_character = entity.gender or entity.likely_gender or token.entity == "PERSON"
        is_place = token.entity in _NOT_CHARACTERS and tree.tokens[index - 1].lemma in ("in", "at")
        is_bare = not is_place and not tree.dependents(index, "det")
        if is_character and is_bare and entity.kind == "thing":
            entity.kind, entity.plural = "person", False
        for title in _modifiers(tree, index):  # "Doctor Lee", "Farmer Joe"
            if entity.kind == "thing" and _kind(title) != "thing" and not entity.plural:
                entity.kind = _kind(title)
    return entity


def _observe(entity: Entity, tree: Tree, index: int) -> None:
    """A thing that speaks or wants, or a bare name that acts or owns, is a character."""
    token = tree.tokens[index]
    if entity.kind != "thing" or token.relation not in ("nsubj", "nmod:poss"):
        return
    is_bare_name = (
        entity.named and token.entity not in _NOT_CHARACTERS and not tree.dependents(index, "det")
    )
    if is_bare_name:
        entity.kind, entity.plural = "creature", False
    elif token.relation == "nsubj" and tree.tokens[token.head].lemma in words.MENTAL_VERBS:
        entity.kind = "creature"


def _describe(entity: Entity, lemma: str) -> None:
    entity.gender = entity.gender or words.GENDERS.get(lemma, "")
    entity.plural = False
    if _kind(lemma) != "thing":
        entity.kind = _kind(lemma)


def _descriptions(tree: Tree, name: int, names: set[int]) -> list[int]:
    """The singular nouns that say what a name names: "his dog, Rex", "Rex is a dog"."""
    tokens = tree.tokens
    token, nouns = tokens[name], tree.dependents(name, "appos")
    head = tokens[token.head]
    is_character = token.head >= 0 and _kind(head.lemma) != "thing"
    is_apposed = token.relation == "appos" and (is_character or not tree.dependents(name, "conj"))
    if is_apposed or (
        token.relation == "nsubj" and is_character and not tree.dependents(token.head, "case")
    ):
        nouns.append(token.head)
    elif token.relation in ("xcomp", "obj") and head.lemma in NAMING_VERBS:
        if head.relation in ("acl", "acl:relcl"):
            nouns.append(head.head)
        elif token.relation == "xcomp":
            nouns += tree.dependents(token.head, "nsubj:pass", "obj")
    elif tree.dependents(name, "cop") and not tree.dependents(name, "case"):  # "His son was Al."
        nouns += [n for n in tree.dependents(name, "nsubj") if _kind(tokens[n].lemma) != "thing"]
    elif name > 2 and tokens[name - 1].text == "," and tokens[name - 3].tag in ("PRP$", "POS"):
        # "Tom and his brother, Sam, ..." is often parsed as a list of three.
        is_listed = any(tokens[w].pos == "CCONJ" for w in range(name + 1, len(tokens))[:2])
        if _kind(tokens[name - 2].lemma) != "thing" and not is_listed:
            nouns.append(name - 2)
    nouns = [n for n in nouns if tokens[n].tag == "NN" and n not in names]
    has_epithet = name + 2 < len(tokens) and tokens[name + 1].text == "the"  # "Rex the Dog"
    if has_epithet and token.relation != "iobj" and _kind(tokens[name + 2].lemma) != "thing":
        nouns.append(name + 2)
    return [noun for noun in nouns if _heads_phrase(tokens[noun])]
