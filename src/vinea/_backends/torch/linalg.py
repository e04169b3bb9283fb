"""Linear algebra."""

import math

import torch

from vinea._backends.torch.backend import kernel
from vinea._backends.torch.tensors import Tensor, is_readable
from vinea._ops.linalg import powers, primitives

Tensors = tuple[Tensor, ...]

# Enough for the exponential of a matrix with a norm of four thousand million.
_TRACED_SQUARINGS = 32


def _nan_where(failed: Tensor, x: Tensor) -> Tensor:
    return torch.where(failed[..., None, None], math.nan, x)


def _resolved(results: Tensors) -> Tensors:
    """PyTorch may return a lazily conjugated view, whose memory others would misread."""
    return tuple([x.resolve_conj() for x in results])


@kernel(primitives.cholesky_factor)
def cholesky_factor(x: Tensor) -> Tensor:
    factor, info = torch.linalg.cholesky_ex(x)
    return _nan_where(info != 0, factor)


@kernel(primitives.lu_factors)
def lu_factors(x: Tensor) -> Tensors:
    return tuple(torch.linalg.lu(x))


@kernel(primitives.qr_factors, when=lambda x, complete: not complete)
def qr_factors(x: Tensor, complete: bool) -> Tensors:
    return tuple(torch.linalg.qr(x, "complete" if complete else "reduced"))


# The columns that complete a basis are not unique, so they have no derivative.
kernel(primitives.qr_factors, differentiable=False)(qr_factors)


@kernel(primitives.singular_factors)
def singular_factors(x: Tensor, mode: str) -> Tensors:
    if mode == "values":
        return (torch.linalg.svdvals(x),)
    left, values, right = torch.linalg.svd(x, mode == "complete")
    return _resolved((values, left, right))


@kernel(primitives.hermitian_spectrum)
def hermitian_spectrum(x: Tensor, vectors: bool) -> Tensors:
    return tuple(torch.linalg.eigh(x)) if vectors else (torch.linalg.eigvalsh(x),)


@kernel(primitives.general_spectrum)
def general_spectrum(x: Tensor, vectors: bool) -> Tensors:
    return tuple(torch.linalg.eig(x)) if vectors else (torch.linalg.eigvals(x),)


@kernel(primitives.general_solution)
def general_solution(x1: Tensor, x2: Tensor) -> Tensors:
    solution, info = torch.linalg.solve_ex(x1, x2)
    return _nan_where(info != 0, solution), info != 0


@kernel(primitives.triangular_solution)
def triangular_solution(x1: Tensor, x2: Tensor, upper: bool) -> Tensor:
    return torch.linalg.solve_triangular(x1, x2, upper=upper).resolve_conj()


kernel(primitives.determinant)(torch.linalg.det)


@kernel(primitives.log_determinant)
def log_determinant(x: Tensor) -> Tensors:
    return tuple(torch.linalg.slogdet(x))


@kernel(powers.repeated_squares)
def repeated_squares(x: Tensor, counts: Tensor) -> Tensor:
    """Under `torch.compile` and `vmap` the counts cannot be read. A matrix that needs more steps then gets NaN."""
    steps = int(counts.max()) if counts.numel() and is_readable(counts) else _TRACED_SQUARINGS
    for step in range(steps):
        active = (counts > step)[..., None, None]
        factors = torch.where(active, x, 0)
        x = torch.where(active, factors @ factors, x)
    return _nan_where(counts > steps, x)
