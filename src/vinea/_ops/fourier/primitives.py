"""The transforms along one axis that each framework computes itself. The other axes may be empty."""

from typing import Annotated, Any, TypeAlias

from vinea._core import dtypes
from vinea._core.declare import primitive
from vinea._core.dtypes import COMPLEX, HALF, REAL_FLOATING
from vinea._core.parameters import ArrayT, Axis, Length, one_of
from vinea._core.samples import Random, Sample
from vinea._core.spec import Spec
from vinea._ops.rules import replaced
from vinea._shapes import Size, require

Norm: TypeAlias = Annotated[str, one_of("backward", "ortho", "forward")]

#: Samples share this shape, since JAX compiles for each.
SIGNALS = Random((3, 6))
NO_SIGNALS = Random((0, 6))


@primitive(
    dtypes=COMPLEX,
    lift=lambda dtype: dtype,
    samples=[Sample(SIGNALS, 1, "backward", False), Sample(NO_SIGNALS, 1, "backward", True)],
)
def complex_transform(x: ArrayT, /, axis: Axis, norm: Norm, inverse: bool) -> ArrayT:
    """Return the discrete Fourier transform, or its inverse."""
    require_points(x.shape[axis])
    return Spec(x.shape, x.dtype)


@primitive(
    dtypes=REAL_FLOATING - HALF, samples=[Sample(SIGNALS, 1, "backward"), Sample(NO_SIGNALS, 1, "backward")]
)
def real_transform(x: ArrayT, /, axis: Axis, norm: Norm) -> ArrayT:
    """Return the frequencies from zero upwards of the transform of real values."""
    require_points(x.shape[axis])
    return Spec(replaced(x.shape, axis, x.shape[axis] // 2 + 1), dtypes.complex_of(x.dtype))


@primitive(
    dtypes=COMPLEX,
    lift=lambda dtype: dtype,
    samples=[Sample(SIGNALS, 1, "backward", 10), Sample(NO_SIGNALS, 1, "backward", 11)],
)
def inverse_real_transform(x: ArrayT, /, axis: Axis, norm: Norm, n: Length) -> ArrayT:
    """Return the `n` real values that have this `real_transform`. Imaginary parts that must be 0 are ignored."""
    require_points(n)
    require(x.shape[axis] == n // 2 + 1, lambda: f"{n} points do not have {x.shape[axis]} frequencies")
    return Spec(replaced(x.shape, axis, n), dtypes.real_of(x.dtype))


def require_points(n: Size) -> None:
    require(n >= 1, lambda: f"a transform needs at least one point, but has {n}")


def opposite(norm: Any) -> str:
    """Return the `norm` that scales one direction as `norm` does the other."""
    return "ortho" if norm == "ortho" else "backward" if norm == "forward" else "forward"
