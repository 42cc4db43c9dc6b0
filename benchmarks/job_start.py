"""How soon a job on a warm cache starts its first epoch, counted from the end of `import torch`.

python benchmarks/job_start.py data=mc500 data.test=null model=paper
"""

import subprocess
import sys
import tempfile
import time
from unittest.mock import patch


def measure(words: list[str]) -> None:
    import torch  # noqa: F401

    wall, cpu = time.perf_counter(), time.process_time()
    from mc_latent.cli import main
    from mc_latent.experiments import training

    def report(*_: object, **__: object) -> None:
        wall_seconds, cpu_seconds = time.perf_counter() - wall, time.process_time() - cpu
        loaded = [name for name in ("spacy", "stanza", "torch._dynamo") if name in sys.modules]
        print(f"{wall_seconds:.2f} s, {cpu_seconds:.2f} s of CPU; slow imports: {loaded}")
        raise SystemExit

    # The progress bar over epochs is made just before the first.
    with tempfile.TemporaryDirectory() as folder, patch.object(training, "tqdm", report):
        main(["train", *words, f"output={folder}"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--once"]:
        measure(sys.argv[2:])
    else:
        print("The first run fills the cache.", flush=True)
        for _ in range(4):
            subprocess.run([sys.executable, __file__, "--once", *sys.argv[1:]], check=True)
