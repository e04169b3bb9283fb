"""Quick ways through eager calls of composite ops, on a CPU and without gradients. See `_core.bypass`."""

import math
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.bypasses import COMMON, is_gentle
from vinea._backends.paddle.backend import bypass
from vinea._backends.paddle.gathering import gather
from vinea._backends.paddle.nn_activations import gelu, relu
from vinea._backends.paddle.reductions import mean
from vinea._backends.paddle.tensors import (
    SAFE_RANK,
    Tensor,
    is_cpu_inference,
    least_in,
    number_beside,
    rough_magnitude,
)
from vinea._backends.paddle.transcendental import sqrt
from vinea._core.dtypes import DType, float32
from vinea._ops import arithmetic, gathering, reductions, slicing, sorting
from vinea._ops.nn import activations, normalization, rectifiers, softmax

_SINGLE = frozenset({float32})
# Paddle's softmax treats every gap above 64 as 64, which leaves a weight below this.
_LEAST_WEIGHT = 2e-28
# Its total drifts on longer rows.
_LONGEST_ROW = 4096


# These kernels have nothing to refuse, so there is no need to look at the shapes first.
bypass(reductions.mean, dtypes=_SINGLE)(mean)
bypass(rectifiers.relu, dtypes=_SINGLE)(relu)


def _is_ordinary(x: Tensor) -> bool:
    """Whether `x` has elements, and a rank that is safe even with one more axis."""
    shape = x.shape
    return 0 < len(shape) < SAFE_RANK and 0 not in shape and is_cpu_inference(x)


@bypass(arithmetic.clip, dtypes=_SINGLE)
def clip(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor | None:
    least = -math.inf if low is None else number_beside(low, x)
    most = math.inf if high is None else number_beside(high, x)
    if least is None or most is None or not least <= most or not _is_ordinary(x):
        return None
    return native.clip(x, least, most)


@bypass(arithmetic.sign, dtypes=_SINGLE)
def sign(x: Tensor) -> Tensor | None:
    # Paddle's gives 0 for NaN.
    return native.sign(x) if _is_ordinary(x) and not math.isnan(rough_magnitude(x)) else None


@bypass(rectifiers.leaky_relu, dtypes=_SINGLE)
def leaky_relu(x: Tensor, slope: Any) -> Tensor | None:
    return native.leaky_relu(x, slope) if is_gentle(slope) and _is_ordinary(x) else None


@bypass(arithmetic.pow, dtypes=_SINGLE)
def root(x1: Tensor, x2: Tensor) -> Tensor | None:
    # A square root differs from the power at -0.0 and -inf.
    return sqrt(x1) if number_beside(x2, x1) == 0.5 and _is_ordinary(x1) and least_in(x1) > 0 else None


@bypass(activations.gelu, dtypes=_SINGLE)
def exact_gelu(x: Tensor, approximate: str) -> Tensor | None:
    return gelu(x, approximate) if approximate == "none" and _is_ordinary(x) else None


@bypass(normalization.layer_norm, dtypes=_SINGLE)
def layer_norm(x: Tensor, shape: tuple[int, ...], weight: Any, bias: Any, eps: Any) -> Tensor | None:
    given = [item for item in (weight, bias) if item is not None]
    if not all([_is_ordinary(item) and item.is_contiguous() for item in (x, *given)]):
        return None
    if shape != (x.shape[-1],) or any([tuple(item.shape) != shape for item in given]):
        return None
    return (
        native.layer_norm(x, weight, bias, eps, x.ndim - 1)
        if type(eps) is float and 0 <= eps < 1e-3
        else None
    )


@bypass(slicing.stack, dtypes=COMMON)
def stack(arrays: tuple[Tensor, ...], axis: Any) -> Tensor | None:
    shape = arrays[0].shape
    if type(axis) is not int or not -len(shape) - 1 <= axis <= len(shape):
        return None
    is_plain = all([x.shape == shape and _is_ordinary(x) for x in arrays])
    return native.stack(list(arrays), axis % (len(shape) + 1)) if is_plain else None


@bypass(gathering.take)
def take(x: Tensor, indices: Tensor, axis: int | None) -> Tensor | None:
    if (axis is None and x.ndim != 1) or indices.dtype not in (paddle.int64, paddle.int32):
        return None
    if not _is_ordinary(x) or not _is_ordinary(indices):
        return None
    least, most = native.min(indices, [], False).item(), native.max(indices, [], False).item()
    return gather(x, indices, axis or 0) if least >= 0 and most < x.shape[axis or 0] else None


@bypass(sorting.sort, dtypes=COMMON)
def sort(x: Tensor, axis: int, descending: Any, stable: Any) -> Tensor | None:
    return native.argsort(x, axis, False, True)[0] if not descending and _is_ordinary(x) else None


@bypass(softmax.softmax, dtypes=_SINGLE)
def last_softmax(x: Tensor, axis: int | None, dtype: DType) -> Tensor | None:
    if not _is_ordinary(x) or axis != x.ndim - 1 or x.shape[-1] > _LONGEST_ROW:
        return None
    # It may also skip a NaN.
    if not math.isfinite(rough_magnitude(x)):
        return None
    result = native.softmax(x, -1)
    return result if least_in(result) > _LEAST_WEIGHT else None
