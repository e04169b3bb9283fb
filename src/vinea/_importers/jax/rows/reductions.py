"""Reductions, running totals and sorting."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.jax.rows.table import Body, row, rows
from vinea._ops import ranking, reductions, running
from vinea._ops.arithmetic import logaddexp
from vinea._ops.casting import cast
from vinea._ops.complex_numbers import imag, real
from vinea._ops.control import scan
from vinea._ops.creation import full
from vinea._ops.gathering import gather_along
from vinea._ops.shaping import moveaxis, permuted, stretched, with_shape
from vinea._ops.slicing import flip, pad_constant
from vinea._ops.sorting import ascending_order
from vinea._shapes import proved


def folded(
    combine: Callable[..., Any], arrays: Sequence[Any], starts: Sequence[Any], axes: Sequence[int]
) -> Any:
    """Reduce several arrays together, in a loop, by an elementwise function of the totals and the next items."""
    shape = arrays[0].shape
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    result, count = [shape[axis] for axis in kept], product([shape[axis] for axis in axes])

    def step(totals: Any, items: Any) -> Any:
        return [stretched(total, result) for total in combine(*totals, *items)], None

    columns = [with_shape(permuted(x, [*sorted(axes), *kept]), (count, *result)) for x in arrays]
    return scan(step, [stretched(start, result) for start in starts], columns)[0]


@row("reduce", ignoring="computation consts")
def reduce(*operands: Any, jaxpr: Body, dimensions: Sequence[int]) -> Any:
    count = len(operands) // 2
    return folded(jaxpr.mapped, operands[:count], operands[count:], dimensions)


def _bitwise(combine: Any, x: Any, *, axes: Sequence[int]) -> Any:
    if x.dtype is dtypes.bool_:
        if combine is operator.xor:
            return reductions.sum(cast(x, dtypes.int32), axis=axes, dtype=dtypes.int32) % 2 == 1
        return (reductions.all if combine is operator.and_ else reductions.any)(x, axis=axes)
    zero = full((), 0, dtype=x.dtype)
    return folded(lambda *pair: [combine(*pair)], [x], [~zero if combine is operator.and_ else zero], axes)[0]


def _extreme(is_largest: bool, x: Any, *, axes: Sequence[int]) -> Any:
    """Over no elements, JAX gives the far end of the dtype's range."""
    widths = [(0, int(axis in axes and not proved(size > 0))) for axis, size in enumerate(x.shape)]
    if any(after for _, after in widths):
        low, high = limits_of(x.dtype)
        x = pad_constant(x, tuple(widths), low if is_largest else high)
    return (reductions.max if is_largest else reductions.min)(x, axis=axes)


def limits_of(dtype: Any) -> tuple[Any, Any]:
    return (False, True) if dtype is dtypes.bool_ else dtypes.INTEGER_RANGE.get(dtype, (-math.inf, math.inf))


def _position(function: Any, x: Any, *, axes: Sequence[int], result_dtype: Any) -> Any:
    return cast(function(x, axis=axes[0]), result_dtype)


def _running(function: Any, x: Any, *, axis: int, reverse: bool) -> Any:
    result = cast(function(flip(x, axis=axis) if reverse else x, axis), x.dtype)
    return flip(result, axis=axis) if reverse else result


def _running_logsumexp(x: Any, axis: int) -> Any:
    items = moveaxis(x, axis, 0)
    start = full(items.shape[1:], -math.inf, dtype=x.dtype)
    return moveaxis(scan(lambda total, item: (logaddexp(total, item),) * 2, start, items)[1], 0, axis)


@row("sort", ignoring="is_stable")
def sort(*arrays: Any, dimension: int, num_keys: int) -> list[Any]:
    keys = [
        part
        for x in arrays[:num_keys]
        for part in ((real(x), imag(x)) if x.dtype in dtypes.COMPLEX else (x,))
    ]
    # Stable sorts, from the least significant key to the most.
    order = ascending_order(keys[-1], dimension)
    for key in reversed(keys[:-1]):
        order = gather_along(
            order, ascending_order(gather_along(key, order, dimension), dimension), dimension
        )
    return [gather_along(x, order, dimension) for x in arrays]


@row("top_k", ignoring="is_stable")
def top_k(x: Any, *, k: Any, axis: int = -1) -> Any:
    values, positions = ranking.top_k(x, k, axis=axis)
    return values, cast(positions, dtypes.int32)


rows(
    {"argmax": partial(_position, reductions.argmax), "argmin": partial(_position, reductions.argmin)},
    ignoring="index_dtype",
)
rows(
    {
        "reduce_sum": lambda x, *, axes: reductions.sum(x, axis=axes, dtype=x.dtype),
        "reduce_prod": lambda x, *, axes: reductions.prod(x, axis=axes, dtype=x.dtype),
        "reduce_max": partial(_extreme, True),
        "reduce_min": partial(_extreme, False),
        "reduce_and": partial(_bitwise, operator.and_),
        "reduce_or": partial(_bitwise, operator.or_),
        "reduce_xor": partial(_bitwise, operator.xor),
        "cumsum": partial(_running, lambda x, axis: running.cumulative_sum(x, axis=axis, dtype=x.dtype)),
        "cumprod": partial(_running, lambda x, axis: running.cumulative_prod(x, axis=axis, dtype=x.dtype)),
        "cummax": partial(_running, running.cummax),
        "cummin": partial(_running, running.cummin),
        "cumlogsumexp": partial(_running, _running_logsumexp),
    }
)
