"""Fully connected layers. The weight stays as `(out, in)`, which XLA multiplies fastest on a CPU."""

import math

import jax
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.xla import swaps_sides
from vinea._core.dtypes import float32, float64
from vinea._ops.nn import dense


@kernel(dense.linear, dtypes=frozenset({float32, float64}), when=dense.is_plain_layer)
@fused()
def linear(x: jax.Array, weight: jax.Array, bias: jax.Array | None) -> jax.Array:
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    width, depth = weight.shape
    if swaps_sides(rows.shape[0], depth, width):
        result = lax.platform_dependent(rows, weight, cpu=_swapped, default=_row_products)
    else:
        result = _row_products(rows, weight)
    return (result if bias is None else result + bias).reshape(*x.shape[:-1], width)


def _row_products(x1: jax.Array, x2: jax.Array) -> jax.Array:
    """Return `x1 @ x2.T`."""
    return lax.dot_general(x1, x2, (((1,), (1,)), ((), ())), precision=lax.Precision.HIGHEST)


def _swapped(rows: jax.Array, weight: jax.Array) -> jax.Array:
    halves = _row_products(weight, rows).reshape(2, -1, len(rows))
    return halves.transpose(2, 0, 1).reshape(len(rows), -1)
