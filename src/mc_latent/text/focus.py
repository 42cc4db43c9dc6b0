"""What a question asks about."""

from dataclasses import dataclass

from mc_latent.text.document import Document, Token
from mc_latent.text.tree import AUXILIARIES, VERBAL, Tree

WH_WORDS = frozenset({"what", "which", "who", "whom", "whose", "where", "when", "why", "how"})
_DETERMINERS = frozenset({"what", "which", "whose", "how"})
_NEGATIONS = frozenset({"not", "never"})
_ODD_ONE_OUT = frozenset({"false", "untrue", "incorrect"})
_INSIDE_PHRASE = frozenset({"det", "amod", "advmod", "nmod:poss", "nummod", "compound"})


@dataclass(frozen=True)
class Focus:
    """A question's wh-phrase, as indices into its tokens, and its polarity."""

    word: str | None
    """In lower case; None for a yes/no question, a cloze or a stem."""
    phrase: tuple[int, ...]
    """From the wh-word on: "what kind of dog", "how many cats"."""
    noun: int | None
    """The phrase's head noun: "kind", "cats"."""
    negated: bool
    """Whether the question asks for what is not so."""


def question_focus(question: Document) -> Focus:
    """Find the wh-phrase, and whether the question asks for what is not so."""
    tokens = question.tokens
    tree = Tree(tokens)
    wh = _asking_word(question)
    if wh is None:
        return Focus(None, (), None, _is_negated(tree, None))
    phrase = tuple(range(wh, _phrase_stop(tree, wh)))
    nouns = [index for index in phrase[1:] if tokens[index].pos in ("NOUN", "PROPN")]
    noun = next((i for i in nouns if tokens[i].head not in nouns), None)
    return Focus(tokens[wh].spelling.lower(), phrase, noun, _is_negated(tree, wh))


def is_blank(token: Token) -> bool:
    return not token.text.strip("_")


def is_auxiliary(token: Token) -> bool:
    """Whether this word can stand before its subject in a question."""
    return token.tag == "MD" or (token.lemma in ("be", "do", "have") and token.pos in VERBAL)


def _asking_word(question: Document) -> int | None:
    """The first wh-word of the last sentence that neither opens a relative nor a time clause."""
    tokens = question.tokens
    if not tokens or any(map(is_blank, tokens)):
        return None
    words = [index for index, token in enumerate(tokens) if token.spelling.lower() in WH_WORDS]
    stops = [i for i in range(words[-1] if words else 0) if tokens[i].text in (".", "!", "?")]
    first = stops[-1] + 1 if stops else 0
    words = [index for index in words if index >= first]
    asked = tokens[-1].text.endswith("?")
    if is_auxiliary(tokens[first]) and tokens[first].tag != "VBG":
        words = [index for index in words if tokens[index - 1].text == ","]
    for index in words:
        following = tokens[index + 1] if index + 1 < len(tokens) else tokens[index]
        clause = tokens[max(tokens[index].head, 0)]
        if tokens[index].spelling.lower() in ("when", "where") and not is_auxiliary(following):
            if following.text == "?" or (index == first and asked and len(words) == 1):
                return index
        elif index == first or (
            clause.relation != "acl:relcl"
            and (asked or tokens[index - 1].text == "," or tokens[first].tag == "IN")
        ):
            return index
    return next((index for index in words if asked and tokens[index - 1].text == ","), None)


def _phrase_stop(tree: Tree, wh: int) -> int:
    """Parsers often get a question's arcs wrong, so this goes by word classes where it can."""
    tokens, stop = tree.tokens, wh + 1
    following = [token.spelling.lower() for token in tokens[stop : stop + 2]]
    if following[:1] == ["else"]:
        return stop + 1
    if len(following) == 2 and following[0] in ("or", "and") and following[1] in WH_WORDS:
        return stop + 2
    if tokens[wh].spelling.lower() not in _DETERMINERS:
        return stop
    while stop < len(tokens) and _continues_phrase(tree, stop):
        stop += 1
    if stop < len(tokens) and stop > wh + 1:
        for clause in tree.dependents(stop - 1, "acl:relcl", "acl"):
            end = tree.subtree(clause)[-1] + 1
            if end < len(tokens) and tokens[end].pos in VERBAL:
                return end
    while stop > wh + 2 and tokens[stop - 1].pos in ("ADV", "ADP", "PART", "DET"):
        stop -= 1
    is_adverb = stop == wh + 2 and tokens[wh + 1].pos == "ADV" and tokens[wh].lemma != "how"
    return wh + 1 if is_adverb else stop


def _continues_phrase(tree: Tree, index: int) -> bool:
    token = tree.tokens[index]
    if token.pos in VERBAL:
        is_modifier = token.relation in _INSIDE_PHRASE and not is_auxiliary(token)
        return is_modifier or token.spelling.lower() == "following"
    if token.pos == "PUNCT":
        return token.text == "-"
    is_new_subject = token.pos == "PRON" and tree.tokens[index - 1].pos != "ADP"
    return not (is_new_subject or token.pos == "SCONJ" or token.tag.startswith("W"))


def _is_negated(tree: Tree, wh: int | None) -> bool:
    """A negation counts on the way from the wh-word to the root, or in what completes the root."""
    tokens = tree.tokens
    predicates = set(tree.labelled("root"))
    while wh is not None and wh >= 0:
        predicates.add(wh)
        wh = tree.heads[wh]
    predicates.update(
        i for i in tree.labelled("xcomp", *AUXILIARIES) if tree.heads[i] in predicates
    )
    return any(
        (token.lemma in _NEGATIONS and (token.head in predicates or token.text == "NOT"))
        or (token.lemma in _ODD_ONE_OUT and index in predicates)
        or token.lemma == "except"
        for index, token in enumerate(tokens)
    )
