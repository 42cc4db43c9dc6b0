"""Bags of words against a story: best windows, whole story, sentences and distance."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from mc_latent.features.passage import FAR, Passage, remembered
from mc_latent.features.question import Question
from mc_latent.features.similarity import WINDOW_SIZES
from mc_latent.features.terms import FUNCTION_TERMS, Text, folded
from mc_latent.text.document import Token

Form = Literal["stem", "lemma", "spelling"]
"""What two words must share to match."""

_KEYWORD_CLASSES = frozenset({"NOUN", "PROPN", "VERB", "ADJ"})
_LIGHT_VERBS = frozenset(
    "come get give go know like look make say see take think want".split()  # noqa: SIM905
)
"""With the closed classes, these stand in for the long stop list of the authors' system."""


@remembered
def _forms(text: Text, by: Form) -> list[tuple[str, bool]]:
    """How each token matches (empty for punctuation), and whether it is a content word."""
    # A stop list knows no parts of speech: "Will" escapes it by its capital, but "a can" does not.
    terms = [
        term if token.text[0].isupper() else term.lower()
        for term, token in zip(text.written_terms, text.tokens, strict=True)
    ]
    return [
        (term and _form(token, term, by), term not in FUNCTION_TERMS)
        for term, token in zip(terms, text.tokens, strict=True)
    ]


def _form(token: Token, term: str, by: Form) -> str:
    if by == "spelling":
        return folded(token.spelling)
    # A number's term is the same in digits and in words.
    return term if by == "stem" or token.pos == "NUM" else folded(token.lemma)


def _keywords(text: Text, by: Form) -> set[str]:
    return {
        form
        for (form, is_content), token in zip(_forms(text, by), text.tokens, strict=True)
        if is_content and token.pos in _KEYWORD_CLASSES and token.lemma not in _LIGHT_VERBS
    }


class Story:
    """A passage as a run of words, without punctuation."""

    def __init__(self, passage: Passage, by: Form, coreference: bool) -> None:
        forms, reading = _forms(passage, by), passage.words_read(coreference)
        self.places: dict[str, list[int]] = {}
        for place, (word, _) in enumerate(reading):
            self.places.setdefault(forms[word][0], []).append(place)
        self.token_of = np.array([token for _, token in reading], int)
        self.gaps = FAR * passage.source_of[self.token_of]
        """Added to places, these keep each window inside one source."""
        self.token_count = max(len(passage.tokens), 2)
        self.sentence_of = np.array([passage.sentence_of[token] for _, token in reading], int)
        self.length = max(len(reading), 2)  # Its logarithm, and it less one, are divisors.


@remembered
def _story(passage: Passage, by: Form, coreference: bool) -> Story:
    return Story(passage, by, coreference)


class BagMatches:
    """The story's W distinct words that the question or one of its O options also has."""

    def __init__(self, question: Question, by: Form, coreference: bool) -> None:
        story = self._story = _story(question.passage, by, coreference)
        self._sentence_count = question.passage.sentence_count
        self._texts, self._by = (question.text, *question.options), by
        texts = [_forms(text, by) for text in self._texts]
        self._bags = [{form for form, _ in text if form} for text in texts]
        words = self._words = sorted(set().union(*self._bags) & story.places.keys())
        self._held = self._rows(self._bags)
        self._content = self._rows({form for form, content in text if content} for text in texts)
        self._wanted = self._held[0] | self._held[1:]
        self._counts = np.array([len(story.places[word]) for word in words], int)
        # Every occurrence, word by word.
        self._places = np.array([place for word in words for place in story.places[word]], int)
        self._word_at = np.repeat(np.arange(len(words)), self._counts)

    @property
    def content(self) -> np.ndarray:
        """[O, W]: the content words of the question and an option."""
        return self._content[0] | self._content[1:]

    @property
    def keywords(self) -> np.ndarray:
        """[O, W]: those of them that a long stop list leaves."""
        return self._keywords[0] | self._keywords[1:]

    @property
    def has_absent_option(self) -> bool:
        """Whether the story has none of some option's content words."""
        return not self._content[1:].any(1).all()

    @cached_property
    def inverse_counts(self) -> np.ndarray:
        """[O, W]: Richardson's log(1 + 1 / count), for the words of the question and an option."""
        return self._wanted * np.log1p(1 / self._counts)

    @cached_property
    def smoothed_counts(self) -> np.ndarray:
        """[O, W]: the same, with one added to every count."""
        return self._wanted * np.log1p(1 / (self._counts + 1))

    @cached_property
    def rarities(self) -> np.ndarray:
        """[O, W]: the same words' log(length / count), scaled so that a count of one gives 1."""
        return self._wanted * (1 - np.log(self._counts) / np.log(self._story.length))

    def sliding_window(self) -> np.ndarray:
        """[O]: Richardson's best window, which is as long as the bag of words."""
        sizes = [np.array([len(self._bags[0] | bag)]) for bag in self._bags[1:]]
        return self._best_windows(self.inverse_counts, sizes)

    def windows(self, weights: np.ndarray) -> np.ndarray:
        """[O]: the best window of each size from 2 to 30, added up."""
        return self._best_windows(weights, [WINDOW_SIZES] * len(self._wanted))

    def whole_story(self, weights: np.ndarray) -> np.ndarray:
        """[O]: the weights of all the words that match, anywhere."""
        return weights @ self._counts

    @cached_property
    def sentences(self) -> np.ndarray:
        """[O, sentences of the passage]: the rarities of the distinct words that each one holds."""
        return self._by_sentence(self.rarities)

    def two_sentences(self) -> np.ndarray:
        """[O]: the overlap with the two best sentences."""
        return np.sort(self.sentences)[:, -2:].sum(1)

    def best_sentences(self) -> np.ndarray:
        """[O]: the distinct words in the best sentence, and half of those in the second best."""
        counts = np.sort(self._by_sentence(self._wanted))
        return (counts[:, -2:].sum(1) + counts[:, -1]) / 2

    def closeness(self) -> np.ndarray:
        """[O]: minus Richardson's distance, a share of the story's length; -1 if a side is absent.

        An option is as far from the question as the farthest pair of their content words.
        """
        farthest = np.zeros(len(self._counts), int)
        for gaps in self._gaps(self._content[0], self._places, self._story.length):
            np.maximum(farthest, gaps, out=farthest)
        distances = ((self._content[1:] & ~self._held[0]) * farthest).max(1, initial=0)
        return np.where(distances > 0, -distances / (self._story.length - 1), -1.0)

    def mean_closeness(self) -> np.ndarray:
        """[O]: the same for the mean over pairs of keywords, in tokens, punctuation included."""
        asked, offered = self._keywords[0], self._keywords[1:] & ~self._held[0]
        gaps = sum(
            self._gaps(asked, self._story.token_of[self._places], self._story.token_count),
            np.zeros(len(asked)),
        )
        longest = asked.sum() * offered.sum(1) * (self._story.token_count - 1)
        return np.where(longest > 0, -(offered @ gaps) / np.maximum(longest, 1), -1.0)

    def _rows(self, bags: Iterable[set[str]]) -> np.ndarray:
        return np.array([[word in bag for word in self._words] for bag in bags], bool)

    @cached_property
    def _keywords(self) -> np.ndarray:
        return self._rows(_keywords(text, self._by) for text in self._texts)

    def _by_sentence(self, weights: np.ndarray) -> np.ndarray:
        count = self._sentence_count
        pairs = np.unique(self._word_at * count + self._story.sentence_of[self._places])
        words, sentences = np.divmod(pairs, count)
        return np.array([np.bincount(sentences, row[words], count) for row in weights])

    def _gaps(self, chosen: np.ndarray, places: np.ndarray, length: int) -> Iterator[np.ndarray]:
        """For each chosen word, [W]: how far its nearest occurrence is from each word's.

        Words of different sources are as far apart as a story of this `length` allows.
        """
        places = places + length * self._story.gaps[self._places]
        starts = np.cumsum(self._counts) - self._counts
        for word in np.flatnonzero(chosen):
            own = places[starts[word] : starts[word] + self._counts[word]]
            nearest = own[np.searchsorted((own[1:] + own[:-1]) / 2, places)]
            yield np.minimum.reduceat(np.abs(places - nearest), starts).clip(max=length - 1)

    def _best_windows(self, weights: np.ndarray, sizes: list[np.ndarray]) -> np.ndarray:
        order = np.argsort(self._places)
        places, words = (self._places + self._story.gaps[self._places])[order], self._word_at[order]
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
def matches(question: Question, by: Form, coreference: bool) -> BagMatches:
    """With `coreference`, the story's pronouns read as the words that they stand for."""
    return BagMatches(question, by, coreference)
