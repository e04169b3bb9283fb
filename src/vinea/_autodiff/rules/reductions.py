"""Reductions and running totals."""

from typing import Any

from vinea._autodiff.rules.movement import padded_along
from vinea._autodiff.rules.scattering import added_along
from vinea._autodiff.table import conjugate, constant, rule
from vinea._core.dtypes import int64
from vinea._core.spec import product
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import isnan, where
from vinea._ops.control import scan
from vinea._ops.creation import indices_up_to, zeros
from vinea._ops.reductions import accumulate
from vinea._ops.rules import reduced, replaced
from vinea._ops.shaping import along, moveaxis, permuted, with_shape
from vinea._ops.slicing import flip, narrow

constant(reductions.any, reductions.all, reductions.arg_extreme, reductions.argmax, reductions.argmin)


def _unreduced(y: Any, x: Any, axes: Any) -> Any:
    return with_shape(y, reduced(x, axes, True).shape)


@rule(reductions.sum)
def _sum(g: Any, y: Any, x: Any, axes: Any, *_options: Any) -> Any:
    return _unreduced(g, x, axes)


@rule(reductions.mean)
def _mean(g: Any, y: Any, x: Any, axes: Any, keepdims: bool) -> Any:
    return _unreduced(g, x, axes) / product([x.shape[axis] for axis in axes])


@rule(reductions.max, reductions.min)
def _extreme(g: Any, y: Any, x: Any, axes: Any, keepdims: bool) -> Any:
    """Ties share the gradient equally."""
    chosen = (x == _unreduced(y, x, axes)) | isnan(x)
    return where(chosen, _unreduced(g, x, axes) / reductions.sum(chosen, axis=axes, keepdims=True), 0)


def _shifted(products: Any, axis: int) -> Any:
    """Turn running products into those of the elements before each."""
    return narrow(padded_along(products, axis, 1, 0, value=1), axis, 0, products.shape[axis])


def product_of_others(x: Any, axis: int) -> Any:
    """Return for each element the product of the rest along an axis, without dividing: it may be zero."""
    after = flip(_shifted(accumulate(flip(x, axis=axis), axis, "multiply"), axis), axis=axis)
    return _shifted(accumulate(x, axis, "multiply"), axis) * after


@rule(reductions.prod)
def _prod(g: Any, y: Any, x: Any, axes: Any, *_options: Any) -> Any:
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    order = [*kept, *axes]
    moved = permuted(x, order)
    rows = with_shape(moved, (*moved.shape[: len(kept)], product(moved.shape[len(kept) :])))
    others = with_shape(product_of_others(rows, len(kept)), moved.shape)
    return _unreduced(g, x, axes) * conjugate(permuted(others, [order.index(at) for at in range(x.ndim)]))


@rule(accumulate)
def _accumulate(g: Any, y: Any, x: Any, axis: int, mode: str) -> Any:
    if mode == "add":
        return flip(accumulate(flip(g, axis=axis), axis, "add"), axis=axis)
    if mode == "multiply":
        return conjugate(_shifted(y, axis)) * _discounted(g, _later(conjugate(x), axis, 1), axis)
    # Of equal values the latest gets the gradient.
    places = along(indices_up_to(x.shape[axis]), axis, x.ndim)
    sources = accumulate(where((x == y) | isnan(x), places, 0), axis, "max")
    return added_along(g, cast(sources, int64), x.shape, axis, x.size)


def _later(x: Any, axis: int, steps: int) -> Any:
    return narrow(padded_along(x, axis, 0, steps), axis, steps, steps + x.shape[axis])


def _discounted(terms: Any, factors: Any, axis: int) -> Any:
    """Solve `r[i] = terms[i] + factors[i] * r[i + 1]` along an axis."""
    size = terms.shape[axis]
    if not isinstance(size, int):
        rows = (moveaxis(terms, axis, 0), moveaxis(factors, axis, 0))
        start = zeros(replaced(terms.shape, axis), dtype=terms.dtype)
        _, totals = scan(lambda total, row: (row[0] + row[1] * total,) * 2, start, rows, reverse=True)
        return moveaxis(totals, 0, axis)
    # Each round doubles the number of terms that every element has taken in.
    reach = 1
    while reach < size:
        terms = terms + factors * _later(terms, axis, reach)
        factors = factors * _later(factors, axis, reach)
        reach *= 2
    return terms
