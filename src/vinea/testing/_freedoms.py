"""What is free in a decomposition: each vector's sign or phase, and the order of general eigenvalues."""

from typing import Any

from vinea._core.nest import leaves
from vinea._core.wrapper import unwrap, wrap
from vinea._ops import complex_numbers, gathering, sorting

_UNORDERED = frozenset({"eig", "eigvals", "general_spectrum"})
_FREE = _UNORDERED | {"qr", "qr_factors", "svd", "singular_factors", "eigh", "hermitian_spectrum"}
# These take Hermitian matrices only, so a gradient may be shared between the two triangles in any way.
_HERMITIAN = frozenset({"cholesky_factor", "hermitian_spectrum"})


def has_freedom(fn: Any) -> bool:
    return getattr(getattr(fn, "op", None), "name", None) in _FREE | _HERMITIAN


def invariant(fn: Any) -> Any:
    """Return a function that gives what does not depend on a framework's choices."""

    def run(x: Any, *args: Any, **kwargs: Any) -> Any:
        if fn.op.name in _HERMITIAN and x.ndim >= 2 and x.shape[-1] == x.shape[-2]:
            matrices = wrap(unwrap(x))
            x = (matrices + complex_numbers.conj(matrices.mT)) / 2
        results = fn(x, *args, **kwargs)
        return _without_freedom(fn, x, results) if fn.op.name in _FREE else results

    return run


def _without_freedom(fn: Any, matrices: Any, results: Any) -> list[Any]:
    """Return the values as they are, in one order, and the squared magnitudes of the vectors' elements."""
    parts = [wrap(unwrap(leaf)) for leaf in leaves(results)]
    if fn.op.name in _UNORDERED:
        # Along a slanted line, so that neither conjugates nor real values tie.
        order = sorting.argsort(complex_numbers.real(parts[0]) + 0.3 * complex_numbers.imag(parts[0]))
        places = (order, order[..., None, :])
        parts = [gathering.take_along_axis(part, at) for part, at in zip(parts, places, strict=False)]
    values, factors = (
        [part for part in parts if (part.ndim == matrices.ndim) is kind] for kind in (False, True)
    )
    # The vectors that only complete a basis are free altogether.
    rank = min(matrices.shape[-2:])
    factors = [*[left[..., :rank] for left in factors[:1]], *[right[..., :rank, :] for right in factors[1:]]]
    return [*values, *[complex_numbers.real(part * complex_numbers.conj(part)) for part in factors]]
