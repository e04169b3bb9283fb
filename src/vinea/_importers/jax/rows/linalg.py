"""Factorisations and Fourier transforms. Where Vinea's functions would raise, JAX's give NaN."""

from typing import Any

from vinea._core import dtypes
from vinea._importers.jax.rows.table import row, rows
from vinea._importers.numerics.packed import geqrf, ormqr, pivots_of, swapped
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import isfinite, where
from vinea._ops.complex_numbers import conj
from vinea._ops.control import scan
from vinea._ops.creation import indices_up_to
from vinea._ops.fourier import transforms
from vinea._ops.linalg import factors, primitives, spectra
from vinea._ops.linalg.matrices import adjoint, height, hermitian, identity_like, or_nan, screened
from vinea._ops.linalg.solving import triangle
from vinea._ops.shaping import along, expand_dims, matrix_transpose, moveaxis, stretched
from vinea._ops.slicing import pad_constant
from vinea._shapes import same_size, sym_min
from vinea.errors import UnsupportedError

_TRANSFORMS = {
    "FFT": transforms.fftn,
    "IFFT": transforms.ifftn,
    "RFFT": transforms.rfftn,
    "IRFFT": transforms.irfftn,
}


@row("fft")
def fft(x: Any, *, fft_type: Any, fft_lengths: Any) -> Any:
    return _TRANSFORMS[fft_type.name](x, s=fft_lengths, axes=tuple(range(x.ndim - len(fft_lengths), x.ndim)))


@row("cholesky")
def cholesky(x: Any) -> Any:
    matrices, finite = screened(hermitian(x))
    factor = primitives.cholesky_factor(matrices)
    return or_nan(finite & reductions.all(isfinite(factor), axis=(-2, -1)), factor)


@row("lu")
def lu(x: Any) -> Any:
    permutation, lower, upper = factors.lu(x)
    (size, width), count, stack = x.shape[-2:], upper.shape[-2], [(0, 0)] * (x.ndim - 2)
    lower = pad_constant(lower, (*stack, (0, 0), (0, width - count)), 0)
    packed = where(height(x) < 0, lower, pad_constant(upper, (*stack, (0, size - count), (0, 0)), 0))
    permutation = where(isfinite(permutation), permutation, identity_like(permutation))
    order = reductions.argmax(permutation == 1, axis=-2)
    return packed, pivots_of(permutation, count) - 1, cast(order, dtypes.int32)


@row("lu_pivots_to_permutation")
def permutation_of(pivots: Any, *, permutation_size: Any) -> Any:
    start = stretched(indices_up_to(permutation_size), (*pivots.shape[:-1], permutation_size))
    steps = (indices_up_to(pivots.shape[-1]), expand_dims(moveaxis(pivots, -1, 0), -1))
    return cast(scan(lambda order, step: (swapped(order, *step), None), start, steps)[0], dtypes.int32)


@row("qr", ignoring="use_magma")
def qr(x: Any, *, full_matrices: bool) -> Any:
    return factors.qr(x, mode="complete" if full_matrices else "reduced")


def _require_all(name: str, x: Any, subset: Any) -> None:
    if subset is not None and not (subset[0] == 0 and same_size(subset[1], sym_min(*x.shape[-2:]))):
        raise UnsupportedError(f"{name!r} has no conversion with subset_by_index={subset}")


@row("svd")
def svd(x: Any, *, full_matrices: bool, compute_uv: bool, subset_by_index: Any = None) -> Any:
    _require_all("svd", x, subset_by_index)
    if not compute_uv:
        return [spectra.svdvals(x)]
    left, values, right = spectra.svd(x, full_matrices=full_matrices)
    return values, left, right


@row("eigh", ignoring="sort_eigenvalues")
def eigh(x: Any, *, lower: bool, subset_by_index: Any = None) -> Any:
    _require_all("eigh", x, subset_by_index)
    values, vectors = spectra.eigh(hermitian(x if lower else adjoint(x)))
    return vectors, values


@row("eig", ignoring="use_magma enable_eigvec_derivs")
def eig(x: Any, *, compute_right_eigenvectors: bool) -> Any:
    return spectra.eig(x) if compute_right_eigenvectors else [spectra.eigvals(x)]


@row("triangular_solve")
def triangular_solve(
    a: Any, b: Any, *, left_side: bool, lower: bool, transpose_a: bool, conjugate_a: bool, unit_diagonal: bool
) -> Any:
    a = conj(a) if conjugate_a and a.dtype in dtypes.COMPLEX else a
    if transpose_a == left_side:
        a, lower = matrix_transpose(a), not lower
    a = triangle(a, not lower, unit_diagonal)
    gaps = (a == 0) & (height(a) == 0)
    solution = primitives.triangular_solution(
        where(gaps, 1, a), b if left_side else matrix_transpose(b), not lower
    )
    solution = or_nan(~reductions.any(gaps, axis=(-2, -1)), solution)
    return solution if left_side else matrix_transpose(solution)


@row("tridiagonal_solve")
def tridiagonal_solve(below: Any, diagonal: Any, above: Any, b: Any) -> Any:
    places = indices_up_to(diagonal.shape[-1])
    offsets = places - along(places, 0, 2)
    bands = [
        where(offsets == place, expand_dims(band, -1), 0)
        for place, band in enumerate((below, diagonal, above), -1)
    ]
    return primitives.general_solution(sum(bands), b)[0]


rows(
    {
        "geqrf": geqrf,
        "householder_product": lambda x, scales: ormqr(
            x, scales, stretched(identity_like(x), x.shape), True, False
        ),
        "ormqr": lambda x, scales, other, *, left, transpose: ormqr(x, scales, other, left, transpose),
    }
)
