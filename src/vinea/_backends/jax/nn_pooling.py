"""Pooling."""

import math
from typing import Any

import jax
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.nn_convolution import Ints, Pairs
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import pooling
from vinea._shapes import all_of


# JAX cannot differentiate a dilated maximum.
@kernel(
    pooling.window_max,
    dtypes=REAL_FLOATING,
    when=lambda x, size, stride, padding, dilation, last: all_of([gap == 1 for gap in dilation]),
)
def window_max(
    x: jax.Array, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> jax.Array:
    return lax.reduce_window(x, -math.inf, lax.max, **_window(size, stride, padding, dilation, channels_last))


@kernel(pooling.window_sum, via=VIA_FLOAT32)
def window_sum(
    x: jax.Array, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> jax.Array:
    return lax.reduce_window(x, 0.0, lax.add, **_window(size, stride, padding, dilation, channels_last))


def _window(size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool) -> dict[str, Any]:
    def on_every_axis(spatial: tuple[Any, ...], other: Any) -> tuple[Any, ...]:
        return (other, *spatial, other) if channels_last else (other, other, *spatial)

    return {
        "window_dimensions": on_every_axis(size, 1),
        "window_strides": on_every_axis(stride, 1),
        "padding": on_every_axis(padding, (0, 0)),
        "window_dilation": on_every_axis(dilation, 1),
    }
