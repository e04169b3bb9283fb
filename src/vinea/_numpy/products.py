"""NumPy's products of vectors, matrices and sequences."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._numpy.operands import Array, Arrays, Operands, converted
from vinea._numpy.shaping import at_least
from vinea._numpy.table import covers, if_present
from vinea._ops.rules import require_rank
from vinea._ops.shaping import flat
from vinea._ops.slicing import pad_constant, sliding_windows
from vinea._shapes import require
from vinea.errors import ArgumentError


@covers(np.dot)
def dot(a: Array, b: Array) -> Any:
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else vn.tensordot(a, b, axes=((-1,), (-2,)))


@covers(np.inner)
def inner(a: Array, b: Array) -> Any:
    return a * b if a.ndim == 0 or b.ndim == 0 else vn.tensordot(a, b, axes=((-1,), (-1,)))


@covers(np.vdot)
def vdot(a: Array, b: Array) -> Any:
    return flat(vn.conj(a) if a.dtype in dtypes.COMPLEX else a) @ flat(b)


@covers(np.outer)
def outer(a: Array, b: Array) -> Any:
    return flat(a)[:, None] * flat(b)


@covers(np.tensordot, *if_present("linalg.tensordot"))
def tensordot(a: Array, b: Array, axes: Any = 2) -> Any:
    return vn.tensordot(a, b, axes=axes)


@covers(np.linalg.multi_dot)
def multi_dot(arrays: Arrays) -> Any:
    require(len(arrays) > 1, lambda: "multi_dot needs at least two arrays", ArgumentError)
    result = arrays[0]
    for x in arrays[1:]:
        result = dot(result, x)
    return result


@covers(np.kron)
def kron(a: Array, b: Array) -> Any:
    return vn.kron(a, b)


@covers(np.cross)
def cross(
    a: Array, b: Array, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Any:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis, axis, axis)
    return vn.moveaxis(vn.linalg.cross(vn.moveaxis(a, axisa, -1), vn.moveaxis(b, axisb, -1)), -1, axisc)


@covers(np.einsum)
def einsum(*operands: Any, dtype: Any = None, casting: str = "safe") -> Any:
    # Arrays follow the subscripts, or each is followed by its own.
    count = len(operands)
    places = range(1, count) if isinstance(operands[0], str) else range(0, count - 1, 2)
    scope = Operands(operands)
    return vn.einsum(
        *[
            converted(scope.array(x), dtype, casting) if place in places else x
            for place, x in enumerate(operands)
        ]
    )


@covers(np.convolve)
def convolve(a: Array, v: Array, mode: str = "full") -> Any:
    a, v = at_least(a, 1), at_least(v, 1)
    return _slide(a, vn.flip(v), mode) if a.size >= v.size else _slide(v, vn.flip(a), mode)


@covers(np.correlate)
def correlate(a: Array, v: Array, mode: str = "valid") -> Any:
    v = vn.conj(v) if v.dtype in dtypes.COMPLEX else v
    return _slide(a, v, mode) if a.size >= v.size else vn.flip(_slide(v, a, mode))


def _slide(long: Any, short: Any, mode: str) -> Any:
    """Return the product of `short` with each window of `long`."""
    require_rank("each sequence", long, 1, 1)
    require_rank("each sequence", short, 1, 1)
    size = short.size
    require(size > 0, lambda: "a sequence cannot be empty")
    widths = {"valid": (0, 0), "same": (size // 2, (size - 1) // 2), "full": (size - 1, size - 1)}
    if mode not in widths:
        raise ArgumentError(f"mode must be 'valid', 'same' or 'full', not {mode!r}")
    before, after = widths[mode]
    windows = sliding_windows(pad_constant(long, (widths[mode],), False), 0, size, 1, 1)
    stop = windows.shape[0] - after

    def edge(rows: slice) -> Any:
        # The padding is left out, since zero times NaN or infinity is not zero.
        places = vn.arange(windows.shape[0])[rows, None] + vn.arange(size) - before
        terms = vn.where((places >= 0) & (places < long.size), windows[rows] * short, False)
        return (
            vn.any(terms, axis=1) if terms.dtype is dtypes.bool_ else vn.sum(terms, axis=1, dtype=terms.dtype)
        )

    return vn.concat([edge(slice(before)), windows[before:stop] @ short, edge(slice(stop, None))])


@covers(np.polyval)
def polyval(p: Array, x: Array) -> Any:
    result = vn.zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result
