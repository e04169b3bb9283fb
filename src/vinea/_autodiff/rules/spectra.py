"""Eigenvalues and singular values, and their vectors."""

from typing import Any

from vinea._autodiff.rules.linalg import or_zeros, require_unused
from vinea._autodiff.table import conjugate, rule
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import real_part
from vinea._ops.linalg.matrices import adjoint, height, identity_like
from vinea._ops.linalg.primitives import (
    general_solution,
    general_spectrum,
    hermitian_spectrum,
    singular_factors,
)
from vinea._ops.reductions import sum
from vinea._ops.shaping import expand_dims
from vinea._ops.slicing import narrow
from vinea._shapes import proved


def _row(values: Any) -> Any:
    return expand_dims(values, -2)


def _column(values: Any) -> Any:
    return expand_dims(values, -1)


def _over(x: Any, gaps: Any) -> Any:
    """Divide. Where values repeat, only a result that depends on the choice of their vectors is not finite."""
    return x / where((gaps == 0) & (x == 0), 1, gaps)


def _off_diagonal(x: Any, gaps: Any) -> Any:
    return _over(where(height(x) == 0, 0, x), gaps)


@rule(hermitian_spectrum)
def _hermitian(g: Any, y: Any, x: Any, with_vectors: bool) -> Any:
    values, vectors = y if with_vectors else hermitian_spectrum(x, True)
    scaled = vectors * _row(or_zeros(g[0], values))
    if with_vectors and g[1] is not None:
        inner = adjoint(vectors) @ g[1]
        scaled = scaled + vectors @ _off_diagonal(
            (inner - adjoint(inner)) * 0.5, _row(values) - _column(values)
        )
    return scaled @ adjoint(vectors)


@rule(general_spectrum)
def _general(g: Any, y: Any, x: Any, with_vectors: bool) -> Any:
    values, vectors = y if with_vectors else general_spectrum(x, True)
    inner = identity_like(vectors) * _row(or_zeros(g[0], values))
    if with_vectors and g[1] is not None:
        projected = adjoint(vectors) @ g[1]
        # The vectors keep their length of 1.
        lengths = real_part(sum(conjugate(vectors) * g[1], axis=-2, keepdims=True))
        projected = projected - adjoint(vectors) @ (vectors * lengths)
        inner = inner + _off_diagonal(projected, conjugate(_row(values) - _column(values)))
    return general_solution(adjoint(vectors), inner @ adjoint(vectors))[0]


@rule(singular_factors)
def _singular(g: Any, y: Any, x: Any, mode: str) -> Any:
    values, left, right = singular_factors(x, "reduced") if mode == "values" else y
    count, last = values.shape[-1], x.ndim - 1
    of_left, of_right = g[1:] or (None, None)
    if mode == "complete":
        left, of_left = _reduced(left, of_left, last, count)
        right, of_right = _reduced(right, of_right, last - 1, count)
    total = (left * _row(or_zeros(g[0], values))) @ right
    if of_left is None and of_right is None:
        return total
    of_left, of_right = or_zeros(of_left, left), or_zeros(of_right, right)
    on_left, on_right = adjoint(left) @ of_left, right @ adjoint(of_right)
    turn_left, turn_right = on_left - adjoint(on_left), on_right - adjoint(on_right)
    row, column = _row(values), _column(values)
    inner = (
        _off_diagonal(turn_left + turn_right, row - column) + _over(turn_left - turn_right, row + column)
    ) * 0.5
    total = total + left @ inner @ right
    # What lies outside the span of the vectors, which is nothing on the shorter side.
    if not proved(x.shape[-2] <= x.shape[-1]):
        total = total + _over(of_left - left @ on_left, row) @ right
    if not proved(x.shape[-1] <= x.shape[-2]):
        total = total + left @ _over(of_right - adjoint(on_right) @ right, column)
    return total


def _reduced(vectors: Any, g: Any, axis: int, count: Any) -> tuple[Any, Any]:
    if g is not None:
        require_unused(narrow(g, axis, count, g.shape[axis]), "the extra vectors of a full SVD")
    return narrow(vectors, axis, 0, count), None if g is None else narrow(g, axis, 0, count)
