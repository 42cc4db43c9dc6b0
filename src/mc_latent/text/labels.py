"""Every difference between parsers' label sets: whatever comes in, UD v2 comes out.

spaCy's English pipelines use ClearNLP's scheme, in which prepositions and copulas are heads and
conjuncts form a chain. Each rule here is set off by something that UD does not have, so a UD tree
passes through unchanged.
"""

from collections.abc import Sequence

from mc_latent.text.document import Document, Sentence, Token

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
_LEMMAS = {"n't": "not", "n’t": "not", "nt": "not", "ca": "can", "wo": "will", "sha": "shall"}
_NOMINAL = frozenset({"NOUN", "PROPN", "PRON", "NUM", "DET", "SYM"})
_PLACES = frozenset(
    {"where", "when", "how", "here", "there", "home", "outside", "inside", "away", "back"}
)
_CLEARNLP_ONLY = frozenset({"ROOT", *_RELATIONS}) - {""}


def universal_document(
    text: str, tokens: Sequence[Token], *, one_sentence: bool = False
) -> Document:
    """A document with UD v2 trees, from tokens with any supported parser's labels.

    Heads index `tokens`, are -1 at roots and form no cycle. Sentences are read off the trees;
    `one_sentence` hangs later trees from the first.
    """
    tree = _Tree(tokens)
    if any(relation in _CLEARNLP_ONLY and ":" not in relation for relation in tree.relations):
        _flatten_coordination(tree)
        _demote_prepositions(tree)
        _demote_copulas(tree)
    bounds = [(0, len(tokens))] if one_sentence and tokens else _sentence_bounds(tree)
    for first, stop in bounds:
        _join_roots(tree, first, stop)
    return Document(
        text,
        tuple(map(_relabel, tokens, tree.heads, tree.relations)),
        tuple(Sentence(a, b, tokens[a].start, tokens[b - 1].end) for a, b in bounds),
    )


class _Tree:
    """Arcs that are being rewritten."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.heads = [token.head for token in tokens]
        self.relations = [token.relation for token in tokens]
        # The extra list, at index -1, holds the roots.
        self.children: list[list[int]] = [[] for _ in range(len(tokens) + 1)]
        for index, head in enumerate(self.heads):
            self.children[head].append(index)

    def labelled(self, *relations: str) -> list[int]:
        return [index for index, relation in enumerate(self.relations) if relation in relations]

    def dependents(self, head: int, *relations: str) -> list[int]:
        return sorted(child for child in self.children[head] if self.relations[child] in relations)

    def attach(self, index: int, head: int, relation: str) -> None:
        if self.heads[index] >= 0:  # Nothing reads the roots' list, and it can be long.
            self.children[self.heads[index]].remove(index)
        self.children[head].append(index)
        self.heads[index], self.relations[index] = head, relation

    def promote(self, content: int, function: int, relation: str) -> None:
        """Put a content word in the place of the function word that heads it."""
        self.attach(content, self.heads[function], self.relations[function])
        for child in self.children[function][:]:
            self.attach(child, content, self.relations[child])
        self.attach(function, content, relation)


def _flatten_coordination(tree: _Tree) -> None:
    for word in tree.labelled("cc"):
        later = [c for c in tree.dependents(tree.heads[word], "conj") if c > word]
        if later and tree.heads[word] < word:
            tree.attach(word, later[0], "cc")
    for word in tree.labelled("conj"):
        head = tree.heads[word]
        if head >= 0 and tree.relations[head] == "conj" and tree.heads[head] >= 0:
            tree.attach(word, tree.heads[head], "conj")


def _demote_prepositions(tree: _Tree) -> None:
    # Right to left, so that "of the house" is one phrase before "out" takes it as its object.
    for word in reversed(range(len(tree.tokens))):
        if not tree.children[word]:
            continue
        objects = tree.dependents(word, "pobj", "pcomp")
        if not objects and tree.relations[word] == "prep":
            objects = tree.dependents(word, "prep")
        if objects and tree.tokens[word].pos not in ("NOUN", "PROPN", "AUX"):
            content = next((index for index in objects if index > word), objects[0])
            clause = tree.relations[content] == "pcomp" and _is_verb(tree.tokens[content])
            tree.promote(content, word, "mark" if clause else "case")
            if tree.relations[content] == "dative":
                tree.relations[content] = "prep"
    for word in tree.labelled("prep", "agent"):
        head = tree.heads[word]
        of_noun = head >= 0 and tree.tokens[head].pos in _NOMINAL
        if _is_verb(tree.tokens[word]) and tree.dependents(word, "mark"):
            tree.relations[word] = "acl" if of_noun else "advcl"
        elif of_noun:
            tree.relations[word] = "nmod"
        elif tree.relations[word] == "agent":
            tree.relations[word] = "obl:agent"


def _demote_copulas(tree: _Tree) -> None:
    for word, token in enumerate(tree.tokens):
        if token.lemma != "be" or not tree.children[word]:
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


def _is_verb(token: Token) -> bool:
    return token.pos in ("VERB", "AUX")


def _sentence_bounds(tree: _Tree) -> list[tuple[int, int]]:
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


def _join_roots(tree: _Tree, first: int, stop: int) -> None:
    roots = [index for index in range(first, stop) if tree.heads[index] < 0]
    main = next((root for root in roots if tree.tokens[root].pos != "PUNCT"), roots[0])
    for root in roots:
        if root != main:
            tree.attach(root, main, "punct" if tree.tokens[root].pos == "PUNCT" else "parataxis")


def _relabel(token: Token, head: int, relation: str) -> Token:
    lemma, pos = (token.lemma or token.text).lower(), token.pos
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
