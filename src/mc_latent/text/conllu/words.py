"""Words as CoNLL-U and Stanza describe them, turned into tokens."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from mc_latent.errors import InputError
from mc_latent.text.document import Token

# For each part of speech, the first tag whose features the word has.
_VERB_TAGS = {
    "VBG": "VerbForm=Ger",
    "VBN": "VerbForm=Part Tense=Past",
    "VBD": "Tense=Past",
    "VBZ": "Tense=Pres Number=Sing Person=3",
    "VBP": "Tense=Pres VerbForm=Fin",
    "VB": "",
}
_PENN_TAGS = {
    "ADJ": {"JJR": "Degree=Cmp", "JJS": "Degree=Sup", "JJ": ""},
    "ADP": {"IN": ""},
    "ADV": {"RBR": "Degree=Cmp", "RBS": "Degree=Sup", "RB": ""},
    "CCONJ": {"CC": ""},
    "DET": {"DT": ""},
    "INTJ": {"UH": ""},
    "NOUN": {"NNS": "Number=Plur", "NN": ""},
    "NUM": {"CD": ""},
    "PART": {"RB": ""},
    "PRON": {"PRP$": "Poss=Yes", "DT": "PronType=Dem", "PRP": ""},
    "PROPN": {"NNPS": "Number=Plur", "NNP": ""},
    "PUNCT": {",": ""},
    "SCONJ": {"IN": ""},
    "SYM": {"SYM": ""},
    "X": {"FW": ""},
    "AUX": _VERB_TAGS,
    "VERB": _VERB_TAGS,
}
_CLOSED_CLASSES = {
    ("AUX", "MD"): "can ca could may might must shall should will wo would 'll",
    ("ADV", "WRB"): "how when where why",
    ("DET", "WDT"): "what which",
    ("PRON", "WP"): "what who whom",
    ("PRON", "WDT"): "which",
    ("PRON", "WP$"): "whose",
    ("PART", "TO"): "to",
    ("PART", "POS"): "'s ' ’s ’",
    ("PUNCT", "."): ". ! ?",
}
_WORD_TAGS = {
    (pos, word): tag for (pos, tag), words in _CLOSED_CLASSES.items() for word in words.split()
}
# With the additions of OntoNotes and the English Web Treebank.
_PENN_TAGSET = frozenset(
    """CC CD DT EX FW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH
    VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB . , : $ # `` '' -LRB- -RRB- -LSB- -RSB- ADD AFX GW HYPH
    NFP XX""".split()  # noqa: SIM905
)


class ConlluWord(NamedTuple):
    """A syntactic word. `head` counts from 1 within the sentence; `place` is for messages."""

    place: str
    span: tuple[str, int, int]
    lemma: str | None
    upos: str | None
    xpos: str | None
    features: str | None
    head: int | None
    relation: str | None
    entity: str | None


def word_spans(surface: str, start: int, forms: Sequence[str]) -> list[tuple[str, int, int]]:
    """Share a token's characters among its words, which keep their own forms if they must.

    >>> word_spans("Don’t", 10, ["Do", "n't"]), word_spans("won't", 0, ["will", "not"])
    ([('Do', 10, 12), ('n’t', 12, 15)], [('will', 0, 2), ('not', 2, 5)])
    """
    ends = [0, *accumulate(map(len, forms))]
    is_cut = ends[-1] == len(surface) or len(forms) == 1
    cuts = pairwise(end * len(surface) // ends[-1] for end in ends)
    return [
        (surface[left:right] if is_cut else form, start + left, start + right)
        for form, (left, right) in zip(forms, cuts, strict=True)
    ]


def sentence_tokens(words: Sequence[ConlluWord], first: int) -> list[Token]:
    """The tokens of a sentence that starts at index `first`. Refuses anything but one tree."""
    heads = _checked_heads(words)
    # Another tagset may share a few names with Penn's, and mean something else by them.
    is_penn = _PENN_TAGSET.issuperset(word.xpos for word in words if word.xpos)
    tokens = []
    for word, head in zip(words, heads, strict=True):
        if word.upos not in _PENN_TAGS:
            raise InputError(f"{word.place}: {word.upos!r} is not a universal part of speech")
        text, start, end = word.span
        pos, relation = word.upos, word.relation or ""
        if pos == "DET" and "Poss=Yes" in (word.features or ""):  # "His", as ParTUT has it.
            pos, relation = "PRON", "nmod:poss" if relation.startswith("det") else relation
        tag = (is_penn and word.xpos) or _penn_tag(text, pos, word.features or "")
        entity = (word.entity or "").partition("-")[2]  # Such as B-PERSON, or O.
        head = first + head - 1 if head else -1
        tokens.append(Token(text, start, end, word.lemma or text, pos, tag, head, relation, entity))
    return tokens


def _checked_heads(words: Sequence[ConlluWord]) -> list[int]:
    heads = []
    children: list[list[int]] = [[] for _ in range(len(words) + 1)]
    for number, word in enumerate(words, 1):
        if word.head is None:
            raise InputError(f"{word.place}: the word has no head; a dependency parse is needed")
        if not 0 <= word.head <= len(words):
            raise InputError(f"{word.place}: head {word.head} is outside the sentence")
        if word.head == 0 and children[0]:
            raise InputError(f"{word.place}: the sentence has a second root")
        children[word.head].append(number)
        heads.append(word.head)
    reached = [0]
    for number in reached:
        reached.extend(children[number])
    if lost := set(range(len(children))).difference(reached):
        raise InputError(f"{words[min(lost) - 1].place}: its heads lead to a cycle, not the root")
    return heads


def _penn_tag(form: str, upos: str, features: str) -> str:
    if tag := _WORD_TAGS.get((upos, form.lower())):
        return tag
    has = set(features.replace("Tense=Pres|VerbForm=Part", "VerbForm=Ger").split("|"))
    return next(tag for tag, needs in _PENN_TAGS[upos].items() if has.issuperset(needs.split()))
