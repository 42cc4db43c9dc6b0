"""Your own model on TreeAligner: train it under transformers' Trainer, and draw an alignment.

    python examples/own_aligner.py alignment.html

It aligns the words of a question and an option to a story's tokens, from spaCy's word vectors and
parse. It learns from MC500's training set and is scored on its dev set. Trainer needs `accelerate`.
"""

import argparse
from collections.abc import Iterable
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from spacy.tokens import Token
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import EvalPrediction, Trainer, TrainingArguments

from mc_latent import Example, draw
from mc_latent.data import load_mctest
from mc_latent.explain.drawing import Drawing
from mc_latent.scorers import TreeAligner
from mc_latent.text.spacy_pipeline import load_pipeline

parse = cache(load_pipeline())


class Chooser(nn.Module):
    def __init__(self, width: int = 300) -> None:
        super().__init__()
        self.aligner = TreeAligner(width, max_distance=32)

    def forward(self, tensors: dict[str, Tensor], labels: Tensor) -> dict[str, Tensor]:
        scores = self.aligner(**tensors).scores
        return {"loss": nn.functional.cross_entropy(scores, labels), "logits": scores}


def tree(question: str, option: str) -> tuple[list[Token], list[int]]:
    """The words of both, and their heads. The option hangs from the question's root."""
    words = [*parse(question), *parse(option)]
    heads = [n + word.head.i - word.i for n, word in enumerate(words)]
    root = next(n for n, head in enumerate(heads) if head == n)
    return words, [root if head == n else head for n, head in enumerate(heads)]


def collate(examples: list[Example]) -> dict[str, Any]:
    stories = [parse(example.passage) for example in examples]
    trees = [tree(example.question, option) for example in examples for option in example.options]
    words, heads = zip(*trees, strict=True)

    def padded(rows: Iterable[list]) -> Tensor:
        """[questions, options or 1, longest, ...]"""
        tensors = [torch.from_numpy(np.array(row)) for row in rows]
        return pad_sequence(tensors, batch_first=True).unflatten(0, (len(examples), -1))

    tensors = {
        "words": padded([word.vector for word in each] for each in words),
        "places": padded([token.vector for token in each] for each in stories),
        "heads": padded(heads),
        "word_mask": padded([True] * len(each) for each in words),
        "place_mask": padded([True] * len(each) for each in stories),
    }
    return {"tensors": tensors, "labels": torch.tensor([example.answer for example in examples])}


def accuracy(result: EvalPrediction) -> dict[str, float]:
    return {"accuracy": 100 * (result.predictions.argmax(-1) == result.label_ids).mean()}


def train(
    model: Chooser, examples: list[Example], held_out: list[Example], seed: int = 0, epochs: int = 2
) -> dict[str, dict[str, float]]:
    """The loss and accuracy on `held_out`, before training and after."""
    with TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder,
            learning_rate=0.01,
            num_train_epochs=epochs,
            seed=seed,
            save_strategy="no",
            remove_unused_columns=False,
            disable_tqdm=True,
            use_cpu=True,
        )
        trainer = Trainer(model, settings, collate, examples, held_out, compute_metrics=accuracy)
        before = trainer.evaluate()
        trainer.train()
        return {"before": before, "after": trainer.evaluate()}


def picture(model: Chooser, example: Example) -> Drawing:
    """The right option's alignment."""
    words, _ = tree(example.question, example.options[example.answer])
    aligned = model.aligner(**collate([example])["tensors"])
    return draw(aligned, words, parse(example.passage), index=(0, example.answer))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("page", help="where to save the picture of one dev question")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    examples, held_out = (load_mctest("mc500", split) for split in ("train", "dev"))
    for seed in range(arguments.seeds):
        model = Chooser()
        for when, result in train(model, examples, held_out, seed).items():
            loss, right = result["eval_loss"], result["eval_accuracy"]
            print(f"seed {seed}, {when} training: loss {loss:.3f}, {right:.1f}% right")
    picture(model, held_out[0]).to_html(arguments.page)


if __name__ == "__main__":
    main()
