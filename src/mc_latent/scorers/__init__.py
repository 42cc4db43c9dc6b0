"""One `nn.Module` per scorer. Each maps a `Batch` to [questions, options] scores."""

from torch import nn

from mc_latent.features.structures import Structure
from mc_latent.features.table import Table
from mc_latent.scorers.frame import FrameScorer
from mc_latent.scorers.latent import Alignment, LatentScorer
from mc_latent.scorers.lexical import LexicalScorer
from mc_latent.scorers.potentials import LinearPotential, SumPotential
from mc_latent.scorers.sentence_pair import SentencePairScorer
from mc_latent.scorers.tree import AnswerTreeScorer, QuestionTreeScorer

__all__ = [
    "Alignment",
    "AnswerTreeScorer",
    "FrameScorer",
    "LatentScorer",
    "LexicalScorer",
    "LinearPotential",
    "QuestionTreeScorer",
    "SentencePairScorer",
    "SumPotential",
    "inputs_of",
]


def inputs_of(model: nn.Module) -> list[Table | Structure]:
    """What a model needs in its batches: the `inputs` of all its modules."""
    return [entry for module in model.modules() for entry in getattr(module, "inputs", ())]
