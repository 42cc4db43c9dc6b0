import json
from dataclasses import replace

import numpy as np
import pytest

from mc_latent.data import Example, load_mctest, read_scores, sample_stories, write_scores
from mc_latent.errors import InputError
from mc_latent.features.canonical import canonical
from mc_latent.reader import Architecture, Model, Reader
from mc_latent.training import Recipe, Run
from mc_latent.training.fitting import fit

EXAMPLES = sample_stories("dev")[:8]
SCORES = np.random.default_rng(0).integers(100, size=(8, 4)).tolist()


def architecture(folder, examples=EXAMPLES, scores=SCORES, **settings):
    keys = ("passage", "question", "options")
    lines = [json.dumps({key: getattr(each, key) for key in keys}) for each in examples]
    (folder / "data.jsonl").write_text("\n".join(lines))
    write_scores(folder / "other.scores", scores)
    files = {"files": [str(folder / "other.scores")], "questions": [str(folder / "data.jsonl")]}
    return Architecture(("score_file",), settings={"score_file": files | settings})


def test_scores_follow_the_options_text(tmp_path, annotator):
    reader = Reader(Model.build(architecture(tmp_path, weight=2)), annotator)
    turned = [replace(each, options=each.options[::-1]) for each in EXAMPLES[::-1]]
    found = [prediction.scores for prediction in reader.predict(turned)]
    assert found == (2 * np.array(SCORES)[::-1, ::-1]).tolist()


def test_a_repeated_option_keeps_its_higher_score(tmp_path, annotator):
    examples = [Example("Ada ran.", f"Who ran {n}?", ["Bo", "Ada", "Bo", "Cy"]) for n in range(4)]
    model = Model.build(architecture(tmp_path, examples, [[5, 2, 1, 3]] * 4, weight=1))
    assert next(Reader(model, annotator).predict(examples)).scores == [5, 2, 5, 3]


def test_its_weight_is_learned(tmp_path, annotator):
    misleading = [[-(option == each.answer) for option in range(4)] for each in EXAMPLES]
    built = architecture(tmp_path, scores=misleading)
    extractor = Reader(Model.build(built), annotator).extractor
    questions = extractor.encode([canonical(each)[0] for each in EXAMPLES])
    (model,) = fit(built, questions, [Run(rate=1.0)], Recipe(epochs=3))
    assert model.scorers["score_file"].potential.effective_weight().item() < 0


def test_new_scores_get_a_new_cache_key(tmp_path):
    def key(scores):
        model = Model.build(architecture(tmp_path, scores=scores))
        return model.scorers["score_file"].potential.table.cache_key

    assert key(SCORES) == key(SCORES) != key(SCORES[::-1])


def test_a_question_that_the_file_lacks_is_an_error(tmp_path, annotator):
    reader = Reader(Model.build(architecture(tmp_path)), annotator)
    with pytest.raises(InputError, match=r"other\.scores: no scores for the question 'Who ran\?'"):
        reader.answer("Ada ran.", "Who ran?", ["Ada", "Bo"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": SCORES[:4]}, "scores 4 questions, but there are 8"),
        ({"examples": [Example("A.", "B?", ["c", "d"])] * 8}, "question 1 has 2 options"),
        ({"questions": []}, "holds no split"),
        ({"questions": ["a", "b"]}, "as many"),
        ({"files": []}, "needs the setting files"),
    ],
)
def test_bad_settings(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        Model.build(architecture(tmp_path, **changes))


def test_a_split_in_the_name_finds_the_questions(tmp_path, mctest_dir, annotator):
    examples, path = load_mctest("mc160", "dev"), tmp_path / "mc160.dev_mine.scores"
    write_scores(path, np.arange(4 * len(examples)).reshape(-1, 4))
    settings = {"score_file": {"files": [str(path)], "weight": 1}}
    reader = Reader(Model.build(Architecture(("score_file",), settings=settings)), annotator)
    assert tuple(next(reader.predict(examples[5:6])).scores) == read_scores(path)[5]
