"""Kernels for `torch.export`, in place of those that take sizes as attributes or branch on a size."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.nn import functional

from vinea._backends.staging import Arrays, Block, Call, StagedKernels
from vinea._backends.torch import indexing, nn_normalization
from vinea._backends.torch.backend import BACKEND
from vinea._backends.torch.tensors import COMPUTED, TO_TORCH, VIA_SIGNED, VIA_WIDER, Tensor
from vinea._core.dtypes import DType
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec
from vinea._core.text import printable
from vinea._ops import checks, control_nodes, creation, gathering, reinterpreting, shaping, slicing
from vinea._ops.fourier import primitives
from vinea._ops.nn import activations, attention
from vinea._shapes import Condition, Size, Symbolic, proved
from vinea._shapes.spelling import margin

_COMPOSITES = frozenset(
    {
        "adaptive_avg_pool2d",
        "all",
        "argsort",
        "avg_pool1d",
        "avg_pool2d",
        "batch_norm",
        "convolve",
        "convolve_transposed",
        "grid_sample",
        "group_norm",
        "layer_norm",
        "linear",
        "log_softmax",
        "max_pool1d",
        "max_pool2d",
        "max_pool3d",
        "mean",
        "relu",
        "rms_norm",
        "sigmoid",
        "silu",
        "softmax",
        "sort",
        "swapaxes",
        "window_max",
        "window_sum",
    }
)

KERNELS = StagedKernels(BACKEND)
kernel = KERNELS.register
aten, higher_order = torch.ops.aten, torch.ops.higher_order


@kernel(creation.fill)
def fill(call: Call, shape: Any, value: Size, *_options: Any) -> Tensor:
    return torch.full((), call.stage.size(value), dtype=torch.int64)


@kernel(creation.iota)
def iota(call: Call, size: Size, *_options: Any) -> Tensor:
    return torch.arange(call.stage.size(size))


@kernel(creation.count_up_to)
def count_up_to(call: Call, count: Tensor) -> Tensor:
    size = count.clamp(min=0).item()
    torch._check(size >= 0)
    return torch.arange(size)


@kernel(shaping.reshaped)
def reshape(call: Call, x: Tensor, _shape: Any) -> Tensor:
    return x.reshape(call.stage.sizes(call.shape))


@kernel(shaping.broadcast_to)
def broadcast_to(call: Call, x: Tensor, _shape: Any) -> Tensor:
    return x.expand(call.stage.sizes(call.shape))


@kernel(slicing.slice_axis)
def slice_axis(call: Call, x: Tensor, axis: int, start: Size, stop: Size, step: Size) -> Tensor:
    # Python's indexing drops a slice that is whole at the example's size.
    return aten.slice.Tensor(x, axis, *call.stage.sizes((start, stop, step)))


# The graph raises on an index out of range before it gets to these two.
@kernel(gathering.gather, via=VIA_SIGNED)
def gather(call: Call, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return reshape(call, x.index_select(axis, indices.flatten()), ())


@kernel(gathering.scatter, dtypes=COMPUTED, via={**VIA_WIDER, **VIA_FLOAT32})
def scatter(call: Call, x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    return indexing.scatter_in_range(x, indices, updates, mode)


@kernel(gathering.true_positions)
def true_positions(call: Call, mask: Tensor) -> Tensor:
    return torch.nonzero(mask).select(1, 0)


@kernel(reinterpreting.reinterpret)
def view_dtype(call: Call, x: Tensor, dtype: DType) -> Tensor:
    whole = x.resolve_conj().resolve_neg().clone(memory_format=torch.contiguous_format)
    return reshape(call, whole.flatten().view(TO_TORCH[dtype]), ())


def _transformed(call: Call, x: Tensor, axis: int, transform: Callable[[Tensor], Tensor]) -> Tensor:
    """MKL refuses an empty batch, so one that may be empty gets a line of zeros more."""
    if proved(call.operands[0].size > 0):
        return transform(x.movedim(axis, -1)).movedim(-1, axis)
    others = call.stage.sizes([size for place, size in enumerate(call.shape) if place != axis])
    lines = x.movedim(axis, -1).reshape(math.prod(others), x.shape[axis])
    results = aten.slice.Tensor(transform(functional.pad(lines, (0, 0, 0, 1))), 0, 0, -1)
    return results.reshape(*others, call.stage.size(call.shape[axis])).movedim(-1, axis)


@kernel(primitives.complex_transform)
def complex_transform(call: Call, x: Tensor, axis: int, norm: str, inverse: bool) -> Tensor:
    transform = torch.fft.ifft if inverse else torch.fft.fft
    return _transformed(call, x, axis, lambda lines: transform(lines, norm=norm))


@kernel(primitives.real_transform)
def real_transform(call: Call, x: Tensor, axis: int, norm: str) -> Tensor:
    return _transformed(call, x, axis, lambda lines: torch.fft.rfft(lines, norm=norm))


@kernel(primitives.inverse_real_transform)
def inverse_real_transform(call: Call, x: Tensor, axis: int, norm: str, n: Size) -> Tensor:
    return _transformed(call, x, axis, lambda lines: torch.fft.irfft(lines, call.stage.size(n), norm=norm))


@kernel(activations.gelu)
def gelu(call: Call, x: Tensor, approximate: str) -> Tensor:
    # oneDNN turns infinity into NaN.
    return torch.where(x == math.inf, x, functional.gelu(x, approximate=approximate))


def _attends(*args: Any) -> Any:
    return not any([isinstance(arg, Symbolic) for arg in args]) and attention.has_plain_heads(*args)


@kernel(attention.scaled_dot_product_attention, when=_attends)
def scaled_dot_product_attention(
    call: Call, query: Tensor, key: Tensor, value: Tensor, mask: Any, dropout_p: float, *options: Any
) -> Tensor:
    is_causal, scale, _ = options
    if mask is None and proved(call.operands[1].shape[2] >= nn_normalization.VECTOR_WIDTH):
        return functional.scaled_dot_product_attention(
            query, key, value, is_causal=bool(is_causal), scale=scale
        )
    mask = query.new_zeros((1, 1, 1, key.shape[2])) if mask is None else mask
    return nn_normalization.scaled_dot_product_attention(query, key, value, mask, dropout_p, *options)


@kernel(checks.raise_if)
def raise_if(call: Call, failed: Tensor, evidence: Any, error: str, message: tuple[Any, ...]) -> Arrays:
    text = "".join(["..." if part is None else str(part) for part in message])
    aten._assert_async.msg(~failed, printable(text))
    return ()


class _Lifted:
    """PyTorch's branches and loops read nothing from outside, so this makes arguments of all that they use."""

    def __init__(self, call: Call, *blocks: Block, more: Arrays = ()) -> None:
        self._stage = call.stage
        self._roots = [name for name in call.stage.known if name.isidentifier()]
        arrays = {id(x): x for x in (*more, *[x for block in blocks for x in block.captured])}
        self._places = {key: place for place, key in enumerate(arrays)}
        self.operands = (*arrays.values(), *[call.stage.known[name] for name in self._roots])

    def function(self, body: Callable[..., Any]) -> Callable[..., Any]:
        """Return `body(inside, *carry)` as PyTorch calls it. `inside` maps outer arrays to their stand-ins."""

        def run(*args: Any) -> Any:
            split = len(args) - len(self.operands)
            carry, outer = args[:split], args[split:]
            with self._stage.scope(dict(zip(self._roots, outer[len(self._places) :], strict=True))):
                return body(lambda arrays: [outer[self._places[id(x)]] for x in arrays], *carry)

        return run


def _fresh(call: Call, arrays: Sequence[Tensor], specs: Sequence[Spec] | None = None) -> Arrays:
    """A branch or a loop may return no alias, and both of its sides must agree on strides and spelling."""
    if specs is not None:
        arrays = [x.reshape(call.stage.sizes(spec.shape)) for x, spec in zip(arrays, specs, strict=True)]
    return tuple([x.clone(memory_format=torch.contiguous_format) for x in arrays])


def _branched(
    call: Call, pred: Tensor, if_true: Block, if_false: Block, specs: Sequence[Spec] | None
) -> Arrays:
    lifted = _Lifted(call, if_true, if_false)

    def branch(block: Block) -> Callable[..., Any]:
        def body(inside: Any) -> Arrays:
            # One result more, since a branch that only checks values has none.
            return (*_fresh(call, block.run((), inside(block.captured)), specs), torch.zeros(()))

        return lifted.function(body)

    *results, extra = higher_order.cond(pred, branch(if_true), branch(if_false), lifted.operands)
    aten._assert_async.msg(extra == 0, "this keeps the branch, and its checks, in the graph")
    return tuple(results)


@kernel(control_nodes.branch)
def cond(call: Call, pred: Tensor, if_true: Block, if_false: Block) -> Arrays:
    return _branched(call, pred, if_true, if_false, call.results)


@kernel(control_nodes.branch_on_sizes)
def cond_on_sizes(call: Call, condition: Condition, if_true: Block, if_false: Block) -> Arrays:
    # A tensor, so that PyTorch has no example to follow.
    results = _branched(call, fill(call, (), margin(condition)) >= 0, if_true, if_false, None)
    # Where the branches' sizes differ PyTorch makes up unknown ones, and this says what they are.
    return tuple(
        [
            x.new_empty(call.stage.sizes(spec.shape)).copy_(x) if free_unbacked_symbols(x) else x
            for x, spec in zip(results, call.results, strict=True)
        ]
    )


@kernel(control_nodes.loop)
def while_loop(call: Call, carry: Arrays, test: Block, step: Block) -> Arrays:
    lifted = _Lifted(call, test, step)
    goes_on = lifted.function(lambda inside, *values: test.run(values, inside(test.captured))[0].clone())
    advance = lifted.function(
        lambda inside, *values: _fresh(call, step.run(values, inside(step.captured)), call.results)
    )
    return tuple(
        higher_order.while_loop(goes_on, advance, _fresh(call, carry, call.results), lifted.operands)
    )


@kernel(control_nodes.scan_rows)
def scan(call: Call, carry: Arrays, xs: Arrays, length: Size, _rows: Any, step: Block) -> Arrays:
    lifted, kept = _Lifted(call, step, more=xs), len(carry)

    def advance(inside: Any, position: Tensor, *values: Tensor) -> Arrays:
        rows = [x.index_select(0, position).squeeze(0) for x in inside(xs)]
        results = step.run((*values[:kept], *rows), inside(step.captured))
        pairs = zip(values[kept:], results[kept:], strict=True)
        stacks = [stack.index_copy(0, position, row.unsqueeze(0)) for stack, row in pairs]
        return (position + 1, *_fresh(call, [*results[:kept], *stacks], call.results))

    def goes_on(_inside: Any, position: Tensor, *_values: Tensor) -> Tensor:
        return position.squeeze(0) < fill(call, (), length)

    stacks = [torch.zeros(call.stage.sizes(x.shape), dtype=TO_TORCH[x.dtype]) for x in call.results[kept:]]
    start = (torch.zeros(1, dtype=torch.int64), *_fresh(call, [*carry, *stacks], call.results))
    results = higher_order.while_loop(
        lifted.function(goes_on), lifted.function(advance), start, lifted.operands
    )
    return tuple(results[1:])


KERNELS.borrow(lambda op: op.elementwise or op.is_primitive or op.name in _COMPOSITES)
