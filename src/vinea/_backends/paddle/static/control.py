"""Static kernels for control flow, and for checks on values."""

from collections.abc import Callable, Sequence
from typing import Any

import paddle
from paddle import _C_ops as native
from paddle.static.nn.control_flow import Assert

from vinea._backends.paddle.static.stage import copies, kernel
from vinea._backends.paddle.tensors import Tensor
from vinea._backends.staging import Arrays, Block, Call
from vinea._core.dtypes import int64
from vinea._core.spec import Spec
from vinea._ops import checks, control_nodes
from vinea._shapes import Condition, Size


@kernel(checks.raise_if)
def raise_if(call: Call, failed: Tensor, *_wording: Any) -> Arrays:
    Assert(native.logical_not(failed))
    return ()


@kernel(control_nodes.branch)
def cond(call: Call, pred: Tensor, if_true: Block, if_false: Block) -> Any:
    return call.stage.either(pred, call.results, if_true, if_false)


@kernel(control_nodes.branch_on_sizes)
def cond_on_sizes(call: Call, condition: Condition, if_true: Block, if_false: Block) -> Any:
    return cond(call, call.stage.holds(condition), if_true, if_false)


def _loop(
    call: Call, carry: Arrays, specs: Sequence[Spec], test: Callable[..., Tensor], step: Callable[..., Arrays]
) -> Arrays:
    def scoped(function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*values: Tensor) -> Any:
            with call.stage.scope():
                return function(*values)

        return run

    advance = scoped(lambda *values: copies(step(*values), specs))
    return tuple(paddle.static.nn.while_loop(scoped(test), advance, copies(carry, specs)))


@kernel(control_nodes.loop)
def while_loop(call: Call, carry: Arrays, test: Block, step: Block) -> Arrays:
    return _loop(call, carry, call.results, lambda *values: native.assign(test(*values)[0]), step)


@kernel(control_nodes.scan_rows)
def scan(call: Call, carry: Arrays, xs: Arrays, length: Size, _rows: Any, step: Block) -> Arrays:
    stage, kept = call.stage, len(carry)

    def row(x: Tensor, spec: Spec, place: Tensor) -> Tensor:
        shape = spec.shape[1:]
        return stage.unless_empty(
            shape, Spec(shape, spec.dtype), lambda: stage.shaped(native.gather(x, place, 0), shape)
        )

    def with_row(stack: Tensor, new: Tensor, spec: Spec, position: Tensor) -> Tensor:
        def written() -> Tensor:
            # The rows in order, with the new one, which is joined on last, at `position`.
            order = stage.positions(stage.tensor(length))
            jump = native.multiply(
                native.cast(native.equal(order, position), paddle.int64), stage.tensor(length)
            )
            sources = native.minimum(native.add(order, jump), stage.tensor(length))
            return native.gather(
                native.concat([stack, stage.shaped(new, (1, *spec.shape[1:]))], 0), sources, 0
            )

        return stage.unless_empty(spec.shape[1:], spec, written)

    def advance(position: Tensor, *values: Tensor) -> Arrays:
        place = native.reshape(position, [1])
        rows = [row(x, spec, place) for x, spec in zip(xs, call.operands[kept:], strict=True)]
        results = step(*values[:kept], *rows)
        parts = zip(values[kept:], results[kept:], call.results[kept:], strict=True)
        stacks = [with_row(*part, position) for part in parts]
        return (native.add(position, stage.tensor(1)), *results[:kept], *stacks)

    def goes_on(position: Tensor, *_values: Tensor) -> Tensor:
        return native.less_than(position, stage.tensor(length))

    start = (stage.tensor(0), *carry, *[stage.full(spec, 0) for spec in call.results[kept:]])
    return _loop(call, start, [Spec((), int64), *call.results], goes_on, advance)[1:]
