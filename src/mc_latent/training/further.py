"""Training a model further from Python: by the usual flow, or as a few corrections."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, get_type_hints
from warnings import warn

from mc_latent.checking import checked
from mc_latent.data import Example, sample_stories
from mc_latent.errors import InputError, brief
from mc_latent.features.batch import Encoded
from mc_latent.features.cache import Cache
from mc_latent.features.canonical import canonical
from mc_latent.features.extractor import Extractor
from mc_latent.model.model import Model
from mc_latent.training.calibration import LEAST_TO_CALIBRATE, can_calibrate, fit_temperature
from mc_latent.training.corrections import correct
from mc_latent.training.flow import Flow
from mc_latent.training.initial import switch_off
from mc_latent.training.recipe import Recipe, Run
from mc_latent.training.splits import Split
from mc_latent.training.trainer import MakeOptimizer, learned_weights

_DEFAULTS = {"loss": "softmax", "rate": 0.02, "epochs": 8}
"""For a model that does not say how it was trained."""
_TUNED_TO_THE_LOSS = ("optimizer", "batch_size", "shuffle", "weight_decay", "rate")
_NOT_INHERITED = ("patience", "without", "only", "use_evidence")
_PATIENCE = 3
_MAX_CORRECTIONS = 32
_CORRECTION_SETTINGS = {"only", "use_evidence", "seed"}
"""Any other setting asks for ordinary training."""


class Outcome(NamedTuple):
    """What `Reader.fit` keeps."""

    curve: list[dict[str, float]]
    not_learnt: list[Example]


@dataclass(frozen=True)
class _Memory(Cache):
    """A cache that writes nothing to disk."""

    entries: dict[str, Any] = field(default_factory=dict)

    def get(self, key: Any, kind: Any = Any) -> Any:
        return self.entries.get(repr(key))

    def put(self, key: Any, value: Any) -> None:
        self.entries[repr(key)] = value

    @contextmanager
    def writing(self) -> Iterator[None]:
        yield

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


_ANCHOR_FEATURES = _Memory()


def anchor_questions(extractor: Extractor, cached: bool) -> list[Encoded]:
    """The bundled questions, whose scores a correction should leave alone."""
    examples = [canonical(x)[0] for name in ("train", "dev", "test") for x in sample_stories(name)]
    return extractor.encode(examples, Cache() if cached else _ANCHOR_FEATURES, progress=True)


def train_further(
    model: Model,
    extractor: Extractor,
    examples: Mapping[str, Sequence[Example]],
    settings: Mapping[str, Any],
    optimizer: MakeOptimizer | None,
    cached: bool,
) -> Outcome:
    """On the "train" and any "dev" examples. The model changes only once all has gone well."""
    patience = _PATIENCE if "dev" in examples else None
    recipe, run = settings_for(model, {"patience": patience, **settings})
    recipe.check(model, "dev" in examples)
    if not learned_weights(model, recipe):
        raise InputError("this model cannot be taught: it has no weight to learn")
    splits = {name: Split.of(extractor, [each], 1, cached) for name, each in examples.items()}
    train, dev, start = splits["train"], splits.get("dev"), deepcopy(model).eval()
    switch_off(start, recipe.without)
    if start.stage:
        start.stage.cache = Cache() if cached else _Memory()
    count = len(train.examples)
    flow = Flow(train, dev, [run], recipe, calibrates=count >= LEAST_TO_CALIBRATE)
    models = [deepcopy(start) for _ in flow.runs]
    is_trained = model.recipe or model.temperature != 1
    is_default = settings.keys() <= _CORRECTION_SETTINGS and not optimizer
    if is_trained and is_default and count <= _MAX_CORRECTIONS:
        outcome = _correct(models[0], start, train, dev, recipe, extractor, cached)
    else:
        points = flow.train(models, bool(dev), optimizer)[:, 0].tolist()
        curve = [
            {"epoch": epoch, "mistakes": mistakes} | ({"accuracy": accuracy} if dev else {})
            for epoch, (mistakes, accuracy) in enumerate(points, 1)
        ]
        outcome = Outcome(curve, [])
        pairs = zip(models[0].parameters(), start.parameters(), strict=True)
        if curve and dev and all(first.equal(second) for first, second in pairs):
            warn(
                "fit: no epoch did as well on dev as the starting weights, which are kept",
                stacklevel=3,
            )
    flow.calibrate(models)
    model.load_state_dict(models[0].state_dict())
    model.recipe = model.recipe or models[0].recipe
    return outcome


def _correct(
    model: Model,
    start: Model,
    train: Split,
    dev: Split | None,
    recipe: Recipe,
    extractor: Extractor,
    cached: bool,
) -> Outcome:
    def anchors() -> list[Encoded]:
        try:
            return anchor_questions(extractor, cached)
        except InputError:  # Stored parses and score files know only the user's own texts.
            return [*train.encoded, *(dev.encoded if dev else ())]

    rounds = correct(model, train.encoded, anchors, recipe)
    cause = "no change was found that makes them right and spares other questions"
    if dev and dev.accuracies([model])[0] < dev.accuracies([start])[0]:
        model.load_state_dict(start.state_dict())
        rounds.append(rounds[0])
        cause = "the starting weights did better on dev, and are kept"
    shares = [sum(x.kind == "answer" for x in each) / len(train.examples) for each in rounds]
    curve = [{"epoch": n, "mistakes": share} for n, share in enumerate(shares[1:] or shares, 1)]
    if dev:
        curve[-1]["accuracy"] = dev.accuracies([model])[0]
    missed = {place: train.examples[place] for place, _ in rounds[-1]}
    if missed:
        names = [
            f"{missed[at].id or brief(missed[at].question)} ({kind})" for at, kind in rounds[-1]
        ]
        count = f"{len(missed)} of {len(train.examples)}"
        warn(f"fit: {count} corrections did not take: {', '.join(names)}; {cause}", stacklevel=4)
    return Outcome(curve, list(missed.values()))


def calibrate(model: Model, extractor: Extractor, examples: Sequence[Example]) -> None:
    """Fit the temperature alone, unless that would replace a fitted one on too few questions."""
    if can_calibrate(model, len(examples)):
        split = Split.of(extractor, [examples], 1, cached=False)
        scores = [row[0] for row in split.score([model])]
        model.temperature.fill_(fit_temperature(scores, split.answers))
    else:
        needs = f"{LEAST_TO_CALIBRATE} questions, not {len(examples)}"
        warn(f"calibrate: the fitted temperature is kept; a new one needs {needs}", stacklevel=3)


def inherited_recipe(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that further training takes over from a model's first training."""
    known = stored if stored.get("epochs") else _DEFAULTS
    return {key: value for key, value in known.items() if key not in _NOT_INHERITED}


def settings_for(model: Model, given: Mapping[str, Any]) -> tuple[Recipe, Run]:
    """What `given` asks for, and otherwise what the model was trained with."""
    inherited = _DEFAULTS | inherited_recipe(model.recipe)
    if given.get("loss", inherited["loss"]) != inherited["loss"]:
        inherited = {key: x for key, x in inherited.items() if key not in _TUNED_TO_THE_LOSS}
        inherited["rate"] = Run.rate if given["loss"] == "perceptron" else _DEFAULTS["rate"]
    types = get_type_hints(Recipe) | {"rate": float, "seed": int}
    values = checked("fit", {**inherited, **given}, types)
    run = Run(values.pop("seed", Run.seed), values.pop("rate"))
    return Recipe(**values), run
