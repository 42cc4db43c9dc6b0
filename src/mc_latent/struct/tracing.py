"""Telling plain eager execution, in which a kernel may read a tensor's memory, from the rest."""

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad

_PLAIN = (Tensor, nn.Parameter, type(None))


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
