"""Kernels that create arrays or move their elements in regular ways."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from vinea._backends.tensorflow import helpers
from vinea._backends.tensorflow.backend import BACKEND, TO_TENSORFLOW, kernel, placed_on
from vinea._backends.tensorflow.gradients import refuse_gradient
from vinea._backends.tensorflow.helpers import (
    SAFE_RANK,
    Size,
    Tensor,
    at_low_rank,
    is_known,
    rank,
    sizes,
    vector,
)
from vinea._core.dtypes import FLOATING, DType, real_of
from vinea._ops import creation, reinterpreting, shaping, slicing

raw = tf.raw_ops


@kernel(creation.fill)
def fill(shape: Sequence[Size], value: Any, dtype: DType, device: str | None) -> Tensor:
    with placed_on(device):
        item = (
            tf.cast(value, TO_TENSORFLOW[dtype])
            if tf.is_tensor(value)
            else BACKEND.scalar(value, dtype, None)
        )
        return raw.Fill(dims=vector(shape), value=item)


@kernel(creation.iota)
def iota(size: Size, dtype: DType, device: str | None) -> Tensor:
    with placed_on(device):
        return tf.range(size, dtype=TO_TENSORFLOW[dtype])


@kernel(shaping.reshaped, validates=True)
def reshape(x: Tensor, shape: Sequence[Size]) -> Tensor:
    known = [size for size in shape if isinstance(size, int)]
    if known and min(known) < 0 and (0 in known or min(known) < -1 or known.count(-1) > 1):
        raise ValueError("TensorFlow would guess the size that is left open")
    return helpers.reshape(x, shape)


@kernel(shaping.permute_dims, validates=True)
def permute_dims(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    if len(axes) != rank(x):
        raise ValueError("there must be one position for each axis")
    return helpers.transposed(x, axes)


@kernel(shaping.broadcast_to)
def broadcast_to(x: Tensor, shape: Sequence[Size]) -> Tensor:
    return helpers.stretched(x, shape)


@kernel(slicing.slice_axis)
def slice_axis(x: Tensor, axis: int, start: Size, stop: Size, step: Size) -> Tensor:
    def take(block: Tensor, place: int) -> Tensor:
        bounds: Any = [[*[0] * place, start], [*[0] * place, stop], [*[1] * place, step]]
        if all([isinstance(size, int) for size in (start, stop, step)]):
            # A step that goes past the end takes one element, however large it is.
            bounds[2][-1] = min(step, max(stop - start, 1))
            bounds = np.array(bounds, np.int32 if stop < 2**31 else np.int64)
        begin, end, strides = bounds
        whole = (1 << place) - 1
        return raw.StridedSlice(
            input=block, begin=begin, end=end, strides=strides, begin_mask=whole, end_mask=whole
        )

    return at_low_rank(take, x, axis)


@kernel(slicing.flip, validates=True)
def flip(x: Tensor, axis: tuple[int, ...]) -> Tensor:
    if not axis:
        return tf.identity(x)
    if rank(x) <= SAFE_RANK:
        return raw.ReverseV2(tensor=x, axis=vector(axis))
    for position in axis:
        x = at_low_rank(lambda block, place: tf.reverse(block, [place]), x, position)
    return x


@kernel(slicing.concatenate, validates=True)
def concatenate(arrays: tuple[Tensor, ...], axis: int) -> Tensor:
    # TensorFlow does not compare the shapes of empty operands.
    others = [x.shape[:axis].concatenate(x.shape[axis + 1 :]) for x in arrays]
    if not all([rank(x) == rank(arrays[0]) for x in arrays]) or not all(
        [shape.is_compatible_with(others[0]) for shape in others]
    ):
        raise ValueError("the shapes differ on another axis")
    if rank(arrays[0]) <= SAFE_RANK or len(arrays) == 1:
        return tf.concat(list(arrays), axis)
    shape = sizes(arrays[0])
    shape[axis] = sum([sizes(x)[axis] for x in arrays])
    return helpers.reshape(tf.concat([helpers.folded(x, axis) for x in arrays], 1), shape)


@kernel(slicing.pad_constant, when=lambda x, widths, value: 1 <= x.ndim <= SAFE_RANK)
def pad_constant(x: Tensor, widths: Sequence[Sequence[Size]], value: Any) -> Tensor:
    paddings = [list(pair) for pair in widths]
    if repr(value) in ("0", "0.0", "False"):
        # Only this form is fused into a convolution that follows.
        return raw.Pad(input=x, paddings=paddings)
    return raw.PadV2(input=x, paddings=paddings, constant_values=helpers.constant(value, x))


# Gradients pass only where no bits are read anew: between complex numbers and their parts.
@kernel(reinterpreting.reinterpret, when=lambda x, dtype: real_of(x.dtype) is real_of(dtype))
def view_dtype(x: Tensor, dtype: DType) -> Tensor:
    target = TO_TENSORFLOW[dtype]
    if x.dtype == target:
        return tf.identity(x)
    shape = sizes(x)
    if x.dtype.size != target.size:
        shape[-1] = shape[-1] * x.dtype.size // target.size
    if any([is_known(size, 0) for size in shape]):
        return tf.zeros(shape, target)
    # XLA reinterprets neither booleans nor complex numbers.
    flat = helpers.reshape(tf.cast(x, tf.uint8) if x.dtype.is_bool else x, [-1])
    if flat.dtype.is_complex:
        flat = tf.stack([tf.math.real(flat), tf.math.imag(flat)], 1)
    part = tf.uint8 if target.is_bool else target.real_dtype
    if part.size > flat.dtype.size:
        flat = helpers.reshape(flat, [-1, part.size // flat.dtype.size])
    parts = flat if flat.dtype == part else tf.bitcast(tf.stop_gradient(flat), part)
    if target.is_complex:
        parts = tf.complex(*tf.unstack(helpers.reshape(parts, [-1, 2]), 2, axis=1))
    return helpers.reshape(helpers.cast(parts, target), shape)


@kernel(reinterpreting.reinterpret, differentiable=False)
def view_bits(x: Tensor, dtype: DType) -> Tensor:
    result = view_dtype(x, dtype)
    if dtype in FLOATING and (x.dtype.is_floating or x.dtype.is_complex):
        return refuse_gradient(result, [x], "view_dtype reads bits, and has no derivative")
    return result
