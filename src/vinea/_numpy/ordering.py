"""NumPy's sorting, searching and sets."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axis
from vinea._core.spec import product
from vinea._numpy.operands import Array, Arrays, Operand
from vinea._numpy.table import covers, if_present
from vinea._ops import sets
from vinea._ops.casting import cast
from vinea._ops.checks import refuse_where
from vinea._ops.rules import require_rank
from vinea._ops.shaping import flat, with_shape


@covers(np.argsort, np.argpartition)
def argsort(a: Array, axis: int | None = -1, kth: Any = None) -> Any:
    """A whole sort is a valid partition too, about any `kth`."""
    a, axis = (flat(a), 0) if axis is None else (a, axis)
    return lexsort([vn.imag(a), vn.real(a)], axis) if a.dtype in dtypes.COMPLEX else vn.argsort(a, axis=axis)


@covers(np.sort, np.partition)
def sort(a: Array, axis: int | None = -1, kth: Any = None) -> Any:
    a, axis = (flat(a), 0) if axis is None else (a, axis)
    return (
        vn.take_along_axis(a, argsort(a, axis), axis=axis)
        if a.dtype in dtypes.COMPLEX
        else vn.sort(a, axis=axis)
    )


@covers(np.lexsort)
def lexsort(keys: Arrays, axis: int = -1) -> Any:
    order = argsort(keys[0], axis)
    for key in keys[1:]:
        order = vn.take_along_axis(order, argsort(vn.take_along_axis(key, order, axis=axis), axis), axis=axis)
    return order


@covers(np.searchsorted)
def searchsorted(a: Array, v: Operand, side: str = "left", sorter: Array = None) -> Any:
    return vn.searchsorted(a, v, side=side, sorter=sorter)


@covers(np.digitize)
def digitize(x: Array, bins: Array, right: bool = False) -> Any:
    require_rank("bins", bins, 1, 1)
    falls = vn.any(bins[1:] < bins[:-1])
    refuse_where(falls & vn.any(bins[1:] > bins[:-1]), "value", ("bins must only rise or only fall",))
    found = vn.searchsorted(vn.where(falls, vn.flip(bins), bins), x, side="left" if right else "right")
    return vn.where(falls, bins.size - found, found)


@covers(np.isin)
def isin(element: Array, test_elements: Array, invert: bool = False) -> Any:
    return vn.isin(element, test_elements, invert=invert)


@covers(np.unique)
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Unlike the standard's functions, this counts every NaN as the same value by default."""
    by_element = axis is None or ar.ndim == 1
    items = flat(ar) if axis is None else vn.moveaxis(ar, as_axis(axis, ar.ndim), 0)
    count = items.shape[0]
    rows = with_shape(items, (count, product(items.shape[1:])))
    order = lexsort(vn.unstack(rows, axis=1)[::-1])
    rows, previous = rows[order], vn.roll(rows[order], 1, axis=0)
    differs = rows != previous
    if equal_nan and by_element:
        differs = differs & ~(vn.isnan(rows) & vn.isnan(previous))
    is_start = vn.any(differs, axis=1) | (vn.arange(count) == 0)
    starts = vn.nonzero(is_start)[0]
    results = [vn.moveaxis(items[order[starts]], 0, axis or 0)]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = vn.at(vn.zeros_like(order))[order].set(vn.cumulative_sum(is_start) - 1)
        results.append(with_shape(inverse, ar.shape) if axis is None else inverse)
    if return_counts:
        results.append(vn.concat([starts, vn.full(1, count)])[1:] - starts)
    return results[0] if len(results) == 1 else tuple(results)


covers(*if_present("unique_all"))(lambda x: sets.unique_all(x))
covers(*if_present("unique_counts"))(lambda x: sets.unique_counts(x))
covers(*if_present("unique_inverse"))(lambda x: sets.unique_inverse(x))
covers(*if_present("unique_values"))(lambda x: sets.unique_values(x))


@covers(np.union1d)
def union1d(ar1: Array, ar2: Array) -> Any:
    return unique(vn.concat([ar1, ar2], axis=None))


@covers(np.intersect1d)
def intersect1d(ar1: Array, ar2: Array) -> Any:
    values = unique(cast(ar1, vn.result_type(ar1, ar2)))
    return values[vn.isin(values, ar2)]


@covers(np.setdiff1d)
def setdiff1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Any:
    values = flat(ar1) if assume_unique else unique(ar1)
    return values[vn.isin(values, ar2, invert=True)]


@covers(np.setxor1d)
def setxor1d(ar1: Array, ar2: Array) -> Any:
    return sort(vn.concat([setdiff1d(ar1, ar2), setdiff1d(ar2, ar1)]))
