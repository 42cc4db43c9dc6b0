"""The plain layer against enumeration, and the doors between encoders and batches."""

import pickle
from itertools import product

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from mc_latent import Example, InputError, Reader
from mc_latent.data import sample_stories
from mc_latent.scorers import Nearest, QuestionTreeScorer, TreeAligner, collate, pool_wordpieces

PARAPHRASE = Example(
    "It rained. The physician purchased an automobile.", "What did the doctor buy?", ["a car", "x"]
)


def test_the_layer_equals_enumeration_whatever_the_padding_holds():
    torch.manual_seed(0)
    layer = TreeAligner(5, max_distance=2).double()
    for weight in layer.parameters():
        nn.init.normal_(weight)
    words, places = torch.randn(2, 3, 4, 5).double(), torch.randn(2, 1, 4, 5).double()
    heads, word_counts, place_counts = torch.tensor([-1, 0, 0, 2]), [4, 3, 1], [4, 2]
    word_mask = torch.arange(4) < torch.tensor(word_counts)[:, None]
    place_mask = torch.arange(4) < torch.tensor(place_counts)[:, None, None]
    node, edge = layer.node(words, places), layer.edge(words, places)
    words[:, ~word_mask], places[~place_mask] = torch.nan, torch.nan
    aligned = layer(words, places, heads, word_mask, place_mask.long())
    for (q, count), (o, size) in product(enumerate(place_counts), enumerate(word_counts)):
        totals = {
            z: sum(
                node[q, o, n, z[n]] + (n > 0) * edge[z[heads[n] % size], z[n]] for n in range(size)
            ).item()
            / size
            for z in product(range(count), repeat=size)
        }
        assert aligned.scores[q, o].item() == pytest.approx(max(totals.values()))
        assert aligned.places[q, o].tolist() == [*max(totals, key=totals.get), *[-1] * (4 - size)]
        expected = np.full((4, 4), -np.inf)
        for z, total in totals.items():
            expected[range(size), z] = np.maximum(expected[range(size), z], total)
        np.testing.assert_allclose(aligned.max_marginals[q, o].detach(), expected)
    aligned.scores.sum().backward()
    assert all(each.grad.isfinite().all() and each.grad.any() for each in layer.parameters())


def test_the_layer_names_the_sizes_that_it_received():
    with pytest.raises(InputError, match=r"got \[3, 4\], \[2, 5\] and \[3\]"):
        TreeAligner(4)(torch.ones(3, 4), torch.ones(2, 5), torch.tensor([-1, 0, 0]))


def test_a_root_may_head_itself_as_in_spacy():
    torch.manual_seed(0)
    layer, words, places = TreeAligner(4), torch.randn(3, 4), torch.randn(5, 4)
    ours, spacys = (layer(words, places, torch.tensor([1, root, 1])) for root in (-1, 1))
    torch.testing.assert_close(ours.max_marginals, spacys.max_marginals)


def test_a_layer_made_on_the_meta_device_gets_its_first_weights():
    with torch.device("meta"):
        layer = TreeAligner(4)
    layer.to_empty(device="cpu").reset_parameters()
    torch.testing.assert_close(layer.state_dict(), TreeAligner(4).state_dict())


def test_the_default_scores_can_be_confident_logits():
    """Options differ in one word of eight. With a plain mean cosine the loss stays above 1.2."""
    torch.manual_seed(0)
    layer, embedding = TreeAligner(16), nn.Embedding(12, 16)
    words = torch.tensor([[*range(7), last] for last in range(8, 12)])
    optimizer = torch.optim.Adam(embedding.parameters(), 0.05)
    for _ in range(20):
        states = embedding(words), embedding(torch.arange(9))
        loss = -layer(*states, torch.arange(-1, 7)).scores.log_softmax(-1)[0]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.5


class Lateness(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(()))

    def forward(self, batch, trees):
        return self.weight * trees.sentences


def same_length(question, text):
    lengths = [[len(token.text) for token in each.tokens] for each in (text, question.passage)]
    return -abs(np.subtract.outer(*lengths))


def aligned_words(**settings):
    scorer = QuestionTreeScorer(Lateness(), **settings)
    batch = collate(Reader(scorer).extractor.encode([PARAPHRASE]))
    alignment, words = scorer.align(batch), batch.tokens().words[0][0]
    scorer(batch).sum().backward()
    matched = [words[token] for token in alignment.occurrences[0, 0] if token >= 0]
    return alignment.sentences[0, 0].tolist(), matched, scorer.node.weight.grad.item() > 0


def test_ones_own_potential_sees_a_paraphrase_unless_told_to_match():
    assert aligned_words() == ([1, 1], [], True)
    assert aligned_words(candidates="matches") == ([-1], [], False)
    assert aligned_words(candidates=Nearest(1)) == ([1, 1], ["physician", "purchased"], True)
    assert aligned_words(candidates=Nearest(1, same_length))[1] == ["rained", "rained"]


@pytest.fixture(scope="module")
def questions(paper):
    return paper.extractor.encode([PARAPHRASE, *sample_stories("dev")[:3]])


@pytest.mark.parametrize("text", ["passage", "q", "a", "q∘a"])
def test_a_batchs_offsets_cut_its_tokens_from_its_texts(questions, text):
    tokens = collate(questions).to("cpu", torch.float64).tokens(text)
    assert tokens.texts[0][0].startswith({"passage": "It", "q": "What", "a": "a car"}.get(text, ""))
    for q, texts in enumerate(tokens.texts):
        for o, whole in enumerate(texts):
            spans = tokens.offsets[q, o][tokens.mask[q, o]].tolist()
            assert [whole[start:end] for start, end in spans] == tokens.words[q][o]


def test_wordpieces_pool_into_the_words_that_they_overlap(questions):
    tokens = collate(questions).tokens("q")
    ends = torch.arange(1, 61).expand(len(questions), 1, -1)  # A piece for each character.
    pooled = pool_wordpieces(
        ends[..., None].float(), torch.stack([ends - 1, ends], -1), tokens.offsets
    )
    middles = (tokens.offsets.sum(-1) + 1) / 2
    torch.testing.assert_close(pooled[..., 0], middles * tokens.mask)


def test_a_used_batch_pickles_and_pins(paper, questions):
    batch = collate(questions)
    expected = paper.model(batch)
    torch.testing.assert_close(
        paper.model(pickle.loads(pickle.dumps(batch.pin_memory()))), expected
    )


def test_a_passage_lists_its_attributes(paper):
    (question,) = paper.extractor.annotate([PARAPHRASE])
    paper.extractor.encode_question(PARAPHRASE, question)
    assert "sentence_of" in dir(question.passage)


@pytest.mark.slow
def test_batches_come_from_spawned_workers(paper, questions):
    loader = DataLoader(
        questions, 2, collate_fn=collate, num_workers=1, multiprocessing_context="spawn"
    )
    for batch, pair in zip(loader, (questions[:2], questions[2:]), strict=True):
        torch.testing.assert_close(paper.model(batch), paper.model(collate(pair)))
        assert batch.tokens().words == collate(pair).tokens().words
