"""The shipped models on text unlike their training data; prints a Markdown table.

OneStopQA's even-numbered articles set the evidence ranking, so only the odd ones are graded.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rank_bm25 import BM25Okapi

from mc_latent import Example, Prediction, load, read_examples
from mc_latent.experiments.evaluation.diagnostics import erasure_report, gold_evidence_report
from mc_latent.model.evidence import Evidence
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.training.metrics import credit


def unseen_articles(path: str) -> list[Example]:
    examples = list(read_examples(path))
    odd = set(list(dict.fromkeys(example.passage for example in examples))[1::2])
    return [example for example in examples if example.passage in odd]


def with_bm25_evidence(predictions: Sequence[Prediction]) -> list[Prediction]:
    """The baseline: the sentence that best matches the question and all its options."""

    def words(text: str) -> list[str]:
        return re.findall(r"\w+", text.lower())

    passages = list(dict.fromkeys(each.example.passage for each in predictions))
    sentences = {
        document.text: [
            Evidence(each.start, each.end, document.text[each.start : each.end], 1.0)
            for each in document.sentences
        ]
        for document in SpacyAnnotator().parse(passages)
    }
    ranked = []
    for prediction in predictions:
        example = prediction.example
        index = BM25Okapi([words(each.text) for each in sentences[example.passage]])
        scores = index.get_scores(words(" ".join((example.question, *example.options))))
        ranked.append(replace(prediction, evidence=[sentences[example.passage][scores.argmax()]]))
    return ranked


def accuracy(predictions: Sequence[Prediction]) -> float:
    return 100 * float(np.mean([credit(each.example, each.scores) for each in predictions]))


def print_row(name: str, *figures: float | None) -> None:
    print("|", name, "|", *(f"{each:.1f} |" if each is not None else "|" for each in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onestopqa", help="its elementary level, as JSON Lines with evidence")
    parser.add_argument("cosmosqa", help="rows of its valid.csv")
    arguments = parser.parse_args()
    news, blogs = unseen_articles(arguments.onestopqa), list(read_examples(arguments.cosmosqa))
    print(f"{len(news)} OneStopQA and {len(blogs)} CosmosQA questions\n")
    print("| Model | CosmosQA | OneStopQA | P@1 | Recall | F1 | Same, kept | Same, removed |")
    print("|" + " --- |" * 8)
    for name in ("smith", "paper", "structured"):
        reader = load(name)
        predictions = list(reader.predict(news))
        gold, erased = gold_evidence_report(predictions), erasure_report(reader, predictions)
        print_row(
            f"`{name}`",
            accuracy(list(reader.predict(blogs))),
            accuracy(predictions),
            *(gold[key] for key in ("precision_at_1", "recall", "f1")),
            *(erased[key]["same_answer"] for key in ("kept", "removed")),
        )
    gold = gold_evidence_report(with_bm25_evidence(predictions))
    figures = (gold[key] for key in ("precision_at_1", "recall", "f1"))
    print_row("BM25's best sentence", None, None, *figures, None, None)
