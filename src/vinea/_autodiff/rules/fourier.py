"""The Fourier transforms. Each is linear, so its rule is its adjoint."""

from typing import Any

from vinea._autodiff.rules.movement import padded_along
from vinea._autodiff.table import rule
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import real_part
from vinea._ops.creation import indices_up_to
from vinea._ops.fourier.primitives import complex_transform, inverse_real_transform, opposite, real_transform
from vinea._ops.shaping import along
from vinea._ops.slicing import narrow
from vinea._shapes import Size, sym_max, sym_min


@rule(complex_transform)
def _complex(g: Any, y: Any, x: Any, axis: int, norm: Any, inverse: bool) -> Any:
    return complex_transform(g, axis, opposite(norm), not inverse)


@rule(real_transform)
def _real(g: Any, y: Any, x: Any, axis: int, norm: Any) -> Any:
    whole = padded_along(g, axis, 0, x.shape[axis] - g.shape[axis])
    return real_part(complex_transform(whole, axis, opposite(norm), True))


@rule(inverse_real_transform)
def _inverse_real(g: Any, y: Any, x: Any, axis: int, norm: Any, n: Size) -> Any:
    half = real_transform(g, axis, opposite(norm))
    count, size = half.shape[axis], x.shape[axis]
    # Every frequency but zero and the Nyquist one also stands for its mirror image.
    frequency = along(indices_up_to(count), axis, x.ndim)
    doubled = where((frequency > 0) & (2 * frequency < n), half + half, half)
    return padded_along(narrow(doubled, axis, 0, sym_min(count, size)), axis, 0, sym_max(size - count, 0))
