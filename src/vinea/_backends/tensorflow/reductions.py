"""Kernels that combine elements along axes: reductions and running totals."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from vinea._backends.summing import LONG_SUM, run_length
from vinea._backends.tensorflow.arithmetic import maximum, minimum
from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import (
    SAFE_RANK,
    Tensor,
    at_low_rank,
    cast,
    constant,
    is_known,
    rank,
    reshape,
    select,
    sizes,
    transposed,
    vector,
    whole_sum,
    widened,
)
from vinea._core.dtypes import REAL_FLOATING, DType
from vinea._ops import reductions

raw = tf.raw_ops

_WIDER = {tf.float32: tf.float64, tf.complex64: tf.complex128}


def reduced(function: Callable[..., Tensor], x: Tensor, axes: tuple[int, ...], keepdims: Any) -> Tensor:
    if not axes:
        return tf.identity(x)
    if rank(x) <= SAFE_RANK:
        # Eagerly, TensorFlow keeps the tensor that it makes of an integer.
        given = axes[0] if len(axes) == 1 and tf.executing_eagerly() else vector(axes)
        return function(input=x, axis=given, keep_dims=bool(keepdims))
    shape = sizes(x)
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    counts = [math.prod([shape[axis] for axis in group]) for group in (kept, axes)]
    result = function(input=reshape(transposed(x, [*kept, *axes]), counts), axis=[1], keep_dims=False)
    return reshape(
        result, [1 if axis in axes else size for axis, size in enumerate(shape) if keepdims or axis in kept]
    )


def _would_drift(x: Tensor, axes: tuple[int, ...]) -> bool:
    """TensorFlow adds in a tree only along trailing axes."""
    if not axes or min(axes) == rank(x) - len(axes) or x.dtype not in _WIDER:
        return False
    terms = [x.shape[axis] for axis in axes]
    return None in terms or math.prod(terms) > LONG_SUM


def _long_total(x: Tensor, axis: int, keepdims: bool) -> Tensor:
    """Add in short runs, since converting every term to double precision takes four times as long."""
    shape = sizes(x)
    if shape[axis] <= LONG_SUM:
        return raw.Sum(input=x, axis=axis, keep_dims=keepdims)
    length = run_length(shape[axis])
    count, rest = divmod(shape[axis], length)
    if rest:
        parts = tf.split(x, [count * length, rest], axis)
        return _long_total(parts[0], axis, keepdims) + _long_total(parts[1], axis, keepdims)
    runs = reshape(x, [*shape[:axis], length, count, *shape[axis + 1 :]])
    return _long_total(raw.Sum(input=runs, axis=axis), axis, keepdims)


def _added(x: Tensor, axes: tuple[int, ...], keepdims: Any, *, averaged: bool) -> Tensor:
    wide, function = widened(x), raw.Mean if averaged else raw.Sum
    if not _would_drift(wide, axes):
        result = reduced(function, wide, axes, keepdims)
    elif len(axes) == 1 and tf.executing_eagerly() and rank(x) < SAFE_RANK and not wide.dtype.is_complex:
        result = _long_total(wide, axes[0], bool(keepdims))
        result = raw.RealDiv(x=result, y=float(x.shape[axes[0]])) if averaged else result
    else:
        result = reduced(function, tf.cast(wide, _WIDER[wide.dtype]), axes, keepdims)
    return cast(result, x.dtype)


@kernel(reductions.sum, validates=True)
def total(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    return _added(x, axis, keepdims, averaged=False)


@kernel(reductions.mean, dtypes=REAL_FLOATING, validates=True)
def mean(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _added(x, axis, keepdims, averaged=True)


@kernel(reductions.prod, validates=True)
def product(x: Tensor, axis: tuple[int, ...], dtype: DType, keepdims: Any) -> Tensor:
    return cast(reduced(raw.Prod, widened(x), axis, keepdims), x.dtype)


@kernel(reductions.any, validates=True)
def any_true(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return reduced(raw.Any, x, axis, keepdims)


@kernel(reductions.all, validates=True)
def all_true(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return reduced(raw.All, x, axis, keepdims)


def _with_elements(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Refuse an empty axis, for which TensorFlow would answer with an infinity."""
    counts = [x.shape[axis] for axis in axes]
    message = "there is no largest or smallest of no elements"
    if 0 in counts:
        raise ValueError(message)
    if None not in counts:
        return x
    with tf.control_dependencies([tf.debugging.assert_positive(tf.gather(tf.shape(x), axes), message)]):
        return tf.identity(x)


def _extreme(function: Callable[..., Tensor], x: Tensor, axes: tuple[int, ...], keepdims: Any) -> Tensor:
    x = _with_elements(x, axes)
    found = reduced(function, x, axes, keepdims)
    # The CPU's own kernel keeps NaN. Under a compiler or on another device, that depends on the size.
    if not x.dtype.is_floating or (tf.executing_eagerly() and "CPU" in found.device):
        return found
    return select(reduced(raw.Any, raw.IsNan(x=x), axes, keepdims), constant(math.nan, x), found)


@kernel(reductions.max, validates=True)
def largest(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _extreme(raw.Any if x.dtype.is_bool else raw.Max, x, axis, keepdims)


@kernel(reductions.min, validates=True)
def smallest(x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _extreme(raw.All if x.dtype.is_bool else raw.Min, x, axis, keepdims)


@kernel(reductions.arg_extreme, validates=True)
def arg_extreme(x: Tensor, axis: int, largest: bool) -> Tensor:
    def position(block: Tensor, place: int) -> Tensor:
        found = (tf.argmax if largest else tf.argmin)(block, place)
        if not block.dtype.is_floating:
            return found
        if tf.executing_eagerly() and math.isfinite(whole_sum(block)):
            return found
        # TensorFlow starts from the furthest finite number, and so cannot tell it from an infinity.
        beats = tf.greater if largest else tf.less
        furthest = constant(block.dtype.min if largest else block.dtype.max, block)
        finite = beats(block, constant(-math.inf if largest else math.inf, block))
        found = tf.where(tf.reduce_any(beats(block, furthest), place), found, tf.argmax(finite, place))
        nans = raw.IsNan(x=block)
        return tf.where(tf.reduce_any(nans, place), tf.argmax(nans, place), found)

    return at_low_rank(position, _with_elements(x, (axis,)), axis)


@kernel(reductions.accumulate)
def accumulate(x: Tensor, axis: int, mode: str) -> Tensor:
    if any([is_known(size, 0) for size in x.shape]):
        return tf.identity(x)
    if mode in ("min", "max"):
        combine = minimum if mode == "min" else maximum
        return at_low_rank(lambda block, place: _running_extreme(combine, block, place), x, axis)
    # XLA has running totals of no other integers, and the low bits of these serve all.
    wide = tf.cast(x, tf.int64) if x.dtype.is_integer else widened(x)
    if mode == "add":
        return cast(at_low_rank(tf.cumsum, cast(wide, _WIDER.get(wide.dtype, wide.dtype)), axis), x.dtype)
    return cast(at_low_rank(_running_product, wide, axis), x.dtype)


def _running_product(x: Tensor, axis: int) -> Tensor:
    plain = tf.math.cumprod(tf.stop_gradient(x), axis)
    if x.dtype.is_integer:
        return plain
    # TensorFlow's gradient divides by each factor, so the first zero is multiplied in separately.
    zero, one = constant(0, x), constant(1, x)
    is_zero = tf.equal(x, zero)
    zeros_seen = tf.cumsum(tf.cast(is_zero, tf.int32), axis)
    first = is_zero & tf.equal(zeros_seen, 1)
    factor = tf.reduce_prod(tf.where(first, x, one), axis, keepdims=True)
    others = tf.math.cumprod(tf.where(first, one, x), axis)
    result = tf.where(zeros_seen > 0, others * factor, others)
    # Without the zero, the other factors may overflow.
    return tf.where(tf.equal(result, result), result, plain)


def _running_extreme(combine: Callable[..., Tensor], x: Tensor, axis: int) -> Tensor:
    """Combine each element with the one 1, 2, 4, ... places before it."""
    size = sizes(x)[axis]
    places = tf.range(size)

    def step(reach: Any, values: Tensor) -> tuple[Any, Tensor]:
        earlier = tf.gather(values, tf.maximum(places - reach, 0), axis=axis)
        return 2 * reach, tf.ensure_shape(combine(values, earlier), x.shape)

    reach, values = 1, tf.identity(x)
    if not isinstance(size, int):
        return tf.while_loop(lambda reach, _: reach < size, step, (reach, values), maximum_iterations=31)[1]
    while reach < size:
        reach, values = step(reach, values)
    return values
