import subprocess
import sys
from pathlib import Path

import pytest
import torch

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.mark.slow
def test_the_saved_features_serve_every_scorer_without_a_parser():
    """If the features have changed: python benchmarks/cuda_check.py --save"""
    script = "import sys; sys.modules['spacy'] = None; import cuda_check; cuda_check.main()"
    device = "cuda" if torch.cuda.is_available() else "cpu"
    command = [sys.executable, "-c", script, "--device", device, "--no-peers"]
    assert "| Adam epoch | yes |" in subprocess.check_output(command, cwd=BENCHMARKS, text=True)
