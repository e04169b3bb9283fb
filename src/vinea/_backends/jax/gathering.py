"""Kernels that read and write at positions that arrays give.

JAX wraps negative indices and may cut large ones to 32 bits, so each kernel finds those out of range itself.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from vinea._backends.jax.backend import kernel, values_of
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.precision import index_dtype, widened
from vinea._ops import gathering
from vinea.errors import TracingError


def _in_range(indices: jax.Array, size: int) -> jax.Array:
    return (indices >= 0) & (indices < size)


def _missing(x: jax.Array) -> jax.Array:
    """Return what a read out of range gives."""
    return jnp.asarray(jnp.nan if jnp.issubdtype(x.dtype, jnp.inexact) else 0, x.dtype)


@kernel(gathering.gather)
@fused("axis")
def gather(x: jax.Array, indices: jax.Array, axis: int) -> jax.Array:
    after = x.shape[axis + 1 :]
    if x.shape[axis] == 0:
        return jnp.broadcast_to(_missing(x), (*x.shape[:axis], *indices.shape, *after))
    valid = _in_range(indices, x.shape[axis]).reshape(indices.shape + (1,) * len(after))
    return jnp.where(valid, jnp.take(x, indices, axis, mode="clip"), _missing(x))


@kernel(gathering.gather_along)
@fused("axis")
def gather_along(x: jax.Array, indices: jax.Array, axis: int) -> jax.Array:
    if x.shape[axis] == 0:
        return jnp.broadcast_to(_missing(x), indices.shape)
    found = jnp.take_along_axis(x, indices, axis, mode="clip")
    return jnp.where(_in_range(indices, x.shape[axis]), found, _missing(x))


@kernel(gathering.scatter)
@fused("mode")
def scatter(x: jax.Array, indices: jax.Array, updates: jax.Array, mode: str) -> jax.Array:
    if x.size == 0 or updates.size == 0:
        return x
    rows = jnp.where(_in_range(indices, x.shape[0]), indices, x.shape[0])
    if mode == "set":
        return _set_last(x, rows, updates)
    if x.dtype == jnp.bool_:
        mode = {"add": "max", "multiply": "min"}.get(mode, mode)
    if mode == "multiply":
        return _multiply_rows(widened(x), rows, widened(updates)).astype(x.dtype)
    return getattr(widened(x).at[rows], mode)(widened(updates), mode="drop").astype(x.dtype)


def _set_last(x: jax.Array, rows: jax.Array, updates: jax.Array) -> jax.Array:
    """XLA does not promise which duplicate wins, so all but the last are sent past the end."""
    order = lax.iota(rows.dtype, rows.shape[0])
    last = jnp.zeros(x.shape[0] + 1, rows.dtype).at[rows].max(order)
    rows = jnp.where(last[rows] == order, rows, x.shape[0] + 1 + order)
    return x.at[rows].set(updates, mode="drop", unique_indices=True)


def _multiply_by_scan(x: jax.Array, rows: jax.Array, updates: jax.Array) -> jax.Array:
    """Multiply up each run of equal rows, and write the last product of each."""

    def combine(left: Any, right: Any) -> tuple[jax.Array, jax.Array]:
        return right[0], jnp.where(left[0] == right[0], left[1] * right[1], right[1])

    order = jnp.argsort(rows)
    rows = rows[order]
    keys = rows.reshape(rows.shape + (1,) * (x.ndim - 1))
    return x * _set_last(jnp.ones_like(x), rows, lax.associative_scan(combine, (keys, updates[order]))[1])


def _multiply_tangent(primals: Any, tangents: Any) -> Any:
    x, rows, updates = primals
    return jax.jvp(lambda x, updates: _multiply_by_scan(x, rows, updates), (x, updates), tangents[::2])


# JAX has no gradient for a scattered product with duplicate indices.
_multiply_rows = jax.custom_jvp(lambda x, rows, updates: x.at[rows].multiply(updates, mode="drop"))
_multiply_rows.defjvp(_multiply_tangent)


@kernel(gathering.true_positions, compilable=False)
def true_positions(mask: jax.Array) -> jax.Array:
    values = values_of(mask)
    if values is None:
        raise TracingError(
            "the size of this result depends on the values, which jax.jit and jax.vmap do not allow; "
            "compute it outside them, or keep the shape fixed with vn.where"
        )
    with jax.ensure_compile_time_eval():
        positions, count = _positions_first(values)
        return lax.slice_in_dim(positions, 0, int(count))


@fused()
def _positions_first(mask: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Return the true positions followed by zeros, and their count, so that only the cut compiles for each."""
    order = lax.iota(index_dtype(), mask.size)
    if mask.size == 0:
        return order, jnp.zeros((), order.dtype)
    counts = jnp.cumsum(mask, dtype=order.dtype)
    slots = jnp.where(mask, counts - 1, mask.size)
    return jnp.zeros_like(order).at[slots].set(order, mode="drop"), counts[-1]
