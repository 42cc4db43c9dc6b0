"""Puts an option into the gap of a wh-question."""

from dataclasses import dataclass

from mc_latent.text.hypothesis.draft import Draft
from mc_latent.text.hypothesis.template import LINKING_VERBS, Template
from mc_latent.text.tree import AUXILIARIES, NOMINAL, SUBJECTS, VERBAL

_CONTENT = frozenset({"NOUN", "PROPN", "VERB", "ADJ", "NUM"})
_PERSONAL = frozenset({"he", "she", "it", "they", "him", "her", "them"})
_ATTRIBUTES = frozenset({"kind", "type", "sort", "color", "colour", "flavor", "size", "shape"})
_MOTION = frozenset(
    {"go", "come", "travel", "move", "walk", "run", "drive", "fly", "take", "bring"}
)
_CLAUSAL = {"obl": "advcl", "nmod": "acl", "nsubj": "csubj"}
_CLAUSE_LINKS = {"way": "in that", "sense": "in that", "respect": "in that", "reason": "because"}
"""What replaces the preposition of "in what way" or "for what reason" before a clause."""
_MODIFIERS = ("advcl", "obl", "obl:unmarked", "advmod", "parataxis")


@dataclass(frozen=True)
class Filler:
    """An option's words within a draft, and their root."""

    words: list[int]
    root: int


def graft(template: Template, draft: Draft, answer: Filler) -> None:
    """Complete `draft`, a copy of the template's, with an answer that it already holds."""
    tokens, slot = draft.tokens, template.slot
    verb = draft.heads[slot]
    bare_what = template.focus.word == "what" and template.focus.noun is None
    asks = tokens[verb].lemma if bare_what and verb >= 0 and template.preposition is None else ""
    clause = is_clause(draft, answer)
    is_event = clause or tokens[answer.root].pos == "VERB"
    if clause and _repeats_question(template, draft, answer):
        _restate(template, draft, answer, template.predicate)
    elif (asks in ("happen", "occur") and is_event) or (
        asks == "do" and clause and verb == template.predicate
    ):
        _restate(template, draft, answer, verb)
    elif asks == "do" and (clause or _is_action(draft, answer, verb)):
        _replace_do(template, draft, answer, verb)
    elif not clause and (noun := _modified_noun(template, draft, answer)) is not None:
        _modify(template, draft, answer, noun)
    else:
        _substitute(template, draft, answer, clause)


def is_clause(draft: Draft, answer: Filler) -> bool:
    """Whether the answer is a sentence that could stand alone."""
    subjects = draft.dependents(answer.root, *SUBJECTS)
    if not subjects or _opens_with_link(draft, answer):
        return False
    is_finite = draft.tokens[answer.root].tag != "VBG"
    return is_finite or bool(draft.dependents(answer.root, *AUXILIARIES))


def fill(draft: Draft, slot: int, gap: list[int], answer: Filler) -> None:
    """Say the answer in place of the words in `gap`, of which `slot` is the highest."""
    if draft.is_predication(answer.root) and draft.tokens[slot].pos != "VERB":
        has_subject = bool(draft.dependents(answer.root, *SUBJECTS))
        clausal = _CLAUSAL | {"obj": "ccomp" if has_subject else "xcomp"}
        draft.relations[slot] = clausal.get(draft.relations[slot], draft.relations[slot])
        is_copular = bool(draft.dependents(slot, "cop"))
        for word in draft.dependents(slot, "case", "nsubj", "compound"):
            subject = "nsubj:outer" if is_copular else "nsubj"
            draft.relations[word] = "mark" if draft.relations[word] == "case" else subject
    draft.promote(answer.root, slot, "dep")
    draft.put_after(gap[-1], answer.words)
    draft.drop(gap)


def _opens_with_link(draft: Draft, answer: Filler) -> bool:
    """Whether it brings its own preposition or conjunction: "in a park", "because it rained"."""
    first = answer.words[0]
    token = draft.tokens[first]
    is_link = token.tag in ("IN", "TO", "WRB", "WP") or token.lemma == "so"
    return is_link and (
        not draft.dependents(answer.root, *SUBJECTS) or draft.heads[first] == answer.root
    )


def _is_action(draft: Draft, answer: Filler, do: int) -> bool:
    """Out of context a parser takes "Dance" for a noun; after "to do" it is a verb."""
    first = draft.tokens[answer.words[0]]
    is_bare = draft.tokens[do].tag == "VB" and first.tag == "NN"
    return draft.tokens[answer.root].pos == "VERB" or first.pos in VERBAL or is_bare


def _lemmas(draft: Draft, words: list[int]) -> set[str]:
    return {draft.tokens[word].lemma for word in words if draft.tokens[word].pos in _CONTENT}


def _repeats_question(template: Template, draft: Draft, answer: Filler) -> bool:
    asked = _lemmas(draft, [word for word in draft.order if word not in template.focus.phrase])
    said = _lemmas(draft, answer.words)
    predicate, root = draft.tokens[template.predicate], draft.tokens[answer.root]
    if template.focus.word == "why":
        gives_reason = draft.dependents(answer.root, "advcl")
        return predicate.lemma == root.lemma and bool(gives_reason)
    if template.predicate == template.slot:
        return bool(draft.dependents(answer.root, "cop")) or asked <= said
    return predicate.lemma == root.lemma or (len(asked) > 1 and asked <= said)


def _restate(template: Template, draft: Draft, answer: Filler, verb: int) -> None:
    """The answer is the clause. The question adds what its pronouns mean and what it leaves out."""
    root, words = answer.root, answer.words
    draft.drop({*template.focus.phrase, template.preposition})
    asked = [word for word in draft.children[verb] if word in draft.order]
    marked = {draft.tokens[c].lemma: word for word in asked for c in draft.dependents(word, "case")}
    subject = next((w for w in asked if draft.relations[w] in ("nsubj", "nsubj:pass")), None)
    # "What happened to the kite?" "It fell." "What did she do with the kite?" "She sold it."
    meanings: list[tuple[int | None, tuple[str, ...]]] = []
    meanings.append((marked.get("to") if subject is None else subject, SUBJECTS))
    if subject is not None and draft.tokens[verb].lemma == "do":
        meanings.append((marked.get("with", marked.get("to")), ("obj",)))
    for meaning, relations in meanings:
        if meaning is not None:
            words = _spell_out(draft, Filler(words, root), meaning, relations)
    said = _lemmas(draft, words)
    kept = set(draft.order) - set(draft.subtree(verb)) - set(words)
    takes_object = draft.tokens[verb].lemma != "do" and not draft.dependents(root, "obj")
    for modifier in draft.dependents(verb, *_MODIFIERS, *["obj"] * takes_object):
        phrase = [word for word in draft.subtree(modifier) if word in draft.order]
        if not _lemmas(draft, phrase) <= said:
            kept.update(phrase)
            draft.attach(modifier, root, draft.relations[modifier])
    draft.attach(root, draft.heads[verb], draft.relations[verb])
    leading = [word for word in draft.order if word in kept and word < verb]
    draft.order = [*leading, *words, *(w for w in draft.order if w in kept and w > verb)]


def _spell_out(draft: Draft, answer: Filler, meaning: int, relations: tuple[str, ...]) -> list[int]:
    """The answer's words, with a phrase of the question for a pronoun or a missing subject."""
    words, own = answer.words, draft.dependents(answer.root, *relations)
    if not own and relations == SUBJECTS:
        start, stop, relation = 0, 0, "nsubj"
    elif own and own[0] in words and draft.tokens[own[0]].lemma in _PERSONAL:
        start = words.index(own[0])
        stop, relation = start + 1, draft.relations[own[0]]
    else:
        return words
    draft.drop(draft.dependents(meaning, "case"))
    phrase = set(draft.subtree(meaning))
    draft.attach(meaning, answer.root, relation)
    return [*words[:start], *(word for word in draft.order if word in phrase), *words[stop:]]


def _replace_do(template: Template, draft: Draft, answer: Filler, verb: int) -> None:
    """ "What did she want to do?" + "Go home" -> "She wanted to go home"."""
    root = answer.root
    opening = draft.dependents(root, *SUBJECTS, "aux", "mark")
    unsaid = {word for head in opening for word in draft.subtree(head)}
    if any(draft.tokens[child].lemma == "not" for child in draft.children[root]):
        unsaid -= set(draft.dependents(root, "aux"))
    elif draft.tokens[root].pos == "VERB" and not draft.dependents(root, "aux:pass"):
        draft.conjugate(root, draft.tokens[verb].tag)
    draft.drop(template.focus.phrase)
    words = [word for word in answer.words if word not in unsaid]
    fill(draft, verb, [verb], Filler(words, root))


def _modified_noun(template: Template, draft: Draft, answer: Filler) -> int | None:
    """The noun that the answer only describes: "pink" for "What dress", "two" for "How many"."""
    focus, tokens = template.focus, draft.tokens
    if focus.noun is None:
        return None
    nouns = [w for w in focus.phrase[1:] if tokens[w].pos == "NOUN"]
    things = [
        w for w in nouns if tokens[w].lemma not in _ATTRIBUTES and draft.relations[w] != "compound"
    ]
    if not things or tokens[things[0]].lemma in _lemmas(draft, answer.words):
        return None
    pos = tokens[answer.root].pos
    if focus.word == "how":
        describes = pos != "NOUN" or len(answer.words) == 1
    else:
        is_colour = tokens[focus.phrase[1]].lemma in ("color", "colour")
        describes = focus.word == "whose" or pos == "ADJ" or is_colour
    return things[0] if describes and not _opens_with_link(draft, answer) else None


def _modify(template: Template, draft: Draft, answer: Filler, noun: int) -> None:
    tokens, phrase, words = draft.tokens, template.focus.phrase, answer.words
    if noun != template.slot:
        draft.promote(noun, template.slot, "compound")
    asking = [phrase[0]]
    for word in phrase[1 : phrase.index(noun)]:
        if tokens[word].lemma not in _ATTRIBUTES | {"many", "much", "of"}:
            break
        asking.append(word)
    if template.focus.word == "how" and tokens[asking[-1]].lemma == "of":
        asking.pop()  # "Two of the boys".
    relation = {"how": "nummod", "whose": "nmod:poss"}.get(template.focus.word or "", "amod")
    draft.attach(answer.root, noun, relation)
    if relation == "nmod:poss" and tokens[words[-1]].tag not in ("POS", "PRP$"):
        words = [*words, draft.new_word("'s", "PART", "POS", answer.root, "case")]
    draft.put_after(asking[-1], words)
    draft.drop(asking)


def _substitute(template: Template, draft: Draft, answer: Filler, clause: bool) -> None:
    slot, gap, words, root = template.slot, list(template.focus.phrase), answer.words, answer.root
    is_verbal = draft.is_predication(root)
    link = _link(template, draft, answer, clause)
    if template.preposition is not None and (link or draft.tokens[words[0]].tag in ("IN", "TO")):
        draft.drop([template.preposition])
    if link:
        pos, relation = ("SCONJ", "mark") if is_verbal or clause else ("ADP", "case")
        words = [
            *(draft.new_word(word, pos, "IN", root, relation) for word in link.split()),
            *words,
        ]
    if (
        not is_verbal
        and draft.relations[slot] == "obl"
        and draft.tokens[root].pos in ("ADJ", "ADV")
    ):
        draft.relations[slot] = "xcomp" if draft.tokens[root].pos == "ADJ" else "advmod"
    fill(draft, slot, gap, Filler(words, root))


def _link(template: Template, draft: Draft, answer: Filler, clause: bool) -> str:
    """The preposition or conjunction that neither the question nor the answer supplies."""
    if template.preposition is not None and clause and template.focus.noun is not None:
        return _CLAUSE_LINKS.get(draft.tokens[template.focus.noun].lemma, "")
    if template.preposition is not None or _opens_with_link(draft, answer):
        return ""
    word, root = template.focus.word, draft.tokens[answer.root]
    verb = draft.tokens[max(draft.heads[template.slot], 0)].lemma
    is_predicate = template.slot == template.predicate
    if word == "why":
        return "because of" if root.pos in NOMINAL and not clause else "because"
    if clause and word in ("when", "where", "how") and len(template.focus.phrase) == 1:
        return "where" if word == "where" else "when"
    if clause:
        return "that"
    if word == "how" and len(template.focus.phrase) == 1:
        is_means = root.tag == "VBG" or root.pos == "NOUN"
        return "by" if is_means and verb not in LINKING_VERBS and not is_predicate else ""
    if word == "where" and root.pos in NOMINAL and draft.tokens[answer.words[0]].lemma != "home":
        return "to" if verb in _MOTION and not is_predicate else "in"
    if word == "when" or draft.relations[template.slot] == "obl":
        if root.pos == "PROPN" and root.lemma.endswith("day"):
            return "on"
        return "at" if root.entity == "TIME" and draft.tokens[answer.words[0]].pos == "NUM" else ""
    return ""
