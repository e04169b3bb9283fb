"""Where an operator has several right answers: a function from its results to what they all share."""

import numpy as np


def _adjoint(x):
    return np.swapaxes(x, -1, -2).conj()


def _singular(left, values, right):
    rank = values.shape[-1]
    product = left[..., :rank] * values[..., None, :] @ right[..., :rank, :]
    return values, product, _adjoint(left) @ left, right @ _adjoint(right)


def _in_order(values):
    # Rounded, so that a conjugate pair is ordered by its imaginary parts.
    return np.take_along_axis(values, np.argsort(values.round(3), axis=-1), -1)


def _uninitialised(_x):
    return ()


FREEDOMS = {
    "linalg.svd": _singular,
    "svd": lambda left, values, right: _singular(left, values, _adjoint(right)),
    "linalg.eigh": lambda values, vectors: (values, vectors * values[..., None, :] @ _adjoint(vectors)),
    "linalg.eig": lambda values, vectors: (
        _in_order(values),
        vectors * values[..., None, :] @ np.linalg.inv(vectors),
    ),
    "linalg.eigvals": lambda values: (_in_order(values),),
    **dict.fromkeys(
        ["empty", "empty_like", "empty_permuted", "empty_strided", "new_empty", "new_empty_strided"],
        _uninitialised,
    ),
}
