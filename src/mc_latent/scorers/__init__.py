"""The scorers, each a module from a `Batch` to scores, and the parts to build your own from."""

from mc_latent.features.batch import Batch, collate
from mc_latent.features.candidates import Matches, Nearest, every_sentence
from mc_latent.features.structures import Structure, Variables, word_tree
from mc_latent.features.table import Feature, Table
from mc_latent.features.tokens import Tokens, pool_wordpieces
from mc_latent.features.trees import Trees
from mc_latent.scorers.aligner import TreeAligner
from mc_latent.scorers.contract import Alignment, Inference, inputs_of
from mc_latent.scorers.frame import FrameScorer
from mc_latent.scorers.latent import LatentScorer
from mc_latent.scorers.lexical import LexicalScorer
from mc_latent.scorers.placement import Placement
from mc_latent.scorers.potentials import LinearPotential, SumPotential
from mc_latent.scorers.sentence_pair import SentencePairScorer
from mc_latent.scorers.tree import AnswerTreeScorer, QuestionTreeScorer

__all__ = [
    "Alignment",
    "AnswerTreeScorer",
    "Batch",
    "Feature",
    "FrameScorer",
    "Inference",
    "LatentScorer",
    "LexicalScorer",
    "LinearPotential",
    "Matches",
    "Nearest",
    "Placement",
    "QuestionTreeScorer",
    "SentencePairScorer",
    "Structure",
    "SumPotential",
    "Table",
    "Tokens",
    "TreeAligner",
    "Trees",
    "Variables",
    "collate",
    "every_sentence",
    "inputs_of",
    "pool_wordpieces",
    "word_tree",
]
