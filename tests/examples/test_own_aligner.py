import pytest

from mc_latent.data import sample_stories


@pytest.mark.slow
def test_the_model_learns_under_the_trainer_and_is_drawn():
    pytest.importorskip("accelerate")
    from examples.own_aligner import Chooser, picture, train

    model, examples = Chooser(), sample_stories("dev")[:8]
    before, after = train(model, examples, examples, epochs=10).values()
    assert after["eval_loss"] < before["eval_loss"] - 0.2
    assert "turtle → " in repr(picture(model, examples[3]))
