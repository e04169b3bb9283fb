"""Pooling."""

import math
from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel, kernels
from vinea._backends.torch.nn_convolution import Ints, Pairs, pad_beyond
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops.nn import adaptive_pooling, fixed_pooling, pooling
from vinea._shapes import Condition, all_of


def _has_elements(x: Any, *_options: Any) -> Condition:
    """PyTorch's pools refuse an array with no channels."""
    return x.size > 0  # type: ignore[no-any-return]


def _is_dense(x: Any, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, last: bool) -> Condition:
    return all_of([_has_elements(x), *[gap == 1 for gap in dilation]])


kernels(
    {
        fixed_pooling.max_pool1d: functional.max_pool1d,
        fixed_pooling.max_pool2d: functional.max_pool2d,
        fixed_pooling.max_pool3d: functional.max_pool3d,
        fixed_pooling.avg_pool1d: functional.avg_pool1d,
        fixed_pooling.avg_pool2d: functional.avg_pool2d,
        adaptive_pooling.adaptive_avg_pool2d: functional.adaptive_avg_pool2d,
        adaptive_pooling.adaptive_avg_pool3d: functional.adaptive_avg_pool3d,
        adaptive_pooling.adaptive_max_pool2d: functional.adaptive_max_pool2d,
        adaptive_pooling.adaptive_max_pool3d: functional.adaptive_max_pool3d,
    },
    dtypes=REAL_FLOATING,
    via=VIA_FLOAT32,
    when=_has_elements,
)


@kernel(pooling.window_max, dtypes=REAL_FLOATING, when=_has_elements)
def window_max(
    x: torch.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> torch.Tensor:
    shared = _native_padding(size, padding)
    x = pad_beyond(x.movedim(-1, 1) if channels_last else x, padding, shared, -math.inf)
    pool = (torch.max_pool1d, torch.max_pool2d, torch.max_pool3d)[len(size) - 1]
    result = pool(x, size, stride, shared, dilation)
    return result.movedim(1, -1) if channels_last else result


@kernel(pooling.window_sum, via=VIA_FLOAT32, when=_is_dense)
def window_sum(
    x: torch.Tensor, size: Ints, stride: Ints, padding: Pairs, dilation: Ints, channels_last: bool
) -> torch.Tensor:
    # In three dimensions PyTorch wants the window to fit before it pads.
    shared = [0, 0, 0] if len(size) == 3 else _native_padding(size, padding)
    x = pad_beyond(x.movedim(-1, 1) if channels_last else x, padding, shared, 0)
    if len(size) == 1:
        result = functional.avg_pool2d(
            x[:, :, None], (1, *size), (1, *stride), (0, *shared), divisor_override=1
        )
        result = result[:, :, 0]
    else:
        pool = functional.avg_pool2d if len(size) == 2 else functional.avg_pool3d
        result = pool(x, size, stride, shared, divisor_override=1)
    return result.movedim(1, -1) if channels_last else result


def _native_padding(size: Ints, padding: Pairs) -> list[int]:
    return [min(*pair, width // 2) for width, pair in zip(size, padding, strict=True)]
