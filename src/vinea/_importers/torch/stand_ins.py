"""Functions that PyTorch can trace only at fixed sizes, written again with operators that keep sizes free."""

import itertools
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F


class StandIns(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Calls a function's stand-in where a size is free. One that returns None leaves the call to PyTorch."""

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_dynamo_compiling() or function not in _STAND_INS or "out" in kwargs:
            return function(*args, **kwargs)
        is_free = any(map(_has_free_size, (*args, *kwargs.values())))
        result = _STAND_INS[function](*args, **kwargs) if is_free else None
        return function(*args, **kwargs) if result is None else result


def _has_free_size(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_has_free_size, value))
    return _has_free_size(value.shape) if isinstance(value, torch.Tensor) else isinstance(value, torch.SymInt)


def _max_pool1d(
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    def beside(first: int, option: Any) -> tuple[Any, ...]:
        return (first, *option) if isinstance(option, (tuple, list)) else (first, option)

    options = (
        beside(1, kernel_size),
        beside(1, stride or kernel_size),
        beside(0, padding),
        beside(1, dilation),
    )
    result = F.max_pool2d(input.unsqueeze(-2), *options, ceil_mode=ceil_mode, return_indices=return_indices)
    return tuple([item.squeeze(-2) for item in result]) if return_indices else result.squeeze(-2)


def _take_along_dim(input: Any, indices: Any, dim: int | None = None) -> Any:
    if dim is None:
        return input.reshape(-1)[indices.reshape(-1)]
    axis = dim % input.ndim
    shape = list(
        torch.broadcast_shapes(*[(*x.shape[:axis], 1, *x.shape[axis + 1 :]) for x in (input, indices)])
    )
    input, indices = [x.expand(*shape[:axis], -1, *shape[axis + 1 :]) for x in (input, indices)]
    return input.gather(axis, torch.where(indices < 0, indices + input.shape[axis], indices))


def _tensor_split(input: Any, sections: Any = None, dim: int = 0, **others: Any) -> Any:
    if others or not isinstance(sections, int) or sections < 1:
        return None
    length, spare = input.shape[dim] // sections, input.shape[dim] % sections
    edges = [place * length + torch.sym_min(place, spare) for place in range(sections + 1)]
    return tuple([torch.ops.aten.slice(input, dim, start, stop) for start, stop in itertools.pairwise(edges)])


def _linspace(start: Any, end: Any, steps: Any, *, dtype: Any = None, **options: Any) -> Any:
    dtype = dtype or torch.get_default_dtype()
    if (
        any(isinstance(bound, (complex, torch.Tensor)) for bound in (start, end))
        or not dtype.is_floating_point
    ):
        return None
    places = torch.arange(steps, dtype=torch.promote_types(dtype, torch.float32), **options)
    step = (end - start) / torch.sym_max(steps - 1, 1)
    # Each half is counted from its own end, so that both ends are exact.
    from_start = places < torch.sym_max(steps // 2, 1)
    return torch.where(from_start, places * step + start, (places - (steps - 1)) * step + end).to(dtype)


_STAND_INS: dict[Any, Callable[..., Any]] = {
    F.max_pool1d: _max_pool1d,
    torch.max_pool1d: _max_pool1d,
    torch.take_along_dim: _take_along_dim,
    torch.Tensor.take_along_dim: _take_along_dim,
    torch.tensor_split: _tensor_split,
    torch.Tensor.tensor_split: _tensor_split,
    torch.linspace: _linspace,
}
