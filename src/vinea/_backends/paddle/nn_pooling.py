"""Pooling."""

import math
from collections.abc import Callable
from typing import Any

import paddle
from paddle.nn import functional

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.nn_convolution import Ints, Pairs, to_channels_first, to_channels_last
from vinea._backends.paddle.tensors import constant, select
from vinea._core.dtypes import float32
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import pooling
from vinea._shapes import Condition, all_of


def has_kernel(x: Any, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, last: bool) -> Condition:
    """The kernels have no dilation, and are not sound for a window that holds only padding."""
    overlaps = [width < length for length, pair in zip(size, padding, strict=True) for width in pair]
    return all_of([x.size > 0, *overlaps, *[gap == 1 for gap in dilation]])


# Even in float64 the kernel gives nothing below the lowest float32.
@kernel(pooling.window_max, dtypes=frozenset({float32}), via=VIA_FLOAT32, when=has_kernel)
def window_max(
    x: paddle.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> paddle.Tensor:
    def pool(values: paddle.Tensor) -> paddle.Tensor:
        pools = functional.max_pool2d, functional.max_pool3d
        return _pool(pools, values, size, stride, padding, -math.inf, channels_last)

    if paddle.in_dynamic_mode() and math.isfinite(float(x.detach().sum())):
        return pool(x)
    # The kernel drops NaN, and turns minus infinity into the lowest finite value.
    largest, has_nan = pool(x), pool(paddle.isnan(x).astype(x.dtype)) > 0
    has_value = pool((x > constant(-math.inf, x)).astype(x.dtype)) > 0
    largest = select(has_value, largest, constant(-math.inf, x))
    return select(has_nan, constant(math.nan, x), largest)


@kernel(pooling.window_sum, via=VIA_FLOAT32, when=has_kernel)
def window_sum(
    x: paddle.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> paddle.Tensor:
    pools = functional.avg_pool2d, functional.avg_pool3d
    return _pool(pools, x, size, stride, padding, 0.0, channels_last, exclusive=False) * math.prod(size)


def _pool(
    pools: tuple[Callable[..., Any], ...],
    x: paddle.Tensor,
    size: Ints,
    stride: Ints,
    padding: Pairs,
    fill: float,
    channels_last: bool,
    **options: bool,
) -> paddle.Tensor:
    """Run the first of `pools` in one or two dimensions, and the second in three."""
    x = to_channels_first(x) if channels_last else x
    shared = [before for before, _ in padding]
    if any(before != after for before, after in padding):
        x = functional.pad(x, [0, 0, 0, 0, *[width for pair in padding for width in pair]], value=fill)
        shared = [0] * len(size)
    if len(size) == 1:
        result = pools[0](x.unsqueeze(2), [1, *size], [1, *stride], [0, *shared], **options).squeeze(2)
    else:
        result = pools[len(size) - 2](x, list(size), list(stride), shared, **options)
    return to_channels_last(result) if channels_last else result
