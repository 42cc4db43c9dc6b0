"""A scorer and a feature table that mc_latent finds by name once this package is installed.

pip install ./examples/own_scorer
mc-latent train 'model.scorers=[network_tree,option_length]' model.settings.network_tree.hidden=32
"""

import numpy as np
from torch import Tensor, nn

from mc_latent.features.paper import NODE
from mc_latent.features.question import Question
from mc_latent.scorers import AnswerTreeScorer, Batch, Feature, Table, Trees


class SentenceNetwork(nn.Module):
    """Scores each sentence from the paper's features of it."""

    inputs = (NODE,)

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(len(NODE.features), hidden), nn.Tanh(), nn.Linear(hidden, 1)
        )

    def forward(self, batch: Batch, trees: Trees) -> Tensor:
        return trees.at_sentences(self.layers(batch.features[NODE.name]).squeeze(-1))


class NetworkTreeScorer(AnswerTreeScorer):
    """Aligns each word of an option to the sentence that a small network likes."""

    symbol = "h_net"

    def __init__(self, *, hidden: int = 16) -> None:
        super().__init__(node=SentenceNetwork(hidden))


def log_length(question: Question) -> np.ndarray:
    return np.log1p([len(option.words) for option in question.options])


OPTION_LENGTH = Table(
    "option length",
    "option",
    (Feature("log length", "others", log_length, description="How many words the option has."),),
)
