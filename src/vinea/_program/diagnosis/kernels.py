"""Finds the first node that a backend computes wrongly, by giving float64 the very same operands."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Framework, NumpyArray
from vinea._graph.graph import Node
from vinea._ops.dtype_queries import finfo
from vinea._program.diagnosis.stepping import Arrays, in_float64, on_backend, widened
from vinea._program.differences import relative_difference, tolerance_for

#: An error that is this many times what rounding is seen to cause is not put down to rounding.
MARGIN = 16

_NUDGES = 3


class WrongKernel(Exception):
    """Ends a run at its first wrong result, after which a loop might never end."""

    def __init__(self, node: Node, error: float) -> None:
        self.node, self.error = node, error


@dataclass
class Checked:
    """Computes nodes on a backend, and raises `WrongKernel` at one whose error rounding does not explain."""

    backend: Framework
    generator: "np.random.Generator" = field(default_factory=lambda: np.random.default_rng(0))

    def __call__(self, node: Node, args: tuple[Any, ...]) -> Arrays:
        results = on_backend(self.backend, node, args)
        for place, (found, exact) in enumerate(zip(results, in_float64(node, args), strict=True)):
            error = rounded_difference(found, exact)
            if error > tolerance_for(found) and error > MARGIN * self._sensitivity(node, args, place, exact):
                raise WrongKernel(node, error)
        return results

    def _sensitivity(self, node: Node, args: tuple[Any, ...], place: int, exact: NumpyArray) -> float:
        """Return how far a result moves with its operands' last bits, as that of a sum that cancels does."""
        if node.op.elementwise:
            return 0.0
        runs = [in_float64(node, node.op.map_operands(self._nudged, args)) for _ in range(_NUDGES)]
        return max(rounded_difference(results[place], exact) for results in runs)

    def _nudged(self, array: NumpyArray) -> NumpyArray:
        dtype = dtypes.as_dtype(array.dtype)
        if dtype not in dtypes.FLOATING:
            return array
        last_bit = float(finfo(dtype).eps)
        return np.asarray(widened(array) * (1 + last_bit * self.generator.uniform(-1, 1, array.shape)))


def rounded_difference(found: NumpyArray, exact: NumpyArray) -> float:
    """Return the difference from `exact` as `found` could hold it, so that an overflow of both is none."""
    if found.shape != exact.shape:
        return float("inf")
    with np.errstate(all="ignore"):
        return relative_difference(found, exact.astype(found.dtype))
