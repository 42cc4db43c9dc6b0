import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from mc_latent import load
from mc_latent.data import sample_stories
from mc_latent.experiments.configs import compose
from mc_latent.experiments.training import train
from mc_latent.features.language_model.pretrained import Pretrained
from mc_latent.training import mixing
from tests.experiments.commands import read_lines
from tests.model.tiny_language_models import save_tiny_model


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    folder = save_tiny_model("t5", tmp_path_factory.mktemp("t5"))
    return ["model=hybrid", f"model.settings.language_model.model={folder}", "trainer.epochs=2"]


def test_the_weight_that_made_the_answers_is_recovered():
    generator = np.random.default_rng(0)
    first, second = log_softmax(2 * generator.normal(size=(2, 4000, 4)), -1)
    answers = [generator.choice(4, p=row) for row in softmax(2 * (0.7 * first + 0.3 * second), -1)]
    assert mixing.best_weight(first, second - first, answers) == pytest.approx(0.3)


def test_a_fold_is_mixed_by_the_other_folds_and_a_sweep_reads_nothing_twice(
    workspace, words, monkeypatch
):
    sizes, best_weight = [], mixing.best_weight
    monkeypatch.setattr(
        mixing, "best_weight", lambda *given: sizes.append(len(given[0])) or best_weight(*given)
    )
    folds = [*words, "trainer.folds=2", "trainer.seeds=[0,1]"]
    first = train(compose(*folds, "output=first"))
    assert sizes == [40, 40, 80] * 2
    monkeypatch.delattr(Pretrained, "_run")
    assert train(compose(*folds, "output=second")) == first


@pytest.mark.parametrize("loss", ["softmax", "perceptron"])
def test_the_saved_model_is_the_one_that_was_graded(workspace, words, loss, monkeypatch):
    monkeypatch.setattr(mixing, "best_weight", lambda *_: 0.25)
    train(compose(*words, f"optim.loss={loss}", "output=run"))
    reader = load("run")
    assert (reader.model.language_model.weight, reader.model.language_model.cache) == (0.25, None)
    written = read_lines(workspace / "run" / "predictions" / "dev.jsonl")
    for record, prediction in zip(written, reader.predict(sample_stories("dev")), strict=True):
        assert prediction.scores == pytest.approx(record["scores"], abs=1e-3)
