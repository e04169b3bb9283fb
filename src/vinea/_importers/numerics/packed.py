"""LU and QR factors in LAPACK's packed forms."""

from typing import Any

from vinea._core import dtypes
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import signbit, where
from vinea._ops.complex_numbers import conj, real
from vinea._ops.control import scan
from vinea._ops.creation import full, indices_up_to
from vinea._ops.gathering import gather
from vinea._ops.linalg.matrices import (
    adjoint,
    largest,
)
from vinea._ops.linalg.solving import triangle
from vinea._ops.rules import is_empty
from vinea._ops.shaping import along, expand_dims, moveaxis, stretched
from vinea._ops.slicing import narrow
from vinea._ops.transcendental import sqrt
from vinea._shapes import sym_min


def _total(x: Any) -> Any:
    return reductions.sum(x, axis=-1, keepdims=True)


def swapped(order: Any, first: Any, second: Any) -> Any:
    is_first, is_second = [indices_up_to(order.shape[-1]) == place for place in (first, second)]
    return where(
        is_first,
        _total(where(is_second, order, 0)),
        where(is_second, _total(where(is_first, order, 0)), order),
    )


def pivots_of(permutation: Any, count: Any) -> Any:
    """Return the row, counted from 1, that each step of the elimination swapped with its own."""
    places = indices_up_to(permutation.shape[-1])
    sources = reductions.sum(where(permutation == 1, along(places, 0, 2), 0), axis=-2)

    def step(order: Any, number: Any) -> Any:
        pivot = _total(where(order == gather(sources, expand_dims(number, 0), order.ndim - 1), places, 0))
        return swapped(order, number, pivot), pivot[..., 0] + 1

    if is_empty(indices_up_to(count)):
        return full((*sources.shape[:-1], 0), 0, dtype=dtypes.int32)
    return cast(
        moveaxis(scan(step, stretched(places, sources.shape), indices_up_to(count))[1], 0, -1), dtypes.int32
    )


def _conjugate(x: Any) -> Any:
    return conj(x) if x.dtype in dtypes.COMPLEX else x


def _reflected(x: Any, vector: Any, scale: Any) -> Any:
    column = expand_dims(vector, -1)
    return x - expand_dims(scale, -1) * column * (adjoint(column) @ x)


def geqrf(x: Any) -> Any:
    down, across, count = indices_up_to(x.shape[-2]), indices_up_to(x.shape[-1]), sym_min(*x.shape[-2:])

    def step(packed: Any, number: Any) -> Any:
        column = gather(packed, number, x.ndim - 1)
        head, tail = _total(where(down == number, column, 0)), where(down > number, column, 0)
        sizes = abs(where(down >= number, column, 0))
        peak = expand_dims(largest(sizes, (x.ndim - 2,)), -1)
        length = peak * sqrt(_total((sizes / peak) ** 2))
        is_done = reductions.all(tail == 0, axis=-1, keepdims=True) & (head == _conjugate(head))
        top = where(
            is_done,
            head,
            where(signbit(real(head) if head.dtype in dtypes.COMPLEX else head), length, -length),
        )
        scale, tail = where(is_done, 0, (top - head) / top), where(is_done, 0, tail / (head - top))
        rest = _reflected(packed, where(down == number, 1, tail), _conjugate(scale))
        column = expand_dims(where(down < number, column, where(down == number, top, tail)), -1)
        return where(across > number, rest, where(across == number, column, packed)), scale[..., 0]

    if is_empty(x):
        return x, full((*x.shape[:-2], count), 0, dtype=x.dtype)
    packed, scales = scan(step, x, indices_up_to(count))
    return packed, moveaxis(scales, 0, -1)


def ormqr(packed: Any, scales: Any, x: Any, left: bool, transpose: bool) -> Any:
    if not left:
        return adjoint(ormqr(packed, scales, adjoint(x), True, not transpose))
    vectors = triangle(narrow(packed, packed.ndim - 1, 0, scales.shape[-1]), False, True)
    steps = (
        moveaxis(vectors, -1, 0),
        expand_dims(moveaxis(_conjugate(scales) if transpose else scales, -1, 0), -1),
    )
    return scan(lambda x, step: (_reflected(x, *step), None), x, steps, reverse=not transpose)[0]
