"""Kernels for composite ops whose bodies are much slower than NumPy's own functions."""

from typing import Any

import numpy as np

from vinea._backends.numpy.backend import kernel
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import ORDERED, uint32
from vinea._core.kernel import VIA_FLOAT32
from vinea._ops import divisors, ranking, sorting

# Their order fits the upper half of an int64, and a position the lower half.
_NARROW = frozenset({dtype for dtype in ORDERED if dtype.bits <= 32}) - {uint32}


@kernel(sorting.sort, via=VIA_FLOAT32)
def sort(x: NumpyArray, axis: int, descending: Any, stable: Any) -> NumpyArray:
    # The unstable sort is ten times quicker, and only 0.0 and -0.0 could show the difference.
    kind: Any = "stable" if x.dtype.kind == "f" and _has_negative_zero(x) else None
    return np.flip(np.sort(np.flip(x, axis), axis, kind), axis) if descending else np.sort(x, axis, kind)


def _has_negative_zero(x: NumpyArray) -> bool:
    """Its bits are those of the lowest integer."""
    return int(x.view(f"i{x.itemsize}").min(initial=0)) == -(1 << (8 * x.itemsize - 1))


@kernel(
    ranking.top_k,
    dtypes=_NARROW,
    via=VIA_FLOAT32,
    when=lambda x, k, axis, largest: (k > 0) & (x.shape[axis] <= 2**32),
)
def top_k(x: NumpyArray, k: int, axis: int, largest: Any) -> tuple[NumpyArray, NumpyArray]:
    # With its position in the low bits, no value ties with another, so a partition is enough.
    order = np.moveaxis(_ordered_integers(x), axis, -1)
    keys = (~order if largest else order).astype(np.int64, order="C")
    keys <<= 32
    keys |= np.arange(keys.shape[-1])
    keys.partition(k - 1)
    indices = np.moveaxis(np.sort(keys[..., :k]) & (2**32 - 1), -1, axis)
    return np.take_along_axis(x, indices, axis), indices


def _ordered_integers(x: NumpyArray) -> NumpyArray:
    """Return int32 values in the order of `x`. Both zeros are equal, and every NaN is largest."""
    if x.dtype.kind != "f":
        return x.astype(np.int32)
    signs = x.view(np.int32) >> 31
    order: NumpyArray = ((x.view(np.int32) & (2**31 - 1)) ^ signs) - signs
    order[np.isnan(x)] = 2**31 - 1
    return order


@kernel(divisors.gcd)
def gcd(x1: NumpyArray, x2: NumpyArray) -> NumpyArray:
    return np.asarray(np.gcd(x1, x2))
