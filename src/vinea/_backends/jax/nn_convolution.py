"""Convolutions."""

import jax
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import convolution

Ints = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]


@kernel(convolution.convolve, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
def convolve(
    x: jax.Array,
    weight: jax.Array,
    bias: jax.Array | None,
    stride: Ints,
    padding: Pairs,
    dilation: Ints,
    groups: int,
    channels_last: bool,
) -> jax.Array:
    axes = "DHW"[-len(stride) :]
    data, filters = (f"N{axes}C", f"{axes}IO") if channels_last else (f"NC{axes}", f"OI{axes}")
    result = lax.conv_general_dilated(
        x,
        weight,
        stride,
        padding,
        rhs_dilation=dilation,
        dimension_numbers=(data, filters, data),
        feature_group_count=groups,
        precision=lax.Precision.HIGHEST,
    )
    if bias is None:
        return result
    return result + lax.broadcast_in_dim(bias, result.shape, (data.index("C"),))
