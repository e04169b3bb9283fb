"""Powers of a matrix, and its exponential."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING, NUMERIC
from vinea._core.parameters import ArrayT, Indices, Scalar, as_int
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs, clip, maximum
from vinea._ops.casting import cast, copy
from vinea._ops.comparison import where
from vinea._ops.control import while_loop
from vinea._ops.creation import widest_float
from vinea._ops.gradients import stop_gradient
from vinea._ops.linalg.matrices import for_each, identity_like, largest, or_nan, require_square, screened
from vinea._ops.linalg.primitives import FACTORED
from vinea._ops.linalg.samples import EMPTY, SHUFFLED, TALL, ZEROS, square
from vinea._ops.linalg.solving import inv
from vinea._ops.rounding import ceil
from vinea._ops.rules import require_shape
from vinea._ops.sampling import thinned
from vinea._ops.shaping import stretched
from vinea._ops.transcendental import log2
from vinea.errors import DTypeError, LinAlgError, ShapeError

_SMALL = Random((2, 3, 3), -1, 1)


@op(
    dtypes=NUMERIC,
    widens_half=True,
    samples=thinned(
        [
            Sample(_SMALL, 5),
            Sample(_SMALL, 0),
            Sample(_SMALL, 1),
            Sample(SHUFFLED, -2).only(FLOATING),
            Sample(EMPTY, 2).only(FLOATING),
            Sample(ZEROS, -1).only(FLOATING).raises(LinAlgError),
            Sample(TALL, 2).raises(ShapeError),
            Sample(_SMALL, 0.5).raises(DTypeError),
        ]
    ),
)
def matrix_power(x: ArrayT, n: Scalar, /) -> ArrayT:
    """Return each matrix to the integer power `n`. A negative one is a power of the inverse.

    >>> vn.linalg.matrix_power(vn.asarray([[1, 1], [1, 0]]), 10).tolist()
    [[89, 55], [55, 34]]
    """
    require_square("x", x)
    n = as_int(n)
    if n in (0, 1):
        return copy(x if n else stretched(identity_like(x), x.shape))
    base = power = inv(x) if n < 0 else x
    for bit in f"{max(n, -n):b}"[1:]:
        power = power @ power
        power = power @ base if bit == "1" else power
    return power


@op(dtypes=FLOATING, samples=square(_SMALL))
def matrix_exp(x: ArrayT, /) -> ArrayT:
    """Return the exponential of each matrix: the sum of `xᵏ / k!`.

    >>> vn.linalg.matrix_exp(vn.asarray([[0.0, 2.0], [0.0, 0.0]])).tolist()
    [[1.0, 2.0], [0.0, 1.0]]
    """
    require_square("x", x)
    matrices, finite = screened(x)
    # Each squaring doubles the error, so they are done in double precision where there is one.
    real = widest_float(x.dtype)
    matrices = cast(matrices, dtypes.complex_of(real) if x.dtype in COMPLEX else real)
    halvings = _halvings(stop_gradient(matrices))
    # In two steps, since the whole factor may be a denormal.
    first = halvings // 2
    small = matrices * for_each(0.5**first, x) * for_each(0.5 ** (halvings - first), x)
    # For a norm up to 1, the terms left out are below the rounding error.
    series = _taylor(small, 20 if real is dtypes.float64 else 12)
    return or_nan(finite, cast(repeated_squares(series, cast(halvings, dtypes.int32)), x.dtype))


@op(dtypes=FACTORED, samples=[Sample(_SMALL, Given([0, 2], dtypes.int32))])
def repeated_squares(x: ArrayT, counts: Indices, /) -> ArrayT:
    """Square each matrix as often as its count says, which is at most `most_squarings`."""
    require_square("x", x)
    require_shape("counts", counts, x.shape[:-2])

    def step(powers: Any, left: Any) -> tuple[Any, Any]:
        active = for_each(left > 0, powers)
        # A finished matrix might overflow, and its NaN would reach the gradient.
        factors = where(active, powers, 0)
        return where(active, factors @ factors, powers), left - 1

    return while_loop(lambda _, left: reductions.any(left > 0), step, (x, counts))[0]


def most_squarings(bits: int) -> int:
    """Return how many halvings bring any finite matrix of floats of this width to a small norm."""
    return (1024 if bits == 64 else 128) + 16


def _halvings(x: Any) -> Any:
    """Return how often each matrix must be halved for its series to converge quickly.

    The roots of the norms of two successive powers bound the series too (Al-Mohy and Higham, 2009), and for
    a matrix that is far from normal they are much smaller than its norm.
    """

    def log_norm(matrices: Any) -> Any:
        return log2(largest(reductions.sum(abs(matrices), axis=-2), (x.ndim - 2,)))

    second = x @ x
    fourth = second @ second
    plain, refined = log_norm(x), maximum(log_norm(fourth) / 4, log_norm(fourth @ x) / 5)
    bits = dtypes.real_of(x.dtype).bits
    return clip(ceil(where(refined < plain, refined, plain)), 0, most_squarings(bits))


def _taylor(x: Any, terms: int) -> Any:
    """Add the first terms of the series in groups of four, which takes few products (Paterson and Stockmeyer)."""
    second = x @ x
    powers, fourth = (identity_like(x), x, second, second @ x), second @ second
    total = None
    for start in range(terms - 4, -1, -4):
        total = None if total is None else total @ fourth
        for offset in (3, 2, 1, 0):
            term = powers[offset] * (1 / math.factorial(start + offset))
            total = term if total is None else total + term
    return total
