"""The gradients of a convolution, which JAX derives from the forward kernel."""

from typing import Any

import jax
import jax.numpy as jnp

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._backends.jax.nn_convolution import Ints, Pairs, convolve
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import backward_spatial

_OPTIONS = ("sizes", "stride", "padding", "dilation", "groups", "last")


@kernel(backward_spatial.convolve_input_gradient, via=VIA_FLOAT32)
@fused(*_OPTIONS)
def convolve_input_gradient(
    g: jax.Array,
    weight: jax.Array,
    sizes: Ints,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    last: bool,
) -> Any:
    channels = weight.shape[-2 if last else 1] * groups
    blank = jnp.zeros((g.shape[0], *sizes, channels) if last else (g.shape[0], channels, *sizes), g.dtype)
    return jax.vjp(lambda x: convolve(x, weight, None, stride, padding, dilation, groups, last), blank)[1](g)[
        0
    ]


@kernel(backward_spatial.convolve_weight_gradient, via=VIA_FLOAT32)
@fused(*_OPTIONS)
def convolve_weight_gradient(
    g: jax.Array,
    x: jax.Array,
    sizes: Ints,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    last: bool,
) -> Any:
    shape = (
        (*sizes, x.shape[-1] // groups, g.shape[-1]) if last else (g.shape[1], x.shape[1] // groups, *sizes)
    )
    blank = jnp.zeros(shape, g.dtype)
    return jax.vjp(lambda w: convolve(x, w, None, stride, padding, dilation, groups, last), blank)[1](g)[0]
