"""Time `predict` on MC500's training questions, on one core and with the parser on a second."""

import argparse
import os
import time
from statistics import median

from mc_latent import load
from mc_latent.data import load_mctest

if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("models", nargs="*", default=["paper", "structured"])
    cli.add_argument("--questions", type=int, default=400)
    cli.add_argument("--repeats", type=int, default=3)
    arguments = cli.parse_args()
    examples = load_mctest("mc500", "train")[: arguments.questions]
    for name in arguments.models:
        reader = load(name)
        list(reader.predict(load_mctest("mc160", "dev")[:16]))
        rates: dict[str, list[float]] = {"1": [], "2": []}
        records = {}
        for threads in [*rates] * arguments.repeats:
            os.environ["OMP_NUM_THREADS"] = threads  # Read by `predict`; torch has started already.
            start = time.perf_counter()
            records[threads] = [each.to_record() for each in reader.predict(examples)]
            rates[threads].append(len(examples) / (time.perf_counter() - start))
        alone, ahead = map(median, rates.values())
        same = "the same" if records["1"] == records["2"] else "DIFFERENT"
        print(f"{name}: {alone:.1f} questions a second alone, {ahead:.1f} ahead; {same} records")
