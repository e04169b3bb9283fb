"""Control flow that Python drives, and the frame for a compiled model."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vinea._backends.standalone.arrays import arange, from_numpy, is_concrete, numpy_dtype, stack, to_numpy
from vinea._backends.standalone.checks import FAILURES
from vinea._backends.standalone.weights import Weights

Arrays = tuple[Any, ...]
Function = Callable[..., Arrays]


def cond(pred: Any, if_true: Function, if_false: Function) -> Arrays:
    return if_true() if pred else if_false()


def while_loop(carry: Arrays, test: Function, step: Function) -> Arrays:
    while test(*carry)[0]:
        carry = step(*carry)
    return carry


def scan(carry: Arrays, xs: Arrays, length: int, rows: Any, step: Function) -> Arrays:
    """Run `step(*carry, *rows of xs)`, which gives the next carry and then a row of each stacked result."""
    if length == 0:
        return (*carry, *[from_numpy(np.empty((0, *shape), numpy_dtype(dtype))) for shape, dtype in rows])
    steps = []
    for position in range(length):
        results = step(*carry, *[x[position, ...] for x in xs])
        carry = results[: len(carry)]
        steps.append(results[len(carry) :])
    return (*carry, *[stack(column) for column in zip(*steps, strict=True)])


def count_up_to(count: Any) -> Any:
    return arange(max(int(to_numpy(count)), 0))


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of the weights, the inputs and a tuple of sizes."""
    return function


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile the model once for each set of sizes. If a check on values fails, run it uncompiled to raise."""

    def flagged(arrays: Mapping[str, Any], inputs: Arrays, sizes: tuple[tuple[str, int], ...]) -> Any:
        failures: list[Any] = []
        outer = FAILURES.set(failures)
        try:
            return function(Weights(arrays), *inputs, **dict(sizes)), failures
        finally:
            FAILURES.reset(outer)

    fast = jit(flagged)

    @functools.wraps(function)
    def run(weights: Weights, /, *inputs: Any, **sizes: int) -> Any:
        results, failures = fast(dict(weights.arrays), inputs, tuple(sizes.items()))
        if any([is_concrete(failed) and to_numpy(failed) for failed in failures]):
            return function(weights, *inputs, **sizes)
        return results

    return run
