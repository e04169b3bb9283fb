"""Transposed convolutions: each input element adds a scaled filter to the result."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import NUMERIC
from vinea._core.parameters import ArrayT, Length, Scalar
from vinea._core.samples import Sample
from vinea._ops.nn.convolution import convolve, require_groups, small_values
from vinea._ops.nn.spatial import batched, batched_like, padded, per_axis, require_extent, span_of
from vinea._ops.rules import replaced, require_rank
from vinea._ops.shaping import swapaxes, with_shape
from vinea._ops.slicing import flip, narrow
from vinea._shapes import Size, require, same_size, sym_max
from vinea.errors import ArgumentError, ShapeError


def _call(x: tuple[int, ...], weight: tuple[int, ...], *options: Any) -> Sample:
    return Sample(small_values(*x), small_values(*weight), small_values(weight[1] * options[-1]), *options)


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        _call((2, 3, 4, 5), (3, 2, 3, 2), (2, 3), (1, 0), (1, 2), (1, 1), 1),
        _call((2, 4, 5), (4, 3, 3), (1,), (5,), (2,), (3,), 2),
        _call((1, 2, 2, 3, 2), (2, 2, 2, 1, 3), (2, 2, 1), (0, 1, 1), (1, 0, 0), (1, 1, 1), 1),
        _call((0, 2, 3, 3), (2, 1, 2, 2), (2, 2), (0, 0), (0, 0), (1, 1), 2),
    ],
)
def convolve_transposed(
    x: ArrayT,
    weight: ArrayT,
    bias: ArrayT | None,
    /,
    stride: Scalar,
    padding: Scalar,
    output_padding: Scalar,
    dilation: Scalar,
    groups: Length,
) -> ArrayT:
    """`conv_transpose1d` in any number of dimensions, for a batch, with every option given for each axis."""
    require_rank("x", x, 3, 5)
    require_rank("weight", weight, x.ndim, x.ndim)
    require_extent(x.shape[2:])
    channels, kernel = weight.shape[0], weight.shape[2:]
    require(x.shape[1] == channels, lambda: f"the weight takes {channels} channels, but x has {x.shape[1]}")
    require_groups(groups, channels, "channels")
    # Spread the elements out, and convolve them with the filters reversed. The padding says how much to cut off.
    margins, lengths = [], []
    options = zip(kernel, stride, padding, output_padding, dilation, strict=True)
    for axis, (width, step, cut, extra, gap) in enumerate(options, 2):
        require(
            (extra < step) | (extra < gap),
            lambda: f"output_padding must be less than the stride or the dilation, got {output_padding}",
            ArgumentError,
        )
        reach = span_of(width, gap) - 1
        length = (x.shape[axis] - 1) * step + reach + 1 + extra - 2 * cut
        require(length >= 1, lambda: f"a padding of {padding} leaves nothing of the result")
        x = spread(x, axis, step)
        margins.append((sym_max(reach - cut, 0), sym_max(reach - cut + extra - (step - 1), 0)))
        lengths.append((sym_max(cut - reach, 0), length))
    ones = (1,) * len(kernel)
    result = convolve(x, _reversed(weight, groups), bias, ones, tuple(margins), dilation, groups, False)
    for axis, (start, length) in enumerate(lengths, 2):
        result = narrow(result, axis, start, start + length)
    return result


def spread(x: Any, axis: int, step: Size) -> Any:
    """Follow each element along an axis with `step - 1` zeros."""
    if same_size(step, 1):
        return x
    size = x.shape[axis]
    apart = padded(
        with_shape(x, replaced(x.shape, axis, size, 1)), range(axis + 1, axis + 2), [(0, step - 1)], 0
    )
    return with_shape(apart, replaced(x.shape, axis, size * step))


def _reversed(weight: Any, groups: Size) -> Any:
    """Return the weight of the convolution that runs the other way."""
    channels, filters, *kernel = weight.shape
    swapped = swapaxes(with_shape(weight, (groups, channels // groups, filters, *kernel)), 1, 2)
    return flip(
        with_shape(swapped, (groups * filters, channels // groups, *kernel)),
        axis=tuple(range(2, weight.ndim)),
    )


def _samples(rank: int) -> list[Sample]:
    sizes, kernel = (4, 3, 2)[:rank], (3, 2, 2)[:rank]
    x, weight = small_values(2, 4, *sizes), small_values(4, 3, *kernel)
    return [
        Sample(x, weight, small_values(3)),
        Sample(small_values(4, *sizes), weight, small_values(6), 2, 1, 1, 2),
        Sample(x, weight, stride=(2, 3, 1)[:rank], padding=1, output_padding=1, dilation=2),
        Sample(x, small_values(3, 4, *kernel)).raises(ShapeError),
        Sample(x, weight, padding=3).raises(ShapeError),
        Sample(x, weight, output_padding=1).raises(ArgumentError),
    ]


@op(dtypes=NUMERIC, samples=_samples(1))
def conv_transpose1d(
    x: ArrayT,
    /,
    weight: ArrayT,
    bias: ArrayT | None = None,
    stride: Scalar = 1,
    padding: Scalar = 0,
    output_padding: Scalar = 0,
    groups: Length = 1,
    dilation: Scalar = 1,
) -> ArrayT:
    """Apply the transpose of `conv1d` to `x`, of shape ([N,] C, L), with `weight`, of shape (C, O / groups, K).

    `padding` is cut off both ends of the result, and `output_padding` is then added to the end.

    >>> vn.nn.conv_transpose1d(vn.asarray([[1.0, 2.0]]), vn.asarray([[[1.0, 10.0]]]), stride=2).tolist()
    [[1.0, 10.0, 2.0, 20.0]]
    """
    return _transposed(1, x, weight, bias, stride, padding, output_padding, groups, dilation)


@op(dtypes=NUMERIC, samples=_samples(2))
def conv_transpose2d(
    x: ArrayT,
    /,
    weight: ArrayT,
    bias: ArrayT | None = None,
    stride: Scalar = 1,
    padding: Scalar = 0,
    output_padding: Scalar = 0,
    groups: Length = 1,
    dilation: Scalar = 1,
) -> ArrayT:
    """Apply the transpose of `conv2d` to `x`, of shape ([N,] C, H, W). See `conv_transpose1d`."""
    return _transposed(2, x, weight, bias, stride, padding, output_padding, groups, dilation)


@op(dtypes=NUMERIC, samples=_samples(3))
def conv_transpose3d(
    x: ArrayT,
    /,
    weight: ArrayT,
    bias: ArrayT | None = None,
    stride: Scalar = 1,
    padding: Scalar = 0,
    output_padding: Scalar = 0,
    groups: Length = 1,
    dilation: Scalar = 1,
) -> ArrayT:
    """Apply the transpose of `conv3d` to `x`, of shape ([N,] C, D, H, W). See `conv_transpose1d`."""
    return _transposed(3, x, weight, bias, stride, padding, output_padding, groups, dilation)


def _transposed(
    rank: int,
    x: Any,
    weight: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    extra: Any,
    groups: Size,
    dilation: Any,
) -> Any:
    options = (
        per_axis("stride", stride, rank, 1),
        per_axis("padding", padding, rank, 0),
        per_axis("output_padding", extra, rank, 0),
        per_axis("dilation", dilation, rank, 1),
    )
    return batched_like(convolve_transposed(batched(x, rank), weight, bias, *options, groups), x)
