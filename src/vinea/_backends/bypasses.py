"""The bypasses that every backend has, for composites that are usually one primitive, and what the others share."""

import math
from collections.abc import Sequence
from typing import Any

from vinea._core.backend import Framework
from vinea._core.dtypes import DType, float32, float64, int32, int64
from vinea._core.op import op_of
from vinea._ops import creation, reductions, running, shaping, slicing

COMMON = frozenset({float32, float64, int32, int64})


def register_bypasses(backend: Framework) -> None:
    """Let these ops call their primitive without the wrapping and the scope that a body needs."""
    assert backend.bypasses is not None
    bypass = backend.bypasses.register

    def filled(x: Any, value: bool) -> Any:
        dtype = backend.narrow(backend.dtype_of(x))
        kernel = backend.kernels.candidates(op_of(creation.fill), dtype)[0]
        return kernel.function(backend.shape_of(x), value, dtype, backend.creation_device(x))

    @bypass(creation.zeros_like, dtypes=COMMON)
    def zeros_like(x: Any, dtype: DType | None, device: str | None) -> Any:
        return filled(x, False) if dtype is None and device is None else None

    @bypass(creation.ones_like, dtypes=COMMON)
    def ones_like(x: Any, dtype: DType | None, device: str | None) -> Any:
        return filled(x, True) if dtype is None and device is None else None

    @bypass(reductions.argmax)
    def argmax(x: Any, axis: int | None, keepdims: Any) -> Any:
        return None if keepdims else _position(x, axis, True)

    @bypass(reductions.argmin)
    def argmin(x: Any, axis: int | None, keepdims: Any) -> Any:
        return None if keepdims else _position(x, axis, False)

    @bypass(running.cumulative_sum)
    def cumulative_sum(x: Any, axis: int | None, dtype: DType, include_initial: Any) -> Any:
        with backend.quiet():
            return None if axis is None or include_initial else reductions.accumulate(x, axis, "add")

    @bypass(slicing.concat)
    def concat(arrays: tuple[Any, ...], axis: Any) -> Any:
        return None if axis is None else slicing.concatenate(arrays, axis)


def _position(x: Any, axis: int | None, largest: bool) -> Any:
    return reductions.arg_extreme(shaping.reshaped(x, (-1,)) if axis is None else x, axis or 0, largest)


def is_gentle(slope: Any) -> bool:
    """Whether a leaky ReLU's slope is an ordinary number, which every framework takes as it is."""
    return type(slope) is float and 2.0**-100 < slope <= 1


def freedom(shape: Sequence[int], axes: tuple[int, ...], correction: Any) -> float | None:
    """Return what a variance divides by, or None unless there are elements and that is a positive number."""
    if not axes or 0 in shape or type(correction) not in (int, float):
        return None
    divisor = math.prod([shape[axis] for axis in axes]) - correction
    return float(divisor) if 0 < divisor < 2**63 else None
