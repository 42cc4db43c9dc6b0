"""How to train."""

from dataclasses import dataclass, field
from math import inf, isfinite
from typing import Literal

from mc_latent.errors import InputError
from mc_latent.model.model import Model

_MAX_RATE = 1e37
"""Adam takes up to ten times the rate as a step, which must fit in float32."""


@dataclass(frozen=True)
class Recipe:
    """The training settings that all runs of one pass share."""

    loss: Literal["perceptron", "margin", "softmax", "marginal_likelihood"] = "perceptron"
    """Algorithm 2's; a hinge or a softmax over best alignments; or a softmax over all of them."""
    optimizer: Literal["perceptron", "adam", "adamw", "sgd"] | None = None
    """By default the averaged perceptron for its own loss, and Adam for the others."""
    weight_decay: float = 0.0
    """The optimizer's penalty. The averaged perceptron has none."""
    batch_size: int | None = None
    """The questions in a step. By default 1 for the averaged perceptron, and otherwise 32."""
    rate_factors: dict[str, float] = field(default_factory=dict)
    """Multiplies the rate of the weights whose names hold a key, such as {"encoder": 0.01}."""
    epochs: int = 10
    """The paper's M."""
    shuffle: bool | None = None
    """Draw a new order each epoch. By default on, except for the averaged perceptron."""
    patience: int | None = None
    """Stop after this many epochs without a gain on dev, and keep the best weights.

    The starting ones are kept if no epoch does as well.
    """
    feature_scale: float = 10.0
    """The spread across options that every feature is scaled to."""
    distance_weight: float = -0.5
    """The fixed weight of the distance between two support sentences."""
    without: tuple[str, ...] = ()
    """Features to switch off, by name or by group."""
    only: tuple[str, ...] = ()
    """Train only the weights whose names hold one of these."""
    use_evidence: bool = True
    """Learn from a question's marked sentences, where it has any."""

    def __post_init__(self) -> None:
        least = {"epochs": 0, "weight_decay": 0, "batch_size": 1, "patience": 1}
        factors = {f"rate_factors.{key}": value for key, value in self.rate_factors.items()}
        for key, value in (vars(self) | factors).items():
            if isinstance(value, float) and not isfinite(value):
                raise InputError(f"{key}: expected a finite number, not {value}")
            bound = 0 if key in factors else least.get(key, -inf)
            if isinstance(value, int | float) and value < bound:
                raise InputError(f"{key}: expected {bound} or more, not {value}")

    @property
    def optimizer_name(self) -> str:
        return self.optimizer or ("perceptron" if self.loss == "perceptron" else "adam")

    @property
    def step_size(self) -> int:
        return self.batch_size or (1 if self.optimizer_name == "perceptron" else 32)

    @property
    def shuffles(self) -> bool:
        return self.optimizer_name != "perceptron" if self.shuffle is None else self.shuffle

    @property
    def is_online(self) -> bool:
        """Whether this is Algorithm 2, or its form with a margin."""
        hinge = self.loss in ("perceptron", "margin")
        return hinge and self.optimizer_name == "perceptron" and self.step_size == 1

    def check(self, model: Model, has_dev: bool = True) -> None:
        """Refuse settings that do not suit the model, without looking at any data."""
        if self.patience and not has_dev:
            raise InputError("patience: early stopping needs a dev set that is not trained on")
        features = [f for each in model.potentials().values() for f in each.table.features]
        known = sorted({f.group for f in features}) + sorted({f.name for f in features})
        if unknown := [name for name in self.without if name not in known]:
            raise InputError(f"no feature or group {unknown[0]!r}; choose from {'; '.join(known)}")
        names = [name for name, _ in model.named_parameters()]
        if unknown := [part for part in self.only if not any(part in name for name in names)]:
            raise InputError(
                f"only: no weight's name holds {unknown[0]!r}: {', '.join(names[:20])}"
            )


@dataclass(frozen=True)
class Run:
    """One model to train."""

    seed: int = 0
    rate: float = 1e-3
    """The learning rate: the paper's C."""
    held_out: frozenset[int] = frozenset()
    """The positions of the questions that it must not learn from."""

    def __post_init__(self) -> None:
        if not 0 < self.rate <= _MAX_RATE:
            advice = "; try a lower rate" * (self.rate > 0)
            raise InputError(f"rate: expected a finite number above 0, not {self.rate:g}{advice}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed: expected 0 to {2**32 - 1}, not {self.seed}")
