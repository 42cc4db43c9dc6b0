"""A dependency tree whose arcs can be rewritten."""

from collections.abc import Sequence

from mc_latent.text.document import Token

NOMINAL = frozenset({"NOUN", "PROPN", "PRON", "NUM"})
VERBAL = frozenset({"VERB", "AUX"})
SUBJECTS = ("nsubj", "nsubj:pass", "nsubj:outer", "csubj", "csubj:pass", "expl")
AUXILIARIES = ("aux", "aux:pass", "cop")
_LONGEST_CHAIN = 5


class Tree:
    """Tokens with their current heads and relations; the tokens' own are the original ones."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens: list[Token] = []
        self.heads: list[int] = []
        self.relations: list[str] = []
        self.children: list[list[int]] = []
        self.extend(tokens)

    def extend(self, tokens: Sequence[Token]) -> range:
        """Add tokens whose heads index one another, and return their indices here."""
        first = len(self.tokens)
        self.tokens += tokens
        self.heads += [token.head + first if token.head >= 0 else -1 for token in tokens]
        self.relations += [token.relation for token in tokens]
        self.children += [[] for _ in tokens]
        for index, token in enumerate(tokens, first):
            if token.head >= 0:
                self.children[token.head + first].append(index)
        return range(first, len(self.tokens))

    def labelled(self, *relations: str) -> list[int]:
        return [index for index, relation in enumerate(self.relations) if relation in relations]

    def dependents(self, head: int, *relations: str) -> list[int]:
        found = [child for child in self.children[head] if self.relations[child] in relations]
        found.sort()
        return found

    def subject(self, predicate: int) -> int | None:
        """Its own subject, or the one it shares: "Tom" for "run" in "Tom tried to run"."""
        for _ in range(_LONGEST_CHAIN):
            for child in self.children[predicate]:
                if self.relations[child] in ("nsubj", "nsubj:pass"):
                    return child
            relation, head = self.relations[predicate], self.heads[predicate]
            if relation not in ("conj", "xcomp", "advcl"):
                break
            if relation == "xcomp" and (controllers := self.dependents(head, "obj", "iobj")):
                return controllers[0]
            predicate = head
        return None

    def is_predication(self, word: int) -> bool:
        """Whether it heads a verb phrase or a clause."""
        return self.tokens[word].pos == "VERB" or bool(self.dependents(word, "cop"))

    def subtree(self, head: int) -> list[int]:
        found = [head]
        for index in found:
            found += self.children[index]
        return sorted(found)

    def attach(self, index: int, head: int, relation: str) -> None:
        if self.heads[index] >= 0:
            self.children[self.heads[index]].remove(index)
        if head >= 0:
            self.children[head].append(index)
        self.heads[index], self.relations[index] = head, relation

    def promote(self, word: int, over: int, relation: str) -> None:
        """Give `word` the place and the dependents of `over`, which becomes its dependent."""
        self.attach(word, self.heads[over], self.relations[over])
        for child in self.children[over][:]:
            self.attach(child, word, self.relations[child])
        self.attach(over, word, relation)

    def join_roots(self, words: Sequence[int]) -> int:
        """Hang these words' later roots from the first, and return it."""
        roots = [index for index in words if self.heads[index] < 0]
        main = next((root for root in roots if self.tokens[root].pos != "PUNCT"), roots[0])
        for root in roots:
            if root != main:
                self.attach(
                    root, main, "punct" if self.tokens[root].pos == "PUNCT" else "parataxis"
                )
        return main
