"""Quantisation that a model simulates in ordinary tensors. PyTorch's own quantised tensors are refused."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.torch.rows.promotion import converted, promoted
from vinea._importers.torch.rows.table import row
from vinea._importers.torch.rows.views import axis_of
from vinea._ops import rounding
from vinea._ops.arithmetic import clip
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.gradients import stop_gradient
from vinea._ops.shaping import along, with_shape


def _snapped(x: Any, scale: Any, zero: Any, low: int, high: int) -> Any:
    """Return the values on the grid, and where they were within it. There the gradient passes straight through."""
    wide = dtypes.promote(x.dtype, dtypes.float32)
    is_whole = zero.dtype in dtypes.INTEGRAL
    # PyTorch multiplies by a reciprocal in float32, which decides the ties.
    inverse = 1 / converted(scale, dtypes.float32)
    values, scale, inverse, zero = promoted(x, cast(scale, dtypes.float32), inverse, zero, dtype=wide)
    levels = rounding.round(values * inverse) + zero if is_whole else rounding.round(values * inverse + zero)
    is_inside = (levels >= low) & (levels <= high)
    snapped = stop_gradient((where(levels >= low, clip(levels, max=high), low) - zero) * scale)
    return cast(snapped + where(is_inside, values - stop_gradient(values), 0), x.dtype), is_inside


@row("fake_quantize_per_tensor_affine_cachemask")
def per_tensor(x: Any, scale: Any, zero: Any, low: int, high: int) -> Any:
    zero = converted(zero, dtypes.int32)
    return _snapped(x, with_shape(converted(scale, dtypes.float32), ()), with_shape(zero, ()), low, high)


@row("fake_quantize_per_channel_affine_cachemask")
def per_channel(x: Any, scale: Any, zero: Any, dim: int, low: int, high: int) -> Any:
    scale, zero = [along(item, axis_of(x, dim), x.ndim) for item in (scale, zero)]
    return _snapped(x, scale, zero, low, high)


row("fake_quantize_per_tensor_affine")(lambda *args: per_tensor(*args)[0])
row("fake_quantize_per_channel_affine")(lambda *args: per_channel(*args)[0])
