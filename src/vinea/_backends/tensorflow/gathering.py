"""Kernels that read and write at positions which arrays give.

In a graph an index has not been checked yet, and TensorFlow would raise its own error for a bad one.
"""

import math

import tensorflow as tf

from vinea._backends.tensorflow.arithmetic import maximum, minimum
from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import (
    SAFE_RANK,
    Tensor,
    cast,
    constant,
    folded,
    is_known,
    moved,
    rank,
    reshape,
    select,
    sizes,
    widened,
)
from vinea._ops import gathering

raw = tf.raw_ops


@kernel(gathering.gather, validates=True)
def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    if rank(x) + rank(indices) <= SAFE_RANK + 1:
        return _read(x, indices, axis, 0)
    shape = sizes(x)
    rows = _read(folded(x, axis), reshape(indices, [-1]), 1, 0)
    return reshape(rows, [*shape[:axis], *sizes(indices), *shape[axis + 1 :]])


@kernel(gathering.gather_along)
def gather_along(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    last = rank(x) - 1
    x, indices = moved(x, axis, last), moved(indices, axis, last)
    *others, count = sizes(indices)
    lines = math.prod(others)
    picked = _read(reshape(x, [lines, sizes(x)[-1]]), reshape(indices, [lines, count]), 1, 1)
    return moved(reshape(picked, [*others, count]), last, axis)


def _read(x: Tensor, indices: Tensor, axis: int, batch: int) -> Tensor:
    """Gather, with NaN for a float that is out of range. The first `batch` axes are paired."""
    if tf.executing_eagerly() and 0 not in x.shape:
        try:
            return _gather(x, indices, axis, batch)
        except tf.errors.InvalidArgumentError:
            pass  # Compiled code runs here too, after `tf.config.run_functions_eagerly`.
    shape = sizes(x)
    inexact = x.dtype.is_floating or x.dtype.is_complex
    missing = constant(math.nan if inexact else 0, x)
    if any([is_known(size, 0) for size in shape]):
        return tf.fill([*shape[:axis], *sizes(indices)[batch:], *shape[axis + 1 :]], missing)
    if not isinstance(shape[axis], int):
        # An axis that turns out empty gets one element to read. Padding by nothing copies nothing.
        extra = tf.cast(tf.equal(shape[axis], 0), tf.int32)
        x = tf.pad(x, [[0, extra if place == axis else 0] for place in range(len(shape))])
    indices = cast(indices, tf.int64)
    valid = (indices >= 0) & (indices < tf.cast(shape[axis], tf.int64))
    safe = tf.where(valid, indices, constant(0, indices))
    values = _gather(x, safe, axis, batch)
    if not inexact:
        return values
    return select(reshape(valid, [*sizes(valid), *[1] * (len(shape) - axis - 1)]), values, missing)


def _gather(x: Tensor, indices: Tensor, axis: int, batch: int) -> Tensor:
    # Axis 0 by that name gives a sparse gradient, which XLA cannot take through a concatenation.
    return raw.GatherV2(params=x, indices=indices, axis=axis or -rank(x), batch_dims=batch)


@kernel(gathering.scatter)
def scatter(x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    shape, count = sizes(x), sizes(indices)[0]
    if any([is_known(size, 0) for size in (*shape, count)]):
        return tf.identity(x)
    rows, width = shape[0], math.prod(shape[1:])
    old, new = reshape(x, [rows, width]), reshape(updates, [count, width])
    # The segment ops skip a negative index.
    indices = cast(indices, tf.int64)
    indices = tf.where(indices < tf.cast(rows, tf.int64), indices, constant(-1, indices))
    last_writer = tf.math.unsorted_segment_max(tf.range(count), indices, rows)
    if mode == "set":
        if not isinstance(count, int):
            new = tf.pad(new, [[0, 1], [0, 0]])
        written = tf.gather_nd(new, tf.maximum(last_writer, 0)[:, None])
    else:
        written = cast(_combined(_as_number(old), indices, _as_number(new), mode), x.dtype)
    return reshape(tf.where(last_writer[:, None] >= 0, written, old), shape)


def _as_number(x: Tensor) -> Tensor:
    return tf.cast(x, tf.int32) if x.dtype.is_bool else widened(x)


def _combined(old: Tensor, indices: Tensor, new: Tensor, mode: str) -> Tensor:
    rows = sizes(old)[0]
    if mode == "add":
        return old + tf.math.unsorted_segment_sum(new, indices, rows)
    if mode == "multiply":
        return old * tf.math.unsorted_segment_prod(new, indices, rows)
    if mode == "max":
        return maximum(old, _segment_max(new, indices, rows))
    if new.dtype.is_floating:
        return minimum(old, -_segment_max(-new, indices, rows))
    return minimum(old, tf.math.unsorted_segment_min(new, indices, rows))


def _segment_max(values: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    largest = tf.math.unsorted_segment_max(values, indices, rows)
    if not values.dtype.is_floating:
        return largest
    # TensorFlow starts from the lowest finite number, and drops NaN.
    kinds = tf.where(tf.math.is_nan(values), 2, tf.cast(values > -math.inf, tf.int32))
    kind = tf.math.unsorted_segment_max(kinds, indices, rows)
    special = tf.where(kind > 1, constant(math.nan, values), constant(-math.inf, values))
    return tf.where(tf.equal(kind, 1), largest, special)


@kernel(gathering.true_positions, compilable=False)
def true_positions(mask: Tensor) -> Tensor:
    return reshape(raw.Where(condition=mask), [-1])
