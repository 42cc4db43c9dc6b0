"""Turns a question into a statement with a gap: "What did Sarah buy?" -> "Sarah bought what"."""

from dataclasses import dataclass

from mc_latent.text.document import Document
from mc_latent.text.focus import Focus, is_auxiliary
from mc_latent.text.hypothesis.draft import Draft
from mc_latent.text.hypothesis.repair import fronted_preposition, predicate_of, repair
from mc_latent.text.tree import NOMINAL, SUBJECTS, VERBAL

LINKING_VERBS = frozenset({"feel", "look", "seem", "sound", "taste", "smell", "become", "act"})
_ADVERBS = frozenset({"where", "when", "why", "how"})
_FULL_FORMS = {"'s": "is", "’s": "is", "'re": "are", "’re": "are", "'ll": "will", "'d": "did"}
_TIMES = frozenset({"time", "day", "year", "month", "season", "way"})


@dataclass(frozen=True)
class Template:
    """A question in statement order, with its wh-phrase where the answer belongs."""

    draft: Draft
    focus: Focus
    slot: int
    """The wh-phrase's top word."""
    predicate: int
    """The word that heads the clause asked about."""
    preposition: int | None
    """The question's own preposition for the answer, fronted or stranded."""


def wh_template(question: Document, focus: Focus) -> Template:
    draft = _draft(question)
    phrase = list(focus.phrase)
    slot = draft.top(phrase)
    preposition = fronted_preposition(draft, focus)
    moved = phrase if preposition is None else [preposition, *phrase]
    draft.lower(moved[0])
    auxiliary = phrase[-1] + 1
    predicate = slot if draft.dependents(slot, "cop") else max(draft.heads[slot], 0)
    if auxiliary in draft.order and is_auxiliary(draft.tokens[auxiliary]):
        repair(draft, focus, slot, auxiliary)
        predicate = predicate_of(draft, auxiliary)
        if _uninvert(draft, auxiliary):
            if preposition is None and focus.word not in ("why", "when"):
                preposition = _stranded_preposition(draft, slot, predicate, auxiliary)
            if preposition is not None and preposition > slot:
                _rejoin(draft, slot, preposition)
                draft.put_after(preposition, phrase)
            else:
                adverbial = preposition is not None or _is_adverbial(draft, focus)
                draft.put_after(_gap(draft, focus, slot, auxiliary, adverbial), moved)
            predicate = predicate_of(draft, auxiliary)
            _undo_do_support(draft, auxiliary)
    return Template(draft, focus, slot, predicate, preposition)


def statement(question: Document, *, denied: bool = False) -> Draft:
    """A yes/no question as the statement that it asks about, or its denial. Others stay as is."""
    draft = _draft(question)
    tokens = draft.tokens
    openings = [w for w in draft.order if w == 0 or tokens[w - 1].text in (",", ".")]
    for auxiliary in openings:
        if is_auxiliary(tokens[auxiliary]) and _uninvert(draft, auxiliary):
            draft.drop(_negation(draft, auxiliary))  # "Didn't he go?" "Yes": he went.
            if denied:
                word = draft.new_word("not", "PART", "RB", predicate_of(draft, auxiliary), "advmod")
                draft.put_after(auxiliary, [word])
            _undo_do_support(draft, auxiliary)
            break
    return draft


def _draft(question: Document) -> Draft:
    draft = Draft()
    draft.order = draft.add(question, "question")
    return draft


def _negation(draft: Draft, auxiliary: int) -> list[int]:
    return [w for w in draft.order if w == auxiliary + 1 and draft.tokens[w].lemma == "not"]


def _uninvert(draft: Draft, auxiliary: int) -> bool:
    """Move an auxiliary behind its subject. False if no subject follows it."""
    tokens, predicate = draft.tokens, predicate_of(draft, auxiliary)
    group = [auxiliary, *_negation(draft, auxiliary)]
    subjects = [word for word in draft.dependents(predicate, *SUBJECTS) if word > group[-1]]
    if predicate > auxiliary and draft.relations[auxiliary] != "cop":
        # The subject is whatever stands between the auxiliary and the rest of the verb group.
        end = (
            min([predicate, *(w for w in draft.dependents(predicate, "cop") if w > auxiliary)]) - 1
        )
        while end > group[-1] and tokens[end].pos in ("ADV", "AUX", "PART"):
            end -= 1
    elif subjects:
        end = draft.last(subjects[0])
        if tokens[end].pos == "ADP" and end == draft.order[-1]:  # "What is the story about?"
            end -= 1
    else:
        return False
    if end <= group[-1] or end not in draft.order:
        return False
    spelling = tokens[auxiliary].text.lower()
    draft.respell(auxiliary, _FULL_FORMS.get(spelling, spelling))
    draft.put_after(end, group)
    return True


def _undo_do_support(draft: Draft, auxiliary: int) -> None:
    verb, token = draft.heads[auxiliary], draft.tokens[auxiliary]
    if token.lemma != "do" or draft.relations[auxiliary] != "aux":
        return
    around = (auxiliary + 1, *draft.children[verb])
    is_negated = any(word in draft.order and draft.tokens[word].lemma == "not" for word in around)
    if not is_negated and not draft.dependents(verb, "cop"):
        draft.conjugate(verb, {"did": "VBD", "does": "VBZ"}.get(token.text, "VBP"))
        draft.drop([auxiliary])


def _stranded_preposition(draft: Draft, slot: int, predicate: int, auxiliary: int) -> int | None:
    tokens = draft.tokens
    for word in range(auxiliary + 1, max(draft.order) + 1):
        if tokens[word].pos != "ADP" or word == predicate:
            continue
        following = tokens[min(word + 1, len(tokens) - 1)]
        is_doubled = following.tag == "IN" and tokens[word].lemma in ("of", "with", "for", "at")
        is_attached = draft.relations[word] in ("case", "mark", "fixed") or tokens[word].tag == "RP"
        has_object = following.pos in ("PROPN", "DET") or draft.dependents(word, "obl", "nmod")
        if draft.heads[word] == slot or is_doubled or not (is_attached or has_object):
            return word
    return None


def _rejoin(draft: Draft, slot: int, preposition: int) -> None:
    head = draft.heads[preposition]
    if draft.relations[preposition] == "case" and head != slot:
        head = draft.heads[head]  # In "play with in the park", it was given to the park.
    if head >= 0 and preposition not in draft.subtree(slot):
        draft.attach(slot, head, "nmod" if draft.tokens[head].pos in NOMINAL else "obl")
    if slot not in draft.subtree(preposition):
        draft.attach(preposition, slot, "case")


def _is_adverbial(draft: Draft, focus: Focus) -> bool:
    if focus.noun is None:
        return focus.word in _ADVERBS and draft.tokens[focus.phrase[-1]].lemma not in (
            "many",
            "much",
        )
    return draft.tokens[focus.noun].lemma in _TIMES


def _gap(draft: Draft, focus: Focus, slot: int, auxiliary: int, adverbial: bool) -> int:
    """The word after which the answer is said. Hangs the slot from the verb that it completes."""
    verb = predicate_of(draft, auxiliary)
    rest = [word for word in draft.order if word > focus.phrase[-1]]
    if verb == slot or verb not in rest:
        return max([auxiliary, *_negation(draft, auxiliary), *draft.dependents(slot, "cop")])
    if focus.word not in ("why", "when"):
        verb = _innermost_verb(draft, verb, slot, adverbial)
    if verb not in draft.subtree(slot):
        has_object = any(word != slot for word in draft.dependents(verb, "obj"))
        is_action = draft.tokens[verb].pos == "VERB" and not adverbial
        relation = ("xcomp" if has_object else "obj") if is_action else "obl"
        is_subject = draft.relations[slot] in SUBJECTS and draft.relations[verb] == "ccomp"
        draft.attach(slot, verb, "nsubj" if is_subject else relation)
        if is_subject and (clause := [w for w in rest if w in draft.subtree(verb)]) != rest:
            return rest[rest.index(clause[0]) - 1] if clause else rest[-1]
    if adverbial and not (focus.word == "how" and draft.tokens[verb].lemma in LINKING_VERBS):
        clauses = [] if focus.word in ("why", "when") else draft.dependents(verb, "advcl")
        clauses += [c for c in draft.dependents(verb, "conj") if draft.dependents(c, *SUBJECTS)]
        later = {word for head in clauses if head > verb for word in draft.subtree(head)}
        return next(
            (
                word
                for word in reversed(rest)
                if word not in later and draft.tokens[word].text != ","
            ),
            rest[-1],
        )
    before = {verb, auxiliary, *_negation(draft, auxiliary)}
    for head in draft.dependents(verb, "compound:prt", "iobj", "obj", "expl"):
        before.update(draft.subtree(head))
    return next(word for word in reversed(rest) if word in before)


def _innermost_verb(draft: Draft, verb: int, slot: int, adverbial: bool) -> int:
    """In "What did she want to buy?" the gap follows "buy"."""
    for inner in draft.dependents(verb, "xcomp", "ccomp"):
        is_verb = inner > verb and inner != slot and draft.tokens[inner].pos in VERBAL
        objects = [word for word in draft.dependents(inner, "obj") if word != slot]
        is_open = adverbial or all(draft.tokens[word].pos != "NOUN" for word in objects)
        if is_verb and is_open and (draft.tokens[verb].lemma != "do" or adverbial):
            return _innermost_verb(draft, inner, slot, adverbial)
    return verb
