"""Algorithm 2 of Li, Wu and Lan (2018) as a PyTorch optimizer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import unwrap
from math import inf
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import Optimizer, ParamsT

from mc_latent.errors import InputError


class AveragedPerceptron(Optimizer):
    """Plain gradient steps, and the mean of the weights after each of them.

    With `perceptron_loss`, `step` is line 10 of Algorithm 2 and `averaged` is line 14. The mean is
    kept lazily, as its distance from the current weights: after T steps, of which step t moved the
    weights by d_t, it is `weights - sum((t - 1) * d_t) / T`. A step with no update costs nothing.
    If you change a weight yourself between steps, its mean moves by the same amount.

    Args:
        params: Their gradients may be sparse. A group that is added later is averaged from then on.
        lr: The paper's C. Groups may set their own, and schedulers may change it.

    Examples:
        >>> weight = torch.nn.Parameter(torch.zeros(1))
        >>> optimizer = AveragedPerceptron([weight], lr=1.0)
        >>> optimizer.skip(3)
        >>> weight.grad = torch.tensor([-2.0])
        >>> optimizer.step()
        >>> with optimizer.averaged():
        ...     weight.item()
        0.5
        >>> weight.item()
        2.0
    """

    _averaging = False

    def __init__(self, params: ParamsT, lr: float = 1e-3) -> None:
        super().__init__(params, {"lr": lr})

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add parameters, with their own `lr` if the group has one."""
        lr = param_group.get("lr", self.defaults["lr"])
        if not 0 <= lr < inf:
            raise InputError(f"lr: expected a finite number of at least 0, got {lr}")
        # Each group counts its own steps, so one added later is averaged from then on.
        # Unwrapped, because the wrapper imports the compiler, which takes as long as torch itself.
        unwrap(Optimizer.add_param_group)(self, param_group | {"steps": 0})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Subtract `lr * grad` wherever there is a gradient, and count one step for all weights."""
        self._require_live_weights("step")
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        with torch.no_grad():
            for group in self.param_groups:
                rate, steps = float(group["lr"]), group["steps"]
                for weight in group["params"]:
                    if weight.grad is not None:
                        self._update(weight, weight.grad, rate, steps)
                group["steps"] = steps + 1
        return loss

    def skip(self, steps: int = 1) -> None:
        """Count steps that change nothing, such as questions answered correctly."""
        self._require_live_weights("skip")
        if steps < 0 or steps != int(steps):
            raise InputError(f"skip: expected a whole number of at least 0, got {steps}")
        for group in self.param_groups:
            group["steps"] += int(steps)

    def lag(self, weight: Tensor) -> Tensor:
        """The stored distance from a weight to its mean, times the number of steps."""
        if not self.state[weight]:
            self.state[weight]["lag"] = torch.zeros_like(weight, dtype=_lag_dtype(weight))
        return self.state[weight]["lag"]

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Hold the averaged weights in the parameters, and restore the live ones on exit."""
        if self._averaging:
            yield
            return
        live: dict[Tensor, Tensor] = {}
        self._averaging = True
        try:
            with torch.no_grad():
                for group in self.param_groups:
                    for weight in group["params"]:
                        if state := self.state.get(weight):
                            live[weight] = weight.clone()
                            weight.add_(state["lag"] / max(group["steps"], 1))
            yield
        finally:
            self._averaging = False
            with torch.no_grad():
                for weight, value in live.items():
                    weight.copy_(value)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume exactly from `state_dict()`."""
        self._require_live_weights("load_state_dict")
        loaded: dict[str, Any] = {}

        def check(_: Optimizer, state: dict[str, Any]) -> None:
            if not all("steps" in group for group in state["param_groups"]):
                raise InputError("state_dict: not an AveragedPerceptron's, as it counts no steps")
            loaded.update(state)

        def restore_lags(_: Optimizer) -> None:
            # The base class rounds state to each weight's dtype, and shares it with the source.
            for group, saved in zip(self.param_groups, loaded["param_groups"], strict=True):
                for weight, key in zip(group["params"], saved["params"], strict=True):
                    if state := loaded["state"].get(key):
                        lag = state["lag"].to(weight.device, _lag_dtype(weight), copy=True)
                        self.state[weight]["lag"] = lag

        # As hooks, these run after the user's pre-hooks and before their post-hooks.
        with (
            self.register_load_state_dict_pre_hook(check),
            self.register_load_state_dict_post_hook(restore_lags, prepend=True),
        ):
            super().load_state_dict(state_dict)

    def _update(self, weight: Tensor, grad: Tensor, rate: float, steps_before: int) -> None:
        lag = self.lag(weight)
        if lag.dtype == weight.dtype:
            weight.add_(grad, alpha=-rate)
            lag.add_(grad, alpha=rate * steps_before)
        else:
            # Half precision rounds much of an update away: record the move that was made.
            before = weight.to(lag.dtype)
            lag.add_(before - weight.add_(grad, alpha=-rate), alpha=steps_before)

    def _require_live_weights(self, method: str) -> None:
        if self._averaging:
            raise RuntimeError(f"{method}() inside averaged(): leave the block first")


def _lag_dtype(weight: Tensor) -> torch.dtype:
    """The lag grows with the step count, past what half precision can hold."""
    return torch.promote_types(weight.dtype, torch.float32)
