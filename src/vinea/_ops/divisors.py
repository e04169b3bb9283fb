"""Common divisors and multiples."""

from typing import Any

from vinea._core.declare import op
from vinea._core.dtypes import INTEGRAL, int32, int64, uint64
from vinea._core.parameters import ArrayT
from vinea._core.samples import Given, Random, Sample
from vinea._ops import reductions
from vinea._ops.arithmetic import abs
from vinea._ops.comparison import where
from vinea._ops.control import while_loop
from vinea._ops.rules import broadcast_shapes
from vinea._ops.shaping import stretched
from vinea.errors import ShapeError

_PAIRS = [
    Sample(Random((3, 5), -11, 11), Random((3, 5), -11, 11)),
    Sample(Given([-(2**31), -(2**31), -1]), Given([6, 0, -(2**31)])).only(frozenset({int32})),
    # Neighbouring Fibonacci numbers take the most steps.
    Sample(Given([7540113804746346429, -(2**63)]), Given([4660046610375530309, -1])).only(frozenset({int64})),
    Sample(Given([2**64 - 1, 2**63 + 2]), Given([2**64 - 4, 2**63])).only(frozenset({uint64})),
    Sample(Random((2, 3)), Random((4,))).raises(ShapeError),
]


@op(dtypes=INTEGRAL, elementwise=True, samples=_PAIRS)
def gcd(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the greatest common divisor of the magnitudes. It is 0 only for two zeros.

    >>> vn.gcd(vn.asarray([12, -9, 0]), 6).tolist()
    [6, 3, 6]
    """

    def step(first: Any, second: Any) -> tuple[Any, Any]:
        # A remainder by zero is zero, so a pair that is finished stays as it is.
        return where(second == 0, first, second), first % second

    shape = broadcast_shapes(x1.shape, x2.shape)
    start = (stretched(x1, shape), stretched(x2, shape))
    return abs(while_loop(lambda _, second: reductions.any(second != 0), step, start)[0])


@op(dtypes=INTEGRAL, elementwise=True, samples=_PAIRS)
def lcm(x1: ArrayT, x2: ArrayT, /) -> ArrayT:
    """Return the least common multiple of the magnitudes. Like a product, it wraps if it does not fit.

    >>> vn.lcm(vn.asarray([4, -9, 0]), 6).tolist()
    [12, 18, 0]
    """
    return abs(x1 // gcd(x1, x2)) * abs(x2)
