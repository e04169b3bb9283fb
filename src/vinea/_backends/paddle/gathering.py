"""Kernels that read and write at positions that tensors give."""

import math
from collections.abc import Callable

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.elementwise import maximum, minimum
from vinea._backends.paddle.movement import slice_axis
from vinea._backends.paddle.tensors import (
    VIA_32_BITS,
    Tensor,
    around,
    by_parts,
    constant,
    may_hold,
    positions,
    resized,
    select,
    shaped,
)
from vinea._core.dtypes import float32, float64, int32, int64
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import gathering

_COMBINERS = {"multiply": native.multiply, "min": minimum, "max": maximum}


@kernel(gathering.gather)
def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    shape = resized(x, axis, *indices.shape)
    if 0 in shape:
        return constant(0, x, shape)
    if x.dtype != paddle.float16:
        return shaped(native.gather(x, native.reshape(indices, [-1]), axis), shape)
    # Paddle's gather has no float16. Moving the bits spares converting a whole table for a few rows.
    if x.stop_gradient:
        return native.view_dtype(gather(native.view_dtype(x, paddle.int16), indices, axis), x.dtype)
    return native.cast(gather(native.cast(x, paddle.float32), indices, axis), x.dtype)


@kernel(gathering.gather_along, dtypes=frozenset({float32, float64, int32, int64}), via=VIA_FLOAT32)
def gather_along(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    if 0 in indices.shape:
        return constant(0, x, indices.shape)
    return shaped(native.take_along_axis(around(x, axis), around(indices, axis), 1), indices.shape)


@kernel(gathering.scatter, via=VIA_32_BITS)
def scatter(x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    if 0 in updates.shape:
        return x
    width = math.prod(x.shape[1:])
    rows, updates = shaped(x, [x.shape[0], width]), shaped(updates, [indices.shape[0], width])
    if mode == "add":
        return shaped(added_rows(rows, indices, updates), x.shape)
    if mode != "set":
        indices, updates = _running(indices, updates, _COMBINERS[mode])
        updates = _COMBINERS[mode](native.gather(rows, indices, 0), updates)
    return shaped(_replaced(rows, indices, updates), x.shape)


def added_rows(rows: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    if rows.is_complex():
        return by_parts(lambda old, new: added_rows(old, indices, new), rows, updates)
    return native.scatter_nd_add(rows, native.reshape(indices, [-1, 1]), updates)


def _replaced(rows: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """Read each row from its last update, if it has one. Paddle's scatter gives the losers gradients too."""
    count = rows.shape[0]
    every = positions(count + indices.shape[0], rows.place)
    old, new = native.split(every, [count, indices.shape[0]], 0)
    sources = native.put_along_axis(old, indices, new, 0, "amax", True)
    return native.gather(native.concat([rows, updates], 0), sources, 0)


def _running(
    indices: Tensor, updates: Tensor, combine: Callable[[Tensor, Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """Sort the updates by index, and combine each with the earlier ones of its index.

    Paddle's own reducing scatter drops NaN and has no complex numbers.
    """
    indices, order = native.argsort(indices, 0, False, True)
    updates = native.gather(updates, order, 0)
    count, distance = indices.shape[0], 1
    while distance < count:
        same = native.equal(
            slice_axis(indices, 0, 0, count - distance, 1), slice_axis(indices, 0, distance, count, 1)
        )
        if not may_hold(same):
            break
        earlier, later = (
            slice_axis(updates, 0, 0, count - distance, 1),
            slice_axis(updates, 0, distance, count, 1),
        )
        later = select(native.reshape(same, [-1, 1]), combine(earlier, later), later)
        updates = native.concat([slice_axis(updates, 0, 0, distance, 1), later], 0)
        distance *= 2
    return indices, updates


@kernel(gathering.true_positions)
def true_positions(mask: Tensor) -> Tensor:
    if 0 in mask.shape:
        return native.full([0], 0, paddle.int64, mask.place)
    found = native.nonzero(mask)
    return shaped(found, [found.shape[0]])
