"""Quick ways through eager calls of composite ops. See `_core.bypass`."""

from typing import Any

import numpy as np

from vinea._backends.bypasses import COMMON, freedom
from vinea._backends.numpy.backend import bypass
from vinea._backends.numpy.blocks import BLOCK, FULL_PRECISION
from vinea._backends.numpy.reductions import total
from vinea._core.backend import NumpyArray
from vinea._ops import arithmetic, gathering, reductions, slicing
from vinea._ops.linalg import norms


def _average(x: NumpyArray, axis: tuple[int, ...], keepdims: Any, correction: Any = 0) -> NumpyArray | None:
    divisor = freedom(x.shape, axis, correction)
    if divisor is None:
        return None
    result = total(x, axis, keepdims)
    result /= divisor
    return result


@bypass(reductions.mean, dtypes=FULL_PRECISION)
def mean(x: NumpyArray, axis: tuple[int, ...], keepdims: Any) -> NumpyArray | None:
    with np.errstate(all="ignore"):
        return _average(x, axis, keepdims)


@bypass(reductions.var, dtypes=FULL_PRECISION)
def var(x: NumpyArray, axis: tuple[int, ...], correction: Any, keepdims: Any) -> NumpyArray | None:
    with np.errstate(all="ignore"):
        centre = _average(x, axis, True)
        if centre is None:
            return None
        deviations = x - centre
        return _average(np.square(deviations, out=deviations), axis, keepdims, correction)


@bypass(reductions.std, dtypes=FULL_PRECISION)
def std(x: NumpyArray, axis: tuple[int, ...], correction: Any, keepdims: Any) -> NumpyArray | None:
    variance = var(x, axis, correction, keepdims)
    return None if variance is None else np.sqrt(variance, out=variance)


@bypass(norms.vector_norm, dtypes=FULL_PRECISION)
def vector_norm(x: NumpyArray, axis: tuple[int, ...], keepdims: Any, order: Any) -> NumpyArray | None:
    if order != 2 or type(order) not in (int, float) or not axis:
        return None
    with np.errstate(all="ignore"):
        return np.asarray(np.sqrt(total(x * x, axis, keepdims)))


@bypass(reductions.all)
def all_true(x: NumpyArray, axis: tuple[int, ...], keepdims: Any) -> NumpyArray:
    return np.asarray(np.logical_and.reduce(x, axis, keepdims=keepdims))


@bypass(arithmetic.sign, dtypes=COMMON)
def sign(x: NumpyArray) -> NumpyArray:
    return np.asarray(np.sign(x))


@bypass(arithmetic.pow, dtypes=FULL_PRECISION)
def root(x1: NumpyArray, x2: NumpyArray) -> NumpyArray | None:
    # A square root differs from the power at -0.0 and -inf.
    return np.sqrt(x1) if x1.size >= BLOCK and not x2.ndim and x2 == 0.5 and x1.min() > 0 else None


@bypass(slicing.stack)
def stack(arrays: tuple[NumpyArray, ...], axis: Any) -> NumpyArray | None:
    return np.stack(arrays, axis) if type(axis) is int else None


@bypass(gathering.take)
def take(x: NumpyArray, indices: NumpyArray, axis: int | None) -> NumpyArray | None:
    # NumPy checks the indices as it reads, but it would wrap a huge unsigned one to a negative one.
    if (axis is None and x.ndim != 1) or not x.size or indices.dtype.kind != "i":
        return None
    return np.asarray(x.take(indices, axis))
