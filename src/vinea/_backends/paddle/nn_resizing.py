"""Resizing."""

from typing import Any

import paddle
from paddle.nn import functional

from vinea._backends.paddle.backend import kernel
from vinea._backends.paddle.nn_convolution import Ints
from vinea._core.dtypes import float32
from vinea._ops.nn import resampling
from vinea._shapes import Condition, all_of


def _is_bilinear(
    x: Any, sizes: Ints, scales: Any, mode: str, align_corners: bool, antialias: bool
) -> Condition:
    """For a size of 1 Paddle takes the first pixel, and not the middle."""
    plain = mode == "linear" and len(sizes) == 2 and scales is None and not antialias
    return all_of([plain, x.size > 0, *[size > 1 for size in sizes]])


@kernel(resampling.resample, dtypes=frozenset({float32}), when=_is_bilinear)
def resample(
    x: paddle.Tensor, sizes: Ints, scales: Any, mode: str, align_corners: bool, antialias: bool
) -> paddle.Tensor:
    return functional.interpolate(x, list(sizes), mode="bilinear", align_corners=align_corners, align_mode=0)
