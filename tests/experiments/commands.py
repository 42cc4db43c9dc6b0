"""Running `mc-latent train` in this process or in a real one, and reading what it wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

from mc_latent.experiments.configs import compose
from mc_latent.experiments.training import train

QUICK = ("model.scorers=[lexical,sentence_pair]", "trainer.epochs=2")


def run(output, *words):
    return train(compose(*QUICK, *words, f"output={output}"))


def start(folder, *words, fault="", **variables):
    """A real process, which a spy watches along with its children."""
    log = folder / "spy.log"
    log.unlink(missing_ok=True)
    paths = [str(Path(__file__).with_name("spy")), *os.environ.get("PYTHONPATH", "").split(":")]
    environment = {key: value for key, value in os.environ.items() if "NUM_THREADS" not in key}
    environment |= {"PYTHONPATH": ":".join(filter(None, paths)), "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {"SPY_LOG": str(log), "SPY_FAULT": fault, **variables}
    command = [sys.executable, "-m", "mc_latent.cli", "train", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes)


def launch(folder, *words, **options):
    """The finished process, and the spy's lines about it and its children."""
    with start(folder, *words, **options) as process:
        printed = process.communicate()
    done = subprocess.CompletedProcess(process.args, process.returncode, *printed)
    return done, (folder / "spy.log").read_text().splitlines()


def weights(output):
    (file,) = (output / "model").glob("*.safetensors")
    return file.read_bytes()


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_examples(path, examples, answers=True):
    keys = ["passage", "question", "options", *["answer"] * answers]
    rows = [{key: getattr(example, key) for key in keys} for example in examples]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def snapshot(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}
