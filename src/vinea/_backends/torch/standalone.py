"""PyTorch's part of a model that is written as source. See `_backends.standalone`."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from vinea._backends.standalone.arrays import DType
from vinea._backends.torch.tensors import Tensor, is_readable

REPLACES = ("DType", "torch_device")
DROPPED = ()
OPERATORS = (
    (torch.add, "+"),
    (torch.sub, "-"),
    (torch.mul, "*"),
    (torch.lt, "<"),
    (torch.le, "<="),
    (torch.gt, ">"),
    (torch.ge, ">="),
    (torch.eq, "=="),
    (torch.ne, "!="),
    (torch.bitwise_and, "&"),
    (torch.bitwise_or, "|"),
)


def torch_device(device: None) -> None:
    """New tensors go to the default device, which `Model` sets to that of its weights."""


def is_native(x: object) -> bool:
    return isinstance(x, torch.Tensor)


def dtype_name(x: Tensor) -> str:
    return str(x.dtype).removeprefix("torch.")


def is_concrete(x: Tensor) -> bool:
    return is_readable(x)


def from_numpy(array: Any) -> Tensor:
    array = np.array(array, order="C")
    if array.dtype.name == "bfloat16":
        return torch.as_tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.as_tensor(array)


def to_numpy(x: Tensor) -> Any:
    return (x.float() if x.dtype == torch.bfloat16 else x).numpy(force=True)


def scalar(value: Any, dtype: DType) -> Tensor:
    return torch.full((), value, dtype=getattr(torch, dtype.name))


def arange(size: int) -> Tensor:
    return torch.arange(size)


def stack(arrays: Sequence[Tensor]) -> Tensor:
    return torch.stack(arrays)


class Model(torch.nn.Module):  # type: ignore[misc]
    """A module whose `state_dict` has the source's keys."""

    def __init__(
        self,
        function: Callable[..., Any],
        weights: Mapping[str, Tensor],
        roles: Mapping[str, str],
        tied: Mapping[str, str],
    ) -> None:
        super().__init__()
        self._function = function
        self._names = list(weights)
        held = dict(weights)
        for name, tensor in weights.items():
            if roles.get(name) in (None, "frozen"):
                learns = name not in roles and (tensor.is_floating_point() or tensor.is_complex())
                held[name] = torch.nn.Parameter(tensor, requires_grad=learns)
        for name in [*weights, *tied]:
            owner, key = self._place(name)
            tensor = held[tied.get(name, name)]
            (owner._parameters if isinstance(tensor, torch.nn.Parameter) else owner._buffers)[key] = tensor
            if roles.get(name) == "constant":
                owner._non_persistent_buffers_set.add(key)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        weights = {}
        for name in self._names:
            owner, key = self._place(name)
            table = owner._parameters if key in owner._parameters else owner._buffers
            weights[name] = table[key] if key in table else getattr(owner, key)
        tensors = [x for x in (*weights.values(), *args, *kwargs.values()) if isinstance(x, torch.Tensor)]
        elsewhere = tensors and tensors[0].device != torch.get_default_device()
        with tensors[0].device if elsewhere else contextlib.nullcontext():
            return self._function(weights, *args, **kwargs)

    def _place(self, name: str) -> tuple[Any, str]:
        """Return the submodule that holds a weight, and its name there."""
        *path, key = name.split(".")
        owner = self
        for part in path:
            if part not in owner._modules:
                owner._modules[part] = torch.nn.Module()
            owner = owner._modules[part]
        return owner, key
