"""The `structured` model's features of a whole option."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mc_latent.features.question import Question
from mc_latent.features.similarity import cos
from mc_latent.features.structured import cues, measures
from mc_latent.features.structured.matches import find_matches
from mc_latent.features.structured.measures import (
    attention,
    by_edge,
    by_paragraph,
    by_path,
    by_words,
    option_cover,
    question_context,
)
from mc_latent.features.table import Feature, Table
from mc_latent.features.terms import bigrams, edges, trigrams, unigrams

_Features = dict[str, tuple[Callable[[Question], np.ndarray], str]]
"""Each feature's name, with its measure and its description."""

_COVERAGE: _Features = {
    "option's words found": (
        lambda x: measures.word_average(x, find_matches(x).count > 0),
        "The share of the option's words that the passage has.",
    ),
    "option's words found softly": (
        lambda x: measures.word_average(x, find_matches(x).best()),
        "The share of the option's words that the passage has, counting similar words in part.",
    ),
    "cosine with the closest words": (
        lambda x: measures.word_average(x, find_matches(x).closest),
        "How similar the option's words are to the most similar words of the passage.",
    ),
    "any word found": (
        measures.any_word_found,
        "The passage has a word that sets this option apart.",
    ),
    "words missing": (measures.words_missing, "How many of the option's words the passage lacks."),
    "frequency of its words": (
        lambda x: measures.word_average(x, np.log1p(find_matches(x).count)),
        "How often the passage uses the option's words.",
    ),
    "share in one sentence": (
        lambda x: option_cover(x).max(1),
        "The largest share of the option that one sentence holds.",
    ),
    "words in one sentence": (
        partial(measures.in_one_sentence, unigrams),
        "The most words of the option that one sentence holds.",
    ),
    "trigrams in one sentence": (
        partial(measures.in_one_sentence, trigrams),
        "The most three-word runs of the option that one sentence holds.",
    ),
    "edges in one sentence": (
        partial(measures.in_one_sentence, edges),
        "The most dependency edges of the option that one sentence holds.",
    ),
    "repeats the question": (
        measures.repeats_question,
        "The share of the option's words that the question has too.",
    ),
}
_SENTENCES: _Features = {
    "in the question's context": (
        lambda x: (question_context(x) * option_cover(x)).max(1),
        "The option's words are in a sentence with, or near, the question's words.",
    ),
    "whole in the question's context": (
        lambda x: (question_context(x) * option_cover(x) ** 2).max(1),
        "Nearly all of the option is in one sentence with, or near, the question's words.",
    ),
    "around the question's context": (
        measures.around_context,
        "The option's words are within a few sentences of the question's words.",
    ),
    "at or before the question's sentence": (
        measures.at_or_before,
        "The option's words are in the sentence that the question is about, or just before it.",
    ),
    "at or after the question's sentence": (
        measures.at_or_after,
        "The option's words are in the sentence that the question is about, or just after it.",
    ),
    "cos(a, question's sentence)": (
        lambda x: cos(x, "a").sentences[:, x.shortlist] @ attention(x),
        "How close in meaning the option is to the sentence that the question is about.",
    ),
    "max cos(q∘a, t)": (
        lambda x: cos(x, "q∘a").sentences.max(1),
        "How close in meaning question and option together are to the closest sentence.",
    ),
    "q∘a's words in two sentences": (
        partial(measures.in_two_sentences, unigrams),
        "The most words of question and option that two neighbouring sentences hold.",
    ),
    "q∘a's bigrams in two sentences": (
        partial(measures.in_two_sentences, bigrams),
        "The most two-word runs of question and option that two neighbouring sentences hold.",
    ),
    "q∘a's edges in two sentences": (
        partial(measures.in_two_sentences, edges),
        "The most dependency edges of question and option that two neighbouring sentences hold.",
    ),
}
_DISTANCE: _Features = {
    "question within 10 words": (
        partial(measures.near, by_words),
        "The option's words have the question's words within about 10 words.",
    ),
    "question within 30 words": (
        partial(measures.near, by_paragraph),
        "The option's words have the question's words within about 30 words.",
    ),
    "near all the question's words": (
        measures.near_all,
        "The option's words are near all of the question's words at once.",
    ),
    "near the question repeatedly": (
        measures.near_repeatedly,
        "The option's words come near the question's words in several places.",
    ),
    "farthest word's nearness": (
        measures.farthest_word,
        "How near the question's words even the option's farthest word is.",
    ),
}
_PATHS: _Features = {
    "path to the question": (
        partial(measures.near, by_path),
        "Short paths in a sentence's parse join the option's words to the question's.",
    ),
    "edge to the question": (
        partial(measures.near, by_edge),
        "Single dependency edges join the option's words to the question's.",
    ),
    "path to its names": (
        partial(measures.near_part_of_speech, "PROPN"),
        "Short paths in a sentence's parse join the option's words to the question's names.",
    ),
    "path to its nouns": (
        partial(measures.near_part_of_speech, "NOUN"),
        "Short paths in a sentence's parse join the option's words to the question's nouns.",
    ),
}
_RIVALS: _Features = {
    "share of the question's words": (
        measures.share_of_question,
        "The share of the question's words that lie nearer to this option than to the others.",
    ),
    "closeness to the question's words": (
        measures.closeness_to_question,
        "How near this option is to the places where the question's words occur.",
    ),
    "leads in share": (
        partial(measures.leads, measures.share_of_question),
        "No other option is the nearest to more of the question's words.",
    ),
    "leads in path": (
        partial(measures.leads, partial(measures.near, by_path)),
        "No other option has shorter paths in the parse to the question's words.",
    ),
    "leads in words": (
        partial(measures.leads, partial(measures.in_two_sentences, unigrams)),
        "No other option, with the question, has more words in two neighbouring sentences.",
    ),
}
_POLARITY: _Features = {
    "denied in the passage": (
        cues.denied,
        "The passage negates the option's words, and neither question nor option does.",
    ),
    "only imagined": (
        cues.only_imagined,
        'The option\'s words follow a word such as "might", "if" or "want".',
    ),
    "the outcome": (
        cues.outcome,
        'The option\'s words follow a word such as "but", "instead" or "finally".',
    ),
    "a cause": (
        cues.cause,
        'The question asks why, and the option\'s words follow "because", "since" or "so".',
    ),
}
_ORDER: _Features = {
    "first mention": (
        cues.first_mention,
        "How late in the passage the option's words first occur.",
    ),
    "asked-for place": (
        cues.ordinal,
        "The option is mentioned first, second, third or last, as the question asks.",
    ),
    "before or after, as asked": (
        cues.on_asked_side,
        "The option's words come just before or just after an event, as the question asks.",
    ),
    "in the passage's order": (
        cues.in_passage_order,
        "The option's words come in the same order as in the passage.",
    ),
}
_FORM: _Features = {
    "a count of one": (
        cues.count_of_one,
        "The question asks how many, and the option is one or zero.",
    ),
    "a list": (
        lambda x: cues.options_with(x, {"and"}),
        'The option joins several things with "and".',
    ),
    "all of them": (
        lambda x: cues.options_with(x, {"all", "both"}),
        'The option says "all" or "both".',
    ),
    "none of them": (
        lambda x: cues.options_with(x, {"none", "nothing", "neither", "nobody"}),
        'The option says "none", "nothing", "neither" or "nobody".',
    ),
}
_GROUPS: dict[str, _Features] = {
    "coverage": _COVERAGE,
    "sentences": _SENTENCES,
    "distance": _DISTANCE,
    "paths": _PATHS,
    "rivals": _RIVALS,
    "polarity": _POLARITY,
    "order": _ORDER,
    "form": _FORM,
}

OPTION_MATCH = Table(
    "option match",
    "option",
    tuple(
        Feature(name, group, compute, description=description)
        for group, features in _GROUPS.items()
        for name, (compute, description) in features.items()
    ),
)
