"""Kernels that create arrays or move their elements in a regular way."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.core import Tracer

from vinea._backends.jax.backend import BACKEND, kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.gradients import refuse_gradient
from vinea._backends.jax.precision import index_dtype, native_dtype, switched_off
from vinea._backends.jax.transfer import placement
from vinea._core.dtypes import COMPLEX, FLOATING, DType, real_of
from vinea._ops import creation, reinterpreting, shaping, slicing


@kernel(creation.fill)
def fill(shape: tuple[int, ...], value: Any, dtype: DType, device: str | None) -> jax.Array:
    single = _placed(BACKEND.scalar(value, dtype, None), device)
    return broadcast_to(single, shape) if shape else single


@kernel(creation.iota)
def iota(size: int, dtype: DType, device: str | None) -> jax.Array:
    return _placed(_steps(size), device)


@fused("size")
def _steps(size: int) -> jax.Array:
    return lax.iota(index_dtype(), size)


def _placed(x: jax.Array, device: str | None) -> jax.Array:
    target = placement(device)
    return x if target is None else jax.device_put(x, target)


@kernel(shaping.reshaped, validates=True)
@fused("shape")
def reshape(x: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jnp.reshape(x, shape)


@kernel(shaping.permute_dims, validates=True)
@fused("axes")
def permute_dims(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    return lax.transpose(x, axes)


@kernel(shaping.broadcast_to, validates=True)
@fused("shape")
def broadcast_to(x: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jnp.broadcast_to(x, shape)


@kernel(slicing.slice_axis)
def slice_axis(x: jax.Array, axis: int, start: int, stop: int, step: int) -> jax.Array:
    if step != 1 or isinstance(x, Tracer):
        return _strided(x, start, stop, step, axis)
    return _window(x, start, stop - start, axis)


@fused("start", "stop", "step", "axis")
def _strided(x: jax.Array, start: int, stop: int, step: int, axis: int) -> jax.Array:
    return lax.slice_in_dim(x, start, stop, step, axis)


@fused("size", "axis")
def _window(x: jax.Array, start: jax.Array, size: int, axis: int) -> jax.Array:
    """The start is an operand, so that a loop over rows compiles once."""
    return lax.dynamic_slice_in_dim(x, start, size, axis)


@kernel(slicing.update_slice, when=lambda x, update, axis, start, step: step == 1)
@fused("axis", "step")
def update_slice(x: jax.Array, update: jax.Array, axis: int, start: jax.Array, step: int) -> jax.Array:
    return lax.dynamic_update_slice_in_dim(x, update, start, axis)


@kernel(slicing.flip, validates=True)
@fused("axis")
def flip(x: jax.Array, axis: tuple[int, ...]) -> jax.Array:
    return lax.rev(x, axis)


@kernel(slicing.concatenate)
@fused("axis")
def concatenate(arrays: tuple[jax.Array, ...], axis: int) -> jax.Array:
    return jnp.concatenate(arrays, axis)


@kernel(slicing.pad_constant)
def pad_constant(x: jax.Array, widths: tuple[tuple[int, int], ...], value: Any) -> jax.Array:
    edges = tuple([(before, after, 0) for before, after in widths])
    return _padded(x, BACKEND.scalar(value, BACKEND.dtype_of(x), x), edges)


@fused("edges")
def _padded(x: jax.Array, value: jax.Array, edges: tuple[tuple[int, int, int], ...]) -> jax.Array:
    return lax.pad(x, value, edges)


@kernel(reinterpreting.reinterpret, differentiable=False)
def view_dtype(x: jax.Array, dtype: DType) -> Any:
    result = _reinterpreted(x, dtype)
    if (
        dtype not in FLOATING
        or not jnp.issubdtype(x.dtype, jnp.inexact)
        or not isinstance(x, jax.core.Tracer)
    ):
        return result
    return (
        x
        if result.dtype == x.dtype
        else refuse_gradient(result, [x], "view_dtype reads bits, and has no derivative")
    )


@fused("dtype")
def _reinterpreted(x: jax.Array, dtype: DType) -> jax.Array:
    if BACKEND.narrow(dtype) is not dtype:
        raise switched_off(dtype)  # A stand-in of half the size would read other bytes.
    shape = (*x.shape[:-1], x.shape[-1] * x.dtype.itemsize // dtype.itemsize) if x.ndim else ()
    # XLA reinterprets neither booleans nor complex numbers, and `x.view` loses infinities in the latter.
    if jnp.iscomplexobj(x):
        x = jnp.stack([lax.real(x), lax.imag(x)], axis=-1)
    source = x.astype(jnp.uint8) if x.dtype == jnp.bool_ else x
    target = native_dtype(DType.uint8 if dtype is DType.bool else real_of(dtype))
    ratio = target.itemsize // source.dtype.itemsize
    if ratio > 1:
        source = source.reshape(source.size // ratio, ratio)
    result = lax.bitcast_convert_type(source, target)
    if dtype in COMPLEX:
        pairs = result.reshape(*shape, 2)
        return lax.complex(pairs[..., 0], pairs[..., 1])
    return result.reshape(shape).astype(native_dtype(dtype))
