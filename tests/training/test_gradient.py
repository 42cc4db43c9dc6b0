from dataclasses import replace

import pytest
import torch

from mc_latent import InputError
from mc_latent.data import sample_stories
from mc_latent.features.batch import collate
from mc_latent.training import Recipe, Run
from mc_latent.training.fitting import Fitting, fit
from mc_latent.training.initial import initial_models

RECIPE = Recipe(loss="softmax", epochs=3, feature_scale=1, weight_decay=0.02)


@pytest.fixture(scope="module")
def questions(structured):
    return structured.extractor.encode(sample_stories("train"))


@pytest.fixture(scope="module")
def architecture(structured):
    return structured.model.architecture


@pytest.mark.parametrize("loss", ["softmax", "margin", "marginal_likelihood"])
def test_each_loss_learns_what_carries_over(architecture, questions, loss):
    [model] = fit(architecture, questions[:48], [Run(rate=0.05)], replace(RECIPE, loss=loss))
    unseen = collate(questions[48:])
    assert (model(unseen).argmax(-1) == unseen.answer).sum() >= 10


def test_runs_together_equal_runs_alone(architecture, questions):
    runs = [Run(1, 0.02), Run(2, 0.05, frozenset(range(20)))]
    together = fit(architecture, questions, runs, RECIPE)
    [alone] = fit(architecture, questions[20:], [Run(2, 0.05)], RECIPE)
    torch.testing.assert_close(together[1].state_dict(), alone.state_dict())


def test_a_resumed_fit_reaches_the_same_weights(architecture, questions):
    runs = [Run(rate=0.02)]
    whole, resumed = (
        Fitting(initial_models(architecture, questions, runs, RECIPE), questions, runs, RECIPE)
        for _ in range(2)
    )
    whole.run_epoch()
    resumed.load_state_dict(whole.state_dict())
    whole.run_epoch()
    resumed.run_epoch()
    torch.testing.assert_close(whole.models[0].state_dict(), resumed.models[0].state_dict())


def test_an_ablated_group_has_no_effect(architecture, questions):
    [model] = fit(architecture, questions, [Run(rate=0.02)], replace(RECIPE, without=("paths",)))
    batch, table = collate(questions[:8]), model.scorers["match"].potential.table
    before = model(batch)
    batch.features[table.name][..., [f.group == "paths" for f in table.features]] = 7
    torch.testing.assert_close(model(batch), before)
    with pytest.raises(InputError, match=r"'path'; choose from .*paths"):
        fit(architecture, questions, recipe=replace(RECIPE, without=("path",)))
