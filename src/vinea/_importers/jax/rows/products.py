"""General matrix products and convolutions."""

from collections.abc import Sequence
from typing import Any

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.jax.rows.movement import padded
from vinea._importers.jax.rows.table import row
from vinea._ops.casting import cast
from vinea._ops.creation import full
from vinea._ops.nn.convolution import convolve
from vinea._ops.shaping import moveaxis, permuted, with_shape
from vinea.errors import UnsupportedError


def _widened(x: Any, y: Any, result_dtype: Any) -> tuple[Any, Any]:
    """JAX accumulates in the result's dtype, where that is the wider one."""
    dtype = dtypes.promote(dtypes.promote(x.dtype, y.dtype), result_dtype)
    dtype = dtypes.int32 if dtype is dtypes.bool_ else dtype
    return cast(x, dtype), cast(y, dtype)


def _sizes(x: Any, axes: Sequence[int]) -> list[Any]:
    return [x.shape[axis] for axis in axes]


@row("dot_general", ignoring="preferred_element_type")
def dot_general(x: Any, y: Any, *, dimension_numbers: Any, result_dtype: Any) -> Any:
    (x_summed, y_summed), (x_batch, y_batch) = dimension_numbers
    x, y = _widened(x, y, result_dtype)
    x_free = [axis for axis in range(x.ndim) if axis not in (*x_summed, *x_batch)]
    y_free = [axis for axis in range(y.ndim) if axis not in (*y_summed, *y_batch)]
    batch, down, across = _sizes(x, x_batch), _sizes(x, x_free), _sizes(y, y_free)
    inner = product(_sizes(x, x_summed))
    left = with_shape(permuted(x, [*x_batch, *x_free, *x_summed]), (*batch, product(down), inner))
    right = with_shape(permuted(y, [*y_batch, *y_summed, *y_free]), (*batch, inner, product(across)))
    return cast(
        with_shape(left @ right if x_summed else left * right, (*batch, *down, *across)), result_dtype
    )


def is_plain_padding(padding: Sequence[Sequence[Any]]) -> bool:
    """Say whether a kernel can do this padding itself."""
    return all(isinstance(width, int) and width >= 0 for pair in padding for width in pair)


@row("conv_general_dilated", ignoring="preferred_element_type")
def convolution(
    x: Any,
    weight: Any,
    *,
    window_strides: Any,
    padding: Any,
    lhs_dilation: Any,
    rhs_dilation: Any,
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    result_dtype: Any,
) -> Any:
    if not 3 <= x.ndim <= 5:
        raise UnsupportedError(f"'conv_general_dilated' converts with 1 to 3 spatial axes, not {x.ndim - 2}")
    # Each names the batch or the filters, then the channels, then the spatial axes.
    given, filters, wanted = dimension_numbers
    x, weight = _widened(x, weight, result_dtype)
    if any(gap != 1 for gap in lhs_dilation) or not is_plain_padding(padding):
        margins = {
            axis: (*pair, gap - 1) for axis, pair, gap in zip(given[2:], padding, lhs_dilation, strict=True)
        }
        config = [margins.get(axis, (0, 0, 0)) for axis in range(x.ndim)]
        x, padding = padded(x, full((), 0, dtype=x.dtype), padding_config=config), ((0, 0),) * len(padding)
    is_last = given[1] == x.ndim - 1 and batch_group_count == 1
    if is_last:
        given, wanted = [(spec[0], *spec[2:], spec[1]) for spec in (given, wanted)]
        filters = (*filters[2:], filters[1], filters[0])
    x, weight = permuted(x, given), permuted(weight, filters)
    if batch_group_count > 1:
        count, channels, *spatial = x.shape
        grouped = with_shape(x, (batch_group_count, count // batch_group_count, channels, *spatial))
        x = with_shape(
            moveaxis(grouped, 0, 1), (count // batch_group_count, batch_group_count * channels, *spatial)
        )
    groups = feature_group_count * batch_group_count
    result = convolve(x, weight, None, window_strides, padding, rhs_dilation, groups, is_last)
    return cast(permuted(result, [wanted.index(axis) for axis in range(x.ndim)]), result_dtype)
