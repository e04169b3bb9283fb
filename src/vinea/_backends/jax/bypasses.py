"""Quick ways through eager calls of composite ops, each compiled as one piece. See `_core.bypass`.

Tracers are left to the bodies, which their compiler joins and whose gradients are PyTorch's.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax.core import Tracer

from vinea._backends.bypasses import freedom, is_gentle
from vinea._backends.jax.arithmetic import quotient
from vinea._backends.jax.backend import bypass
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.precision import index_dtype, widened
from vinea._core.dtypes import ALL, REAL_FLOATING, float32
from vinea._core.routes import WIDE
from vinea._ops import gathering, reductions, slicing
from vinea._ops.nn import rectifiers

# Only the usual route looks at the 64-bit switch.
_NARROW = ALL - WIDE


@fused("axis", "divisor", "keepdims", "root")
def _compiled_spread(
    x: jax.Array, axis: tuple[int, ...], divisor: float, keepdims: bool, root: bool
) -> jax.Array:
    wide = widened(x)
    count = jnp.asarray(math.prod([x.shape[position] for position in axis]), wide.dtype)
    squares = jnp.square(wide - quotient(wide.sum(axis, keepdims=True), count))
    variance = quotient(squares.sum(axis, keepdims=keepdims), jnp.asarray(divisor, wide.dtype))
    return (jnp.sqrt(variance) if root else variance).astype(x.dtype)


def _spread(x: jax.Array, axis: tuple[int, ...], correction: Any, keepdims: Any, root: bool) -> Any:
    divisor = None if isinstance(x, Tracer) else freedom(x.shape, axis, correction)
    return None if divisor is None else _compiled_spread(x, axis, divisor, bool(keepdims), root)


@bypass(reductions.var, dtypes=REAL_FLOATING & _NARROW)
def var(x: jax.Array, axis: tuple[int, ...], correction: Any, keepdims: Any) -> Any:
    return _spread(x, axis, correction, keepdims, False)


@bypass(reductions.std, dtypes=REAL_FLOATING & _NARROW)
def std(x: jax.Array, axis: tuple[int, ...], correction: Any, keepdims: Any) -> Any:
    return _spread(x, axis, correction, keepdims, True)


@fused()
def _leaking(x: jax.Array, slope: jax.Array) -> jax.Array:
    return jnp.where(x > 0, x, slope * x)


@functools.lru_cache(64)
def _single(value: float) -> jax.Array:
    with jax.ensure_compile_time_eval():
        return jnp.asarray(value, jnp.float32)


@bypass(rectifiers.leaky_relu, dtypes=frozenset({float32}))
def leaky_relu(x: jax.Array, slope: Any) -> Any:
    return _leaking(x, _single(slope)) if is_gentle(slope) and not isinstance(x, Tracer) else None


@fused("axis")
def _stacked(arrays: tuple[jax.Array, ...], axis: int) -> jax.Array:
    return jnp.stack(arrays, axis)


@bypass(slicing.stack, dtypes=_NARROW)
def stack(arrays: tuple[jax.Array, ...], axis: Any) -> Any:
    is_traced = any([isinstance(x, Tracer) for x in arrays])
    return None if is_traced or type(axis) is not int else _stacked(arrays, axis)


@fused("size")
def _are_within(indices: jax.Array, size: int) -> jax.Array:
    return jnp.all((indices >= -size) & (indices < size))


@fused("axis")
def _taken(x: jax.Array, indices: jax.Array, axis: int) -> jax.Array:
    return jnp.take(x, indices, axis)


@bypass(gathering.take, dtypes=_NARROW)
def take(x: jax.Array, indices: jax.Array, axis: int | None) -> Any:
    if (
        isinstance(x, Tracer)
        or isinstance(indices, Tracer)
        or indices.dtype not in (jnp.int32, index_dtype())
    ):
        return None
    if (axis is None and x.ndim != 1) or not 0 < x.size < 2**31:
        return None
    # The check is read last, so that Python waits for it while the elements are gathered.
    is_valid, result = _are_within(indices, x.shape[axis or 0]), _taken(x, indices, axis or 0)
    return result if not isinstance(is_valid, Tracer) and is_valid else None
