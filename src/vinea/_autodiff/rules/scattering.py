"""Gathers and scatters, which are each other's derivative."""

from typing import Any

from vinea._autodiff.table import conjugate, rule
from vinea._core.dtypes import int64
from vinea._ops import gathering
from vinea._ops.casting import cast
from vinea._ops.comparison import isnan, where
from vinea._ops.creation import indices_up_to, zeros, zeros_like
from vinea._ops.gathering import flat_positions, gather, scatter
from vinea._ops.rules import replaced
from vinea._ops.shaping import along, flat, permuted, with_shape


def added_at(rows: Any, indices: Any, count: Any) -> Any:
    """Return `count` rows, each the sum of those of `rows` that have its index."""
    return scatter(zeros((count, *rows.shape[1:]), dtype=rows.dtype), indices, rows, "add")


def added_along(g: Any, indices: Any, shape: Any, axis: int, size: Any) -> Any:
    """Undo `gather_along` from an array of this shape and size."""
    return with_shape(added_at(flat(g), flat(flat_positions(shape, indices, axis)), size), shape)


@rule(gathering.gather)
def _gather(g: Any, y: Any, x: Any, indices: Any, axis: int) -> Any:
    order = [axis, *[other for other in range(x.ndim) if other != axis]]
    rows = permuted(with_shape(g, replaced(x.shape, axis, indices.size)), order)
    totals = added_at(rows, flat(indices), x.shape[axis])
    return permuted(totals, [order.index(other) for other in range(x.ndim)]), None


@rule(gathering.gather_along)
def _gather_along(g: Any, y: Any, x: Any, indices: Any, axis: int) -> Any:
    return added_along(g, indices, x.shape, axis, x.size), None


@rule(gathering.scatter)
def _scatter(g: Any, y: Any, x: Any, indices: Any, updates: Any, mode: str) -> Any:
    if mode == "add":
        return g, None, lambda: gather(g, indices, 0)
    if mode == "set":
        return lambda: scatter(g, indices, zeros_like(updates), "set"), None, lambda: _kept(g, indices)
    of_x, of_updates = (_multiplied if mode == "multiply" else _extreme)(g, y, x, indices, updates)
    return of_x, None, of_updates


def _kept(g: Any, indices: Any) -> Any:
    """Of the updates with one index, only the last reaches the result."""
    order = indices_up_to(indices.shape[0])
    last = scatter(zeros(g.shape[:1], dtype=int64), indices, order, "set")
    return where(along(gather(last, indices, 0) == order, 0, g.ndim), gather(g, indices, 0), 0)


def _extreme(g: Any, y: Any, x: Any, indices: Any, updates: Any) -> tuple[Any, Any]:
    own, others = (x == y) | isnan(x), (updates == gather(y, indices, 0)) | isnan(updates)
    share = g / scatter(cast(own, int64), indices, cast(others, int64), "add")
    return where(own, share, 0), where(others, gather(share, indices, 0), 0)


def _multiplied(g: Any, y: Any, x: Any, indices: Any, updates: Any) -> tuple[Any, Any]:
    """Each factor gets the product of the others. Zeros are counted apart, since they cannot be divided out."""
    parts = [(where(a == 0, 1, a), cast(a == 0, int64), where(a == 0, a, 0)) for a in (x, updates)]
    modes = ("multiply", "add", "add")
    totals = [scatter(own, indices, new, mode) for own, new, mode in zip(*parts, modes, strict=True)]

    def others(whole: Any, own: Any) -> Any:
        count = whole[1] - own[1]
        # The sum of the other zeros is zero, and has the right derivative if there is just one.
        return conjugate(whole[0] / own[0] * where(count == 0, 1, where(count == 1, whole[2] - own[2], 0)))

    picked = [gather(total, indices, 0) for total in totals]
    return g * others(totals, parts[0]), gather(g, indices, 0) * others(picked, parts[1])
