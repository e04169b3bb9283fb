"""Reductions over sliding windows."""

from functools import partial
from typing import Any, NamedTuple

from vinea._core import dtypes
from vinea._core.spec import product
from vinea._importers.jax.rows.movement import padded
from vinea._importers.jax.rows.products import is_plain_padding
from vinea._importers.jax.rows.reductions import folded, limits_of
from vinea._importers.jax.rows.table import Body, row, rows
from vinea._ops import reductions
from vinea._ops.comparison import where
from vinea._ops.creation import full, indices_up_to, zeros
from vinea._ops.gathering import gather_along, scatter
from vinea._ops.nn.pooling import largest_in, lowest, window_max, window_sum
from vinea._ops.shaping import flat, with_shape
from vinea._ops.slicing import narrow, sliding_windows
from vinea._shapes import same_size
from vinea.errors import UnsupportedError


class _Windows(NamedTuple):
    """Each field has an entry for every axis."""

    size: Any
    stride: Any
    padding: Any
    dilation: Any
    spacing: Any

    def moves(self, axis: int) -> bool:
        numbers = (self.size[axis], self.stride[axis], self.spacing[axis])
        return not all([*[same_size(n, 1) for n in numbers], *[same_size(n, 0) for n in self.padding[axis]]])

    def cut(self, x: Any, filler: Any) -> Any:
        """Return the windows of `x`, each flattened along a new last axis."""
        rank = x.ndim
        x = padded(
            x,
            filler,
            padding_config=[(*pair, gap - 1) for pair, gap in zip(self.padding, self.spacing, strict=True)],
        )
        for axis in filter(self.moves, range(rank)):
            x = sliding_windows(x, axis, self.size[axis], self.stride[axis], self.dilation[axis])
        return with_shape(x, (*x.shape[:rank], product(x.shape[rank:])))

    def as_pooling(self) -> tuple[Any, ...] | None:
        """Return the options of Vinea's pooling ops, if these are the windows of a batch with channels."""
        rank = len(self.size)
        is_plain = is_plain_padding(self.padding) and all(
            isinstance(n, int) for n in (*self.size, *self.stride)
        )
        if not (is_plain and 3 <= rank <= 5 and set(self.spacing) == {1}) or self.moves(0):
            return None
        is_last = not self.moves(rank - 1)
        if not is_last and self.moves(1):
            return None
        return (*[field[1:-1] if is_last else field[2:] for field in self[:4]], is_last)


def _reduced(
    how: str,
    x: Any,
    *,
    window_dimensions: Any,
    window_strides: Any,
    padding: Any,
    window_dilation: Any,
    base_dilation: Any,
) -> Any:
    windows = _Windows(window_dimensions, window_strides, padding, window_dilation, base_dilation)
    options = windows.as_pooling()
    if options is not None and x.dtype in dtypes.REAL_FLOATING:
        return (
            -window_max(-x, *options)
            if how == "min"
            else (window_sum if how == "sum" else window_max)(x, *options)
        )
    if how == "sum":
        return reductions.sum(windows.cut(x, full((), 0, dtype=x.dtype)), axis=-1, dtype=x.dtype)
    low, high = limits_of(x.dtype)
    cut = windows.cut(x, full((), low if how == "max" else high, dtype=x.dtype))
    if how == "max":
        return largest_in(cut, 1)
    return gather_along(cut, reductions.argmin(cut, axis=-1, keepdims=True), -1)[..., 0]


@row("reduce_window", ignoring="consts")
def reduce_window(
    *operands: Any,
    jaxpr: Body,
    window_dimensions: Any,
    window_strides: Any,
    padding: Any,
    window_dilation: Any,
    base_dilation: Any,
) -> Any:
    windows = _Windows(window_dimensions, window_strides, padding, window_dilation, base_dilation)
    arrays, starts = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    cuts = [windows.cut(x, start) for x, start in zip(arrays, starts, strict=True)]
    return folded(jaxpr.mapped, cuts, starts, [arrays[0].ndim])


@row("select_and_scatter_add")
def pooling_gradient(
    gradient: Any, x: Any, *, select_prim: Any, window_dimensions: Any, window_strides: Any, padding: Any
) -> Any:
    """Add each window's gradient at the place of its first largest or smallest value."""
    if select_prim.name not in ("ge", "le"):
        raise UnsupportedError(
            f"'select_and_scatter_add' has no conversion that selects by {select_prim.name}"
        )
    windows = _Windows(window_dimensions, window_strides, padding, (1,) * x.ndim, (1,) * x.ndim)
    values = windows.cut(x if select_prim.name == "ge" else -x, full((), lowest(x.dtype), dtype=x.dtype))
    places = windows.cut(with_shape(indices_up_to(x.size), x.shape), full((), -1, dtype=dtypes.int64))
    chosen = flat(gather_along(places, reductions.argmax(values, axis=-1, keepdims=True), -1))
    # Padding that wins goes to a spare place.
    totals = scatter(
        zeros((x.size + 1,), dtype=x.dtype), where(chosen < 0, x.size, chosen), flat(gradient), "add"
    )
    return with_shape(narrow(totals, 0, 0, x.size), x.shape)


rows({f"reduce_window_{how}": partial(_reduced, how) for how in ("sum", "max", "min")})
