"""Mends the trees of inverted questions, which parsers trained on statements often misread.

In "What did the stone break?" they see a noun, "stone break"; in "What is she worried about?",
a subject "she worried about". Word order alone says where the predicate is.
"""

from msgspec.structs import replace

from mc_latent.text.focus import Focus
from mc_latent.text.hypothesis.draft import Draft
from mc_latent.text.tree import AUXILIARIES, NOMINAL, SUBJECTS

_IN_NOUN_PHRASE = NOMINAL | {"DET", "ADJ", "CCONJ"}


def predicate_of(draft: Draft, auxiliary: int) -> int:
    return draft.heads[auxiliary] if draft.relations[auxiliary] in AUXILIARIES else auxiliary


def fronted_preposition(draft: Draft, focus: Focus) -> int | None:
    word = focus.phrase[0] - 1
    return word if word >= 0 and draft.tokens[word].tag in ("IN", "TO") else None


def repair(draft: Draft, focus: Focus, slot: int, auxiliary: int) -> None:
    """Give the clause that `auxiliary` opens a subject and a predicate, if it lacks them."""
    lemma = draft.tokens[auxiliary].lemma
    if lemma == "do" and (verb := _missed_verb(draft, focus, auxiliary)):
        token = draft.tokens[verb]
        draft.tokens[verb] = replace(token, lemma=token.text.lower(), pos="VERB", tag="VB")
        _rebuild(draft, slot, auxiliary, verb)
    elif lemma == "be" and (predicate := _missed_predicate(draft, focus, auxiliary)):
        _rebuild(draft, slot, auxiliary, predicate)
    elif lemma == "be":
        _make_predicate(draft, slot, auxiliary)


def _missed_verb(draft: Draft, focus: Focus, auxiliary: int) -> int | None:
    tokens = draft.tokens
    if draft.relations[auxiliary] == "aux" and not draft.dependents(draft.heads[auxiliary], "cop"):
        return None
    end = auxiliary
    while end < draft.order[-1] and (
        tokens[end + 1].pos in _IN_NOUN_PHRASE or tokens[end + 1].tag == "POS"
    ):
        end += 1
    if end == auxiliary:
        return None
    for word in range(end + 1, draft.order[-1] + 1):
        if tokens[word].tag in ("VB", "VBP") or tokens[word].lemma == "like":
            return word
        if tokens[word].lemma != "not":
            break
    verbs = [
        word
        for word in range(auxiliary + 2, end + 1)
        if tokens[word].tag in ("NN", "NNP") and tokens[word - 1].pos in NOMINAL
    ]
    # "Who did the magic trick?" needs no other verb.
    return verbs[-1] if verbs and focus.word != "who" else None


def _missed_predicate(draft: Draft, focus: Focus, copula: int) -> int | None:
    """A participle or adjective that was read as part of the subject, or that has none."""
    tokens, head = draft.tokens, predicate_of(draft, copula)
    subjects = [word for word in draft.dependents(head, *SUBJECTS) if word > copula]
    is_adverb = focus.word in ("why", "when", "where", "how") and len(focus.phrase) == 1
    is_adverb |= fronted_preposition(draft, focus) is not None
    if not subjects:
        return head if is_adverb and head > copula + 1 and tokens[head].pos == "ADJ" else None
    if head > copula and not is_adverb:
        return None
    for word in draft.dependents(subjects[0], "acl", "amod"):
        if word > subjects[0] and not draft.dependents(word, "mark", *SUBJECTS):
            is_stranded = any(tokens[c].pos == "ADP" for c in draft.dependents(word, "obl"))
            lacks_object = tokens[word].tag == "VBG" and not draft.dependents(word, "obj", "obl")
            if is_stranded or lacks_object or is_adverb:
                return word
    return None


def _rebuild(draft: Draft, slot: int, auxiliary: int, predicate: int) -> None:
    """Hang the wh-phrase, the auxiliary, the words up to `predicate` and the rest from it."""
    tokens = draft.tokens
    end = predicate
    while end > auxiliary + 2 and tokens[end - 1].tag == "RB":
        end -= 1
    subject = [word for word in range(auxiliary + 1, end) if tokens[word].lemma != "not"]
    if not subject:
        return
    draft.attach(predicate, -1, "root")
    is_verb = tokens[predicate].pos == "VERB"
    draft.attach(auxiliary, predicate, "aux" if is_verb else "cop")
    draft.attach(slot, predicate, "obj" if is_verb else "obl")
    head = next((word for word in subject if draft.heads[word] not in subject), subject[0])
    nouns = [word for word in subject if draft.relations[word] in (*SUBJECTS, "compound", "nmod")]
    head = next((word for word in reversed(nouns) if draft.heads[word] not in subject), head)
    draft.attach(head, predicate, "nsubj")
    for word in subject:
        if word != head and draft.heads[word] not in subject:
            draft.attach(word, head, draft.relations[word])
    for word in range(end, predicate):
        draft.attach(word, predicate, "advmod")
    for word in draft.order:
        above, relation = draft.heads[word], draft.relations[word]
        if word > predicate and above <= predicate:
            verbal = {"nmod": "obl", "acl:relcl": "advcl", "root": "xcomp"}
            draft.attach(word, predicate, verbal.get(relation, relation))


def _make_predicate(draft: Draft, slot: int, copula: int) -> None:
    """In "What animal was Timmy?" the subject is Timmy, whichever way the parser read it."""
    other = draft.heads[copula]
    if draft.relations[copula] != "cop" or draft.heads[slot] != other or other < copula:
        return
    is_noun = draft.tokens[other].pos in NOMINAL and not draft.dependents(other, "case")
    subjects = draft.dependents(other, *SUBJECTS)
    if is_noun and subjects in ([], [slot]) and draft.tokens[copula + 1].lemma != "not":
        draft.attach(slot, draft.heads[other], draft.relations[other])
        for child in draft.dependents(other, "cop", "advcl", "obl", "punct"):
            draft.attach(child, slot, draft.relations[child])
        draft.attach(other, slot, "nsubj")
