"""All the private names of torch that the package needs. `test_internals.py` fails if one moves."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad

_PLAIN = (Tensor, nn.Parameter, type(None))

# As a subclass's `__torch_function__`, it makes operations return plain tensors.
no_torch_function: Any = torch._C._disabled_torch_function_impl


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode differentiation is at work."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_traced(first: Tensor | None, second: Tensor | None = None) -> bool:
    """Whether something has to see each operation on these tensors, which may hold no data."""
    return (
        torch.compiler.is_compiling()
        or type(first) not in _PLAIN
        or type(second) not in _PLAIN
        or is_transformed()
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._is_tracing()
    )


def has_memory(gradient: Tensor) -> bool:
    """Not so with `is_grads_batched`, or for the zeros that some derivatives leave unallocated."""
    return not is_traced(gradient) and torch._C._has_storage(gradient) and gradient.data_ptr() != 0


def stamp(tensor: Tensor | None) -> tuple | None:
    """Differs after a change in place that autograd would see, and after `Module.to`."""
    if tensor is None:
        return None
    version = 0 if tensor.is_inference() else tensor._version
    return version, tensor.dtype, tensor.shape, tensor.is_cpu or tensor.device


def has_hooks(module: nn.Module) -> bool:
    """Whether calling it does more than its `forward`."""
    before = module._forward_pre_hooks or module._backward_pre_hooks
    return bool(before or module._forward_hooks or module._backward_hooks)


def validates_by_default() -> bool:
    """What `Distribution.set_default_validate_args` last set."""
    return torch.distributions.Distribution._validate_args


def scan(step: Callable, first: Tensor, rows: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
    """A loop over `rows` that is exported as a loop, and so serves any length."""
    return torch._higher_order_ops.scan(step, first, rows)
