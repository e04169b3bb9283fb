"""Bitwise and logical ops."""

from vinea._core.declare import op, primitive
from vinea._core.dtypes import BOOL, INTEGRAL, SIGNED, DType, bool_
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Sample
from vinea._ops.rules import broadcast
from vinea._ops.sampling import binary, unary

_BITS = binary((-99, 99), (-99, 99))
_SHIFTS = [
    *binary((-99, 99), (0, 7)),
    Sample(Given([[1], [77], [-77]]), Given([7, 8, 16, 31, 32, 63, 64, 100])),
    Sample(Given([5, -5]), Given([-1, -1])).only(SIGNED),
]


def truth_of(_dtype: DType) -> DType:
    """The `lift` of an op that asks only whether each value is nonzero."""
    return bool_


@primitive(dtypes=BOOL | INTEGRAL, elementwise=True, samples=_BITS)
def bitwise_and(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 & x2`."""
    return broadcast(x1, x2)


@primitive(dtypes=BOOL | INTEGRAL, elementwise=True, samples=_BITS)
def bitwise_or(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 | x2`."""
    return broadcast(x1, x2)


@primitive(dtypes=BOOL | INTEGRAL, elementwise=True, samples=_BITS)
def bitwise_xor(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 ^ x2`."""
    return broadcast(x1, x2)


@primitive(dtypes=BOOL | INTEGRAL, elementwise=True, samples=unary())
def bitwise_invert(x: ArrayT, /) -> ArrayT:
    """Return `~x`."""
    return broadcast(x)


@primitive(dtypes=INTEGRAL, elementwise=True, samples=_SHIFTS)
def bitwise_left_shift(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 << x2`. A count that is negative, or the width or more, shifts every bit out."""
    return broadcast(x1, x2)


@primitive(dtypes=INTEGRAL, elementwise=True, samples=_SHIFTS)
def bitwise_right_shift(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return `x1 >> x2`, keeping the sign. A count that is negative, or the width or more, shifts every bit out."""
    return broadcast(x1, x2)


@op(dtypes=BOOL, lift=truth_of, elementwise=True, samples=binary((-1, 1), (-1, 1)))
def logical_and(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return whether both are nonzero."""
    return x1 & x2


@op(dtypes=BOOL, lift=truth_of, elementwise=True, samples=binary((-1, 1), (-1, 1)))
def logical_or(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return whether either is nonzero."""
    return x1 | x2


@op(dtypes=BOOL, lift=truth_of, elementwise=True, samples=binary((-1, 1), (-1, 1)))
def logical_xor(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return whether exactly one is nonzero."""
    return x1 ^ x2


@op(dtypes=BOOL, lift=truth_of, elementwise=True, samples=unary(-1, 1))
def logical_not(x: ArrayT, /) -> ArrayT:
    """Return whether each value is zero."""
    return ~x
