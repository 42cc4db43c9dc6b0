"""`entropy` is a property in torch-struct and a method in `torch.distributions`. Ours is both."""

from typing import Any

import torch
from torch import Tensor


class CallableTensor(Tensor):
    """Returns its value when called. Operations, copies and pickles give plain tensors."""

    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    def __call__(self) -> Tensor:
        return self.as_subclass(Tensor)

    def __repr__(self) -> str:  # type: ignore[override]
        return repr(self())

    def __format__(self, spec: str) -> str:
        return format(self(), spec)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict) -> Tensor:
        return self().__deepcopy__(memo)
