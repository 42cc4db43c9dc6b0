"""The lexical matching model h_g: Equation 5."""

from torch import nn

from mc_latent.features.negation import Negation, with_negation
from mc_latent.features.paper.lexical import Windows, lexical_table
from mc_latent.scorers.potentials import LinearPotential, OptionScorer


class LexicalScorer(OptionScorer):
    """h_g: similarity between the hypothesis and the whole passage, with no hidden variable.

    The defaults are Table 2 as printed; `model=paper` states the readings that do best. With
    `negation`, every feature changes sign when the question asks what is not so.
    """

    name = "lexical"
    symbol = "h_g"
    description = "Compares the words of question and option with the whole passage."

    def __init__(
        self,
        potential: nn.Module | None = None,
        *,
        windows: Windows = "all",
        ngrams_apart: bool = False,
        absolute_gap: bool = False,
        mean_cosine: bool = False,
        by_length: bool = False,
        negation: Negation = False,
    ) -> None:
        if potential is None:
            table = lexical_table(windows, ngrams_apart, absolute_gap, mean_cosine, by_length)
            potential = LinearPotential(with_negation(table, negation))
        super().__init__(potential)
        self.windows, self.ngrams_apart, self.by_length = windows, ngrams_apart, by_length
        self.absolute_gap, self.mean_cosine, self.negation = absolute_gap, mean_cosine, negation
