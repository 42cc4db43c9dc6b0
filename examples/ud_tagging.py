"""Part-of-speech tagging over given dependency trees, with TreeCRF and the averaged perceptron.

    python examples/ud_tagging.py TREEBANK.conllu

Compares three taggers that differ only in `heads`: no edges, a left-to-right chain, and the
treebank's own tree. They see its arcs but not their labels, which would give most tags away.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import mean

import conllu
import torch
from torch import Tensor, nn
from tqdm import tqdm

from mc_latent import AveragedPerceptron, TreeCRF
from mc_latent.struct import Schedule

STRUCTURES = ("none", "chain", "tree")


@dataclass(frozen=True)
class Sentence:
    features: Tensor  # [words, features of a word]
    tags: Tensor
    schedule: Schedule


class Tagger(nn.Module):
    """Scores a word's tag by its features, and a pair of tags by which side the head is on."""

    def __init__(self, features: int, tags: int) -> None:
        super().__init__()
        self.emission = nn.EmbeddingBag.from_pretrained(
            torch.zeros(features, tags), freeze=False, mode="sum", sparse=True
        )
        self.transition = nn.Parameter(torch.zeros(2, tags, tags))

    def forward(self, sentence: Sentence) -> TreeCRF:
        heads = sentence.schedule.heads
        head_is_right = (heads > torch.arange(len(heads))).long()
        node, edge = self.emission(sentence.features), self.transition[head_is_right]
        return TreeCRF(node, edge, sentence.schedule)


def word_features(word: str) -> list[str]:
    lower = word.lower()
    shape = (word[0].isupper(), word.isalpha(), word[0].isdigit())
    return [f"word={lower}", f"shape={shape}", *(f"suffix{n}={lower[-n:]}" for n in (1, 2, 3))]


def read(path: Path, structure: str) -> tuple[list[Sentence], int, int]:
    """The sentences, and how many features and tags they have."""
    feature_ids, tag_ids = defaultdict(count().__next__), defaultdict(count().__next__)
    sentences = []
    for tokens in conllu.parse(path.read_text("utf-8")):
        words = [token for token in tokens if isinstance(token["id"], int)]
        heads = {
            "none": [-1] * len(words),
            "chain": list(range(-1, len(words) - 1)),
            "tree": [word["head"] - 1 for word in words],
        }[structure]
        features = [[feature_ids[name] for name in word_features(word["form"])] for word in words]
        tags = [tag_ids[word["upos"]] for word in words]
        sentences.append(
            Sentence(torch.tensor(features), torch.tensor(tags), Schedule(torch.tensor(heads)))
        )
    return sentences, len(feature_ids), len(tag_ids)


def train(tagger: Tagger, sentences: list[Sentence], epochs: int) -> AveragedPerceptron:
    optimizer = AveragedPerceptron(tagger.parameters(), lr=1.0)
    for _ in range(epochs):
        for index in torch.randperm(len(sentences)).tolist():
            crf, tags = tagger(sentences[index]), sentences[index].tags
            optimizer.zero_grad()
            if not torch.equal(crf.argmax, tags):
                (crf.max - crf.given(tags).max).backward()
            optimizer.step()
    return optimizer


def cross_validate(path: Path, structure: str, seed: int, epochs: int = 5, folds: int = 5) -> float:
    """Percent of words tagged right, with each fold a run of consecutive sentences."""
    torch.manual_seed(seed)
    sentences, features, tags = read(path, structure)
    right = []
    for fold in range(folds):
        start, stop = (len(sentences) * bound // folds for bound in (fold, fold + 1))
        tagger = Tagger(features, tags)
        optimizer = train(tagger, sentences[:start] + sentences[stop:], epochs)
        with optimizer.averaged(), torch.no_grad():
            right += [tagger(held).argmax == held.tags for held in sentences[start:stop]]
    return 100 * torch.cat(right).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path, help="a CoNLL-U file with UPOS tags and heads")
    treebank = parser.parse_args().treebank
    print("| edges | accuracy | range over 3 seeds |\n| --- | --- | --- |")
    for structure in STRUCTURES:
        seeds = tqdm(range(3), desc=structure, leave=False, disable=None)
        runs = [cross_validate(treebank, structure, seed) for seed in seeds]
        print(f"| {structure} | {mean(runs):.1f} | {min(runs):.1f} to {max(runs):.1f} |")


if __name__ == "__main__":
    main()
