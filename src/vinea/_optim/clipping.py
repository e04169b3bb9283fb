"""Norms of nests, and clipping gradients by norm or by value."""

import math
from typing import Any

from vinea._core import dtypes
from vinea._core.nest import by_path, map_nest
from vinea._ops.arithmetic import clip
from vinea._ops.casting import cast
from vinea._ops.conversion import asarray
from vinea._ops.linalg.norms import vector_norm
from vinea._ops.portable import portable
from vinea._ops.slicing import stack
from vinea._optim.settings import as_working, from_working, number, scalar, working_dtype
from vinea._program.templates import is_array
from vinea.errors import ArgumentError, DTypeError

# PyTorch's guard against a norm of zero.
_TINY = 1e-6


@portable
def global_norm(grads: Any, norm_type: float = 2.0) -> Any:
    """Return the norm of all the elements in a nest, as one vector. Half precision gives float32.

    >>> float(vn.optim.global_norm({"a": np.array([3.0]), "b": [np.array([4.0]), None]}))
    5.0
    """
    if norm_type != math.inf and number("norm_type", norm_type) == 0:
        raise ArgumentError("norm_type must be above 0")
    return norm_of(stack([norm_of(x, norm_type) for x in _arrays(grads)]), norm_type)


@portable
def clip_grad_norm(grads: Any, max_norm: Any, norm_type: float = 2.0) -> Any:
    """Return a nest of gradients scaled alike, so that their `global_norm` is at most `max_norm`.

    >>> vn.optim.clip_grad_norm([np.array([30.0, 40.0])], 5.0)[0].round(3)
    array([3., 4.])
    """
    norm = asarray(global_norm(grads, norm_type))
    scale = clip(_limit("max_norm", max_norm, norm.dtype) / (norm + _TINY), max=1.0)
    return _changed(lambda x: x * cast(scale, x.dtype), grads)


@portable
def clip_grad_value(grads: Any, clip_value: Any) -> Any:
    """Return a nest of gradients with each element, or each part of a complex one, within `clip_value` of 0."""

    def clipped(x: Any) -> Any:
        limit = _limit("clip_value", clip_value, x.dtype)
        return clip(x, min=-limit, max=limit)

    _arrays(grads)
    return _changed(clipped, grads)


def norm_of(x: Any, order: float = 2.0) -> Any:
    widened = x if x.dtype in dtypes.COMPLEX else cast(x, working_dtype(x.dtype))
    return vector_norm(widened, ord=order)


def _limit(name: str, value: Any, dtype: dtypes.DType) -> Any:
    return value if isinstance(value, float) and value == math.inf else scalar(name, value, dtype)


def _arrays(grads: Any) -> list[Any]:
    found = {path: leaf for path, leaf in by_path(grads).items() if leaf is not None}
    for path, leaf in found.items():
        if not is_array(leaf) or asarray(leaf).dtype not in dtypes.FLOATING:
            raise DTypeError(f"the gradient {path!r} must be a floating array or None")
    if not found:
        raise ArgumentError("there must be at least one gradient")
    return [asarray(leaf) for leaf in found.values()]


def _changed(function: Any, grads: Any) -> Any:
    def change(leaf: Any) -> Any:
        return from_working(function(as_working(asarray(leaf))), asarray(leaf).dtype)

    return map_nest(lambda leaf: None if leaf is None else change(leaf), grads)
