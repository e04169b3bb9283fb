"""The bypasses that every backend has, for composites whose usual call is one primitive."""

import math
from collections.abc import Sequence
from typing import Any

from vinea._core.backend import Framework
from vinea._core.dtypes import DType
from vinea._ops import reductions, running, slicing


def register_bypasses(backend: Framework) -> None:
    """Let these ops call their primitive without the wrapping and the scope that a body needs."""
    assert backend.bypasses is not None
    bypass = backend.bypasses.register

    @bypass(reductions.argmax)
    def argmax(x: Any, axis: int | None, keepdims: Any) -> Any:
        return None if axis is None or keepdims else reductions.arg_extreme(x, axis, True)

    @bypass(reductions.argmin)
    def argmin(x: Any, axis: int | None, keepdims: Any) -> Any:
        return None if axis is None or keepdims else reductions.arg_extreme(x, axis, False)

    @bypass(running.cumulative_sum)
    def cumulative_sum(x: Any, axis: int | None, dtype: DType, include_initial: Any) -> Any:
        with backend.quiet():
            return None if axis is None or include_initial else reductions.accumulate(x, axis, "add")

    @bypass(slicing.concat)
    def concat(arrays: tuple[Any, ...], axis: Any) -> Any:
        return None if axis is None else slicing.concatenate(arrays, axis)


def freedom(shape: Sequence[int], axes: tuple[int, ...], correction: Any) -> float | None:
    """Return what a variance divides by, or None unless there are elements and that is a positive number."""
    if not axes or 0 in shape or type(correction) not in (int, float):
        return None
    divisor = math.prod([shape[axis] for axis in axes]) - correction
    return float(divisor) if 0 < divisor < 2**63 else None
