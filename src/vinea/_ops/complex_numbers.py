"""The parts of complex numbers."""

from vinea._core import dtypes
from vinea._core.declare import op, primitive
from vinea._core.dtypes import COMPLEX, HALF, NUMERIC, REAL_FLOATING
from vinea._core.parameters import ArrayT
from vinea._ops.casting import copy
from vinea._ops.creation import zeros_like
from vinea._ops.rules import broadcast
from vinea._ops.sampling import binary, unary


@primitive(dtypes=REAL_FLOATING - HALF, elementwise=True, samples=binary())
def make_complex(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the complex numbers with these real and imaginary parts, exact for infinities too."""
    return broadcast(x1, x2, dtype=dtypes.complex_of(x1.dtype))


@primitive(dtypes=COMPLEX, lift=lambda dtype: dtype, elementwise=True, samples=unary())
def real_part(x: ArrayT, /) -> ArrayT:
    """Return the real part of complex numbers."""
    return broadcast(x, dtype=dtypes.real_of(x.dtype))


@primitive(dtypes=COMPLEX, lift=lambda dtype: dtype, elementwise=True, samples=unary())
def imag_part(x: ArrayT, /) -> ArrayT:
    """Return the imaginary part of complex numbers."""
    return broadcast(x, dtype=dtypes.real_of(x.dtype))


@op(dtypes=NUMERIC, elementwise=True, samples=unary())
def real(x: ArrayT, /) -> ArrayT:
    """Return the real part."""
    return real_part(x) if x.dtype in COMPLEX else copy(x)


@op(dtypes=NUMERIC, elementwise=True, samples=unary())
def imag(x: ArrayT, /) -> ArrayT:
    """Return the imaginary part, which is zero for a real number."""
    return imag_part(x) if x.dtype in COMPLEX else zeros_like(x)


@op(dtypes=NUMERIC, elementwise=True, samples=unary())
def conj(x: ArrayT, /) -> ArrayT:
    """Return the complex conjugate."""
    return make_complex(real_part(x), -imag_part(x)) if x.dtype in COMPLEX else copy(x)
