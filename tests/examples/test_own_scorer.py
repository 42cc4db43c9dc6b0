"""The example package, really installed, in processes that never import it themselves."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mc_latent.data import sample_stories
from tests.experiments.commands import read_lines, write_examples

PACKAGE = Path(__file__).parents[2] / "examples" / "own_scorer"


@pytest.mark.slow
def test_it_is_swept_saved_loaded_elsewhere_and_explained(tmp_path):
    source, site = shutil.copytree(PACKAGE, tmp_path / "source"), tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-t", site, source], check=True)
    paths = os.pathsep.join([str(site), *filter(None, [os.environ.get("PYTHONPATH")])])

    def command(*words, environment=os.environ | {"PYTHONPATH": paths}):
        words = [sys.executable, "-m", "mc_latent.cli", *map(str, words)]
        return subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)

    swept = command(
        *("train", "-m", "hydra/launcher=joblib", "output=sweep", "trainer.epochs=2"),
        "model.scorers=[network_tree,option_length]",
        "model.settings.network_tree.hidden=4,8",
    )
    assert swept.returncode == 0, swept.stderr
    _, run = sorted(path.parent for path in tmp_path.glob("sweep/*/metrics.json"))
    manifest = (run / "model/model.json").read_text()
    assert json.loads(manifest)["architecture"]["settings"] == {"network_tree": {"hidden": 8}}
    assert "own_scorer" not in manifest

    dev = write_examples(tmp_path / "dev.jsonl", sample_stories("dev"))
    answers = map(json.loads, command("predict", dev, "--model", run).stdout.splitlines())
    for ours, saved in zip(answers, read_lines(run / "predictions/dev.jsonl"), strict=True):
        assert ours["scores"] == pytest.approx(saved["scores"], abs=1e-4)
    explained = command("explain", dev, "--model", run, "--output", "report.html")
    assert explained.returncode == 0, explained.stderr
    assert (tmp_path / "report.html").stat().st_size > 10_000

    uninstalled = command("predict", dev, "--model", run, environment=os.environ)
    assert uninstalled.returncode == 1
    assert "unknown scorer 'network_tree'" in uninstalled.stderr
