from dataclasses import fields

import pytest
from hydra import compose as compose_callers
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

from mc_latent.cli import main
from mc_latent.experiments import groups
from mc_latent.experiments.configs import compose, settings_of
from mc_latent.training import Recipe
from tests.experiments.commands import launch

pytestmark = pytest.mark.usefixtures("workspace")

OPTIONS = [f"{group}={option}" for group, options in groups().items() for option in options]
NEEDED = {"model=init": ["init=paper"], "data=file": ["data.train=a.csv"]} | {
    f"vectors={kind}": ["vectors.path=v.txt"] for kind in ("word2vec", "glove", "fasttext")
}


@pytest.mark.slow
@pytest.mark.parametrize("option", OPTIONS)
def test_every_option_of_every_group_is_valid(option):
    assert settings_of(compose(option, *NEEDED.get(option, []))).model.scorers


def test_every_recipe_field_is_a_key():
    config = compose("trainer.epochs=3", "optim.weight_decay=0.5")
    assert {field.name for field in fields(Recipe)} <= {*config.trainer, *config.optim}
    recipe = settings_of(config).recipe
    assert (recipe.epochs, recipe.weight_decay) == (3, 0.5)


def test_a_model_brings_training_defaults_that_groups_and_keys_replace(workspace):
    (workspace / "mine/model").mkdir(parents=True)
    (workspace / "mine/model/own.yaml").write_text(
        "# @package _global_\n"
        "{model: {scorers: [lexical]}, optim: {loss: margin, rate: 0.5}, trainer: {folds: 3}}"
    )
    config = compose("model=own", config_dir="mine")
    assert (config.optim.loss, config.optim.rate, config.trainer.folds) == ("margin", 0.5, 3)
    words = ["optim=perceptron", "+trainer=cross_validation", "optim.rate=2"]
    config = compose("model=own", *words, config_dir="mine")
    assert (config.optim.loss, config.optim.rate, config.trainer.folds) == ("perceptron", 2, 5)


def test_scorer_settings_need_no_plus():
    settings = settings_of(compose("model.settings.smith.stemming=false"))
    assert settings.model.settings["smith"] == {"stemming": False}


def test_composing_leaves_no_global_hydra_and_fixes_the_default_output():
    config = compose()
    assert settings_of(config).output == config.output != compose().output
    assert not GlobalHydra.instance().is_initialized()


def test_a_callers_own_hydra_is_left_as_it_was(workspace):
    (workspace / "theirs.yaml").write_text("colour: red")
    with initialize_config_dir(str(workspace), version_base="1.3"):
        assert compose("trainer.epochs=3").trainer.epochs == 3
        assert compose_callers("theirs") == {"colour": "red"}


def test_a_config_folder_of_any_name_joins_the_search_path(workspace):
    odd = "Zoë's [a], ${b}"
    for folder, group, key in ((odd, "trainer", "epochs"), ("more", "optim", "rate")):
        (workspace / folder / group).mkdir(parents=True)
        (workspace / folder / group / "own.yaml").write_text(f"{key}: 7")
    words = ["trainer=own", "optim=own", "hydra.searchpath=[file://more]"]
    config = compose(*words, config_dir=odd)
    assert config.trainer.epochs == config.optim.rate == 7


@pytest.mark.parametrize(
    "path",
    ["a b/Zoë (2), [x]=y.csv", "${oc.env:HOME}", r"c:\${x\\${y}\ ", 'it\'s "007"\\', "007", "${"],
)
def test_paths_stay_as_typed(path):
    words = [f"{key}={path}" for key in ("output", "data.train", "vectors.path")]
    settings = settings_of(compose("data=file", "vectors=glove", *words))
    assert settings.output == settings.data.train == settings.vectors["path"] == path


@pytest.mark.parametrize("typed", ["${oc.env:HOME}", "'${oc.env:HOME}'"])
def test_text_in_scorer_settings_runs_no_resolver(typed):
    assert compose(f"model.settings.a.text={typed}").model.settings.a.text == "${oc.env:HOME}"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("model=papr", "paper"),
        ("model=null", "paper"),
        ("trainer.epoch=3", "epochs"),
        ("+trainer.epoch=3", "epochs"),
        ("trainer.epochs=many", "int"),
        ("trainer.epochs=-1", "0 or more"),
        ("trainer.epochs=[1", "KEY=VALUE"),
        ("trainer.epochs=1,2", "-m"),
        ("trainer.epochs=${nope}", "nope"),
        ("trainer.without=[coss]", "cos"),
        ("trainer.device=abacus", "cpu"),
        ("optim.loss=hinge", "margin"),
        ("optim.weight_decay=-1", "0 or more"),
        ("optim.rate=inf", "finite"),
        ("optim.rate=1e38", "lower rate"),
        ("optim.rate=[1,2] trainer.use_dev=true", "trainer.folds"),
        ("model.scorers=[lex]", "lexical"),
        ("model.settings.smith.stem=false", "stemming"),
        ("data=file", "data.train="),
        ("data=file data.train=absent.csv", "absent.csv"),
        ("data.train=a.csv", "data=file"),
        ("-m trainer.epochs=1,many", "int"),
        ("-m hydra/launcher=nope", "basic"),
        ("-m output=${x}", "${"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(words, advice, workspace, capsys):
    assert main(["train", *words.split()]) == 1
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert advice in line
    assert not printed.out
    assert not list(workspace.iterdir())


@pytest.mark.parametrize(("word", "status"), [("--help", 0), ("--nope", 2), ("model=papr", 1)])
def test_help_and_usage_errors_do_not_import_torch(word, status, workspace):
    done, seen = launch(workspace, word)
    assert done.returncode == status
    assert "import torch" not in seen
