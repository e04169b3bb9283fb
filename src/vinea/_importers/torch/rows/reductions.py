"""Reductions, running totals and sorting."""

import math
from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._importers.torch.rows.promotion import converted, floating_type
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._importers.torch.rows.views import axis_of, with_an_axis
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import isinf, where
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather_along
from vinea._ops.nn.similarity import length_of
from vinea._ops.ranking import top_k
from vinea._ops.rules import is_empty, reduced
from vinea._ops.shaping import along, with_shape
from vinea._ops.sorting import argsort
from vinea._ops.transcendental import exp, log, sqrt
from vinea._shapes import proved


def axes_of(x: Any, dims: Any) -> tuple[int, ...]:
    """Return the axes to reduce. For PyTorch an empty list means all, as None does."""
    dims = (dims,) if isinstance(dims, int) else dims
    return tuple(sorted([axis_of(x, dim) for dim in dims])) if dims and x.ndim else tuple(range(x.ndim))


def _total_type(x: Any, dtype: DType | None) -> DType:
    return dtype or (x.dtype if x.dtype in dtypes.FLOATING else dtypes.int64)


def _total(function: Callable[..., Any]) -> Callable[..., Any]:
    def total(x: Any, dims: Any = None, keepdim: bool = False, dtype: DType | None = None) -> Any:
        dtype = _total_type(x, dtype)
        wide = dtypes.int64 if dtype is dtypes.bool_ else dtype
        return cast(function(converted(x, dtype), axis=axes_of(x, dims), dtype=wide, keepdims=keepdim), dtype)

    return total


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dims=None, keepdim=False: function(x, axis=axes_of(x, dims), keepdims=keepdim)


def _truth(function: Callable[..., Any]) -> Callable[..., Any]:
    def truth(x: Any, dims: Any = None, keepdim: bool = False) -> Any:
        result = function(
            cast(x, dtypes.bool_), axis=() if dims == () else axes_of(x, dims), keepdims=keepdim
        )
        return cast(result, x.dtype) if x.dtype is dtypes.uint8 else result

    return truth


def _position(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, dim, keepdim: function(x, axis=dim if x.ndim else None, keepdims=keepdim)


def _extreme(value: Callable[..., Any], position: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: (_plain(value)(*args), _position(position)(*args))


def _running(mode: str) -> Callable[..., Any]:
    def running(x: Any, dim: int, dtype: DType | None = None) -> Any:
        x = converted(x, _total_type(x, dtype))
        return reductions.accumulate(x, dim, mode) if x.ndim else x

    return running


def _running_extreme(mode: str) -> Callable[..., Any]:
    def running(x: Any, dim: int) -> Any:
        axis, line = axis_of(x, dim), with_an_axis(x)
        line = cast(line, dtypes.uint8) if x.dtype is dtypes.bool_ else line
        values = reductions.accumulate(line, axis, mode)
        # PyTorch gives the last position at which the extreme was reached.
        reached = where(
            (line == values) | (line != line), along(indices_up_to(line.shape[axis]), axis, line.ndim), 0
        )
        return with_shape(cast(values, x.dtype), x.shape), with_shape(
            reductions.accumulate(reached, axis, "max"), x.shape
        )

    return running


@row("mean")
def mean(x: Any, dims: Any = None, keepdim: bool = False, dtype: DType | None = None) -> Any:
    return reductions.mean(converted(x, dtype or x.dtype), axis=axes_of(x, dims), keepdims=keepdim)


def variance(x: Any, dims: Any, correction: Any, keepdim: bool) -> Any:
    axes, correction = axes_of(x, dims), 1 if correction is None else correction
    count = math.prod([x.shape[axis] for axis in axes])
    if proved(count > correction):
        return reductions.var(x, axis=axes, correction=correction, keepdims=keepdim)
    # With no degrees of freedom left PyTorch divides by zero, where Vinea gives NaN.
    spread = reductions.var(x, axis=axes, keepdims=keepdim)
    count = converted(count, dtypes.promote(spread.dtype, dtypes.float32))
    return cast(spread * (count / where(count > correction, count - correction, 0)), spread.dtype)


def root(squares: Any) -> Any:
    """Return a distance from its square. As in PyTorch, one of zero gets no gradient."""
    is_zero = squares == 0
    return where(is_zero, 0, sqrt(where(is_zero, 1, squares)))


@row("logsumexp")
def logsumexp(x: Any, dims: Any, keepdim: bool) -> Any:
    dtype, axes = floating_type(x), axes_of(x, dims)
    x = converted(x, dtypes.promote(dtype, dtypes.float32))
    if is_empty(x):
        return cast(log(reductions.sum(exp(x), axis=axes, keepdims=keepdim)), dtype)
    peak = reductions.max(converted(x, dtypes.real_of(x.dtype)), axis=axes, keepdims=True)
    peak = where(isinf(peak), 0, peak)
    result = log(reductions.sum(exp(x - peak), axis=axes, keepdims=True)) + peak
    return cast(with_shape(result, reduced(x, axes, keepdim).shape), dtype)


@row("linalg_vector_norm")
def vector_norm(x: Any, order: Any, dims: Any, keepdim: bool, dtype: DType | None = None) -> Any:
    x, axes = converted(x, dtype or x.dtype), axes_of(x, dims)
    sizes = abs(converted(x, dtypes.promote(x.dtype, dtypes.float32)))
    if math.isinf(order):
        result = (reductions.max if order > 0 else reductions.min)(sizes, axis=axes, keepdims=keepdim)
    else:
        # A power below 1 is infinitely steep at a zero, which PyTorch gives no gradient.
        sizes = where(sizes == 0, 0, sizes) if order < 1 else sizes
        result = with_shape(length_of(sizes, order, axes), reduced(x, axes, keepdim).shape)
    return cast(result, dtypes.real_of(x.dtype))


@row("sort.default sort.stable")
def sort(x: Any, dim: int, descending: bool, stable: bool | None = None) -> Any:
    if x.ndim == 0:
        return x, full((), 0, dtype=dtypes.int64)
    order = argsort(x, axis=dim, descending=descending)
    return gather_along(x, order, dim), order


@row("topk")
def topk(x: Any, count: Any, dim: int, largest: bool, _sorted: bool) -> Any:
    if x.ndim == 0:
        return sort(x, dim, largest)
    return tuple(top_k(x, as_size(count), axis=dim, largest=largest))


rows(
    {
        "sum": _total(reductions.sum),
        "prod": _total(reductions.prod),
        "amax max.default": _plain(reductions.max),
        "amin min.default": _plain(reductions.min),
        "any": _truth(reductions.any),
        "all": _truth(reductions.all),
        "argmax": _position(reductions.argmax),
        "argmin": _position(reductions.argmin),
        "max.dim": _extreme(reductions.max, reductions.argmax),
        "min.dim": _extreme(reductions.min, reductions.argmin),
        "cumsum": _running("add"),
        "cumprod": _running("multiply"),
        "cummax": _running_extreme("max"),
        "cummin": _running_extreme("min"),
        "var.correction": lambda x, dims, correction, keepdim: variance(x, dims, correction, keepdim),
        "std.correction": lambda x, dims, correction, keepdim: root(variance(x, dims, correction, keepdim)),
        "std_mean.correction": lambda x, dims, correction, keepdim: (
            root(variance(x, dims, correction, keepdim)),
            mean(x, dims, keepdim),
        ),
        "var_mean.correction": lambda x, dims, correction, keepdim: (
            variance(x, dims, correction, keepdim),
            mean(x, dims, keepdim),
        ),
        "prims::sum": lambda x, dims, output_dtype: reductions.sum(
            x, axis=dims, dtype=output_dtype or x.dtype
        ),
        "prims::prod": lambda x, dims, output_dtype: reductions.prod(
            x, axis=dims, dtype=output_dtype or x.dtype
        ),
        "prims::amax": lambda x, dims, output_dtype: reductions.max(x, axis=dims),
        "prims::amin": lambda x, dims, output_dtype: reductions.min(x, axis=dims),
        "prims::var": lambda x, dims, correction, output_dtype: variance(x, dims, correction, False),
        "argsort.default argsort.stable": lambda x, dim, descending, stable=None: sort(x, dim, descending)[1],
    }
)
