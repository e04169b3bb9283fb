"""Elementwise exponentials, logarithms, roots and trigonometry."""

import math

from vinea._core.declare import op, primitive
from vinea._core.dtypes import COMPLEX, FLOATING, REAL_FLOATING
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Sample
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.rules import broadcast
from vinea._ops.sampling import binary, unary

# The sign of a zero says which side of a branch cut is meant.
_ON_THE_CUT = Sample(Given([complex(-4, 0.0), complex(-4, -0.0)])).only(COMPLEX)
_ENDLESS = Sample(Given([complex(math.inf, 0), complex(-math.inf, math.inf)])).only(COMPLEX)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def exp(x: ArrayT, /) -> ArrayT:
    """Return `e ** x`."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=[*unary(), unary(-1e-3, 1e-3)[0], _ENDLESS])
def expm1(x: ArrayT, /) -> ArrayT:
    """Return `exp(x) - 1`, accurately near zero."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(0.25, 9))
def log(x: ArrayT, /) -> ArrayT:
    """Return the natural logarithm."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(-0.5, 9))
def log1p(x: ArrayT, /) -> ArrayT:
    """Return `log(1 + x)`, accurately near zero."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=[*unary(0, 9), _ON_THE_CUT])
def sqrt(x: ArrayT, /) -> ArrayT:
    """Return the principal square root."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def sin(x: ArrayT, /) -> ArrayT:
    """Return the sine of an angle in radians."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def cos(x: ArrayT, /) -> ArrayT:
    """Return the cosine of an angle in radians."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(-1, 1))
def tan(x: ArrayT, /) -> ArrayT:
    """Return the tangent of an angle in radians."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(-0.9, 0.9))
def asin(x: ArrayT, /) -> ArrayT:
    """Return the inverse sine."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(-0.9, 0.9))
def acos(x: ArrayT, /) -> ArrayT:
    """Return the inverse cosine."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def atan(x: ArrayT, /) -> ArrayT:
    """Return the inverse tangent."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def sinh(x: ArrayT, /) -> ArrayT:
    """Return the hyperbolic sine."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def cosh(x: ArrayT, /) -> ArrayT:
    """Return the hyperbolic cosine."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def tanh(x: ArrayT, /) -> ArrayT:
    """Return the hyperbolic tangent."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary())
def asinh(x: ArrayT, /) -> ArrayT:
    """Return the inverse hyperbolic sine."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(1.25, 9))
def acosh(x: ArrayT, /) -> ArrayT:
    """Return the inverse hyperbolic cosine."""
    return broadcast(x)


@primitive(dtypes=FLOATING, elementwise=True, samples=unary(-0.9, 0.9))
def atanh(x: ArrayT, /) -> ArrayT:
    """Return the inverse hyperbolic tangent."""
    return broadcast(x)


@primitive(dtypes=REAL_FLOATING, elementwise=True, samples=binary())
def atan2(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the angle of the point with y = `x1` and x = `x2`, from -pi to pi."""
    return broadcast(x1, x2)


@op(dtypes=FLOATING, elementwise=True, samples=unary(0.25, 9))
def log2(x: ArrayT, /) -> ArrayT:
    """Return the logarithm to base 2."""
    return _rebased(log(x), 2)


@op(dtypes=FLOATING, elementwise=True, samples=unary(0.25, 9))
def log10(x: ArrayT, /) -> ArrayT:
    """Return the logarithm to base 10."""
    return _rebased(log(x), 10)


def _rebased(logarithm: ArrayT, base: int) -> ArrayT:
    if logarithm.dtype in COMPLEX:
        # Complex division would turn an infinite real part into a NaN imaginary part.
        return make_complex(_rebased(real(logarithm), base), _rebased(imag(logarithm), base))
    return logarithm / math.log(base)
