"""One question with its options, annotated: everything that a feature may look at."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from mc_latent.features.passage import Passage
from mc_latent.features.terms import Text, signs_differ, spell_signs, unigrams
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.document import Document
from mc_latent.text.hypothesis import Hypothesis, make_hypotheses

MAX_SENTENCES = 80
"""How many sentences a question's hidden variables choose among. MCTest has no longer story."""
_NEIGHBOURS = 0.6 ** np.abs(np.arange(-6, 7))
"""What a sentence gains from matches up to six sentences away, by when it is under 5%."""

Span = Literal["q", "a", "q∘a"]


class Question:
    """The paper's x = (T, q), with its candidate answers."""

    def __init__(self, passage: Passage, question: Document, options: Sequence[Document]) -> None:
        if signs_differ(options):
            passage = Passage(spell_signs(passage.document), passage.vectors)
            question, *options = map(spell_signs, (question, *options))
        self.passage = passage
        self.document = question
        self.text = Text(resolve_pronouns(question))
        self.options = [Text(option) for option in options]

    @cached_property
    def statements(self) -> list[Hypothesis]:
        return make_hypotheses(self.text.document, [option.document for option in self.options])

    @cached_property
    def hypotheses(self) -> list[Text]:
        return [Text(resolve_pronouns(statement.document)) for statement in self.statements]

    def texts(self, span: Span) -> list[Text]:
        """One text per option, or the one question."""
        if span == "q∘a":
            return self.hypotheses
        return self.options if span == "a" else [self.text]

    @cached_property
    def shortlist(self) -> np.ndarray:
        """The sentences that can be support, in order: all, or the best matches in a long text."""
        passage = self.passage
        if passage.sentence_count <= MAX_SENTENCES:
            return np.arange(passage.sentence_count)
        matches = np.zeros(passage.sentence_count)
        places = passage.places(unigrams)
        asked = {term for text in (self.text, *self.options) for term, _ in text.mentions()}
        for term in sorted(term for term in asked if term in places):
            holders = list({passage.sentence_of[token] for token in places[term]})
            matches[holders] += np.log1p(passage.sentence_count / len(holders))
        # Support clusters, so a sentence also gains from its neighbours' matches.
        nearby = np.convolve(matches, _NEIGHBOURS, mode="same")
        return np.sort(np.argsort(-(matches + nearby), kind="stable")[:MAX_SENTENCES])

    @cached_property
    def slot_of(self) -> dict[int, int]:
        """Each shortlisted sentence's position in the shortlist."""
        return {sentence: slot for slot, sentence in enumerate(self.shortlist.tolist())}
