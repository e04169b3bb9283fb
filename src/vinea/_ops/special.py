"""Special functions."""

from vinea._core.declare import primitive
from vinea._core.dtypes import REAL_FLOATING
from vinea._core.parameters import ArrayT
from vinea._ops.rules import broadcast
from vinea._ops.sampling import unary


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=unary())
def erf(x: ArrayT, /) -> ArrayT:
    """Return the error function."""
    return broadcast(x)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=unary())
def erfc(x: ArrayT, /) -> ArrayT:
    """Return `1 - erf(x)`, accurately for large `x`."""
    return broadcast(x)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=unary(-0.9, 0.9) + unary(1e-4, 1e-3)[:1])
def erfinv(x: ArrayT, /) -> ArrayT:
    """Return the inverse of `erf`."""
    return broadcast(x)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=unary(0.25, 9))
def lgamma(x: ArrayT, /) -> ArrayT:
    """Return the logarithm of the magnitude of the gamma function."""
    return broadcast(x)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=unary(0.25, 9))
def digamma(x: ArrayT, /) -> ArrayT:
    """Return the derivative of `lgamma`."""
    return broadcast(x)
