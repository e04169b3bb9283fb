"""Static kernels that create tensors or move their elements. Their results are never empty."""

import math
from typing import Any

import paddle
from paddle import _C_ops as native

from vinea._backends.paddle.elementwise import VIA_32_BITS_OR_BOOL
from vinea._backends.paddle.gathering import added_rows
from vinea._backends.paddle.static.stage import kernel
from vinea._backends.paddle.tensors import VIA_32_BITS, Tensor, constant, select
from vinea._backends.staging import Call
from vinea._core.dtypes import COMPLEX, bool_
from vinea._core.kernel import VIA_FLOAT32
from vinea._core.spec import Spec, product
from vinea._ops import creation, gathering, reinterpreting, shaping, slicing
from vinea._ops.rules import replaced
from vinea._shapes import Size, proved

_REDUCTIONS = {"multiply": "mul", "min": "amin", "max": "amax"}


@kernel(creation.fill)
def fill(call: Call, shape: Any, value: Size, *_options: Any) -> Tensor:
    return call.stage.tensor(value)


@kernel(creation.iota)
def iota(call: Call, size: Size, *_options: Any) -> Tensor:
    return call.stage.positions(call.stage.tensor(size))


@kernel(creation.count_up_to)
def count_up_to(call: Call, count: Tensor) -> Tensor:
    count = call.stage.combine("max", native.cast(count, paddle.int64), 0)
    return _counted(call, call.stage.positions(call.stage.combine("max", count, 1)), count)


@kernel(shaping.reshaped)
def reshape(call: Call, x: Tensor, _shape: Any) -> Tensor:
    return call.stage.shaped(x, call.shape)


@kernel(shaping.permute_dims)
def permute_dims(call: Call, x: Tensor, axes: tuple[int, ...]) -> Tensor:
    return native.transpose(x, list(axes))


@kernel(shaping.broadcast_to)
def broadcast_to(call: Call, x: Tensor, _shape: Any) -> Tensor:
    return call.stage.stretched(x, call.operands[0].shape, call.shape)


@kernel(slicing.slice_axis)
def slice_axis(call: Call, x: Tensor, axis: int, start: Size, stop: Size, step: Size) -> Tensor:
    limits = [[call.stage.size(size)] for size in (start, stop, step)]
    if proved(step == 1):
        return native.slice(x, [axis], *limits[:2], [-1], [])
    return native.strided_slice(x, [axis], *limits)


@kernel(slicing.flip, via=VIA_32_BITS_OR_BOOL)
def flip(call: Call, x: Tensor, axis: tuple[int, ...]) -> Tensor:
    return native.flip(x, list(axis)) if axis else x


@kernel(slicing.concatenate, via=VIA_FLOAT32)
def concatenate(call: Call, arrays: tuple[Tensor, ...], axis: int) -> Tensor:
    lengths = [spec.shape[axis] for spec in call.operands]
    if all([proved(length > 0) for length in lengths]):
        return native.concat(list(arrays), axis)

    def joined(left: Tensor, before: Size, right: Tensor, after: Size) -> Tensor:
        spec = Spec(replaced(call.shape, axis, before + after), call.results[0].dtype)

        def onto_left() -> Tensor:
            return call.stage.unless_empty(
                [after], spec, lambda: native.concat([left, right], axis), lambda: left
            )

        return call.stage.unless_empty([before], spec, onto_left, lambda: right)

    result = arrays[0]
    for place in range(1, len(arrays)):
        result = joined(result, sum(lengths[:place]), arrays[place], lengths[place])
    return result


@kernel(reinterpreting.join_pairs)
def view_as_complex(call: Call, x: Tensor) -> Tensor:
    return native.complex(*native.unbind(x, x.ndim - 1))


@kernel(reinterpreting.split_pairs)
def view_as_real(call: Call, x: Tensor) -> Tensor:
    return native.stack([native.real(x), native.imag(x)], x.ndim)


def _inside(call: Call, indices: Tensor, size: Size) -> Tensor:
    """Return flat indices within `size`. Paddle may get here before the check on them, and read stray memory."""
    flat = native.reshape(indices, [-1])
    return native.maximum(native.minimum(flat, call.stage.tensor(size - 1)), constant(0, flat))


@kernel(gathering.gather, via=VIA_FLOAT32)
def gather(call: Call, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    size = call.operands[0].shape[axis]

    def read() -> Tensor:
        return call.stage.shaped(native.gather(x, _inside(call, indices, size), axis), call.shape)

    return call.stage.unless_empty([size], call.results[0], read)


@kernel(
    gathering.scatter,
    via=VIA_32_BITS,
    when=lambda x, indices, updates, mode: x.dtype not in COMPLEX or mode != "multiply",
)
def scatter(call: Call, x: Tensor, indices: Tensor, updates: Tensor, mode: str) -> Tensor:
    stage, size, count = call.stage, call.shape[0], call.operands[1].shape[0]
    width = product(call.shape[1:])

    def write() -> Tensor:
        places = _inside(call, indices, size)
        old, new = stage.shaped(x, [size, width]), stage.shaped(updates, [count, width])
        if mode == "add":
            return added_rows(old, places, new)
        if mode == "set":
            # Each row is read from its last update, if it has one.
            writers = native.add(stage.positions(stage.tensor(count)), stage.tensor(size))
            sources = native.put_along_axis(
                stage.positions(stage.tensor(size)), places, writers, 0, "amax", True
            )
            return native.gather(native.concat([old, new], 0), sources, 0)
        spread = stage.stretched(stage.shaped(places, [count, 1]), [count, 1], [count, width])
        result = native.put_along_axis(old, spread, new, 0, _REDUCTIONS[mode], True)
        if not x.is_floating_point():
            return result
        # Paddle's own drops NaN.
        old, new = [native.cast(native.isnan(part), paddle.int64) for part in (old, new)]
        return select(native.cast(added_rows(old, places, new), paddle.bool), constant(math.nan, x), result)

    return stage.unless_empty([count], call.results[0], lambda: stage.shaped(write(), call.shape), lambda: x)


@kernel(gathering.true_positions)
def true_positions(call: Call, mask: Tensor) -> Tensor:
    stage = call.stage
    size = call.operands[0].shape[0]
    # A stand-in is all false. One true element more keeps the positions from being empty.
    flags = stage.unless_empty([size], call.operands[0], lambda: mask)
    found = native.reshape(
        native.nonzero(native.concat([flags, stage.full(Spec([1], bool_), True)], 0)), [-1]
    )
    count = stage.combine("add", stage.size_of(found, 0), -1)
    return _counted(call, native.slice(found, [0], [0], [stage.combine("max", count, 1)], [-1], []), count)


def _counted(call: Call, x: Tensor, count: Tensor) -> Tensor:
    call.stage.counts[id(x)] = count
    return x
