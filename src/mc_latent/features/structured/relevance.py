"""How likely a sentence is to be the one that a question is about."""

import numpy as np

from mc_latent.features.question import Question
from mc_latent.features.structured.matches import find_matches
from mc_latent.features.structured.measures import attention, option_cover, question_context
from mc_latent.features.table import Feature, Table


def _relevance(question: Question) -> np.ndarray:
    """[O, S] log-odds, or zeros if no word matches.

    Wrong options count too: authors write them from the same sentences.
    The weights are rounded from a softmax regression on half of OneStopQA's articles.
    """
    matches, cover = find_matches(question), option_cover(question)
    sentences = question.passage.document.sentences
    lengths = [sentences[number].stop - sentences[number].first for number in question.shortlist]
    option_words = (matches.in_options.max(0) * matches.rarity) @ matches.in_sentences
    return matches.strength.any() * (
        8 * question_context(question)
        + 3 * attention(question)
        + 12 * cover.mean(0)
        + 2 * np.log1p(option_words)
        - 2 * np.log(lengths)
        + cover
    )


_DESCRIPTION = "How much of the question and of all the options a sentence holds, for its length."
RELEVANCE = Table(
    "relevance",
    "sentence",
    (Feature("relevance", "evidence", _relevance, description=_DESCRIPTION),),
)
