"""Pooling."""

import math
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from vinea._backends.torch.backend import kernel, kernels
from vinea._backends.torch.nn_convolution import Ints, Pairs, pad_beyond
from vinea._core.dtypes import REAL_FLOATING, int64
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import product
from vinea._ops.nn import adaptive_pooling, fixed_pooling, pooling, unpooling
from vinea._ops.nn.spatial import per_axis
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


def _unpools(rank: int, x: Any, indices: Any, *options: Any) -> Condition:
    spelled_out = [len(option) in (rank, rank + 2) for option in options if isinstance(option, tuple)]
    sized = options[-1] is None or isinstance(options[-1], tuple)
    return all_of([x.size > 0, indices.dtype is int64, sized, *spelled_out])


def _are_distinct(rank: int, x: torch.Tensor, indices: torch.Tensor, *options: Any) -> bool:
    """Whether each plane's indices differ and are in range. PyTorch's threads race to write equal ones."""
    area = math.prod(unpooling.unpooled_sizes(rank, x, *options))
    rows = indices.flatten(-rank)
    least, greatest = torch.aminmax(rows)
    if least < 0 or greatest >= area:
        return False
    hit = rows.new_zeros((*rows.shape[:-1], area), dtype=torch.bool).scatter_(-1, rows, True)
    return bool(hit.count_nonzero() == rows.numel())


def _come_from_disjoint_windows(rank: int, x: Any, indices: Any, *options: Any) -> Condition:
    """Whether a pool made the indices, from windows that share no element and a plane that fits the result."""
    if (
        indices.node is None
        or indices.node.op.name != f"max_pool{rank}d"
        or indices is indices.node.results[0]
    ):
        return False
    source, kernel_size, stride, padding, dilation = indices.node.args[:5]
    size, stride, _ = fixed_pooling.window_steps(rank, kernel_size, stride, padding)
    fits = product(source.shape[-rank:]) <= product(unpooling.unpooled_sizes(rank, x, *options))
    dense = [gap == 1 for gap in per_axis("dilation", dilation, rank, 1)]
    return all_of([fits, *dense, *[width <= step for width, step in zip(size, stride, strict=True)]])


for _rank, _op, _native in [
    (1, unpooling.max_unpool1d, functional.max_unpool1d),
    (2, unpooling.max_unpool2d, functional.max_unpool2d),
    (3, unpooling.max_unpool3d, functional.max_unpool3d),
]:
    kernel(
        _op,
        dtypes=REAL_FLOATING,
        via=VIA_FLOAT32,
        when=partial(_unpools, _rank),
        when_values=partial(_are_distinct, _rank),
        when_traced=partial(_come_from_disjoint_windows, _rank),
    )(_native)
