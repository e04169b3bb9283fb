"""Convolutions."""

import jax
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import convolution, transposed_convolution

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


@kernel(
    transposed_convolution.convolve_transposed,
    dtypes=REAL_FLOATING,
    via=VIA_FLOAT32,
    when=lambda *args: args[-1] == 1,
)
def convolve_transposed(
    x: jax.Array,
    weight: jax.Array,
    bias: jax.Array | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    dilation: Ints,
    groups: int,
) -> jax.Array:
    axes = "DHW"[-len(stride) :]
    margins = [
        (width - 1) * gap - cut for width, gap, cut in zip(weight.shape[2:], dilation, padding, strict=True)
    ]
    result = lax.conv_general_dilated(
        x,
        lax.rev(weight, range(2, x.ndim)),
        (1,) * len(stride),
        [(margin, margin + extra) for margin, extra in zip(margins, output_padding, strict=True)],
        lhs_dilation=stride,
        rhs_dilation=dilation,
        dimension_numbers=(f"NC{axes}", f"IO{axes}", f"NC{axes}"),
        precision=lax.Precision.HIGHEST,
    )
    return result if bias is None else result + lax.broadcast_in_dim(bias, result.shape, (1,))
