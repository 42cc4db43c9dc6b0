"""One question with its options, annotated: everything that a feature may look at."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from mc_latent.features.citations import cited_sentences
from mc_latent.features.passage import Passage
from mc_latent.features.terms import Text, signs_differ, spell_signs, unigrams
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.document import Document
from mc_latent.text.hypothesis import Hypothesis, make_hypotheses

MAX_SENTENCES = 80
"""How many sentences a question's hidden variables choose among. MCTest has no longer story."""
MAX_CLAIM_SENTENCES = 24
"""For a lone statement, which has all its words to be found by, and no rivals to make room for."""
_NEIGHBOURS = 0.6 ** np.abs(np.arange(-6, 7))
"""What a sentence gains from matches up to six sentences away, by when it is under 5%."""

TextKind = Literal["q", "a", "q∘a"]


class Question:
    """The paper's x = (T, q), with its candidate answers."""

    def __init__(self, passage: Passage, question: Document, options: Sequence[Document]) -> None:
        story, cited = passage.document, cited_sentences(question.text, passage.document)
        if signs_differ(options):
            story, question, *options = map(spell_signs, (story, question, *options))
        if cited or story is not passage.document:
            passage = Passage(story, passage.vectors, cited)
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

    def texts(self, span: TextKind) -> list[Text]:
        """One text per option, or the one question."""
        if span == "q∘a":
            return self.hypotheses
        return self.options if span == "a" else [self.text]

    @cached_property
    def shortlist(self) -> np.ndarray:
        """The sentences that can be support, in order."""
        return self.sentences_near([self.text, *self.options])

    def sentences_near(self, texts: Sequence[Text]) -> np.ndarray:
        """All sentences, or those of a cited paragraph; if too many, the texts' best matches."""
        passage, is_claim = self.passage, len({each.document.text for each in self.options}) == 1
        most = MAX_CLAIM_SENTENCES if is_claim and not self.text.words else MAX_SENTENCES
        if len(passage.sentences) <= most:
            return passage.sentences
        matches = np.zeros(passage.sentence_count)
        tokens = passage.places(unigrams)
        asked = {term for text in texts for term, _ in text.mentions()}
        for term in sorted(term for term in asked if term in tokens):
            holders = list({passage.sentence_of[token] for token in tokens[term]})
            matches[holders] += np.log1p(passage.sentence_count / len(holders))
        # Support clusters, so a sentence also gains from its neighbours' matches.
        places = np.arange(passage.sentence_count) + len(_NEIGHBOURS) * passage.sources
        nearby = np.convolve(np.bincount(places, matches), _NEIGHBOURS, mode="same")[places]
        worth = (matches + nearby)[passage.sentences]
        return np.sort(passage.sentences[np.argsort(-worth, kind="stable")[:most]])

    def spread(self, values: np.ndarray, forwards: float, backwards: float) -> np.ndarray:
        """[n, S] values also count in later and earlier sentences, times these factors a step."""
        steps = self.passage.steps(self.shortlist[:, None], self.shortlist)
        fade = np.where(steps > 0, forwards, backwards) ** np.abs(steps)
        return (values[:, None] * fade.astype(np.float32)).max(-1)

    @cached_property
    def shortlisted_tokens(self) -> tuple[np.ndarray, np.ndarray]:
        """The shortlist's tokens, and each one's position in the shortlist."""
        sentences = [self.passage.document.sentences[number] for number in self.shortlist]
        runs = [np.arange(each.first, each.stop) for each in sentences]
        return np.concatenate(runs), np.repeat(np.arange(len(runs)), list(map(len, runs)))

    @cached_property
    def slot_of(self) -> dict[int, int]:
        """Each shortlisted sentence's position in the shortlist."""
        return {sentence: slot for slot, sentence in enumerate(self.shortlist.tolist())}
