"""Fully connected layers. The weight stays as `(out, in)`, which XLA multiplies fastest on a CPU."""

import math

import jax
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._core.dtypes import float32, float64
from vinea._ops.nn import dense

# XLA repacks the right operand at each call. With this few rows and this many weights, they swap sides.
_FEW_ROWS, _MANY_WEIGHTS = 32, 1 << 16


@kernel(dense.linear, dtypes=frozenset({float32, float64}), when=dense.is_plain_layer)
@fused()
def linear(x: jax.Array, weight: jax.Array, bias: jax.Array | None) -> jax.Array:
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    count, width = rows.shape[0], weight.shape[0]
    is_fixed = all(isinstance(size, int) for size in (count, *weight.shape))
    if is_fixed and 1 < count <= _FEW_ROWS and weight.size >= _MANY_WEIGHTS and width % 2 == 0:
        result = lax.platform_dependent(rows, weight, cpu=_swapped, default=row_products)
    else:
        result = row_products(rows, weight)
    return (result if bias is None else result + bias).reshape(*x.shape[:-1], width)


def row_products(x1: jax.Array, x2: jax.Array) -> jax.Array:
    """Return `x1 @ x2.T`."""
    return lax.dot_general(x1, x2, (((1,), (1,)), ((), ())), precision=lax.Precision.HIGHEST)


def _swapped(rows: jax.Array, weight: jax.Array) -> jax.Array:
    # In halves, since XLA would fold a plain transpose into the product and so swap them back.
    halves = row_products(weight, rows).reshape(2, -1, len(rows))
    return halves.transpose(2, 0, 1).reshape(len(rows), -1)
