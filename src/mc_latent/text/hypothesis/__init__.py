"""The hypothesis q∘a: a question and an option, rewritten as one statement with a tree.

No parser runs here. The question's tree is put in statement order once, and each option's tree is
grafted on a copy of it.
"""

from collections.abc import Sequence
from itertools import groupby

from mc_latent.text.document import Document
from mc_latent.text.focus import is_blank, question_focus
from mc_latent.text.hypothesis.draft import Draft, Hypothesis, Origin
from mc_latent.text.hypothesis.graft import Filler, fill, graft, is_clause
from mc_latent.text.hypothesis.template import statement, wh_template
from mc_latent.text.tree import NOMINAL

__all__ = ["Hypothesis", "Origin", "make_hypotheses", "make_hypothesis"]

_SEPARATORS = (";", "...", "…", "/", ",", "and")


def make_hypothesis(question: Document, option: Document) -> Hypothesis:
    """The statement that the option answers the question."""
    return make_hypotheses(question, [option])[0]


def make_hypotheses(question: Document, options: Sequence[Document]) -> list[Hypothesis]:
    """One statement for each option; none depends on the other options."""
    focus = question_focus(question)
    template = wh_template(question, focus) if focus.word else None
    shared = template.draft if template else statement(question)
    asks_name = focus.word == "who" or any(token.lemma == "name" for token in question.tokens)
    hypotheses = []
    for option in options:
        reply = None if template else _yes_or_no(option)
        draft = statement(question, denied=True) if reply == "no" else shared.copy()
        words = draft.add(option, "option")
        if reply and draft.order:
            words = words[2:]
        if words and draft.order:
            if not (asks_name and draft.tokens[words[0]].tag in ("NN", "JJ")):
                draft.lower(words[0])
            answer = Filler(words, draft.top(words))
            if template:
                graft(template, draft, answer)
            elif blanks := [word for word in draft.order if is_blank(draft.tokens[word])]:
                _fill_blanks(draft, blanks, answer)
            else:
                _append(draft, answer, is_stem=not reply)
        else:
            draft.order += words
        hypotheses.append(draft.finish())
    return hypotheses


def _yes_or_no(option: Document) -> str | None:
    """The option's opening "yes" or "no", unless it is the "no" of "no one"."""
    opening = option.tokens[:2]
    if opening and all(token.pos == "PUNCT" for token in opening[1:]):
        return {"yes": "yes", "no": "no"}.get(opening[0].text.lower())
    return None


def _fill_blanks(draft: Draft, blanks: list[int], answer: Filler) -> None:
    """Share the answer out among the blanks, if it divides into as many parts."""
    parts = [answer.words]
    for separator in _SEPARATORS if len(blanks) > 1 else ():
        runs = groupby(answer.words, lambda word: draft.tokens[word].text)
        divided: list[list[int]] = [[]]
        for text, run in runs:
            if text == separator:
                divided.append([])
            else:
                divided[-1] += run
        if len(divided) == len(blanks) and all(divided):
            parts = divided
            break
    roots = [draft.top(part) for part in parts]
    for root in roots:
        draft.attach(root, -1, "root")
    for blank, part, root in zip(blanks, parts, roots, strict=False):
        if blank and draft.tokens[blank - 1].tag == "IN" and not draft.children[blank - 1]:
            draft.attach(blank - 1, blank, "case")  # "We know that _"
        fill(draft, blank, [blank], Filler(part, root))
    draft.drop(blanks)


def _append(draft: Draft, answer: Filler, *, is_stem: bool) -> None:
    """Finish a stem such as "Billy was like a", or add to a whole statement."""
    last, root, words = draft.order[-1], answer.root, answer.words
    token = draft.tokens[last]
    clause = is_clause(draft, answer)
    if is_stem and (
        token.pos in ("ADP", "SCONJ", "PART", "AUX") or token.lemma in ("a", "an", "the")
    ):
        is_verbal = draft.is_predication(root)
        link = "cop" if token.pos == "AUX" else "mark" if is_verbal else "case"
        if link != "cop" and draft.relations[last] in ("mark", "case", "obl"):
            draft.relations[last] = "advcl" if is_verbal else "obl"
        draft.promote(root, last, "det" if token.tag == "DT" else link)
    elif is_stem and token.pos == "VERB" and not clause:
        draft.attach(root, last, "obj" if draft.tokens[root].pos in NOMINAL else "xcomp")
    else:
        draft.attach(root, draft.top(draft.order), "parataxis" if clause or not is_stem else "dep")
        if clause or not is_stem:
            words = [draft.new_word(":", "PUNCT", ":", root, "punct"), *words]
    draft.order += words
