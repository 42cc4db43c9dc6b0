"""Every difference between parsers' label sets: whatever comes in, UD v2 comes out.

spaCy's English pipelines use ClearNLP's scheme, in which prepositions and copulas are heads and
conjuncts form a chain. Each rule here is set off by something that UD does not have, so a UD tree
passes through unchanged.
"""

from collections.abc import Sequence
from itertools import pairwise

from mc_latent.text.document import Document, Sentence, Token
from mc_latent.text.normalization import normal_spelling
from mc_latent.text.outline import Block, Outline
from mc_latent.text.tree import NOMINAL, VERBAL, Tree

_RELATIONS = {
    "acomp": "xcomp",
    "agent": "obl",
    "attr": "xcomp",
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "dative": "iobj",
    "dobj": "obj",
    "intj": "discourse",
    "meta": "dep",
    "neg": "advmod",
    "npadvmod": "obl:unmarked",
    "nsubjpass": "nsubj:pass",
    "oprd": "xcomp",
    "pcomp": "advcl",
    "pobj": "obl",
    "poss": "nmod:poss",
    "preconj": "cc:preconj",
    "predet": "det:predet",
    "prep": "obl",
    "prt": "compound:prt",
    "quantmod": "advmod",
    "relcl": "acl:relcl",
    "": "dep",
    # UD releases before 2.15, on which many parsers were trained.
    "nmod:npmod": "nmod:unmarked",
    "nmod:tmod": "nmod:unmarked",
    "obl:npmod": "obl:unmarked",
    "obl:tmod": "obl:unmarked",
}
_LEMMAS = {"n't": "not", "nt": "not", "ca": "can", "wo": "will", "sha": "shall"}
_CONTENT = NOMINAL | VERBAL | {"ADJ"}
_PLACES = frozenset(
    {"where", "when", "how", "here", "there", "home", "outside", "inside", "away", "back"}
)
_CLEARNLP_ONLY = frozenset(label for label in ("ROOT", *_RELATIONS) if label and ":" not in label)


def universal_document(
    text: str,
    tokens: Sequence[Token],
    *,
    one_sentence: bool = False,
    outline: Outline | None = None,
) -> Document:
    """A document with UD v2 trees, from tokens with any supported parser's labels.

    Heads index `tokens`, are -1 at roots and form no cycle. Sentences are read off the trees;
    `one_sentence` hangs later trees from the first. The `outline` that the parser followed gives
    sentences their context.
    """
    tree = Tree(tokens)
    if not _CLEARNLP_ONLY.isdisjoint(tree.relations):
        _flatten_coordination(tree)
        _demote_prepositions(tree)
        _demote_copulas(tree)
    bounds = [(0, len(tokens))] if one_sentence and tokens else _sentence_bounds(tree)
    outline = None if one_sentence else outline
    if outline:
        bounds = _whole_rows(bounds, [outline.block_at(tokens[first].start) for first, _ in bounds])
    sentence = outline.sentence if outline else Sentence
    for first, stop in bounds:
        tree.join_roots(range(first, stop))
    return Document(
        text,
        tuple(map(_relabel, tokens, tree.heads, tree.relations)),
        tuple(sentence(a, b, tokens[a].start, tokens[b - 1].end) for a, b in bounds),
    )


def _flatten_coordination(tree: Tree) -> None:
    for word in tree.labelled("cc"):
        later = [c for c in tree.dependents(tree.heads[word], "conj") if c > word]
        if later and tree.heads[word] < word:
            tree.attach(word, later[0], "cc")
    for word in tree.labelled("conj"):
        head = tree.heads[word]
        if head >= 0 and tree.relations[head] == "conj" and tree.heads[head] >= 0:
            tree.attach(word, tree.heads[head], "conj")


def _demote_prepositions(tree: Tree) -> None:
    # Right to left, so that "of the house" is one phrase before "out" takes it as its object.
    for word in reversed(range(len(tree.tokens))):
        if not tree.children[word]:
            continue
        objects = tree.dependents(word, "pobj", "pcomp")
        if not objects and tree.relations[word] == "prep":
            objects = tree.dependents(word, "prep")
        is_preposition = tree.relations[word] == "prep" or tree.tokens[word].pos not in _CONTENT
        if objects and is_preposition:
            content = next((index for index in objects if index > word), objects[0])
            clause = tree.relations[content] == "pcomp" and tree.tokens[content].pos in VERBAL
            tree.promote(content, word, "mark" if clause else "case")
            if tree.relations[content] == "dative":
                tree.relations[content] = "prep"
    for word in tree.labelled("prep", "agent"):
        head = tree.heads[word]
        of_noun = head >= 0 and tree.tokens[head].pos in NOMINAL
        if tree.tokens[word].pos in VERBAL and tree.dependents(word, "mark"):
            tree.relations[word] = "acl" if of_noun else "advcl"
        elif of_noun:
            tree.relations[word] = "nmod"
        elif tree.relations[word] == "agent":
            tree.relations[word] = "obl:agent"


def _demote_copulas(tree: Tree) -> None:
    for word, token in enumerate(tree.tokens):
        if token.lemma != "be" or not tree.children[word]:
            continue
        if tree.relations[word] in ("aux", "auxpass"):  # "What was he doing?"
            for child in tree.children[word][:]:
                relation = tree.relations[child]
                tree.attach(child, tree.heads[word], "dobj" if relation == "attr" else relation)
            continue
        predicates = tree.dependents(word, "acomp") or tree.dependents(word, "attr")
        if tree.dependents(word, "expl"):  # In "there is a dog", "is" stays the head.
            for subject in tree.dependents(word, "attr")[:1]:
                tree.relations[subject] = "nsubj"
            continue
        if len(predicates) > 1 and not tree.dependents(word, "nsubj", "csubj"):
            tree.relations[predicates.pop()] = "nsubj"  # "Who was the boy?"
        predicates = (
            predicates
            or [c for c in tree.dependents(word, "prep") if c > word]
            or [c for c in tree.dependents(word, "advmod") if tree.tokens[c].lemma in _PLACES]
        )
        if predicates:
            tree.promote(predicates[0], word, "cop")


def _sentence_bounds(tree: Tree) -> list[tuple[int, int]]:
    """Cut wherever no arc crosses. Stray punctuation joins the sentence before it."""
    reach = list(range(len(tree.heads)))
    for index, head in enumerate(tree.heads):
        if head > reach[index]:
            reach[index] = head
        elif 0 <= head < index:
            reach[head] = max(reach[head], index)
    bounds: list[tuple[int, int]] = []
    first = furthest = 0
    for index, right in enumerate(reach):
        if right > furthest:
            furthest = right
        if furthest == index:
            if bounds and all(token.pos == "PUNCT" for token in tree.tokens[first : index + 1]):
                first = bounds.pop()[0]
            bounds.append((first, index + 1))
            first = index + 1
    return bounds


def _whole_rows(bounds: list[tuple[int, int]], blocks: list[Block]) -> list[tuple[int, int]]:
    """A heading, a table's row or a line of code is one sentence, whatever stops it holds."""
    joined: list[tuple[int, int]] = []
    for (first, stop), (before, block) in zip(bounds, pairwise([None, *blocks]), strict=True):
        goes_on = block and block is before and block.kind in ("heading", "row", "code")
        joined.append((joined.pop()[0] if goes_on else first, stop))
    return joined


def _relabel(token: Token, head: int, relation: str) -> Token:
    lemma, pos = normal_spelling(token.lemma or token.text).lower(), token.pos
    relation = "root" if head < 0 else _RELATIONS.get(relation, relation)
    if pos in ("AUX", "PART"):
        lemma = _LEMMAS.get(lemma, lemma)
        if relation == "aux" and token.tag == "TO":
            relation = "mark"
    elif token.tag == "WRB" and relation != "mark":
        pos = "ADV"
    elif relation == "cop":
        pos = "AUX"
    return Token(
        token.text, token.start, token.end, lemma, pos, token.tag, head, relation, token.entity
    )
