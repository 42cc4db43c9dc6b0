"""Bags of words against a story: best windows, whole story, sentences and distance."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from mc_latent.features.passage import Passage, remembered
from mc_latent.features.question import Question
from mc_latent.features.terms import FUNCTION_TERMS, Text, folded

WINDOW_SIZES = np.arange(2, 31)


@remembered
def _forms(text: Text, stemming: bool) -> list[tuple[str, bool]]:
    """How each token matches (empty for punctuation), and whether it is a content word."""
    # A stop list knows no parts of speech: "Will" escapes it by its capital, but "a can" does not.
    terms = [
        term if token.text[0].isupper() else term.lower()
        for term, token in zip(text.written_terms, text.tokens, strict=True)
    ]
    return [
        (term if stemming or not term else folded(token.spelling), term not in FUNCTION_TERMS)
        for term, token in zip(terms, text.tokens, strict=True)
    ]


class Story:
    """A passage as a run of words, without punctuation."""

    def __init__(self, passage: Passage, stemming: bool, coreference: bool) -> None:
        forms, reading = _forms(passage, stemming), passage.reading(coreference)
        self.places: dict[str, list[int]] = {}
        for place, (word, _) in enumerate(reading):
            self.places.setdefault(forms[word][0], []).append(place)
        self.sentence_of = np.array([passage.sentence_of[token] for _, token in reading], int)
        self.length = max(len(reading), 2)  # Its logarithm, and it less one, are divisors.


@remembered
def _story(passage: Passage, stemming: bool, coreference: bool) -> Story:
    return Story(passage, stemming, coreference)


class Matches:
    """The story's W distinct words that the question or one of its O options also has."""

    def __init__(self, question: Question, stemming: bool, coreference: bool) -> None:
        story = self._story = _story(question.passage, stemming, coreference)
        self._sentence_count = question.passage.sentence_count
        texts = [_forms(text, stemming) for text in (question.text, *question.options)]
        self._bags = [{form for form, _ in text if form} for text in texts]
        words = sorted(set().union(*self._bags) & story.places.keys())

        def rows(bags: Iterable[set[str]]) -> np.ndarray:
            return np.array([[word in bag for word in words] for bag in bags], bool)

        held = rows(self._bags)
        content = rows({form for form, is_content in text if is_content} for text in texts)
        self._wanted = held[0] | held[1:]
        self._question_content, self._option_content = content[0], content[1:] & ~held[0]
        self._counts = np.array([len(story.places[word]) for word in words], int)
        # Every occurrence, word by word.
        self._places = np.array([place for word in words for place in story.places[word]], int)
        self._word_at = np.repeat(np.arange(len(words)), self._counts)

    @cached_property
    def inverse_counts(self) -> np.ndarray:
        """[O, W]: Richardson's log(1 + 1 / count), for the words of the question and an option."""
        return self._wanted * np.log1p(1 / self._counts)

    @cached_property
    def rarities(self) -> np.ndarray:
        """[O, W]: the same words' log(length / count), scaled so that a count of one gives 1."""
        return self._wanted * (1 - np.log(self._counts) / np.log(self._story.length))

    def sliding_window(self) -> np.ndarray:
        """[O]: Richardson's best window, which is as long as the bag of words."""
        sizes = [np.array([len(self._bags[0] | bag)]) for bag in self._bags[1:]]
        return self._best_windows(self.inverse_counts, sizes)

    def windows(self) -> np.ndarray:
        """[O]: the best window of each size from 2 to 30, added up."""
        return self._best_windows(self.rarities, [WINDOW_SIZES] * len(self._wanted))

    def whole_story(self) -> np.ndarray:
        """[O]: the inverse counts of all the content words that match, anywhere."""
        content = self._question_content | self._option_content
        return (self.inverse_counts * content) @ self._counts

    @cached_property
    def sentences(self) -> np.ndarray:
        """[O, sentences of the passage]: the rarities of the distinct words that each one holds."""
        count = self._sentence_count
        pairs = np.unique(self._word_at * count + self._story.sentence_of[self._places])
        words, sentences = np.divmod(pairs, count)
        return np.array([np.bincount(sentences, row[words], count) for row in self.rarities])

    def two_sentences(self) -> np.ndarray:
        """[O]: the overlap with the two best sentences."""
        return np.sort(self.sentences)[:, -2:].sum(1)

    def closeness(self) -> np.ndarray:
        """[O]: minus Richardson's distance, a share of the story's length; -1 if a side is absent.

        Two words are as far apart as their nearest occurrences. An option is as far from the
        question as the farthest pair of their content words.
        """
        starts = np.cumsum(self._counts) - self._counts
        farthest = np.zeros(len(self._counts), int)
        for word in np.flatnonzero(self._question_content):
            own = self._places[starts[word] : starts[word] + self._counts[word]]
            nearest = own[np.searchsorted((own[1:] + own[:-1]) / 2, self._places)]
            gaps = np.minimum.reduceat(np.abs(self._places - nearest), starts)
            np.maximum(farthest, gaps, out=farthest)
        distances = (self._option_content * farthest).max(1, initial=0)
        return np.where(distances > 0, -distances / (self._story.length - 1), -1.0)

    def _best_windows(self, weights: np.ndarray, sizes: list[np.ndarray]) -> np.ndarray:
        order = np.argsort(self._places)
        places, words = self._places[order], self._word_at[order]
        totals = np.zeros(len(weights))
        for option, wanted in enumerate(self._wanted[:, words]):
            # No weight is negative, so some best window starts at a match.
            starts = places[wanted]
            sums = np.zeros(len(starts) + 1)
            np.cumsum(weights[option, words[wanted]], out=sums[1:])
            stops = np.searchsorted(starts, starts + sizes[option][:, None])
            totals[option] = (sums[stops] - sums[:-1]).max(1, initial=0).sum()
        return totals


@remembered
def matches(question: Question, stemming: bool, coreference: bool) -> Matches:
    """With `coreference`, the story's pronouns read as the words that they stand for."""
    return Matches(question, stemming, coreference)
