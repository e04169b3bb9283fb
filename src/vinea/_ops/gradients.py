"""Ops that change gradients and leave values as they are."""

from vinea._core.declare import primitive
from vinea._core.dtypes import ALL
from vinea._core.parameters import AnyArrays, ArrayT, Scalar
from vinea._core.text import printable
from vinea._ops.rules import broadcast
from vinea._ops.sampling import unary
from vinea.errors import ArgumentError, UnsupportedError


@primitive(dtypes=ALL, elementwise=True, samples=unary())
def stop_gradient(x: ArrayT, /) -> ArrayT:
    """Return the same values, through which no gradient passes."""
    return broadcast(x)


@primitive(dtypes=ALL, samples=[])
def refuse_gradient(x: ArrayT, sources: AnyArrays, /, reason: Scalar) -> ArrayT:
    """Return `x`, which was made from `sources` in a way whose gradient is unknown, or is not its derivative.

    Differentiating through it raises `unknown_gradient(reason)`, even where `x` is a constant of `sources`.
    """
    if not isinstance(reason, str):
        raise ArgumentError("the reason must be text")
    return broadcast(x)


def unknown_gradient(reason: str) -> UnsupportedError:
    return UnsupportedError(f"there is no gradient here that can be trusted: {printable(reason)}")
