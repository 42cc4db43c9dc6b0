"""The tree models h_t and h'_t: Equations 1 and 2."""

from typing import ClassVar, Literal

from torch import nn

from mc_latent.errors import InputError
from mc_latent.features.candidates import Candidates, Matches, Nearest, every_sentence
from mc_latent.features.negation import Negation, with_negation
from mc_latent.features.paper import NODE, PAIR, same_relation
from mc_latent.features.question import TextKind
from mc_latent.features.structures import word_tree
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.potentials import LinearPotential, SumPotential

_NAMED: dict[str, Candidates] = {"nearest": Nearest(), "sentences": every_sentence}


class _TreeScorer(LatentScorer):
    """Table 2's φ_n and φ_e stand in for a potential that is not given.

    `candidates` says where a word may go: to its "matches", to the "nearest" words by their
    vectors, to all "sentences", or to what a `Candidates` function gives. By default that is its
    matches under Table 2's potentials, and all sentences under your own, which may know better.
    With `similarity`, a word also matches words whose vectors have at least that cosine with its.
    With `negation`, the features of sentences change sign when the question asks what is not so.
    """

    span: ClassVar[TextKind]

    def __init__(
        self,
        node: nn.Module | None = None,
        edge: nn.Module | None = None,
        *,
        candidates: Literal["matches", "nearest", "sentences"] | Candidates | None = None,
        similarity: float | None = None,
        negation: Negation = False,
    ) -> None:
        is_papers = (node is None and edge is None) or similarity is not None
        choice = candidates or ("matches" if is_papers else "sentences")
        if similarity is not None and choice != "matches":
            raise InputError("similarity widens the matches, so it goes with candidates='matches'")
        named: dict[str, Candidates] = {"matches": Matches(similarity), **_NAMED}
        if isinstance(choice, str) and choice not in named:
            raise InputError(f"candidates: choose from {', '.join(named)}, not {choice!r}")
        places = named[choice] if isinstance(choice, str) else choice
        nodes, pairs = (with_negation(table, negation) for table in (NODE, PAIR))
        if node is None:
            node = LinearPotential(nodes)
        if edge is None:
            relation = [same_relation(self.span, similarity)] if choice == "matches" else []
            edge = SumPotential(map(LinearPotential, (pairs, *relation)))
        super().__init__(word_tree(self.span, places), node, edge)
        self.candidates, self.similarity, self.negation = candidates, similarity, negation


class QuestionTreeScorer(_TreeScorer):
    """h_t: a support sentence for each question word, tied along the question's tree."""

    name = "question_tree"
    symbol = "h_t"
    description = "Finds a sentence for each word of the question, along its parse tree."
    span = "q"


class AnswerTreeScorer(_TreeScorer):
    """h'_t: a support sentence for each word of an option, tied along the option's tree."""

    name = "answer_tree"
    symbol = "h'_t"
    description = "Finds a sentence for each word of the option, along its parse tree."
    span = "a"
