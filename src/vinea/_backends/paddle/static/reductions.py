"""Static kernels that combine elements. Their results are never empty, but their operands may be."""

import builtins
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle import products as eager
from vinea._backends.paddle.elementwise import equal
from vinea._backends.paddle.reductions import extreme, widened
from vinea._backends.paddle.static.stage import kernel
from vinea._backends.paddle.tensors import VIA_32_BITS, Tensor
from vinea._backends.staging import Call
from vinea._backends.summing import LONG_SUM
from vinea._core.dtypes import BOOL, FLOATING, INTEGRAL
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import product
from vinea._ops import products, reductions, sorting
from vinea._ops.fourier import primitives
from vinea._shapes import Size, proved


def _reduce(
    call: Call, x: Tensor, axes: tuple[int, ...], identity: float, along: Callable[[Tensor], Tensor]
) -> Tensor:
    """Reduce with `along`, which takes three axes that are not empty and removes the middle one."""
    if not axes:
        return x
    stage, sizes = call.stage, call.operands[0].shape
    first, last = builtins.min(axes), builtins.max(axes)
    terms = [sizes[axis] for axis in axes]

    def reduced() -> Tensor:
        if last - first + 1 == len(axes):
            lines = stage.shaped(x, [product(sizes[:first]), product(terms), product(sizes[last + 1 :])])
        else:
            order = [axis for axis in range(len(sizes)) if axis not in axes] + sorted(axes)
            lines = stage.shaped(native.transpose(x, order), [product(call.shape), product(terms), 1])
        return stage.shaped(along(lines), call.shape)

    return stage.unless_empty(terms, call.results[0], reduced, lambda: stage.full(call.results[0], identity))


@kernel(reductions.sum, via=VIA_32_BITS)
def sum(call: Call, x: Tensor, axis: tuple[int, ...], *_options: Any) -> Tensor:
    is_short = proved(product([call.operands[0].shape[place] for place in axis]) <= LONG_SUM)

    def total(lines: Tensor) -> Tensor:
        wide = lines if is_short else widened(lines)
        return native.cast(native.sum(wide, [1], wide.dtype, False), x.dtype)

    return _reduce(call, x, axis, 0, total)


@kernel(reductions.prod, via=VIA_32_BITS)
def prod(call: Call, x: Tensor, axis: tuple[int, ...], *_options: Any) -> Tensor:
    return _reduce(call, x, axis, 1, lambda lines: native.prod(lines, [1], False, False))


@kernel(reductions.max, via=VIA_32_BITS)
def max(call: Call, x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(call, x, axis, 0, lambda lines: _extreme(lines, True))


@kernel(reductions.min, via=VIA_32_BITS)
def min(call: Call, x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(call, x, axis, 0, lambda lines: _extreme(lines, False))


def _extreme(lines: Tensor, largest: bool) -> Tensor:
    # Not `max` and `min`, which go to oneDNN. It turns an infinity into the largest finite value.
    return extreme(lines, native.amax if largest else native.amin)


@kernel(reductions.any)
def any(call: Call, x: Tensor, axis: tuple[int, ...], keepdims: Any) -> Tensor:
    return _reduce(call, x, axis, False, lambda lines: native.any(lines, [1], False))


def _on_lines(call: Call, x: Tensor, axis: int, function: Callable[[Tensor], Tensor]) -> Tensor:
    return call.stage.shaped(function(call.stage.around(x, call.operands[0].shape, axis)), call.shape)


@kernel(reductions.arg_extreme, via=VIA_32_BITS)
def arg_extreme(call: Call, x: Tensor, axis: int, largest: bool) -> Tensor:
    def first(lines: Tensor) -> Tensor:
        if not x.is_floating_point():
            return paddle.argmax(lines, 1) if largest else paddle.argmin(lines, 1)
        # Paddle skips NaN, and takes an infinity for the last finite value.
        hits = equal(lines, native.unsqueeze(_extreme(lines, largest), [1]))
        return paddle.argmax(native.cast(native.bitwise_or(hits, native.isnan(lines)), paddle.int32), 1)

    return _on_lines(call, x, axis, first)


@kernel(reductions.accumulate, via=VIA_32_BITS)
def accumulate(call: Call, x: Tensor, axis: int, mode: str) -> Tensor:
    def running(lines: Tensor) -> Tensor:
        if mode == "add":
            return native.cast(native.cumsum(widened(lines), 1, False, False, False), x.dtype)
        if mode == "multiply":
            return native.cumprod(lines, 1, False, False)
        return (native.cummax if mode == "max" else native.cummin)(lines, 1, paddle.int64)[0]

    return _on_lines(call, x, axis, running)


@kernel(sorting.ascending_order, via=VIA_32_BITS)
def ascending_order(call: Call, x: Tensor, axis: int) -> Tensor:
    return _on_lines(call, x, axis, lambda lines: native.argsort(lines, 1, False, True)[1])


@kernel(primitives.complex_transform)
def complex_transform(call: Call, x: Tensor, axis: int, norm: str, inverse: bool) -> Tensor:
    return _on_lines(call, x, axis, lambda lines: native.fft_c2c(lines, [1], norm, not inverse))


@kernel(primitives.real_transform)
def real_transform(call: Call, x: Tensor, axis: int, norm: str) -> Tensor:
    return _on_lines(call, x, axis, lambda lines: native.fft_r2c(lines, [1], norm, True, True))


@kernel(primitives.inverse_real_transform, when=lambda x, axis, norm, n: isinstance(n, int))
def inverse_real_transform(call: Call, x: Tensor, axis: int, norm: str, n: Size) -> Tensor:
    return _on_lines(call, x, axis, lambda lines: native.fft_c2r(lines, [1], norm, False, n))


def _multiplying(function: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    def matmul(call: Call, x1: Tensor, x2: Tensor) -> Tensor:
        return call.stage.unless_empty(call.operands[0].shape[-1:], call.results[0], lambda: function(x1, x2))

    return matmul


kernel(products.matmul, dtypes=FLOATING, via=VIA_FLOAT32)(_multiplying(eager.matmul))
kernel(products.matmul, dtypes=BOOL)(_multiplying(eager.matmul_bool))
kernel(products.matmul, dtypes=INTEGRAL, when=lambda x1, x2: x1.shape[-1] <= eager.MOST_TERMS)(
    _multiplying(eager.matmul_integers)
)
