"""The package works once installed, away from the checkout, with none of its extras."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ROW = {
    "passage": "Mia bought a ball.",
    "question": "What did Mia buy?",
    "options": ["kite", "ball"],
}

pytestmark = pytest.mark.slow


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)


def succeed(*words, **options):
    result = run(*words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder / "bin"


@pytest.fixture(params=["wheel", "git"])
def command(request, programs, tmp_path):
    if request.param == "wheel":
        succeed(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        [source] = (tmp_path / "dist").glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    succeed(programs / "pip", "uninstall", "--yes", "mc-latent")
    succeed(programs / "pip", "install", "--constraint", ROOT / "constraints.txt", source)
    return programs / "mc-latent"


def test_train_and_predict_from_another_folder(command, tmp_path):
    (tmp_path / "q.jsonl").write_text(json.dumps(ROW))
    succeed(command, "train", "model=paper", "output=run", cwd=tmp_path)
    for model in ("run", "structured"):
        output = succeed(command, "predict", "q.jsonl", "--model", model, cwd=tmp_path)
        assert json.loads(output)["answer"] == "ball"
    succeed(command, "explain", "q.jsonl", "--model", "run", "--output", "why.html", cwd=tmp_path)
    assert "bought" in (tmp_path / "why.html").read_text()

    succeed(command, "train", "model=hybrid", "--cfg", "job", cwd=tmp_path)
    succeed(command.with_name("python"), "-c", "import transformers")
    refused = run(command, "train", "-m", "hydra/launcher=joblib", cwd=tmp_path)
    assert refused.returncode == 1
    assert 'pip install ".[sweeps]"' in refused.stderr
