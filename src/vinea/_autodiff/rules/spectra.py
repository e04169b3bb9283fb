"""Eigenvalues and singular values, their vectors, and the pseudo-inverse."""

from typing import Any

from vinea._autodiff.rules.linalg import or_zeros, require_unused
from vinea._autodiff.table import conjugate, expansion, rule
from vinea._core.dtypes import COMPLEX
from vinea._ops.arithmetic import abs, square
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import imag_part, real_part
from vinea._ops.gradients import stop_gradient
from vinea._ops.linalg.least_squares import least_squares, pseudo_inverse, significant
from vinea._ops.linalg.matrices import adjoint, height, identity_like, or_nan, screened
from vinea._ops.linalg.primitives import (
    general_solution,
    general_spectrum,
    hermitian_spectrum,
    singular_factors,
)
from vinea._ops.linalg.solving import as_columns
from vinea._ops.linalg.spectra import svdvals
from vinea._ops.reductions import sum
from vinea._ops.shaping import expand_dims, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import proved

# Far above rounding, and of the order that PyTorch allows.
_PHASE_TOLERANCE = 1e-2


def _row(values: Any) -> Any:
    return expand_dims(values, -2)


def _column(values: Any) -> Any:
    return expand_dims(values, -1)


def _off_diagonal(x: Any, gaps: Any) -> Any:
    """Divide off the diagonal. Where values repeat that gives NaN, since no finite answer is sure to be right."""
    on = height(x) == 0
    return where(on, 0, x) / where(on, 1, gaps)


def _require_any_phase(products: Any, what: str) -> None:
    """Refuse a gradient that would turn the phase of a complex vector, since the decomposition does not fix it.

    Each column of `products` has the conjugate of a vector times its gradient.
    """
    turn, size = abs(imag_part(sum(products, axis=-2))), sum(abs(products), axis=-2)
    message = (
        f"the result depends on the phases of complex {what}, which are arbitrary and have no gradient",
    )
    refuse_where(turn > _PHASE_TOLERANCE * (1 + size), "linalg", message)


@rule(hermitian_spectrum, refuses=True)
def _hermitian(g: Any, y: Any, x: Any, with_vectors: bool) -> Any:
    values, vectors = y if with_vectors else hermitian_spectrum(x, True)
    scaled = vectors * _row(or_zeros(g[0], values))
    if with_vectors and g[1] is not None:
        if x.dtype in COMPLEX:
            _require_any_phase(conjugate(vectors) * g[1], "eigenvectors")
        inner = adjoint(vectors) @ g[1]
        scaled = scaled + vectors @ _off_diagonal(
            (inner - adjoint(inner)) * 0.5, _row(values) - _column(values)
        )
    return scaled @ adjoint(vectors)


@rule(general_spectrum, refuses=True)
def _general(g: Any, y: Any, x: Any, with_vectors: bool) -> Any:
    values, vectors = y if with_vectors else general_spectrum(x, True)
    inner = identity_like(vectors) * _row(or_zeros(g[0], values))
    if with_vectors and g[1] is not None:
        projected, products = adjoint(vectors) @ g[1], conjugate(vectors) * g[1]
        # A real matrix keeps the vectors of its real values real.
        turning = products if x.dtype in COMPLEX else where(_row(imag_part(values) == 0), 0, products)
        _require_any_phase(turning, "eigenvectors")
        # The vectors keep their length of 1.
        lengths = real_part(sum(products, axis=-2, keepdims=True))
        projected = projected - adjoint(vectors) @ (vectors * lengths)
        inner = inner + _off_diagonal(projected, conjugate(_row(values) - _column(values)))
    return general_solution(adjoint(vectors), inner @ adjoint(vectors))[0]


@rule(singular_factors, refuses=True)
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
    if x.dtype in COMPLEX:
        products = [conjugate(left) * of_left, right.mT * adjoint(of_right)]
        _require_any_phase(concatenate(products, last - 1), "singular vectors")
    on_left, on_right = adjoint(left) @ of_left, right @ adjoint(of_right)
    turn_left, turn_right = on_left - adjoint(on_left), on_right - adjoint(on_right)
    row, column = _row(values), _column(values)
    # The diagonal of this part is imaginary: it turns the phases of a pair of vectors.
    apart = turn_left - turn_right
    apart = apart / (row + column) if x.dtype in COMPLEX else _off_diagonal(apart, row + column)
    inner = (_off_diagonal(turn_left + turn_right, row - column) + apart) * 0.5
    total = total + left @ inner @ right
    # What lies outside the span of the vectors, which is nothing on the shorter side.
    if not proved(x.shape[-2] <= x.shape[-1]):
        total = total + ((of_left - left @ on_left) / row) @ right
    if not proved(x.shape[-1] <= x.shape[-2]):
        total = total + left @ ((of_right - adjoint(on_right) @ right) / column)
    return total


def _reduced(vectors: Any, g: Any, axis: int, count: Any) -> tuple[Any, Any]:
    if g is not None:
        require_unused(narrow(g, axis, count, g.shape[axis]), "the extra vectors of a full SVD")
    return narrow(vectors, axis, 0, count), None if g is None else narrow(g, axis, 0, count)


@rule(pseudo_inverse)
def _pseudo_inverse(g: Any, y: Any, x: Any, rtols: Any, rtol: Any) -> Any:
    """By its body the gradient would pass through the singular vectors, and be NaN where values repeat."""
    matrices, finite = screened(x)
    values, left, right = singular_factors(matrices, "reduced")
    kept = significant(x, values, rtols, rtol)
    inverses = where(kept, 1 / where(kept, values, 1), 0)
    row, column, mixed = _row(inverses), _column(inverses), _row(kept) != _column(kept)
    # The divided differences of the inverses, which only for a kept and a dropped value need a division.
    stretch = where(mixed, (row - column) / where(mixed, _row(values) - _column(values), 1), -row * column)
    turn = where(mixed, (row + column) / where(mixed, _row(values) + _column(values), 1), row * column)
    on_left, on_right = adjoint(g @ left), adjoint(right @ g)
    inner = on_left @ adjoint(right)
    within = ((inner + adjoint(inner)) * stretch + (inner - adjoint(inner)) * turn) * 0.5
    total = (left @ within + (on_right - left @ inner) * (row * row)) @ right
    return or_nan(finite, total + left @ ((on_left - inner @ right) * (column * column))), None


@expansion(least_squares)
def _least_squares(x1: Any, x2: Any, rtols: Any, rtol: Any) -> Any:
    rtols = None if rtols is None else stop_gradient(rtols)
    exact, columns = least_squares(stop_gradient(x1), stop_gradient(x2), rtols, rtol), as_columns(x1, x2)
    product = pseudo_inverse(x1, rtols, rtol) @ columns
    # The values are those of the op, which rounds less.
    solution = with_shape(exact[0], product.shape) + (product - stop_gradient(product))
    residuals = sum(square(abs(x1 @ solution - columns)), axis=-2)
    return type(exact)(
        with_shape(solution, exact[0].shape), with_shape(residuals, exact[1].shape), exact[2], svdvals(x1)
    )
