"""How to train."""

from dataclasses import dataclass, field
from typing import Literal

from mc_latent.errors import InputError
from mc_latent.model.model import Model

MAX_RATE = 1e37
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
    """Stop after this many epochs without a gain on dev, and keep the best epoch's weights."""
    feature_scale: float = 10.0
    """The spread across options that every feature is scaled to."""
    distance_weight: float = -0.5
    """The fixed weight of the distance between two support sentences."""
    without: tuple[str, ...] = ()
    """Features to switch off, by name or by group."""
    only: tuple[str, ...] = ()
    """Train only the weights whose names hold one of these."""
    use_evidence: bool = True
    """Hold the right option's alignment to a question's marked sentences, where it has any."""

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

    def check(self, model: Model) -> None:
        """Refuse settings that cannot work, without looking at any data."""
        for key, least in {"epochs": 0, "weight_decay": 0, "batch_size": 1, "patience": 1}.items():
            if (value := getattr(self, key)) is not None and value < least:
                raise InputError(f"{key}: expected {least} or more, not {value}")
        features = [f for each in model.potentials().values() for f in each.table.features]
        known = sorted({f.group for f in features}) + sorted({f.name for f in features})
        if unknown := [name for name in self.without if name not in known]:
            raise InputError(f"no feature or group {unknown[0]!r}; choose from {'; '.join(known)}")
        names = [name for name, _ in model.named_parameters()]
        if unknown := [part for part in self.only if not any(part in name for name in names)]:
            raise InputError(
                f"only: no weight's name holds {unknown[0]!r}: {', '.join(names[:20])}"
            )
        if not all(0 <= factor < float("inf") for factor in self.rate_factors.values()):
            raise InputError(f"rate_factors: expected numbers from 0, not {self.rate_factors}")


@dataclass(frozen=True)
class Run:
    """One model to train."""

    seed: int = 0
    rate: float = 1e-3
    """The learning rate: the paper's C."""
    held_out: frozenset[int] = frozenset()
    """The positions of the questions that it must not learn from."""
