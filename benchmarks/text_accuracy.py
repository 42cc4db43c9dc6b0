"""Accuracy of pronoun resolution on MC500 dev, beside a baseline, and the text layer's CPU time.

python benchmarks/text_accuracy.py
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mc_latent.data.mctest import load_mctest
from mc_latent.text.coreference import resolve_pronouns
from mc_latent.text.coreference.words import PRONOUNS
from mc_latent.text.document import Document
from mc_latent.text.hypothesis import make_hypotheses
from mc_latent.text.spacy_annotator import SpacyAnnotator

LABELS = Path(__file__).with_name("pronoun_labels.tsv")


def by_rules(story: Document, pronoun: int) -> tuple[int, ...]:
    return next((r.referents for r in story.references or () if r.pronoun == pronoun), ())


def latest_subject(story: Document, pronoun: int) -> tuple[int, ...]:
    """The baseline: the last noun that was a subject."""
    subjects = [
        index
        for index, token in enumerate(story.tokens[:pronoun])
        if token.pos in ("NOUN", "PROPN") and token.relation.startswith("nsubj")
    ]
    return tuple(subjects[-1:])


def accuracy(stories: list[Document], resolve: Callable[[Document, int], tuple[int, ...]]) -> str:
    """A pronoun is right if its referents are spelled as one of its labels is."""
    right, total = Counter[str](), Counter[str]()
    rows = [line.split("\t") for line in LABELS.read_text().splitlines() if line[0] != "#"]
    for number, offset, label in rows:
        story = stories[int(number)]
        at = {token.start: index for index, token in enumerate(story.tokens)}
        words = [token.text.lower() for token in story.tokens]
        accepted = [
            {words[at[int(start)]] for start in group.split("+") if start != "-"}
            for group in label.split("/")
        ]
        pronoun = at[int(offset)]
        for row in ("all", PRONOUNS[words[pronoun]]):
            total[row] += 1
            right[row] += {words[index] for index in resolve(story, pronoun)} in accepted
    return "  ".join(f"{row} {right[row]}/{total[row]}" for row in sorted(total))


@contextmanager
def timed(step: str, stories: int) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{step:15}{(time.process_time() - start) / stories * 1000:6.1f} ms a story")


def main() -> None:
    examples = load_mctest("mc500", "dev")
    passages = list(dict.fromkeys(example.passage for example in examples))
    annotator = SpacyAnnotator()
    annotator.parse(passages[:5])
    with timed("annotation", len(passages)):
        stories = annotator.parse(passages)
        texts = [text for example in examples for text in (example.question, *example.options)]
        parsed = annotator.parse(texts, one_sentence=True)
    with timed("pronouns", len(passages)):
        stories = [resolve_pronouns(story) for story in stories]
    with timed("hypotheses", len(passages)):
        for first in range(0, len(parsed), 5):
            make_hypotheses(parsed[first], parsed[first + 1 : first + 5])
    print("rules:         ", accuracy(stories, by_rules))
    print("latest subject:", accuracy(stories, latest_subject))


if __name__ == "__main__":
    main()
