"""Kernels that create tensors or move their elements."""

import math
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.backend import BACKEND, kernel
from vinea._backends.paddle.elementwise import VIA_32_BITS_OR_BOOL
from vinea._backends.paddle.gradients import refuse_gradient
from vinea._backends.paddle.tensors import (
    IS_RECENT,
    LARGE,
    MOST_AXES,
    SAFE_RANK,
    TO_PADDLE,
    Tensor,
    around,
    constant,
    place_of,
    positions,
    resized,
    shaped,
    sizes_of,
    stretched,
)
from vinea._core.dtypes import FLOATING, DType, bfloat16, float32, float64, int32, int64
from vinea._ops import creation, reinterpreting, shaping, slicing


@kernel(creation.fill)
def fill(shape: tuple[int, ...], value: Any, dtype: DType, device: str | None) -> Tensor:
    return native.full(sizes_of(shape), value, TO_PADDLE[dtype], place_of(device))


@kernel(creation.iota)
def iota(size: int, dtype: DType, device: str | None) -> Tensor:
    return positions(size, place_of(device))


@kernel(shaping.reshaped, validates=True)
def reshape(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    if 0 not in shape and ((IS_RECENT and -1 not in shape) or 0 not in x.shape):
        return native.reshape(x, shape if len(shape) <= MOST_AXES else sizes_of(shape))
    free = shape.count(-1)
    if 0 not in x.shape or free + (0 in shape) != 1 or min(shape) < -1:
        raise ValueError("the sizes do not fit")
    return constant(0, x, [max(size, 0) for size in shape])


@kernel(shaping.permute_dims)
def permute_dims(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    if 2 < len(axes) <= SAFE_RANK and x.dtype == paddle.float32 and math.prod(x.shape) >= LARGE:
        # Whatever reads a permuted view first copies it, up to 40 times more slowly than einsum does.
        letters = "abcdef"[: len(axes)]
        return native.einsum([x], f"{letters}->{''.join([letters[axis] for axis in axes])}")[0]
    return native.transpose(x, list(axes))


kernel(shaping.broadcast_to)(stretched)


@kernel(slicing.slice_axis)
def slice_axis(x: Tensor, axis: int, start: int, stop: int, step: int) -> Tensor:
    count = len(range(start, stop, step))
    if count == 0 or 0 in x.shape:
        return constant(0, x, resized(x, axis, count))
    if x.ndim > SAFE_RANK:
        return shaped(slice_axis(around(x, axis), 1, start, stop, step), resized(x, axis, count))
    if step == 1 or count == 1:
        return native.slice(x, [axis], [start], [start + count], [1], [])
    return native.strided_slice(x, [axis], [start], [stop], [step])


@kernel(slicing.flip, via=VIA_32_BITS_OR_BOOL)
def flip(x: Tensor, axis: tuple[int, ...]) -> Tensor:
    return native.flip(x, list(axis)) if axis and 0 not in x.shape else x


# Paddle joins bfloat16, but has no gradient for that.
@kernel(slicing.concatenate, via={bfloat16: float32})
def concatenate(arrays: tuple[Tensor, ...], axis: int) -> Tensor:
    filled = [x for x in arrays if 0 not in x.shape]
    if not filled:
        return constant(0, arrays[0], resized(arrays[0], axis, sum([x.shape[axis] for x in arrays])))
    return native.concat(filled, axis)


@kernel(
    slicing.pad_constant,
    dtypes=frozenset({float32, float64, int32, int64}),
    when=lambda x, widths, value: 0 < x.ndim <= SAFE_RANK,
)
def pad_constant(x: Tensor, widths: tuple[tuple[int, int], ...], value: Any) -> Tensor:
    if 0 in x.shape:
        return constant(value, x, [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)])
    return native.pad(x, [width for pair in widths for width in pair], value)


@kernel(reinterpreting.reinterpret, differentiable=False)
def view_dtype(x: Tensor, dtype: DType) -> Tensor:
    result = _reinterpreted(x.detach(), dtype)
    if dtype not in FLOATING or x.stop_gradient:
        return result
    return (
        x
        if result.dtype == x.dtype
        else refuse_gradient(result, [x], "view_dtype reads bits, and has no derivative")
    )


def _reinterpreted(x: Tensor, dtype: DType) -> Tensor:
    target, shape = TO_PADDLE[BACKEND.narrow(dtype)], list(x.shape)
    if dtype.itemsize != x.element_size():
        shape[-1] = shape[-1] * x.element_size() // dtype.itemsize
    if 0 in shape:
        return native.full(shape, 0, target, x.place)
    if dtype.itemsize == x.element_size():
        return native.view_dtype(x, target)
    # Paddle miscounts a view's offset when the item size changes.
    whole = x if x.is_contiguous() and x.offset == 0 else native.assign(x)
    return shaped(native.view_dtype(shaped(whole, [math.prod(x.shape)]), target), shape)
