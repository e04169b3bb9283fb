"""Functions that PyTorch can trace only at fixed sizes, written again with operators that keep sizes free."""

import inspect
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx.experimental.symbolic_shapes import statically_known_true

from vinea._importers.torch import formulas
from vinea._importers.torch.autocast import refuse_pseudo_inverse, refuse_recurrent_layer
from vinea._importers.torch.locations import running_line
from vinea._importers.torch.rows import recurrent
from vinea.errors import UnsupportedError

_RECURRENT = frozenset([getattr(torch, kind) for kind in recurrent.KINDS])


class StandIns(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Calls a function's stand-in where a size is free. One that returns None leaves the call to PyTorch."""

    def __torch_function__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function == torch.Tensor.data.__get__:
            # PyTorch loses track of `x.data`, which has the values and the memory of this.
            return args[0].detach()
        if function == torch.Tensor.data.__set__:
            raise UnsupportedError(
                "the model assigns to a tensor's .data, which a capture does not see. "
                f"Use the new tensor in its place.\n  at {running_line()[0]}"
            )
        if function in _RECURRENT:
            refuse_recurrent_layer(args[0].device)
        if function is torch.linalg.pinv:
            refuse_pseudo_inverse(args[0] if args else kwargs.get("input", kwargs.get("A")))
        if torch.compiler.is_dynamo_compiling() or "out" in kwargs:
            return function(*args, **kwargs)
        result = _tried(formulas.AT_ANY_SIZE.get(function), args, kwargs)
        if result is None and function in _STAND_INS and _has_free_size((*args, *kwargs.values())):
            result = _tried(_STAND_INS[function], args, kwargs)
        return function(*args, **kwargs) if result is None else result


def _tried(stand_in: Callable[..., Any] | None, args: Any, kwargs: Any) -> Any:
    return stand_in(*args, **kwargs) if stand_in and _takes(stand_in, args, kwargs) else None


def _takes(function: Callable[..., Any], args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _has_free_size(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return any(map(_has_free_size, value))
    return _has_free_size(value.shape) if isinstance(value, torch.Tensor) else isinstance(value, torch.SymInt)


def _per_axis(option: Any, rank: int) -> list[Any]:
    options = list(option) if isinstance(option, (tuple, list)) else [option]
    return options * rank if len(options) == 1 else options


def _over_whole_axes(x: Any, reduce: Any, kernel: list[Any], padding: list[Any]) -> Any:
    """Reduce each axis that one window of a free size covers, and set that window to 1."""
    for axis in range(-len(kernel), 0):
        is_whole = isinstance(kernel[axis], torch.SymInt) and statically_known_true(
            kernel[axis] == x.shape[axis]
        )
        if is_whole and padding[axis] == 0:
            x, kernel[axis] = reduce(x, axis, keepdim=True), 1
    return x


def _max_pool(
    rank: int,
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    kernel, padding, dilation = [_per_axis(option, rank) for option in (kernel_size, padding, dilation)]
    if return_indices:
        return None
    if all(step == 1 for step in dilation):
        input = _over_whole_axes(input, torch.amax, kernel, padding)
    options = [kernel, _strides(stride, kernel, input, padding), padding, dilation]
    if rank > 1:
        return getattr(F, f"max_pool{rank}d")(input, *options, ceil_mode=ceil_mode)
    options = [[first, *option] for first, option in zip((1, 1, 0, 1), options, strict=True)]
    return F.max_pool2d(input.unsqueeze(-2), *options, ceil_mode=ceil_mode).squeeze(-2)


def _avg_pool(
    rank: int, input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, *args: Any, **kwargs: Any
) -> Any:
    kernel, padding = _per_axis(kernel_size, rank), _per_axis(padding, rank)
    if any(args[2:]) or kwargs.get("divisor_override"):
        return None
    input = _over_whole_axes(input, torch.mean, kernel, padding)
    strides = _strides(stride, kernel, input, padding)
    return getattr(F, f"avg_pool{rank}d")(input, kernel, strides, padding, *args, **kwargs)


def _strides(stride: Any, kernel: list[Any], x: Any, padding: list[Any]) -> list[Any]:
    """An axis with a single element has a single window, whatever its stride."""
    strides = kernel if stride is None or stride in ([], ()) else _per_axis(stride, len(kernel))
    return [
        1 if isinstance(size, int) and size == window == 1 and pad == 0 else step
        for step, window, size, pad in zip(strides, kernel, x.shape[-len(kernel) :], padding, strict=True)
    ]


def _affine_grid(theta: Any, size: Any, align_corners: bool | None = None) -> Any:
    def along(length: Any) -> Any:
        doubled = 2 * torch.arange(length, dtype=theta.dtype, device=theta.device) - (length - 1)
        return doubled / (torch.sym_max(length - 1, 1) if align_corners else length)

    axes = torch.meshgrid([along(length) for length in size[2:]], indexing="ij")
    places = torch.stack([*axes[::-1], torch.ones_like(axes[0])], -1).flatten(0, -2)
    return (places @ theta.mT).unflatten(1, size[2:])


def _take_along_dim(input: Any, indices: Any, dim: int | None = None) -> Any:
    if dim is None:
        return input.reshape(-1)[indices.reshape(-1)]
    axis = dim % input.ndim
    shape = list(
        torch.broadcast_shapes(*[(*x.shape[:axis], 1, *x.shape[axis + 1 :]) for x in (input, indices)])
    )
    input, indices = [x.expand(*shape[:axis], -1, *shape[axis + 1 :]) for x in (input, indices)]
    return input.gather(axis, torch.where(indices < 0, indices + input.shape[axis], indices))


def _tensor_split(input: Any, sections: Any, dim: int = 0) -> Any:
    if not isinstance(sections, int) or sections < 1:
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
    **{getattr(F, f"avg_pool{rank}d"): partial(_avg_pool, rank) for rank in (1, 2, 3)},
    **{
        getattr(home, f"max_pool{rank}d"): partial(_max_pool, rank)
        for home in (F, torch)
        for rank in (1, 2, 3)
    },
    **{getattr(torch, kind): partial(recurrent.stand_in, kind) for kind in recurrent.KINDS},
    F.affine_grid: _affine_grid,
    torch.take_along_dim: _take_along_dim,
    torch.Tensor.take_along_dim: _take_along_dim,
    torch.tensor_split: _tensor_split,
    torch.Tensor.tensor_split: _tensor_split,
    torch.linspace: _linspace,
    **formulas.AT_FREE_SIZES,
}
