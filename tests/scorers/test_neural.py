import pickle
import string
from copy import deepcopy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import shortest_path

from mc_latent import Example, load
from mc_latent.data import sample_stories
from mc_latent.errors import InputError
from mc_latent.features.neural.encoder import Encoder, Phrase
from mc_latent.features.terms import Text
from mc_latent.reader import Architecture, Model, Reader
from mc_latent.scorers import collate
from mc_latent.scorers.neural import NeuralScorer
from tests.model.tiny_language_models import save_tiny_encoder

STORY = "The doctor bought a red car. The baker never sold bread. A dog named Rex slept outside."
CAR = Example(STORY, "What did the doctor buy?", ["a car", "fresh bread", "Rex"], answer=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def make(folder, annotator):
    def reader(**settings):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            settings |= {"encoder": folder, "precision": "float32"}
            model = Model.build(Architecture(("neural",), settings={"neural": settings}))
        return Reader(model, annotator), model.scorers["neural"]

    return reader


def batch_of(reader, *examples):
    return collate(reader.extractor.encode(examples))


def column(batch, scorer, name):
    for table in scorer.inputs[1:]:
        if name in (names := [feature.name for feature in table.features]):
            return batch.features[table.name][..., names.index(name)]
    raise KeyError(name)


@torch.no_grad()
def test_the_score_is_the_best_of_all_alignments(make):
    reader, scorer = make()
    batch = batch_of(reader, CAR)
    (node, edge), found = scorer.potentials(batch), scorer.align(batch)
    node, edge, heads = node[0, 0].numpy(), edge[0, 0].numpy(), found.trees.heads[0, 0, :3]
    assert (found.words[0, 0] >= 0).sum() == 3
    totals = {
        states: sum(node[w, k] for w, k in enumerate(states))
        + sum(edge[w, states[h], states[w]] for w, h in enumerate(heads.tolist()) if h >= 0)
        for states in product(range(node.shape[1]), repeat=3)
    }
    assert scorer(batch)[0, 0] == pytest.approx(max(totals.values()), abs=1e-5)
    for word, sentence in product(range(3), range(3)):
        places = found.trees.sentences[0, 0, word].tolist()
        best = max(total for states, total in totals.items() if places[states[word]] == sentence)
        assert found.max_marginals[0, 0, word, sentence] == pytest.approx(best, abs=1e-5)
    torch.testing.assert_close((found.word_scores + found.arc_scores).sum(-1), scorer(batch))


@torch.no_grad()
def test_a_state_sways_only_its_own_node_and_arcs(make):
    reader, scorer = make()
    batch = batch_of(reader, CAR)
    cosines = batch.features["neural cosines"].clone()
    cosines[0, 0, 0, 2] += 1
    changed = replace(batch, features={**batch.features, "neural cosines": cosines})
    node, edge = map(torch.ne, scorer.potentials(batch), scorer.potentials(changed))
    assert node.nonzero().tolist() == [[0, 0, 0, 2]]
    heads = batch.trees[scorer.structure.name].heads[0, 0]
    assert edge.any()
    for _, option, word, upper, lower in edge.nonzero().tolist():
        assert option == 0
        assert (0, 2) in ((word, lower), (max(heads[word], 0), upper))


@torch.no_grad()
def test_a_batch_scores_as_its_questions_do_alone(make):
    reader, scorer = make()
    examples = [CAR, sample_stories("dev")[0], Example("Go.", "Who?", ["he", "she did"])]
    together = scorer(batch_of(reader, *examples))
    for row, example in zip(together, examples, strict=True):
        alone = scorer(batch_of(reader, example))[0]
        torch.testing.assert_close(row[: len(alone)], alone)


@torch.no_grad()
def test_cosines_are_those_of_the_encoders_own_states(make, folder):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder)

    def states(tokens):
        pieces = tokenizer([t.text for t in tokens], is_split_into_words=True, return_tensors="pt")
        layers = torch.cat(network(**pieces, output_hidden_states=True).hidden_states)
        owners = np.array(pieces.word_ids())
        return [layers[:, owners == word].mean(1) for word in range(len(tokens))]

    reader, scorer = make()
    batch = batch_of(reader, CAR)
    trees, [passage] = batch.trees[scorer.structure.name], batch.documents[0]["passage"]
    places = [
        w for each in passage.sentences for w in states(passage.tokens[each.first : each.stop])
    ]
    words = states(batch.documents[0]["q∘a"][1].tokens)
    for row, word in enumerate(trees.words[0, 1].tolist()):
        for state, token in enumerate(trees.occurrences[0, 1, row].tolist()):
            expected = torch.cosine_similarity(words[word], places[token])
            found = batch.features["neural cosines"][0, 1, row, state, :4]
            torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_arcs_measure_the_passages_own_tree(make):
    reader, scorer = make()
    batch = batch_of(reader, CAR)
    trees, [passage] = batch.trees[scorer.structure.name], batch.documents[0]["passage"]
    heads = np.array([token.head for token in passage.tokens])
    steps = shortest_path(heads[:, None] == np.arange(len(heads)), directed=False)
    tokens = trees.occurrences[0, 1].numpy()
    for word, head in enumerate(trees.heads[0, 1].tolist()):
        if head >= 0:
            between = steps[np.ix_(tokens[head], tokens[word])]
            path, child = (
                column(batch, scorer, name)[0, 1, word]
                for name in ("short path", "same dependency")
            )
            np.testing.assert_allclose(path, 0.7 ** (between - 1) * (between > 0), atol=1e-6)
            np.testing.assert_array_equal(child, tokens[head][:, None] == heads[tokens[word]])


@pytest.mark.parametrize("tree", ["dependency", "chain", "random", "none"])
def test_every_shape_ties_all_words_or_none(make, tree):
    reader, scorer = make(tree=tree)
    found = scorer.align(batch_of(reader, CAR))
    real = found.words >= 0
    roots = ((found.trees.heads < 0) & real).sum(-1)
    assert roots.tolist() == (real.sum(-1).tolist() if tree == "none" else [[1, 1, 1]])
    assert bool(found.arc_scores.any()) == (tree != "none")


@pytest.fixture
def phrases_read(monkeypatch):
    read, states = [], Encoder.states

    def counted(self, phrases, network=None):
        read.extend((each.text.document.text, each.first) for each in phrases)
        return states(self, phrases, network)

    monkeypatch.setattr(Encoder, "states", counted)
    return read


def test_a_passage_is_encoded_once_for_all_its_questions(make, phrases_read):
    reader, _ = make()
    for question in ("Who slept?", "Who never sold bread?"):
        reader.answer(STORY, question, ["Rex", "the baker"])
    assert sum(text == STORY for text, _ in phrases_read) == 3


def test_a_long_passage_is_encoded_only_near_the_question(make, phrases_read):
    passage = "Rain fell. " * 150 + STORY + " Wind blew." * 150
    prediction = make()[0].answer(passage, CAR.question, CAR.options)
    assert 80 <= sum(text == passage for text, _ in phrases_read) < 100
    assert all(passage[each.start : each.end] == each.text for each in prediction.evidence)


def test_every_word_of_a_run_on_sentence_has_a_state(folder, annotator):
    [document] = annotator.parse(["we ran " * 150], one_sentence=True)
    [states] = Encoder(folder, "float32").states([Phrase.whole(Text(document))])
    torch.testing.assert_close(states.words.norm(dim=-1), torch.ones(4, 300))


@pytest.mark.parametrize(
    "texts",
    [
        ("Hi", "?", ["!", "..."]),
        ("...", "Is it?", ["yes", "no"]),
        ("猫 🐈 sat.", "What sat after", ["🐈", "_", "it"]),
        (STORY, "The doctor bought _ first.", list(string.ascii_lowercase)),
    ],
)
def test_odd_questions_get_finite_scores(make, texts):
    assert np.isfinite(make()[0].answer(*texts).scores).all()


@torch.no_grad()
def test_an_alignments_score_is_linear_in_the_last_layer(make):
    reader, scorer = make()
    batch, lasts = batch_of(reader, CAR), (scorer.node.last, scorer.edge.last)

    def potentials(values):
        for last, value in zip(lasts, values, strict=True):
            last.copy_(value)
        return torch.cat([each.flatten() for each in scorer.potentials(batch)])

    generator = torch.Generator().manual_seed(0)
    one, two = ([torch.randn(w.shape, generator=generator) for w in lasts] for _ in range(2))
    summed = potentials(map(torch.add, one, two)) + potentials(map(torch.zeros_like, one))
    torch.testing.assert_close(summed, potentials(one) + potentials(two), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("loss", ["softmax", "margin", "marginal_likelihood", "perceptron"])
def test_every_loss_teaches_it(make, loss):
    reader, scorer = make()
    wrong = min(range(3), key=next(reader.predict([CAR])).scores.__getitem__)
    before = deepcopy(scorer.state_dict())
    only = ["last"] if loss == "perceptron" else []
    reader.fit([replace(CAR, answer=wrong)], loss=loss, only=only, rate=0.05, epochs=12)
    assert next(reader.predict([CAR])).index == wrong
    moved = {name for name, each in scorer.state_dict().items() if not each.equal(before[name])}
    assert moved == ({"node.last", "edge.last"} if only else set(before))


def test_fine_tuning_starts_from_the_frozen_scores_and_is_saved(make, tmp_path):
    (frozen, _), (tuned, scorer) = make(), make(fine_tune=True)
    examples = [CAR, Example("Ann has a cat. Her cat is old.", "What is old?", ["Ann", "a cat"], 1)]

    def scores(reader):
        return np.concatenate([each.scores for each in reader.predict(examples)])

    first = scores(frozen)
    np.testing.assert_allclose(scores(tuned), first, atol=2e-3)
    tuned.fit(examples, only=["encoder"], epochs=1)
    assert np.abs(scores(tuned) - first).max() > 2e-3
    np.testing.assert_array_equal(scores(frozen), first)
    tuned.save(tmp_path / "tuned")
    again = load(tmp_path / "tuned")
    assert again.model.scorers["neural"].fine_tune == scorer.fine_tune
    np.testing.assert_allclose(scores(again), scores(tuned), atol=1e-6)


def test_a_frozen_encoder_stays_out_of_checkpoints_and_pickles(make, tmp_path):
    reader, scorer = make(tree="chain", width=8)
    scores = next(reader.predict([CAR])).scores
    assert not any("encoder" in name for name in scorer.state_dict())
    reader.save(tmp_path / "model")
    for again in (load(tmp_path / "model"), pickle.loads(pickle.dumps(reader))):
        assert next(again.predict([CAR])).scores == scores


def test_a_missing_encoder_is_named(annotator, tmp_path):
    reader = Reader(NeuralScorer(str(tmp_path / "gone")), annotator)
    with pytest.raises(InputError, match=r"encoder .*gone: no such folder"):
        next(reader.predict([CAR]))


@pytest.mark.slow
def test_the_shipped_model_aligns_a_paraphrase():
    passage = "The baker sold a cake. The physician purchased an automobile. A girl found a kitten."
    prediction = load("neural").answer(passage, CAR.question, ["a cake", "a car", "a kitten"])
    assert prediction.answer == "a car"
    assert prediction.evidence[0].text == "The physician purchased an automobile."
