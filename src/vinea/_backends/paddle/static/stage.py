"""Sizes as tensors of a static graph, and what its kernels share.

On an empty tensor, the operators of Paddle Inference return stray memory or an earlier call's result, or end
the process. So wherever one may be empty, the graph branches around the kernel, and makes a stand-in that has
1 for each size of 0. Nothing reads a stand-in's values, and only the outputs are cut to their true shapes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import paddle
from paddle import _C_ops as native
from paddle.static.nn.control_flow import Assert

from vinea._backends.paddle.backend import BACKEND
from vinea._backends.paddle.tensors import ANYWHERE, SAFE_RANK, TO_PADDLE, Tensor, declared
from vinea._backends.staging import Arrays, Call, Stage, StagedKernels
from vinea._core.spec import Spec, product
from vinea._shapes import Condition, Size, all_of, proved, same_size, sym_max, sym_not
from vinea._shapes.spelling import margin

KERNELS = StagedKernels(BACKEND)
kernel = KERNELS.register

_OPERATORS = {
    "add": native.add,
    "mul": native.multiply,
    "floordiv": native.floor_divide,
    "mod": native.remainder,
    "min": native.minimum,
    "max": native.maximum,
}
# Their kernels broadcast for themselves. Other elementwise ones are given operands of one shape, or 0-d.
_BROADCASTING = frozenset({"add", "subtract", "multiply", "divide"})
# Their kernels see to empty results themselves.
_UNGUARDED = frozenset({"cond", "cond_on_sizes", "while_loop", "scan", "true_positions", "count_up_to"})


class PaddleStage(Stage):
    def __init__(self) -> None:
        super().__init__()
        #: By the `id` of a result whose length depends on data, its true length.
        self.counts: dict[int, Tensor] = {}

    def combine(self, kind: str, left: Any, right: Any) -> Tensor:
        return _OPERATORS[kind](_as_tensor(left), _as_tensor(right))

    def size_of(self, x: Tensor, axis: int) -> Tensor:
        return native.slice(native.shape64(x), [0], [axis], [axis + 1], [1], [0])

    def tensor(self, size: Size) -> Tensor:
        return _as_tensor(self.size(size))

    def holds(self, condition: Condition) -> Tensor:
        return native.greater_equal(self.tensor(margin(condition)), _as_tensor(0))

    def require(self, condition: Condition, text: str) -> None:
        Assert(self.holds(condition))

    def apply(self, call: Call, kernel: Callable[..., Any], args: Sequence[Any]) -> Arrays:
        if any([spec.ndim > SAFE_RANK for spec in (*call.operands, *call.results)]):
            raise ValueError(f"it needs more than the {SAFE_RANK} axes that Paddle Inference computes with")

        def run() -> Any:
            if not call.op.elementwise or call.op.name in _BROADCASTING:
                return kernel(call, *args)
            shapes = iter([spec.shape for spec in call.operands])

            def stretched(x: Tensor) -> Tensor:
                shape = next(shapes)
                return self.stretched(x, shape, call.shape) if shape else x

            return kernel(call, *call.op.map_operands(stretched, args))

        if len(call.results) == 1 and call.op.name not in _UNGUARDED:
            results = self.unless_empty(call.shape, call.results[0], run)
        else:
            results = run()
        results = results if isinstance(results, tuple) else (results,)
        return tuple([declared(x, spec.shape) for x, spec in zip(results, call.results, strict=True)])

    def either(
        self,
        pred: Tensor,
        specs: Sequence[Spec],
        if_true: Callable[[], Arrays],
        if_false: Callable[[], Arrays],
    ) -> Arrays:
        def branch(function: Callable[[], Arrays]) -> list[Tensor] | None:
            with self.scope():
                return copies(function(), specs) or None

        return tuple(paddle.static.nn.cond(pred, lambda: branch(if_true), lambda: branch(if_false)) or ())

    def unless_empty(
        self,
        shape: Sequence[Size],
        result: Spec,
        compute: Callable[[], Tensor],
        otherwise: Callable[[], Tensor] | None = None,
    ) -> Tensor:
        """Return `compute()` if `shape` has elements, and else `otherwise()` or zeros."""
        otherwise = otherwise or (lambda: self.full(result, 0))
        is_filled = all_of([size > 0 for size in shape if not proved(size > 0)])
        if is_filled is True or proved(sym_not(is_filled)):
            return compute() if is_filled is True else otherwise()
        return self.either(self.holds(is_filled), [result], lambda: (compute(),), lambda: (otherwise(),))[0]

    def full(self, spec: Spec, value: float) -> Tensor:
        """Return a tensor of one value, or its stand-in if it is empty."""
        single = native.full([], value, TO_PADDLE[spec.dtype], ANYWHERE)
        if not spec.shape:
            return single
        shape = native.stack([self.tensor(sym_max(size, 1)) for size in spec.shape], 0)
        return declared(native.full_with_tensor(single, shape, single.dtype), spec.shape)

    def output(self, x: Tensor, spec: Spec) -> Tensor:
        """Return `x` as its caller gets it."""
        axes = [axis for axis, size in enumerate(spec.shape) if not proved(size > 0)]
        if not axes:
            return native.assign(x)
        x = self.unless_empty(spec.shape, spec, lambda: x)
        ends = [self.tensor(spec.shape[axis]) for axis in axes]
        # Not `slice`, which goes to oneDNN and gives an empty result the wrong shape.
        return native.strided_slice(x, axes, [0] * len(axes), ends, [1] * len(axes))

    def found_size(self, x: Tensor) -> Tensor:
        return self.counts[id(x)]

    def positions(self, count: Tensor) -> Tensor:
        """Return 0, 1, ..., `count - 1` in int64."""
        return native.arange(_as_tensor(0), count, _as_tensor(1), paddle.int64, ANYWHERE)

    def shaped(self, x: Tensor, shape: Sequence[Size]) -> Tensor:
        return declared(native.reshape(x, self.sizes(shape)), shape)

    def around(self, x: Tensor, shape: Sequence[Size], axis: int) -> Tensor:
        """Fold `x` to three axes: everything before `axis`, that axis, and everything after it."""
        return self.shaped(x, [product(shape[:axis]), shape[axis], product(shape[axis + 1 :])])

    def stretched(self, x: Tensor, own: Sequence[Size], shape: Sequence[Size]) -> Tensor:
        """Broadcast `x`, whose shape is `own`."""
        if len(own) == len(shape) and all(map(same_size, own, shape)):
            return declared(x, shape)
        return declared(native.expand(x, self.sizes(shape)), shape)


def copies(arrays: Sequence[Tensor], specs: Sequence[Spec]) -> list[Tensor]:
    """Return what a branch or a loop may hand on. Paddle would share the memory of a tensor from outside."""
    return [declared(native.assign(x), spec.shape) for x, spec in zip(arrays, specs, strict=True)]


def _as_tensor(size: Any) -> Tensor:
    return native.full([], size, paddle.int64, ANYWHERE) if isinstance(size, int) else size
