"""The largest value and the sum of each window: what the public pooling ops are made of."""

import math
from collections.abc import Callable
from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import INTEGER_RANGE, REAL, REAL_FLOATING, DType
from vinea._core.parameters import ArrayT, Scalar
from vinea._core.samples import Given, Random, Sample
from vinea._core.spec import product
from vinea._ops import reductions
from vinea._ops.comparison import isnan, where
from vinea._ops.creation import indices_up_to
from vinea._ops.gathering import gather_along
from vinea._ops.nn.spatial import spatial_axes, windows_of
from vinea._ops.rules import require_rank
from vinea._ops.shaping import with_shape
from vinea.errors import ShapeError

_SAMPLES = [
    *[
        Sample(*arguments, channels_last)
        for channels_last in (False, True)
        for arguments in [
            (Random((2, 5, 6, 7)), (3, 2), (2, 1), ((1, 1), (0, 1)), (1, 1)),
            (Random((2, 5, 6, 7)), (3, 3), (2, 2), ((1, 1), (1, 1)), (1, 1)),
            (Random((2, 7, 8)), (3,), (2,), ((2, 3),), (2,)),
            (Random((1, 3, 4, 5, 3)), (2, 2, 3), (1, 3, 2), ((0, 0), (1, 1), (1, 0)), (1, 1, 1)),
            (Random((0, 4, 4, 4)), (2, 2), (2, 2), ((0, 0), (0, 0)), (1, 1)),
        ]
    ],
    Sample(
        Given([[[math.nan, 1, 2, math.nan, -math.inf, -math.inf, 3, math.inf, -math.inf]]]),
        (2,),
        (2,),
        ((0, 1),),
        (1,),
        False,
    ).only(REAL_FLOATING),
    Sample(Random((1, 1, 2)), (3,), (1,), ((0, 0),), (1,), False).raises(ShapeError),
]


@op(dtypes=REAL, samples=_SAMPLES)
def window_max(
    x: ArrayT, /, size: Scalar, stride: Scalar, padding: Scalar, dilation: Scalar, channels_last: bool
) -> ArrayT:
    """Return the largest value of each window of a batch, or NaN if it holds one. Padding never wins."""
    require_rank("x", x, 3, 5)
    windows = windows_of(x, spatial_axes(x, channels_last), size, stride, padding, dilation, lowest(x.dtype))
    return largest_in(windows, len(size))


@op(dtypes=REAL_FLOATING, samples=_SAMPLES)
def window_sum(
    x: ArrayT, /, size: Scalar, stride: Scalar, padding: Scalar, dilation: Scalar, channels_last: bool
) -> ArrayT:
    """Return the sum of each window of a batch that is padded with zeros."""
    require_rank("x", x, 3, 5)
    windows = windows_of(x, spatial_axes(x, channels_last), size, stride, padding, dilation, 0)
    return reductions.sum(_flattened(windows, len(size)), axis=-1)


def lowest(dtype: DType) -> float:
    return -math.inf if dtype in REAL_FLOATING else INTEGER_RANGE[dtype][0]


def largest_in(windows: Any, rank: int) -> Any:
    """Reduce the last `rank` axes. Picking gives the first of equal values the whole gradient, as in PyTorch."""
    windows = _flattened(windows, rank)
    first = reductions.argmax(windows, axis=-1, keepdims=True)
    return with_shape(gather_along(windows, first, -1), windows.shape[:-1])


def positions_of_largest(x: Any, largest: Any, rank: int, cut: Callable[[Any, Any], Any]) -> Any:
    """Return where in its flattened plane each window's first largest value lies, or else its last NaN.

    `cut` takes an array and a value to pad it with, and returns the windows over its last `rank` axes.
    """
    sizes = x.shape[-rank:]
    places = _flattened(cut(with_shape(indices_up_to(product(sizes)), sizes), -1), rank)
    windows = _flattened(cut(x, 0), rank)
    is_largest = (windows == with_shape(largest, (*largest.shape, 1))) & (places >= 0)
    first = reductions.min(where(is_largest, places, product(sizes)), axis=-1)
    if x.dtype not in REAL_FLOATING:
        return first
    return where(isnan(largest), reductions.max(where(isnan(windows), places, -1), axis=-1), first)


def _flattened(windows: Any, rank: int) -> Any:
    return with_shape(windows, (*windows.shape[:-rank], product(windows.shape[-rank:])))
