"""NumPy's functions that join, split, grow and shrink arrays."""

import itertools
from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axis, as_int, as_shape
from vinea._numpy.operands import Array, Arrays, Operands, converted, uncovered
from vinea._numpy.shaping import at_least
from vinea._numpy.table import covers, if_present
from vinea._ops.casting import cast
from vinea._ops.checks import checked_indices
from vinea._ops.rules import replaced, require_rank
from vinea._ops.shaping import flat, stretched, with_shape
from vinea._shapes import require, sym_min
from vinea.errors import ArgumentError


@covers(np.concatenate, *if_present("concat"))
def concatenate(arrays: Arrays, axis: Any = 0, dtype: Any = None, casting: str = "same_kind") -> Any:
    return vn.concat([converted(x, dtype, casting) for x in arrays], axis=axis)


@covers(np.stack)
def stack(arrays: Arrays, axis: int = 0, dtype: Any = None, casting: str = "same_kind") -> Any:
    return vn.stack([converted(x, dtype, casting) for x in arrays], axis=axis)


@covers(np.hstack)
def hstack(tup: Arrays, dtype: Any = None, casting: str = "same_kind") -> Any:
    return concatenate([at_least(x, 1) for x in tup], 0 if tup[0].ndim <= 1 else 1, dtype, casting)


@covers(np.vstack)
def vstack(tup: Arrays, dtype: Any = None, casting: str = "same_kind") -> Any:
    return concatenate([at_least(x, 2) for x in tup], 0, dtype, casting)


@covers(np.dstack)
def dstack(tup: Arrays) -> Any:
    return vn.concat([at_least(x, 3) for x in tup], axis=2)


@covers(np.column_stack)
def column_stack(tup: Arrays) -> Any:
    return vn.concat([x if x.ndim > 1 else with_shape(x, (x.size, 1)) for x in tup], axis=1)


@covers(np.block)
def block(arrays: Any) -> Any:
    scope = Operands(arrays)

    def parts(nest: Any, depth: int) -> list[tuple[Any, int]]:
        if not isinstance(nest, list):
            return [(nest, depth)]
        return [part for item in nest for part in parts(item, depth + 1)]

    found = parts(arrays, 0)
    depth = found[0][1]
    if any([level != depth or isinstance(x, tuple) for x, level in found]):
        raise ArgumentError("the blocks must be in lists, nested to one depth")
    rank = max(depth, *[scope.array(x).ndim for x, _ in found])

    def joined(nest: Any, axis: int) -> Any:
        if isinstance(nest, list):
            return vn.concat([joined(item, axis + 1) for item in nest], axis=axis)
        x = scope.array(nest)
        return with_shape(x, (*[1] * (rank - x.ndim), *x.shape))

    return joined(arrays, -depth)


@covers(np.append)
def append(arr: Array, values: Array, axis: int | None = None) -> Any:
    return vn.concat([arr, values], axis=axis)


@covers(np.array_split, views=True)
def array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    axis = as_axis(axis, ary.ndim)
    if _is_count(indices_or_sections):
        count, size = _sections(indices_or_sections), ary.shape[axis]
        cuts = [size // count * place + sym_min(size % count, place) for place in range(1, count)]
    else:
        cuts = list(as_shape(indices_or_sections))
    return [
        ary[(*[slice(None)] * axis, slice(start, stop))]
        for start, stop in itertools.pairwise([0, *cuts, None])
    ]


@covers(np.split, views=True)
def split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    if _is_count(indices_or_sections):
        count, size = _sections(indices_or_sections), ary.shape[as_axis(axis, ary.ndim)]
        require(size % count == 0, lambda: f"an axis of size {size} does not split into {count} equal parts")
        indices_or_sections = [size // count * place for place in range(1, count)]
    return array_split(ary, indices_or_sections, axis)


def _is_count(value: Any) -> bool:
    return not isinstance(value, (list, tuple, range)) and getattr(value, "ndim", 0) == 0


def _sections(value: Any) -> int:
    require(as_int(value) > 0, lambda: f"there must be at least one part, not {value}", ArgumentError)
    return as_int(value)


def _cover_split(function: Any, axis: int, rank: int) -> None:
    @covers(function, views=True)
    def run(ary: Array, indices_or_sections: Any) -> Any:
        require_rank("the array", ary, rank)
        return split(ary, indices_or_sections, min(axis, ary.ndim - 1))


_cover_split(np.vsplit, 0, 2)
_cover_split(np.hsplit, 1, 1)
_cover_split(np.dsplit, 2, 3)


@covers(*if_present("unstack"), views=True)
def unstack(x: Array, axis: int = 0) -> tuple[Any, ...]:
    axis = as_axis(axis, x.ndim)
    return tuple([x[(*[slice(None)] * axis, place)] for place in range(x.shape[axis])])


@covers(np.delete)
def delete(arr: Array, obj: Any, axis: int | None = None) -> Any:
    arr, axis = (flat(arr), 0) if axis is None else (arr, as_axis(axis, arr.ndim))
    size = arr.shape[axis]
    if isinstance(obj, (int, np.integer)) and not isinstance(obj, bool):
        # The size of the result is known, so this compiles.
        places = vn.arange(size - 1)
        return vn.take(
            arr, places + (places >= checked_indices(vn.asarray(obj), size, f"axis {axis}")), axis=axis
        )
    kept = vn.at(vn.ones(size, dtype=dtypes.bool_))[list(obj) if isinstance(obj, tuple) else obj].set(False)
    return arr[(*[slice(None)] * axis, kept)]


@covers(np.insert)
def insert(arr: Array, obj: Any, values: Array, axis: int | None = None) -> Any:
    arr, axis = (flat(arr), 0) if axis is None else (arr, as_axis(axis, arr.ndim))
    size = arr.shape[axis]
    places = vn.arange(size)[obj] if isinstance(obj, slice) else vn.asarray(obj)
    require_rank("the positions", places, 0, 1)
    places = vn.nonzero(places)[0] if places.dtype is dtypes.bool_ else places
    values = with_shape(cast(values, arr.dtype), (*[1] * (arr.ndim - values.ndim), *values.shape))
    if places.ndim == 0:
        values = vn.moveaxis(values, 0, axis)
    count = values.shape[axis] if places.size == 1 else places.size
    places = checked_indices(
        vn.where(places < 0, places + size, places), size + 1, "the gaps", negative=False
    )
    # Each new element sorts just before the one that it is put in front of.
    order = vn.argsort(vn.concat([stretched(flat(places), (count,)), vn.arange(size)]))
    return vn.take(
        vn.concat([stretched(values, replaced(arr.shape, axis, count)), arr], axis=axis), order, axis=axis
    )


@covers(np.pad)
def pad(
    array: Array,
    pad_width: Any,
    mode: Any = "constant",
    constant_values: Any = None,
    end_values: Any = None,
    stat_length: Any = None,
    reflect_type: Any = None,
) -> Any:
    if callable(mode):
        raise uncovered("pad with a function as its mode")
    options = {"end_values": end_values, "stat_length": stat_length, "reflect_type": reflect_type}
    return vn.pad(array, pad_width, mode, constant_values=constant_values, **options)
