"""NumPy's reductions and running totals."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes, spec
from vinea._core.parameters import as_axes
from vinea._core.wrapper import Wrapper
from vinea._numpy.operands import Array, Operand, truth, uncovered
from vinea._numpy.table import covers, if_present
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.rules import reduced, require_shape
from vinea._ops.shaping import flat, permuted, stretched, with_shape
from vinea.errors import ArgumentError


def merged(x: Any, axis: Any, keepdims: bool, where: Any = None, filler: Any = None) -> tuple[Any, Any]:
    """Return `x` with the reduced axes merged into its last, and the shape of the reduction."""
    if where is not None and filler is None:
        raise ArgumentError("this reduction has no identity, so where needs initial too")
    axes = as_axes(axis, x.ndim)
    kept = [place for place in range(x.ndim) if place not in axes]
    shape = (*[x.shape[place] for place in kept], spec.product([x.shape[place] for place in axes]))
    return with_shape(permuted(masked(x, where, filler), [*kept, *axes]), shape), reduced(
        x, axes, keepdims
    ).shape


def masked(x: Any, where: Any, filler: Any) -> Any:
    return x if where is None else vn.where(stretched(truth(where), x.shape), x, _like(filler, x))


def starting_with(rows: Any, initial: Any) -> Any:
    if initial is None:
        return rows
    return vn.concat([stretched(_like(initial, rows), (*rows.shape[:-1], 1)), rows], axis=-1)


def _like(value: Any, x: Any) -> Any:
    return cast(value, x.dtype) if isinstance(value, Wrapper) else vn.asarray(value, dtype=x.dtype)


@covers(np.sum)
def total(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array = None,
) -> Any:
    result = vn.sum(masked(a, where, 0), axis=axis, dtype=dtype, keepdims=keepdims)
    return result if initial is None else result + _like(initial, result)


@covers(np.prod)
def product(
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array = None,
) -> Any:
    result = vn.prod(masked(a, where, 1), axis=axis, dtype=dtype, keepdims=keepdims)
    return result if initial is None else result * _like(initial, result)


def _extreme(op: Any) -> Any:
    def run(
        a: Array, axis: Any = None, keepdims: bool = False, initial: Any = None, where: Array = None
    ) -> Any:
        if initial is None and where is None:
            return op(a, axis=axis, keepdims=keepdims)
        rows, shape = merged(a, axis, keepdims, where, initial)
        return with_shape(op(starting_with(rows, initial), axis=-1), shape)

    return run


largest = covers(np.max, np.amax)(_extreme(vn.max))
smallest = covers(np.min, np.amin)(_extreme(vn.min))


@covers(np.ptp)
def ptp(a: Array, axis: Any = None, keepdims: bool = False) -> Any:
    return vn.max(a, axis=axis, keepdims=keepdims) - vn.min(a, axis=axis, keepdims=keepdims)


@covers(np.any)
def some(a: Array, axis: Any = None, keepdims: bool = False, where: Array = None) -> Any:
    return vn.any(masked(a, where, 0), axis=axis, keepdims=keepdims)


@covers(np.all)
def every(a: Array, axis: Any = None, keepdims: bool = False, where: Array = None) -> Any:
    return vn.all(masked(a, where, 1), axis=axis, keepdims=keepdims)


def cover_plain(function: Any, op: Any) -> None:
    """Cover a function that takes what the standard's reductions take."""

    @covers(function)
    def run(a: Array, axis: Any = None, keepdims: bool = False) -> Any:
        return op(a, axis=axis, keepdims=keepdims)


cover_plain(np.argmax, vn.argmax)
cover_plain(np.argmin, vn.argmin)
cover_plain(np.count_nonzero, vn.count_nonzero)


def averaged(a: Any, dtype: Any) -> tuple[Any, Any]:
    """Return `a` in the dtype that its mean is computed in, and the dtype of the result."""
    if dtype is not None and dtype not in dtypes.FLOATING:
        raise uncovered(f"a mean or variance in {dtype}")
    result = dtype or dtypes.floating_of(a.dtype)
    return cast(a, dtypes.promote(result, dtypes.float32)), result


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    return cast(
        vn.sum(stretched(truth(where), a.shape), axis=axis, keepdims=keepdims), dtypes.real_of(a.dtype)
    )


@covers(np.mean)
def mean_of(
    a: Array, axis: Any = None, dtype: Any = None, keepdims: bool = False, where: Array = None
) -> Any:
    a, result = averaged(a, dtype)
    if where is None:
        return cast(vn.mean(a, axis=axis, keepdims=keepdims), result)
    return cast(total(a, axis, None, keepdims, where=where) / _count(a, axis, keepdims, where), result)


def spread(root: bool) -> Any:
    def run(
        a: Array,
        axis: Any = None,
        dtype: Any = None,
        ddof: Any = 0,
        keepdims: bool = False,
        where: Array = None,
        mean: Operand = None,
        correction: Any = None,
    ) -> Any:
        if correction is not None and ddof != 0:
            raise ArgumentError("ddof and correction mean the same; give one of them")
        ddof = ddof if correction is None else correction
        a, result = averaged(a, dtype)
        if where is None and mean is None:
            variance = vn.var(a, axis=axis, correction=ddof, keepdims=keepdims)
        else:
            where = truth(True if where is None else where)
            centre = mean_of(a, axis, None, True, where) if mean is None else mean
            squares = total(vn.square(abs(a - centre)), axis, None, keepdims, where=where)
            freedom = _count(a, axis, keepdims, where) - ddof
            variance = squares / vn.where(freedom > 0, freedom, vn.nan)
        return cast(vn.sqrt(variance) if root else variance, dtypes.real_of(result))

    return run


covers(np.var)(spread(root=False))
covers(np.std)(spread(root=True))


@covers(np.average)
def average(
    a: Array, axis: Any = None, weights: Array = None, returned: bool = False, keepdims: bool = False
) -> Any:
    weights = vn.ones(a.shape, dtype=dtypes.bool_) if weights is None else weights
    if weights.ndim != a.ndim and axis is not None:
        axes = as_axes(axis, a.ndim)
        require_shape("weights", weights, [a.shape[place] for place in axes])
        weights = permuted(weights, [axes.index(place) for place in sorted(axes)])
        weights = with_shape(weights, [size if place in axes else 1 for place, size in enumerate(a.shape)])
    else:
        require_shape("weights", weights, a.shape)
    a, result = averaged(a, dtypes.floating_of(vn.result_type(a, weights)))
    scale = vn.sum(cast(stretched(weights, a.shape), a.dtype), axis=axis, keepdims=keepdims)
    refuse_where(scale == 0, "value", ("the weights add up to zero, so there is no average",))
    value = cast(vn.sum(a * weights, axis=axis, keepdims=keepdims) / scale, result)
    return (value, cast(scale, result)) if returned else value


def _running(op: Any) -> Any:
    def run(a: Array, axis: Any = None, dtype: Any = None) -> Any:
        return op(flat(a) if axis is None or a.ndim == 0 else a, axis=axis, dtype=dtype)

    return run


covers(np.cumsum)(_running(vn.cumulative_sum))
covers(np.cumprod)(_running(vn.cumulative_prod))


@covers(*if_present("cumulative_sum"))
def cumulative_sum(x: Array, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Any:
    return vn.cumulative_sum(x, axis=axis, dtype=dtype, include_initial=include_initial)


@covers(*if_present("cumulative_prod"))
def cumulative_prod(x: Array, axis: Any = None, dtype: Any = None, include_initial: bool = False) -> Any:
    return vn.cumulative_prod(x, axis=axis, dtype=dtype, include_initial=include_initial)
