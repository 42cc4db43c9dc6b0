import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from mc_latent import load
from mc_latent.data import sample_stories
from mc_latent.experiments.configs import compose
from mc_latent.experiments.training import train
from mc_latent.training.calibration import best_weight
from tests.experiments.commands import read_lines, write_examples
from tests.model.tiny_language_models import save_tiny_model


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    folder = save_tiny_model("t5", tmp_path_factory.mktemp("t5"))
    return ["model=hybrid", f"model.settings.language_model.model={folder}", "trainer.epochs=2"]


def test_the_weight_that_made_the_answers_is_recovered():
    generator = np.random.default_rng(0)
    first, second = log_softmax(2 * generator.normal(size=(2, 4000, 4)), -1)
    answers = [generator.choice(4, p=row) for row in softmax(2 * (0.7 * first + 0.3 * second), -1)]
    assert best_weight([*zip(first, second, answers, strict=True)]) == pytest.approx(0.3)


def best_for(reader, examples):
    ends = []
    for weight in (0, 1):
        reader.model.stage.weight.fill_(weight)
        ends.append([np.array(each.scores) for each in reader.predict(examples)])
    return best_weight([*zip(*ends, (each.answer for each in examples), strict=True)])


def test_train_and_fit_find_the_same_weight_and_save_the_model_that_was_graded(workspace, words):
    few, many = sample_stories("dev"), sample_stories("train")[:52]
    files = [write_examples(workspace / f"{len(each)}.jsonl", each) for each in (few, many)]
    train(
        compose(*words, "data=file", f"data.train={files[0]}", f"data.dev={files[1]}", "output=a")
    )
    reader = load("a")
    written = read_lines(workspace / "a" / "predictions" / "dev.jsonl")
    for record, prediction in zip(written, reader.predict(many), strict=True):
        assert prediction.scores == pytest.approx(record["scores"], abs=1e-3)
    weight = float(reader.model.stage.weight)
    assert weight == pytest.approx(best_for(reader, many))
    assert weight < 0.5  # The language model is random.
    reader.fit(few, many, epochs=0)
    assert (reader.model.stage.weight, reader.model.stage.cache) == (weight, None)


def test_few_questions_keep_the_constants_and_the_whole_model_is_judged(workspace, words):
    train(compose(*words, "data.test=null", "trainer.epochs=1", "output=run"))
    reader, (*few, last) = load("run"), sample_stories("dev")[:9]
    stage, temperature = reader.model.stage, float(reader.model.temperature)
    assert stage.weight == pytest.approx(0.9)
    stage.weight.fill_(1)
    wrong = [each.example for each in reader.predict(few) if each.index != each.example.answer]
    assert reader.fit(wrong, [last], epochs=2, rate=1.0).curve[-1]["mistakes"] == 1
    assert (stage.weight, reader.model.temperature) == (1, temperature)
    with pytest.warns(UserWarning, match="did not take"):
        reader.fit(wrong, only=["match"])
    assert (reader.not_learnt, reader.curve[-1]["mistakes"]) == (wrong, 1)
    before = [each.scores for each in reader.predict(sample_stories("test"))]
    assert (reader.fit(wrong).not_learnt, reader.curve[-1]["mistakes"]) == ([], 0)
    assert [each.index for each in reader.predict(wrong)] == [each.answer for each in wrong]
    assert [each.scores for each in reader.predict(sample_stories("test"))] == before
