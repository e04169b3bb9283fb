"""Convolutions. The public ones spell out their options and call `convolve`, which has the kernels."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import NUMERIC
from vinea._core.parameters import ArrayT, Length, Scalar
from vinea._core.samples import Random, Sample
from vinea._core.spec import product
from vinea._ops.nn.spatial import (
    Pairs,
    Sizes,
    batched,
    batched_like,
    per_axis,
    span_of,
    spatial_axes,
    windows_of,
)
from vinea._ops.products import matmul
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.shaping import moveaxis, permuted, with_shape
from vinea._shapes import Size, require, same_size, sym_max
from vinea.errors import ArgumentError, ShapeError


def small_values(*shape: int) -> Random:
    """Stand for values whose sums of products fit every integer dtype."""
    return Random(shape, -1, 2)


def _layouts(x: tuple[int, ...], weight: tuple[int, ...], bias: bool, *options: Any) -> list[Sample]:
    """Return one call of `convolve` with the channels first, and one with them last."""
    offsets = small_values(weight[0]) if bias else None
    return [
        Sample(small_values(*x), small_values(*weight), offsets, *options, False),
        Sample(
            small_values(x[0], *x[2:], x[1]),
            small_values(*weight[2:], weight[1], weight[0]),
            offsets,
            *options,
            True,
        ),
    ]


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        *_layouts((2, 3, 6, 7), (4, 3, 3, 2), True, (2, 1), ((1, 1), (0, 2)), (1, 2), 1),
        *_layouts((2, 3, 5, 4), (4, 3, 1, 1), False, (2, 2), ((0, 0), (0, 0)), (1, 1), 1),
        *_layouts((2, 3, 5, 6), (6, 1, 3, 3), True, (2, 2), ((1, 1), (1, 1)), (1, 1), 3),
        *_layouts((1, 4, 9), (6, 2, 3), True, (2,), ((3, 0),), (2,), 2),
        *_layouts((1, 2, 3, 4, 5), (2, 2, 2, 2, 2), True, (1, 2, 1), ((1, 0), (1, 1), (0, 0)), (1, 1, 2), 1),
        *_layouts((0, 2, 4, 4), (3, 2, 2, 2), True, (1, 1), ((0, 0), (0, 0)), (1, 1), 1),
    ],
)
def convolve(
    x: ArrayT,
    weight: ArrayT,
    bias: ArrayT | None,
    /,
    stride: Scalar,
    padding: Scalar,
    dilation: Scalar,
    groups: Length,
    channels_last: bool,
) -> ArrayT:
    """Cross-correlate a batch with filters. `padding` has a `(before, after)` pair for each spatial axis.

    `x` is (N, C, *spatial) and `weight` (O, C / groups, *kernel). With `channels_last` they are
    (N, *spatial, C) and (*kernel, C / groups, O).
    """
    require_rank("x", x, 3, 5)
    require_rank("weight", weight, x.ndim, x.ndim)
    if channels_last:
        weight = moveaxis(weight, (-1, -2), (0, 1))
    else:
        x = moveaxis(x, 1, -1)
    filters, kernel = weight.shape[0], weight.shape[2:]
    require_groups(groups, filters, "filters")
    require(
        (x.shape[-1] == weight.shape[1] * groups) & (x.shape[-1] >= 1),
        lambda: f"the weight takes {groups} group(s) of {weight.shape[1]} channels, but x has {x.shape[-1]}",
    )
    windows = windows_of(x, spatial_axes(x, True), kernel, stride, padding, dilation, 0)
    places = windows.shape[: x.ndim - 1]
    result = with_shape(_grouped_product(windows, weight, product(places), groups), (*places, filters))
    if bias is not None:
        require_shape("bias", bias, (filters,))
        result = result + bias
    return result if channels_last else moveaxis(result, -1, 1)


def require_groups(groups: Size, count: Size, what: str) -> None:
    require(groups >= 1, lambda: f"groups must be at least 1, got {groups}", ArgumentError)
    require(
        (count >= 1) & (count % groups == 0), lambda: f"{count} {what} cannot form {groups} equal group(s)"
    )


def _grouped_product(windows: Any, weight: Any, rows: Size, groups: Size) -> Any:
    filters, depth = weight.shape[0], product(weight.shape[1:])
    if same_size(groups, 1):
        return matmul(
            with_shape(windows, (rows, depth)), permuted(with_shape(weight, (filters, depth)), (1, 0))
        )
    left = permuted(with_shape(windows, (rows, groups, depth)), (1, 0, 2))
    right = permuted(with_shape(weight, (groups, filters // groups, depth)), (0, 2, 1))
    return permuted(matmul(left, right), (1, 0, 2))


def _samples(rank: int) -> list[Sample]:
    sizes, kernel = (7, 5, 4)[:rank], (3, 2, 2)[:rank]
    x, weight = small_values(2, 4, *sizes), small_values(2, 4, *kernel)
    return [
        Sample(x, weight, small_values(2)),
        Sample(small_values(4, *sizes), small_values(6, 2, *kernel), None, 2, 1, 1, 2),
        Sample(x, weight, padding="same", dilation=2),
        Sample(x, weight, padding="same", stride=(2, 3, 2)[:rank]),
        Sample(x, weight, padding="valid", stride=[2]),
        Sample(x, small_values(2, 3, *kernel)).raises(ShapeError),
        Sample(x, weight, small_values(3)).raises(ShapeError),
        Sample(x, weight, dilation=4).raises(ShapeError),
        Sample(x, weight, stride=0).raises(ArgumentError),
        Sample(x, weight, padding="full").raises(ArgumentError),
    ]


@op(dtypes=NUMERIC, samples=_samples(1))
def conv1d(
    x: ArrayT,
    /,
    weight: ArrayT,
    bias: ArrayT | None = None,
    stride: Scalar = 1,
    padding: Scalar = 0,
    dilation: Scalar = 1,
    groups: Length = 1,
) -> ArrayT:
    """Cross-correlate `x`, of shape ([N,] C, L), with `weight`, of shape (O, C / groups, K).

    `padding` is a number of zeros for both ends, "valid" for none, or "same" for as many as give
    `ceil(L / stride)` results. An odd one goes at the end.

    >>> vn.nn.conv1d(vn.asarray([[1.0, 2.0, 4.0]]), vn.asarray([[[-1.0, 1.0]]])).tolist()
    [[1.0, 2.0]]
    """
    return _convolution(1, x, weight, bias, stride, padding, dilation, groups)


@op(dtypes=NUMERIC, samples=_samples(2))
def conv2d(
    x: ArrayT,
    /,
    weight: ArrayT,
    bias: ArrayT | None = None,
    stride: Scalar = 1,
    padding: Scalar = 0,
    dilation: Scalar = 1,
    groups: Length = 1,
) -> ArrayT:
    """Cross-correlate `x`, of shape ([N,] C, H, W), with `weight`. See `conv1d`."""
    return _convolution(2, x, weight, bias, stride, padding, dilation, groups)


@op(dtypes=NUMERIC, samples=_samples(3))
def conv3d(
    x: ArrayT,
    /,
    weight: ArrayT,
    bias: ArrayT | None = None,
    stride: Scalar = 1,
    padding: Scalar = 0,
    dilation: Scalar = 1,
    groups: Length = 1,
) -> ArrayT:
    """Cross-correlate `x`, of shape ([N,] C, D, H, W), with `weight`. See `conv1d`."""
    return _convolution(3, x, weight, bias, stride, padding, dilation, groups)


def _convolution(
    rank: int, x: Any, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any, groups: Size
) -> Any:
    batch = batched(x, rank)
    require_rank("weight", weight, rank + 2, rank + 2)
    stride, dilation = per_axis("stride", stride, rank, 1), per_axis("dilation", dilation, rank, 1)
    if not isinstance(padding, str):
        pairs = tuple([(width, width) for width in per_axis("padding", padding, rank, 0)])
    elif padding == "valid":
        pairs = ((0, 0),) * rank
    elif padding == "same":
        pairs = same_padding(batch.shape[2:], weight.shape[2:], stride, dilation)
    else:
        raise ArgumentError(f"padding must be integers, 'valid' or 'same', got {padding!r}")
    return batched_like(convolve(batch, weight, bias, stride, pairs, dilation, groups, False), x)


def same_padding(sizes: Sizes, kernel: Sizes, stride: Sizes, dilation: Sizes) -> Pairs:
    """Return the least padding that gives `ceil(size / stride)` windows, with an odd one at the end."""
    totals = [
        sym_max(span_of(width, gap) - 1 - (size - 1) % step, 0)
        for size, width, step, gap in zip(sizes, kernel, stride, dilation, strict=True)
    ]
    return tuple([(total // 2, total - total // 2) for total in totals])
