"""Quick ways through eager calls of composite ops. See `_core.bypass`."""

import math
from typing import Any

import tensorflow as tf

from vinea._backends.bypasses import freedom, is_gentle
from vinea._backends.tensorflow.backend import BACKEND, bypass
from vinea._backends.tensorflow.helpers import SAFE_RANK, Tensor, rank, sizes
from vinea._backends.tensorflow.nn_activations import relu
from vinea._backends.tensorflow.reductions import mean
from vinea._core.dtypes import DType, float32, float64
from vinea._ops import arithmetic, creation, gathering, reductions, slicing
from vinea._ops.nn import rectifiers

raw = tf.raw_ops

_FULL_PRECISION = frozenset({float32, float64})


def _is_ordinary(x: Tensor) -> bool:
    """Whether ops on `x` run at once, and at a rank that is safe even with one more axis."""
    return tf.executing_eagerly() and rank(x) < SAFE_RANK


# These kernels have nothing to refuse, so there is no need to look at the shapes first.
bypass(reductions.mean, dtypes=_FULL_PRECISION)(mean)
bypass(rectifiers.relu, dtypes=_FULL_PRECISION)(relu)


@bypass(reductions.var, dtypes=_FULL_PRECISION)
def var(x: Tensor, axis: tuple[int, ...], correction: Any, keepdims: Any) -> Tensor | None:
    divisor = freedom(sizes(x), axis, correction) if _is_ordinary(x) else None
    if divisor is None:
        return None
    result = mean(raw.SquaredDifference(x=x, y=mean(x, axis, True)), axis, keepdims)
    return result * (math.prod([x.shape[place] for place in axis]) / divisor) if correction else result


@bypass(reductions.std, dtypes=_FULL_PRECISION)
def std(x: Tensor, axis: tuple[int, ...], correction: Any, keepdims: Any) -> Tensor | None:
    # The gradient at equal values needs the body.
    variance = None if BACKEND.is_tracked(x) else var(x, axis, correction, keepdims)
    return None if variance is None else raw.Sqrt(x=variance)


@bypass(arithmetic.sign, dtypes=_FULL_PRECISION)
def sign(x: Tensor) -> Tensor | None:
    return raw.Sign(x=x) if _is_ordinary(x) else None


@bypass(rectifiers.leaky_relu, dtypes=frozenset({float32}))
def leaky_relu(x: Tensor, slope: Any) -> Tensor | None:
    return raw.LeakyRelu(features=x, alpha=slope) if is_gentle(slope) and _is_ordinary(x) else None


@bypass(creation.zeros_like, dtypes=_FULL_PRECISION)
def zeros_like(x: Tensor, dtype: DType | None, device: str | None) -> Tensor | None:
    return raw.ZerosLike(x=x) if dtype is None and device is None and _is_ordinary(x) else None


@bypass(slicing.concat)
def concat(arrays: tuple[Tensor, ...], axis: Any) -> Tensor | None:
    if type(axis) is not int or len(arrays) < 2 or not _is_ordinary(arrays[0]):
        return None
    # TensorFlow does not compare the shapes of empty operands.
    is_filled = all([rank(x) and 0 not in sizes(x) for x in arrays])
    return raw.ConcatV2(values=arrays, axis=axis) if is_filled else None


@bypass(slicing.stack)
def stack(arrays: tuple[Tensor, ...], axis: Any) -> Tensor | None:
    return raw.Pack(values=arrays, axis=axis) if type(axis) is int and _is_ordinary(arrays[0]) else None


@bypass(gathering.take)
def take(x: Tensor, indices: Tensor, axis: int | None) -> Tensor | None:
    if not _is_ordinary(x) or (axis is None and rank(x) != 1) or rank(indices) > 2 or 0 in sizes(x):
        return None
    # On a CPU, TensorFlow checks the indices as it reads, and raises for a negative one too.
    result = raw.GatherV2(params=x, indices=indices, axis=(axis or 0) - rank(x))
    return result if "CPU" in result.device else None
