"""The question tree h_t on a MiniLM encoder, trained end to end in a plain PyTorch loop.

python examples/encoder_tree_scorer.py mc160
"""

import argparse
import statistics
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm
from transformers import AutoModel, AutoTokenizer

from mc_latent.data import Example, load_mctest, sample_stories
from mc_latent.features.batch import Batch, Trees, batches
from mc_latent.features.extractor import Extractor
from mc_latent.optim import marginal_likelihood_loss
from mc_latent.scorers import QuestionTreeScorer, inputs_of
from mc_latent.text.spacy_annotator import SpacyAnnotator
from mc_latent.text.vectors import SpacyVectors

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


class EncoderNode(nn.Module):
    """A sentence's cosines with the question and option together, and with the option alone."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.encoder = AutoModel.from_pretrained(name)
        self.weights = nn.Parameter(torch.tensor([20.0, 5.0]))

    def embed(self, rows: Sequence[Sequence[str]]) -> Tensor:
        """[rows, longest row, width] unit vectors. A repeated text is encoded once."""
        places = {text: i for i, text in enumerate(dict.fromkeys(t for row in rows for t in row))}
        inputs = self.tokenizer(list(places), padding=True, truncation=True, return_tensors="pt")
        inputs = inputs.to(self.weights.device)
        states = self.encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        vectors = nn.functional.normalize(states.sum(1), dim=-1)
        return pad_sequence([vectors[[places[t] for t in row]] for row in rows], batch_first=True)

    def forward(self, batch: Batch, trees: Trees) -> Tensor:
        joined = [[f"{each.question} {o}" for o in each.options] for each in batch.examples]
        queries = self.weights[0] * self.embed(joined)
        queries = queries + self.weights[1] * self.embed([each.options for each in batch.examples])
        return trees.at_sentences(queries @ self.embed(batch.sentence_texts()).mT)


class DistanceEdge(nn.Module):
    """A word and its head prefer sentences that are close together."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(-0.5))

    def forward(self, batch: Batch, trees: Trees) -> Tensor:
        places = torch.arange(batch.sentences.shape[1], device=self.weight.device)
        distances = (places[:, None] - places).abs().expand(len(batch), 1, -1, -1)
        return trees.at_sentence_pairs(self.weight * distances)


@torch.no_grad()
def accuracy(scorer: nn.Module, held_out: Sequence[Batch]) -> float:
    scorer.eval()
    right = [scorer(batch).argmax(-1) == batch.answer for batch in held_out]
    return 100 * torch.cat(right).float().mean().item()


def run(
    train: Sequence[Example], dev: Sequence[Example], seed: int, epochs: int
) -> tuple[QuestionTreeScorer, float, float]:
    """The trained scorer, and its accuracy on `dev` before and after."""
    torch.manual_seed(seed)
    node = EncoderNode(MINILM)
    scorer = QuestionTreeScorer(node=node, edge=DistanceEdge())
    extractor = Extractor(SpacyAnnotator(), SpacyVectors(), inputs_of(scorer))
    training, held_out = (list(batches(extractor.encode(part), 4)) for part in (train, dev))
    own = [weight for name, weight in scorer.named_parameters() if "encoder" not in name]
    optimizer = torch.optim.AdamW(
        [{"params": node.encoder.parameters(), "lr": 3e-5}, {"params": own, "lr": 1e-2}]
    )
    before = accuracy(scorer, held_out)
    scorer.train()
    for _ in range(epochs):
        for index in tqdm(torch.randperm(len(training)).tolist(), "training", leave=False):
            batch = training[index]
            scores = scorer(batch, marginalize=True).where(batch.option_mask, -torch.inf)
            optimizer.zero_grad()
            marginal_likelihood_loss(scores, batch.answer).backward()
            optimizer.step()
    return scorer, before, accuracy(scorer, held_out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["sample", "mc160", "mc500"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=1)
    arguments = parser.parse_args()
    splits = [
        sample_stories(split) if arguments.data == "sample" else load_mctest(arguments.data, split)
        for split in ("train", "dev")
    ]
    results = [run(*splits, seed, arguments.epochs)[1:] for seed in range(arguments.seeds)]
    after = [result[1] for result in results]
    print(
        f"dev accuracy: {results[0][0]:.1f} before training, {statistics.mean(after):.1f} after "
        f"({min(after):.1f} to {max(after):.1f} over {len(after)} seeds)"
    )
