"""Ops that change gradients and leave values as they are."""

from vinea._core.declare import primitive
from vinea._core.dtypes import ALL
from vinea._core.parameters import ArrayT
from vinea._ops.rules import broadcast
from vinea._ops.sampling import unary


@primitive(dtypes=ALL, elementwise=True, samples=unary())
def stop_gradient(x: ArrayT, /) -> ArrayT:
    """Return the same values, through which no gradient passes."""
    return broadcast(x)
