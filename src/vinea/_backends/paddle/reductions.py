"""Kernels that combine elements: reductions, running totals and sorting."""

import builtins
import math
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.elementwise import equal
from vinea._backends.paddle.movement import slice_axis
from vinea._backends.paddle.tensors import (
    SAFE_RANK,
    VIA_32_BITS,
    VIA_INT32,
    Tensor,
    around,
    constant,
    is_cpu_inference,
    is_readable,
    resized,
    rough_magnitude,
    select,
    shaped,
    whole_sum,
)
from vinea._backends.summing import LONG_SUM, run_length
from vinea._core.dtypes import COMPLEX, INTEGRAL, REAL_FLOATING, DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import reductions, sorting

# Fewer elements than this are added sooner in double precision than in runs.
_MANY = 2**14


def _reduce(
    x: Tensor, axes: tuple[int, ...], keepdims: Any, identity: Any, along: Callable[[Tensor], Tensor]
) -> Tensor:
    """Reduce with `along`, which takes three axes that are not empty and removes the middle one.

    Paddle's reductions go wrong on no axes, on no elements, and on high ranks.
    """
    sizes = tuple(x.shape)
    shape = [1 if axis in axes else size for axis, size in enumerate(sizes) if keepdims or axis not in axes]
    if not axes:
        return x
    if 0 in sizes:
        return constant(identity, x, shape)
    first, last = builtins.min(axes), builtins.max(axes)
    terms = math.prod([sizes[axis] for axis in axes])
    if last - first + 1 == len(axes):
        folded = native.reshape(x, [math.prod(sizes[:first]), terms, -1])
    else:
        order = [axis for axis in range(len(sizes)) if axis not in axes] + sorted(axes)
        folded = native.reshape(native.transpose(x, order), [-1, terms, 1])
    return native.reshape(along(folded), shape)


def widened(x: Tensor) -> Tensor:
    """Return single precision as double, and anything else as it is."""
    if x.dtype == paddle.float32:
        return native.cast(x, paddle.float64)
    return native.cast(x, paddle.complex128) if x.dtype == paddle.complex64 else x


def _total(x: Tensor) -> Tensor:
    """Add along the middle axis. Paddle adds in a tree only over all axes, so a long total would drift."""
    before, terms, after = x.shape
    if before == after == 1 and x.is_floating_point():
        return native.reshape(whole_sum(x), [1, 1])
    if terms <= LONG_SUM:
        return native.sum(x, [1], x.dtype, False)
    if x.dtype == paddle.float32 and _MANY <= before * terms * after < 2**31 and is_cpu_inference(x):
        return _total_in_runs(x)
    wide = widened(x)
    return native.cast(native.sum(wide, [1], wide.dtype, False), x.dtype)


def _total_in_runs(x: Tensor) -> Tensor:
    """Add short runs by a product with ones, which is ten times quicker than Paddle's sum along an axis."""
    before, terms, after = x.shape
    length = run_length(terms)
    count, rest = divmod(terms, length)
    if rest:
        x, extra = native.split(x, [terms - rest, rest], 1)
        return native.add(_total(x), _total(extra))
    ones = constant(1, x, [length])
    if after == 1:
        sums = native.matmul(native.reshape(x, [-1, length]), ones, False, False)
    else:
        sums = native.matmul(ones, native.reshape(x, [before, length, -1]), False, False)
    return _total(native.reshape(sums, [before, count, after]))


@kernel(reductions.sum, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def sum(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    sizes = x.shape
    if not keepdims and 0 < len(axis) == len(sizes) <= SAFE_RANK and 0 not in sizes:
        return whole_sum(x)
    return _reduce(x, axis, keepdims, 0, _total)


@kernel(reductions.sum, dtypes=INTEGRAL | COMPLEX, via=VIA_INT32, validates=True)
def other_sum(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    return _reduce(x, axis, keepdims, 0, _total)


@kernel(reductions.mean, dtypes=REAL_FLOATING, via=VIA_FLOAT32, validates=True)
def mean(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    sizes = x.shape
    if not keepdims and 0 < len(axis) == len(sizes) <= SAFE_RANK and 0 not in sizes:
        # Paddle's own mean drifts even over all axes.
        return native.divide(whole_sum(x), constant(math.prod(sizes), x))
    return _reduce(x, axis, keepdims, math.nan, lambda x: native.divide(_total(x), constant(x.shape[1], x)))


def _product(x: Tensor) -> Tensor:
    if x.stop_gradient:
        return native.prod(x, [1], False, False)
    # The gradient of Paddle's product divides by each element, which gives NaN at a zero.
    return slice_axis(native.cumprod(x, 1, False, False), 1, x.shape[1] - 1, x.shape[1], 1)


@kernel(reductions.prod, via=VIA_32_BITS, validates=True)
def prod(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    return _reduce(x, axis, keepdims, 1, _product)


def extreme(x: Tensor, reduce: Callable[..., Tensor]) -> Tensor:
    # Paddle's loop is vectorised only when it reduces every axis.
    is_whole = x.shape[0] == x.shape[2] == 1 and is_readable(x)
    found = native.reshape(reduce(x, [], False), [1, 1]) if is_whole else reduce(x, [1], False)
    if x.is_floating_point() and math.isnan(rough_magnitude(x)):
        return select(native.any(native.isnan(x), [1], False), constant(math.nan, x), found)
    return found


@kernel(reductions.max, via=VIA_32_BITS)
def max(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(x, axis, keepdims, 0, lambda x: extreme(x, native.max))


@kernel(reductions.min, via=VIA_32_BITS)
def min(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(x, axis, keepdims, 0, lambda x: extreme(x, native.min))


@kernel(reductions.any, validates=True)
def any(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(x, axis, keepdims, False, lambda x: native.any(x, [1], False))


@kernel(reductions.all, validates=True)
def all(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(x, axis, keepdims, True, lambda x: native.all(x, [1], False))


@kernel(reductions.arg_extreme, via=VIA_32_BITS)
def arg_extreme(x: Tensor, axis: int, largest: bool) -> Tensor:
    if 0 in x.shape:
        return native.full(resized(x, axis), 0, paddle.int64, x.place)
    lines = around(x.detach(), axis)
    if x.is_floating_point() and not math.isfinite(rough_magnitude(lines)):
        # Paddle skips NaN, and takes an infinity for the last finite value.
        best = native.unsqueeze(extreme(lines, native.max if largest else native.min), [1])
        hits = native.bitwise_or(equal(lines, best), native.isnan(lines))
        found = paddle.argmax(native.cast(hits, paddle.int32), 1)
    else:
        found = paddle.argmax(lines, 1) if largest else paddle.argmin(lines, 1)
    return shaped(found, resized(x, axis))


@kernel(reductions.accumulate, via=VIA_32_BITS)
def accumulate(x: Tensor, axis: int, mode: str) -> Tensor:
    if 0 in x.shape:
        return x
    lines = around(x, axis)
    if mode == "add":
        running = native.cast(native.cumsum(widened(lines), 1, False, False, False), x.dtype)
    elif mode == "multiply":
        running = native.cumprod(lines, 1, False, False)
    else:
        running = (native.cummax if mode == "max" else native.cummin)(lines, 1, paddle.int64)[0]
    return shaped(running, x.shape)


@kernel(sorting.ascending_order, via=VIA_32_BITS, validates=True)
def ascending_order(x: Tensor, axis: int) -> Tensor:
    if 0 in x.shape:
        return native.full(list(x.shape), 0, paddle.int64, x.place)
    return shaped(native.argsort(around(x.detach(), axis), 1, False, True)[1], x.shape)
