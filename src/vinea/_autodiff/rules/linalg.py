"""Products, linear systems, determinants and triangular factors."""

from typing import Any

from vinea._autodiff.rules.movement import padded_along
from vinea._autodiff.rules.reductions import product_of_others
from vinea._autodiff.table import conjugate, rule
from vinea._core.dtypes import COMPLEX
from vinea._core.spec import product
from vinea._core.tracking import is_tracked
from vinea._ops import products
from vinea._ops.checks import refuse_where
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import imag_part, make_complex
from vinea._ops.creation import indices_up_to, zeros_like
from vinea._ops.grids import tril, triu
from vinea._ops.linalg import primitives
from vinea._ops.linalg.matrices import adjoint, for_each, hermitian, identity_like
from vinea._ops.linalg.primitives import determinant, general_solution, singular_factors, triangular_solution
from vinea._ops.shaping import expand_dims, stretched, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import proved, sym_max, sym_min


def as_rows(x: Any) -> Any:
    return with_shape(x, (product(x.shape[:-1]), x.shape[-1]))


def or_zeros(g: Any, y: Any) -> Any:
    return zeros_like(y) if g is None else g


@rule(products.matmul)
def _matmul(g: Any, y: Any, x1: Any, x2: Any) -> Any:
    left = x1 if x1.ndim > 1 else with_shape(x1, (1, *x1.shape))
    right = x2 if x2.ndim > 1 else with_shape(x2, (*x2.shape, 1))
    batch = g.shape[: g.ndim - (x1.ndim > 1) - (x2.ndim > 1)]
    g = with_shape(g, (*batch, left.shape[-2], right.shape[-1]))

    def of_right() -> Any:
        # One matrix for the whole batch: a single product sums over it too.
        found = adjoint(as_rows(left)) @ as_rows(g) if right.ndim == 2 else adjoint(left) @ g
        return found if x2.ndim > 1 else with_shape(found, x2.shape)

    return lambda: g @ adjoint(right), of_right


@rule(general_solution)
def _solution(g: Any, y: Any, x1: Any, x2: Any) -> Any:
    of_x2 = general_solution(adjoint(x1), g[0])[0]
    return lambda: -(of_x2 @ adjoint(y[0])), of_x2


@rule(triangular_solution)
def _triangular_solution(g: Any, y: Any, x1: Any, x2: Any, upper: bool) -> Any:
    of_x2 = triangular_solution(adjoint(x1), g, not upper)
    return lambda: (triu if upper else tril)(-(of_x2 @ adjoint(y))), of_x2


def _inverse_adjoint(x: Any) -> tuple[Any, Any]:
    return general_solution(adjoint(x), stretched(identity_like(x), x.shape))  # type: ignore[no-any-return]


@rule(determinant)
def _determinant(g: Any, y: Any, x: Any) -> Any:
    """The cofactors. From the singular values they are right for a singular matrix too."""
    if not is_tracked(x.native):
        return for_each(g, x) * _cofactors(x)
    # Singular vectors have no derivative where values repeat, as those of the identity do.
    singular = for_each(y == 0, x)
    inverse, _ = _inverse_adjoint(where(singular, identity_like(x), x))
    return for_each(g, x) * where(
        singular, _cofactors(where(singular, x, _distinct(x))), for_each(conjugate(y), x) * inverse
    )


def _distinct(x: Any) -> Any:
    """Return a matrix like those of `x` whose singular values all differ."""
    return identity_like(x) * (indices_up_to(x.shape[-1]) + 1)


def _cofactors(x: Any) -> Any:
    values, left, right = singular_factors(x, "reduced")
    phase = for_each(conjugate(determinant(left) * determinant(right)), x)
    return phase * (left * expand_dims(product_of_others(values, values.ndim - 1), -2)) @ right


@rule(primitives.log_determinant)
def _log_determinant(g: Any, y: Any, x: Any) -> Any:
    scale = or_zeros(g[1], y[1])
    if x.dtype in COMPLEX and g[0] is not None:
        scale = make_complex(scale, imag_part(g[0] * conjugate(y[0])))
    return for_each(scale, x) * _inverse_adjoint(x)[0]


def _solved_from_right(b: Any, upper: Any) -> Any:
    """Return `b @ inv(adjoint(upper))`."""
    return adjoint(triangular_solution(upper, adjoint(b), True))


@rule(primitives.cholesky_factor)
def _cholesky(g: Any, y: Any, x: Any) -> Any:
    upper = adjoint(y)
    return _solved_from_right(triangular_solution(upper, hermitian(upper @ tril(g)), True), upper) * 0.5


def _is_tall(x: Any) -> bool:
    """Whether the matrices are at least as tall as wide. The two kinds have different formulas."""
    rows, columns = x.shape[-2:]
    return proved(rows >= columns) or (not proved(rows <= columns) and bool(rows >= columns))


@rule(primitives.qr_factors, refuses=True)
def _qr(g: Any, y: Any, x: Any, complete: bool) -> Any:
    (q, r), (rows, columns) = y, x.shape[-2:]
    of_q, of_r = or_zeros(g[0], q), triu(or_zeros(g[1], r))
    if _is_tall(x):
        if complete:
            if g[0] is not None:
                require_unused(narrow(of_q, x.ndim - 1, columns, rows), "the extra columns of a complete Q")
            q, of_q = [narrow(item, x.ndim - 1, 0, columns) for item in (q, of_q)]
            r, of_r = [narrow(item, x.ndim - 2, 0, columns) for item in (r, of_r)]
        return _tall_qr(q, r, of_q, of_r)
    last = x.ndim - 1
    rest, of_rest = narrow(x, last, rows, columns), narrow(of_r, last, rows, columns)
    square = _tall_qr(
        q, narrow(r, last, 0, rows), of_q + rest @ adjoint(of_rest), narrow(of_r, last, 0, rows)
    )
    return concatenate([square, q @ of_rest], last)


def _tall_qr(q: Any, r: Any, of_q: Any, of_r: Any) -> Any:
    return _solved_from_right(of_q + q @ hermitian(r @ adjoint(of_r) - adjoint(of_q) @ q), r)


def require_unused(g: Any, what: str) -> None:
    """Refuse a gradient for the vectors that only complete a basis: any rotation of them would do as well."""
    message = (f"{what} are not unique, so they have no gradient; ask for the reduced factors",)
    refuse_where(abs(g) > 0, "linalg", message)


@rule(primitives.lu_factors)
def _lu(g: Any, y: Any, x: Any) -> Any:
    (permutation, lower, upper), (rows, columns), last = y, x.shape[-2:], x.ndim - 1
    of_lower, of_upper = tril(or_zeros(g[1], lower), k=-1), triu(or_zeros(g[2], upper))
    # With an identity in the corner both factors are square, and the matrix is the corner of their product.
    size = sym_max(rows, columns)
    lower, upper = [_squared(factor, size) for factor in (lower, upper)]
    lower, upper = [where(_in_corner(lower, rows, columns), identity_like(lower), f) for f in (lower, upper)]
    inner = tril(adjoint(lower) @ _squared(of_lower, size), k=-1) + triu(
        _squared(of_upper, size) @ adjoint(upper)
    )
    whole = _solved_from_right(triangular_solution(adjoint(lower), inner, True), upper)
    return permutation @ narrow(narrow(whole, last - 1, 0, rows), last, 0, columns)


def _squared(x: Any, size: Any) -> Any:
    return padded_along(padded_along(x, x.ndim - 2, 0, size - x.shape[-2]), x.ndim - 1, 0, size - x.shape[-1])


def _in_corner(square: Any, rows: Any, columns: Any) -> Any:
    beyond = indices_up_to(square.shape[-1]) >= sym_min(rows, columns)
    return beyond & expand_dims(beyond, 1)
