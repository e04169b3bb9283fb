"""Control flow, driven from Python where it can read the predicate, and by the framework where it cannot."""

from collections.abc import Callable
from typing import Any

from vinea._core.backend import Framework
from vinea._core.scope import Scope
from vinea._ops import control_nodes, creation, shaping, slicing

Arrays = tuple[Any, ...]
Function = Callable[..., Arrays]


def register_control(
    backend: Framework,
    *,
    traced_cond: Callable[[Any, Function, Function], Arrays] | None = None,
    traced_while: Callable[[Arrays, Function, Function], Arrays] | None = None,
    traced_scan: Callable[[Arrays, Arrays, int, Function], Arrays] | None = None,
) -> None:
    """Give `backend` its kernels for control flow. The functions serve under the framework's compiler."""
    kernel = backend.kernels.register

    @kernel(control_nodes.branch)
    def cond(pred: Any, if_true: Function, if_false: Function) -> Arrays:
        if traced_cond is not None and not backend.is_concrete(pred):
            return traced_cond(pred, if_true, if_false)
        return if_true() if pred else if_false()

    @kernel(control_nodes.branch_on_sizes)
    def cond_on_sizes(condition: bool, if_true: Function, if_false: Function) -> Arrays:
        return if_true() if condition else if_false()

    @kernel(control_nodes.loop)
    def while_loop(carry: Arrays, test: Function, step: Function) -> Arrays:
        while True:
            (pred,) = test(*carry)
            if traced_while is not None and not backend.is_concrete(pred):
                return traced_while(carry, test, step)
            if not pred:
                return carry
            carry = step(*carry)

    @kernel(control_nodes.scan_rows)
    def scan(carry: Arrays, xs: Arrays, length: int, rows: Any, step: Function) -> Arrays:
        arrays = (*carry, *xs)
        if length == 0:
            with Scope(backend, arrays[0] if arrays else None):
                return (*carry, *[creation.zeros((0, *shape), dtype=dtype).native for shape, dtype in rows])
        if traced_scan is not None and not all([backend.is_concrete(array) for array in arrays]):
            return traced_scan(carry, xs, length, step)
        steps = []
        for position in range(length):
            results = step(*carry, *[_row(x, backend.shape_of(x), position) for x in xs])
            carry = results[: len(carry)]
            steps.append(results[len(carry) :])
        return (*carry, *[slicing.stack(column) for column in zip(*steps, strict=True)])


def _row(x: Any, shape: tuple[int, ...], position: int) -> Any:
    return shaping.reshaped(slicing.slice_axis(x, 0, position, position + 1, 1), shape[1:])
