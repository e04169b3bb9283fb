"""Convolutions."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from vinea._backends.jax.backend import kernel
from vinea._backends.jax.compiling import fused
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import convolution, transposed_convolution

Ints = tuple[int, ...]
Pairs = tuple[tuple[int, int], ...]

# Beyond this, writing a filter's taps out takes too long to compile.
MOST_TAPS = 128
# With groups, or from this many weights, a product of copied windows is quicker than XLA's convolution.
DEEP_WEIGHTS = 1 << 20
# The most elements that those copies may have.
MOST_COPIED = 1 << 24


@kernel(convolution.convolve, dtypes=REAL_FLOATING, via=VIA_FLOAT32)
@fused("stride", "padding", "dilation", "groups", "channels_last")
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
    native = partial(
        lax.conv_general_dilated,
        window_strides=stride,
        padding=padding,
        rhs_dilation=dilation,
        dimension_numbers=(data, filters, data),
        feature_group_count=groups,
        precision=lax.Precision.HIGHEST,
    )
    is_depthwise = groups > 1 and weight.shape[filters.index("I")] == 1
    # JAX may find no proof that a filter fits into a symbolic size, unless the padding sees to it.
    fits = is_depthwise and all(
        isinstance(x.shape[data.index(axis)], int)
        or sum(pair) >= (weight.shape[filters.index(axis)] - 1) * gap
        for axis, pair, gap in zip(axes, padding, dilation, strict=True)
    )
    if fits and weight.size <= MOST_TAPS * weight.shape[filters.index("O")]:
        by_taps = partial(_depthwise, stride=stride, padding=padding, dilation=dilation, last=channels_last)
        result = lax.platform_dependent(x, weight, cpu=by_taps, default=native)
    elif channels_last and groups == 1 and set(weight.shape[:-2]) == {1} and not any(map(any, padding)):
        result = lax.platform_dependent(x, weight, cpu=partial(_pointwise, stride=stride), default=native)
    elif channels_last and _suits_windows(x, weight, stride, groups):
        by_windows = partial(_windowed, stride=stride, padding=padding, dilation=dilation, groups=groups)
        result = lax.platform_dependent(x, weight, cpu=by_windows, default=native)
    else:
        result = native(x, weight)
    if bias is None:
        return result
    return result + lax.broadcast_in_dim(bias, result.shape, (data.index("C"),))


def _pointwise(x: jax.Array, weight: jax.Array, stride: Ints) -> jax.Array:
    """A filter of one tap is a matrix product, which XLA runs two to four times as fast on a CPU."""
    # Unlike indexing, `lax.slice` spells a symbolic size as the convolution in the other branch does.
    x = lax.slice(x, (0,) * x.ndim, x.shape, (1, *stride, 1))
    rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
    result = jnp.dot(rows, weight.reshape(weight.shape[-2:]), precision=lax.Precision.HIGHEST)
    return result.reshape(*x.shape[:-1], weight.shape[-1])


def _suits_windows(x: jax.Array, weight: jax.Array, stride: Ints, groups: int) -> bool:
    if not all(isinstance(size, int) for size in (*x.shape, *weight.shape)):
        return False
    taps = math.prod(weight.shape[:-2])
    is_small = taps <= MOST_TAPS and 0 < x.size * taps <= MOST_COPIED * math.prod(stride)
    return is_small and weight.size >= (1 if groups > 1 else DEEP_WEIGHTS)


def _windowed(
    x: jax.Array, weight: jax.Array, stride: Ints, padding: Pairs, dilation: Ints, groups: int
) -> jax.Array:
    (count, *sizes, channels), outputs = x.shape, weight.shape[-1]
    # Each group of channels becomes images of its own.
    x = jnp.moveaxis(x.reshape(count, *sizes, groups, -1), -2, 0).reshape(-1, *sizes, channels // groups)
    windows = jnp.concatenate(list(_shifted(x, weight.shape[:-2], stride, padding, dilation).values()), -1)
    depth = windows.shape[-1]
    filters = weight.reshape(depth, groups, -1).swapaxes(0, 1)
    result = jnp.matmul(windows.reshape(groups, -1, depth), filters, precision=lax.Precision.HIGHEST)
    return result.swapaxes(0, 1).reshape(count, *windows.shape[1:-1], outputs)


def _shifted(x: jax.Array, taps: Ints, stride: Ints, padding: Pairs, dilation: Ints) -> dict[Ints, jax.Array]:
    """Return what each tap of a filter reads from `x`, whose channels are last."""
    x, copies = jnp.pad(x, ((0, 0), *padding, (0, 0))), {}
    for tap in np.ndindex(taps):
        starts = [at * gap for at, gap in zip(tap, dilation, strict=True)]
        places = zip(tap, taps, dilation, x.shape[1:-1], strict=True)
        stops = [size - (width - 1 - at) * gap for at, width, gap, size in places]
        copies[tap] = lax.slice(x, (0, *starts, 0), (x.shape[0], *stops, x.shape[-1]), (1, *stride, 1))
    return copies


def _depthwise(
    x: jax.Array, weight: jax.Array, stride: Ints, padding: Pairs, dilation: Ints, last: bool
) -> jax.Array:
    """Add up shifted copies. On a CPU, XLA fuses them into a loop some ten times faster than its convolution."""
    if not last:
        x, weight = jnp.moveaxis(x, 1, -1), jnp.moveaxis(weight, (0, 1), (-1, -2))
    x = jnp.repeat(x, weight.shape[-1] // x.shape[-1], axis=-1)
    shifted = _shifted(x, weight.shape[:-2], stride, padding, dilation)
    terms = [copy * weight[(*tap, 0)] for tap, copy in shifted.items()]
    result = sum(terms[1:], terms[0])
    return result if last else jnp.moveaxis(result, -1, 1)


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
