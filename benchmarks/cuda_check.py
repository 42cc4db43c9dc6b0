"""Check TreeCRF, every scorer and both kinds of training on CUDA against the CPU, then time them.

Needs no parser and no network: the features of a few sample questions lie beside this file.
After a change to the features, `--save` computes them again.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import inference
import numpy as np
import torch
from torch import Tensor

from mc_latent.data import sample_stories
from mc_latent.features.batch import Encoded, collate
from mc_latent.features.structures import Variables
from mc_latent.model.model import Architecture, Model
from mc_latent.scorers.catalog import BUILT_IN
from mc_latent.scorers.contract import inputs_of
from mc_latent.struct import Schedule, TreeCRF
from mc_latent.training.initial import initial_models
from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.trainer import Trainer

FEATURES = Path(__file__).with_name("cuda_features.npz")
EXAMPLES = sample_stories("train")[::11]
# A score file is the user's own, and its scorer is one product.
SCORERS = tuple(name for name in BUILT_IN if name != "score_file")
RECIPES = {
    "perceptron": Recipe("perceptron"),
    "Adam": Recipe("marginal_likelihood", epochs=1000, batch_size=2),
}

Job = Callable[[], Any]
"""Returns tensors to compare."""


def save_features() -> None:
    from mc_latent import load
    from mc_latent.features.extractor import Extractor

    shipped = load("structured").extractor
    inputs = inputs_of(Model.build(Architecture(SCORERS)))
    arrays = {}
    for n, each in enumerate(
        Extractor(shipped.annotator, shipped.vectors, inputs).encode(EXAMPLES)
    ):
        arrays[f"{n}|sentences||"] = each.sentences
        for name, values in each.features.items():  # half the size, and as good for a comparison
            arrays[f"{n}|features|{name}|"] = values.astype(np.float16)
        for name, variables in each.variables.items():
            arrays |= {f"{n}|variables|{name}|{k}": v for k, v in variables._asdict().items()}
    np.savez_compressed(FEATURES, **arrays)


def saved_questions() -> list[Encoded]:
    stored: list[dict[str, Any]] = [{"features": {}, "variables": {}} for _ in EXAMPLES]
    for key, values in np.load(FEATURES).items():
        n, kind, name, field = key.split("|")
        if kind == "sentences":
            stored[int(n)][kind] = values
        elif kind == "features":
            stored[int(n)][kind][name] = values.astype(np.float32)
        else:
            stored[int(n)][kind].setdefault(name, {})[field] = values
    for each in stored:
        each["variables"] = {name: Variables(**v) for name, v in each["variables"].items()}
    return [Encoded(x, **each, documents={}) for x, each in zip(EXAMPLES, stored, strict=True)]


def tree_job(shared: bool, device: str) -> Job:
    node, edge, heads, labels = inference.make_problem((16, 12, 9), False, shared, "cpu")
    node[:, :, 0], labels = -torch.inf, labels.clamp(min=1)
    labels[::2, ::3] = -1
    inputs = node.to(device).requires_grad_(), edge.to(device).requires_grad_()
    schedule, labels = Schedule(heads), labels.to(device)

    def run() -> list[Any]:
        crf = TreeCRF(*inputs, schedule, validate_args=False)
        values = [crf.max, crf.log_partition, crf.log_prob(labels), crf.entropy()]
        gradients = [torch.autograd.grad(value.sum(), inputs) for value in values]
        return [values, gradients, crf.argmax, crf.max_marginals, crf.edge_marginals, crf.topk(3)]

    return run


def scorer_job(model: Model, questions: list[Encoded], device: str) -> Job:
    model, on_cpu = deepcopy(model).to(device).eval(), collate(questions)

    def run() -> list[Tensor]:
        batch = on_cpu.to(device)
        with torch.no_grad():
            decision = model.decision(batch)
            return [decision.scores, model(batch, True), decision.support]

    return run


def training_job(model: Model, questions: list[Encoded], recipe: Recipe, device: str) -> Job:
    """An epoch at each call, in float64, where rounding does not change which answers are wrong."""
    trainer = Trainer(deepcopy(model).to(device, torch.float64), questions, recipe)

    def run() -> list[Tensor]:
        trainer.run_epoch()
        return [weight.detach().clone() for weight in trainer.model.parameters()]

    return run


def jobs() -> Iterator[tuple[str, Callable[[str], Job], int]]:
    """Each one's name, how to make it for a device, and how often it may make the host wait."""
    yield "TreeCRF, own edges", partial(tree_job, False), 0
    yield "TreeCRF, shared edges", partial(tree_job, True), 0
    questions = saved_questions()

    def start(*scorers: str, recipe: Recipe = RECIPES["Adam"], vote: bool = False) -> Model:
        return initial_models(Architecture(scorers, vote), questions, [Run()], recipe)[0]

    for name in SCORERS:
        yield name, partial(scorer_job, start(name), questions), 0
    yield "all, with VOTE", partial(scorer_job, start(*SCORERS, vote=True), questions), 0
    for name, recipe in RECIPES.items():
        # An epoch ends by reading whether it diverged, and its mistakes.
        model = start(*SCORERS, recipe=recipe)
        yield f"{name} epoch", partial(training_job, model, questions, recipe), 2


def waits(job: Job) -> Counter[str]:
    """The lines at which the host waits for the GPU."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        job()
        torch.cuda.set_sync_debug_mode("default")
    found = (each for each in caught if "called a synchronizing" in str(each.message))
    return Counter(f"{Path(each.filename).name}:{each.lineno}" for each in found)


def checks(device: str, failures: list[str]) -> Iterator[list[str]]:
    yield ["check", "same as on the CPU", "host waits", "CPU ms", f"{device} ms"]
    for name, make, allowed_waits in jobs():
        on_cpu, on_device, before = make("cpu"), make(device), len(failures)
        try:
            options = {"atol": 1e-4, "rtol": 1e-4, "check_device": False}
            torch.testing.assert_close(on_device(), on_cpu(), **options)
        except AssertionError as error:
            failures.append(f"{name}: {error}")
        same = "yes" if len(failures) == before else "NO"
        places = waits(on_device) if device == "cuda" else Counter()
        if places.total() > allowed_waits:
            failures.append(f"{name}: the host waits at {dict(places)}")
        times = inference.milliseconds(device, on_cpu, on_device)
        yield [name, same, str(places.total()), *(f"{ms:.2f}" for ms in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="compute the features, with a parser")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--no-peers", action="store_true", help="skip torch-struct and JAX")
    arguments = parser.parse_args()
    if arguments.save:
        return save_features()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        raise SystemExit(f"torch {torch.__version__} finds no CUDA device")
    name = torch.cuda.get_device_name() if arguments.device == "cuda" else "the CPU"
    failures: list[str] = []
    inference.print_table(
        f"torch {torch.__version__} on {name}", checks(arguments.device, failures)
    )
    peers = {} if arguments.no_peers else {"torch-struct": "torch_struct", "JAX": "jax"}
    for peer, module in peers.items():
        if find_spec(module):
            inference.print_timings([peer], arguments.device)
        else:
            print(f"\n{peer} is not installed, so it is not timed")
    raise SystemExit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
