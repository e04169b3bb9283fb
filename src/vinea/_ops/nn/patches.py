"""Moving patches of an image between its spatial axes and its channels."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import ALL, NUMERIC
from vinea._core.parameters import ArrayT, Length, Scalar
from vinea._core.samples import Random, Sample
from vinea._core.spec import product, show_shape
from vinea._ops.creation import indices_up_to, zeros
from vinea._ops.gathering import scatter
from vinea._ops.nn.spatial import Pairs, Sizes, batched, per_axis, window_counts, windows_of
from vinea._ops.rules import require_rank
from vinea._ops.shaping import flat, permuted, with_shape
from vinea._ops.slicing import narrow
from vinea._shapes import Size, require
from vinea.errors import ArgumentError, ShapeError


@op(
    name="unfold_patches",
    dtypes=ALL,
    samples=[
        Sample(Random((2, 3, 5, 6)), (2, 3)),
        Sample(Random((3, 5, 6)), 2, (2, 1), (1, 2), (1, 3)),
        Sample(Random((0, 3, 5, 6)), 2, stride=2),
        Sample(Random((2, 3, 5, 6)), 6).raises(ShapeError),
        Sample(Random((5, 6)), 2).raises(ShapeError),
    ],
)
def unfold(
    x: ArrayT, /, kernel_size: Scalar, dilation: Scalar = 1, padding: Scalar = 0, stride: Scalar = 1
) -> ArrayT:
    """Turn each window of `x`, of shape ([N,] C, H, W), into a column: ([N,] C * window's area, windows).

    >>> vn.nn.unfold(vn.asarray([[[1, 2, 3], [4, 5, 6]]]), 2).tolist()
    [[1, 2], [2, 3], [4, 5], [5, 6]]
    """
    windows = windows_of(batched(x, 2), range(2, 4), *_window(kernel_size, stride, padding, dilation), 0)
    shape = (*x.shape[:-3], x.shape[-3] * product(windows.shape[4:]), product(windows.shape[2:4]))
    return with_shape(permuted(windows, (0, 1, 4, 5, 2, 3)), shape)


@op(
    name="fold_patches",
    dtypes=NUMERIC,
    widens_half=True,
    samples=[
        Sample(Random((2, 12, 16)), (5, 6), (2, 3)),
        Sample(Random((8, 15)), (5, 6), 2, (2, 1), (1, 2), (1, 3)),
        Sample(Random((0, 4, 4)), 5, 2, stride=2),
        Sample(Random((2, 12, 15)), (5, 6), (2, 3)).raises(ShapeError),
        Sample(Random((2, 11, 16)), (5, 6), (2, 3)).raises(ShapeError),
    ],
)
def fold(
    x: ArrayT,
    /,
    output_size: Scalar,
    kernel_size: Scalar,
    dilation: Scalar = 1,
    padding: Scalar = 0,
    stride: Scalar = 1,
) -> ArrayT:
    """Put the columns that `unfold` makes back into an image of `output_size`, adding where they overlap."""
    require_rank("x", x, 2, 3)
    sizes = per_axis("output_size", output_size, 2, 1)
    size, stride, padding, dilation = _window(kernel_size, stride, padding, dilation)
    counts, area = window_counts(sizes, size, stride, padding, dilation), product(size)
    require(x.shape[-2] % area == 0, lambda: f"columns of {x.shape[-2]} do not hold whole windows of {area}")
    require(
        (counts[0] >= 1) & (counts[1] >= 1) & (x.shape[-1] == product(counts)),
        lambda: f"{show_shape(counts)} windows fit {show_shape(sizes)}, but x has {x.shape[-1]} columns",
    )
    leading = (*x.shape[:-2], x.shape[-2] // area)
    planes = product(leading)
    height, width = [length + before + after for length, (before, after) in zip(sizes, padding, strict=True)]
    rows, columns = [_positions(*options) for options in zip(size, counts, stride, dilation, strict=True)]
    places = with_shape(rows * width, (size[0], 1, counts[0], 1)) + with_shape(
        columns, (size[1], 1, counts[1])
    )
    values = permuted(with_shape(x, (planes, places.size)), (1, 0))
    totals = scatter(zeros((height * width, planes), dtype=x.dtype), flat(places), values, "add")
    result = with_shape(permuted(totals, (1, 0)), (*leading, height, width))
    for axis, length, (before, _) in zip((-2, -1), sizes, padding, strict=True):
        result = narrow(result, axis, before, before + length)
    return result


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((2, 8, 3, 2)), 2),
        Sample(Random((9, 1, 2)), 3),
        Sample(Random((2, 1, 4, 2, 2)), 2),
        Sample(Random((2, 6, 3, 2)), 2).raises(ShapeError),
        Sample(Random((2, 8, 3, 2)), 0).raises(ArgumentError),
    ],
)
def pixel_shuffle(x: ArrayT, /, upscale_factor: Length) -> ArrayT:
    """Rearrange (..., C * r * r, H, W) as (..., C, H * r, W * r), where `r` is the factor.

    >>> vn.nn.pixel_shuffle(vn.reshape(vn.arange(4), (4, 1, 1)), 2).tolist()
    [[[0, 1], [2, 3]]]
    """
    require_rank("x", x, 3)
    (factor,) = per_axis("upscale_factor", upscale_factor, 1, 1)
    *leading, channels, height, width = x.shape
    require(
        channels % (factor * factor) == 0, lambda: f"{channels} channels do not divide by {factor} squared"
    )
    kept = channels // (factor * factor)
    blocks = with_shape(x, (product(leading) * kept, factor, factor, height, width))
    return with_shape(permuted(blocks, (0, 3, 1, 4, 2)), (*leading, kept, height * factor, width * factor))


@op(
    dtypes=ALL,
    samples=[
        Sample(Random((2, 3, 4, 6)), 2),
        Sample(Random((2, 3, 6)), 3),
        Sample(Random((2, 1, 2, 2, 4)), 2),
        Sample(Random((2, 3, 4, 5)), 2).raises(ShapeError),
    ],
)
def pixel_unshuffle(x: ArrayT, /, downscale_factor: Length) -> ArrayT:
    """Undo `pixel_shuffle`: rearrange (..., C, H * r, W * r) as (..., C * r * r, H, W)."""
    require_rank("x", x, 3)
    (factor,) = per_axis("downscale_factor", downscale_factor, 1, 1)
    *leading, channels, height, width = x.shape
    require(
        (height % factor == 0) & (width % factor == 0),
        lambda: f"a height of {height} and a width of {width} do not both divide by {factor}",
    )
    rows, columns = height // factor, width // factor
    blocks = with_shape(x, (product(leading) * channels, rows, factor, columns, factor))
    return with_shape(
        permuted(blocks, (0, 2, 4, 1, 3)), (*leading, channels * factor * factor, rows, columns)
    )


def _window(kernel_size: Any, stride: Any, padding: Any, dilation: Any) -> tuple[Sizes, Sizes, Pairs, Sizes]:
    pairs = tuple([(width, width) for width in per_axis("padding", padding, 2, 0)])
    size = per_axis("kernel_size", kernel_size, 2, 1)
    return size, per_axis("stride", stride, 2, 1), pairs, per_axis("dilation", dilation, 2, 1)


def _positions(width: Size, count: Size, step: Size, gap: Size) -> Any:
    """Return where each element of a window lies, with a column for each window."""
    return with_shape(indices_up_to(width) * gap, (width, 1)) + indices_up_to(count) * step
