import pytest
import torch

from mc_latent.data import sample_stories


@pytest.mark.slow
def test_the_loss_reaches_the_encoder_through_the_tree():
    transformers = pytest.importorskip("transformers")
    from examples.encoder_tree_scorer import MINILM, run

    questions = sample_stories("train")[:24]
    scorer, before, after = run(questions, questions, seed=0, epochs=3)
    assert after > before
    untrained = transformers.AutoModel.from_pretrained(MINILM).encoder.layer[0].output.dense.weight
    assert not torch.equal(scorer.node.encoder.encoder.layer[0].output.dense.weight, untrained)
