"""What the kernels share: dtypes, places, and safe ways to shape a tensor.

Kernels call Paddle's operators through `_C_ops`. Its public functions cost several times as much on
small tensors, and pass scalars through float32 or the default dtype.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import paddle
from numpy import broadcast_shapes
from paddle import _C_ops as native

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.kernel import VIA_FLOAT32
from vinea.errors import UnsupportedError

Tensor: TypeAlias = Any

CPU = paddle.CPUPlace()
#: In a static graph, this leaves the place to whoever runs it.
ANYWHERE = paddle.base.core.Place()
# A tensor of a static graph. It has no place, and -1 for each size that is not known yet.
_Static = paddle.pir.Value
# Asking a tensor for its place takes a quarter of the time of a small op.
_HAS_CPU_ONLY = not (paddle.is_compiled_with_cuda() or paddle.device.get_available_device())
TO_PADDLE: dict[DType, Any] = {
    dtype: getattr(paddle, dtype.name)
    for dtype in DType
    if dtype not in dtypes.UNSIGNED or dtype is dtypes.uint8
}

#: Most of Paddle's operators take only 32 and 64 bits. These are `via` tables for the narrower dtypes.
VIA_INT32 = dict.fromkeys((dtypes.bool_, dtypes.int8, dtypes.int16, dtypes.uint8), dtypes.int32)
VIA_32_BITS = {**VIA_INT32, **VIA_FLOAT32}

#: Paddle 3.0 lacks or gets wrong some operators. Most of the mending is in `version_3_0`.
IS_3_0 = paddle.__version__.startswith("3.0.")

#: From 3.3, operators check empty operands for themselves, and have defaults, which save reading attributes.
IS_RECENT = tuple(map(int, paddle.__version__.split(".")[:2])) >= (3, 3)
whole_sum = native.sum if IS_RECENT else paddle.sum
plain_matmul = native.matmul if IS_RECENT else paddle.matmul

#: Many operators, and more of their gradients, stop at this rank.
SAFE_RANK = 6
MOST_AXES = 9
#: From this many elements, a quicker loop repays the Python that chooses it.
LARGE = 2048


def sizes_of(shape: Sequence[int]) -> list[int]:
    """Return a shape as Paddle takes it, or refuse one that it cannot hold."""
    if len(shape) > MOST_AXES:
        raise UnsupportedError(
            f"paddle arrays have at most {MOST_AXES} axes, and this one needs {len(shape)}; merge some with reshape"
        )
    return list(shape)


def place_of(device: str | None) -> Any:
    """Return the place called `cpu` or `gpu:N`, or Paddle's current one for None."""
    if device is None:
        return paddle.framework._current_expected_place_() if paddle.is_compiled_with_cuda() else CPU
    return CPU if device == "cpu" else paddle.CUDAPlace(int(device.removeprefix("gpu:")))


def constant(value: Any, like: Tensor, shape: Sequence[int] = ()) -> Tensor:
    """Return a tensor of one value, with the dtype and place of `like`."""
    if type(like) is _Static:
        single = _static_scalar(value, like.dtype)
        assert not shape or list(shape) == like.shape, "only `like` can say what an unknown size is"
        return aligned(single, like)[0] if shape else single
    return native.full(sizes_of(shape), value, like.dtype, like.place)


def _static_scalar(value: Any, dtype: Any) -> Tensor:
    if not isinstance(value, float) or math.isfinite(value):
        return native.full([], value, dtype, ANYWHERE)
    # Paddle cannot open a saved graph that has NaN or an infinity as an attribute.
    sign = 0 if math.isnan(value) else math.copysign(1, value)
    return native.cast(
        native.divide(*[native.full([], x, paddle.float64, ANYWHERE) for x in (sign, 0)]), dtype
    )


def positions(count: int, place: Any) -> Tensor:
    """Return 0, 1, ..., `count - 1` in int64."""
    start, stop, step = [native.full([], value, paddle.int64, CPU) for value in (0, count, 1)]
    return native.arange(start, stop, step, paddle.int64, place)


def compact(x: Tensor) -> Tensor:
    """Return `x` in row-major memory. `Tensor.contiguous` would change the caller's tensor in place."""
    return x if x.is_contiguous() else native.assign(x)


def shaped(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Reshape to sizes that fit. Paddle would read a 0 among them as "keep this size"."""
    return constant(0, x, shape) if 0 in shape else native.reshape(x, sizes_of(shape))


def around(x: Tensor, axis: int) -> Tensor:
    """Fold `x` to three axes: everything before `axis`, that axis, and everything after it."""
    shape = tuple(x.shape)
    return shaped(x, [math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])])


def resized(x: Tensor, axis: int, *sizes: int) -> list[int]:
    """Return the shape of `x` with one axis replaced by any number of them."""
    shape = list(x.shape)
    shape[axis : axis + 1] = sizes
    return shape


def blocks(x: Tensor, step: int) -> list[Tensor]:
    """Return views of `step` items of the first axis each, and then of the rest."""
    count = x.shape[0]
    if step >= count:
        return [x]
    return [native.slice(x, [0], [at], [min(at + step, count)], [1], []) for at in range(0, count, step)]


def joined(parts: list[Tensor]) -> Tensor:
    """Join what was made from `blocks`."""
    return parts[0] if len(parts) == 1 else native.concat(parts, 0)


def select(condition: Tensor, x1: Tensor, x2: Tensor) -> Tensor:
    """`where` with broadcasting, which Paddle's operator lacks."""
    if not condition.shape == x1.shape == x2.shape:
        condition, x1, x2 = aligned(condition, x1, x2)
    if IS_3_0 and x1.is_complex():
        return by_parts(lambda first, second: native.where(condition, first, second), x1, x2)
    return native.where(condition, x1, x2)


def by_parts(function: Callable[..., Tensor], *operands: Tensor) -> Tensor:
    """Apply a function of real tensors to the real parts of complex ones, and to their imaginary parts."""
    return native.complex(function(*map(native.real, operands)), function(*map(native.imag, operands)))


def aligned(*operands: Tensor) -> list[Tensor]:
    """Broadcast tensors to one shape. In a static graph, each must have that shape already or be 0-d."""
    if type(operands[0]) is _Static:
        whole = max(operands, key=lambda x: x.ndim)
        return [x if x.ndim == whole.ndim else _spread(x, whole) for x in operands]
    shapes = [tuple(x.shape) for x in operands]
    shape = broadcast_shapes(*shapes)
    return [x if own == shape else stretched(x, shape) for x, own in zip(operands, shapes, strict=True)]


def _spread(single: Tensor, like: Tensor) -> Tensor:
    return declared(native.expand(single, native.shape64(like)), like.shape)


def declared(x: Tensor, shape: Sequence[Any]) -> Tensor:
    """Tell a static graph which sizes of `x` are fixed. Paddle's own inference guesses wrongly from unknown ones."""
    sizes = [size if isinstance(size, int) and size else -1 for size in shape]
    x.set_type(paddle.pir.create_shaped_type(x.type(), sizes))
    return x


def stretched(x: Tensor, shape: Sequence[int]) -> Tensor:
    """Broadcast to a shape that fits."""
    if 0 in shape:
        return constant(0, x, shape)
    if len(shape) <= SAFE_RANK:
        return native.expand(x, list(shape))
    x = shaped(x, [1] * (len(shape) - x.ndim) + list(x.shape))
    for axis, size in enumerate(shape):
        if x.shape[axis] != size:
            x = shaped(native.expand(around(x, axis), [-1, size, -1]), resized(x, axis, size))
    return x


def is_readable(x: Tensor) -> bool:
    """Whether Python can read `x` at once. A GPU would have to be waited for, and a static graph has no values."""
    return type(x) is not _Static and (_HAS_CPU_ONLY or bool(x.place.is_cpu_place()))


def is_cpu_inference(x: Tensor, *others: Tensor | None) -> bool:
    """Whether `x` is on the CPU and no gradient will be asked for, so that a kernel may take its quick way."""
    fixed = x.stop_gradient and all([other is None or other.stop_gradient for other in others])
    return (fixed or not paddle.is_grad_enabled()) and is_readable(x)


def may_hold(mask: Tensor) -> bool:
    """Whether any of `mask` may be true, to skip work for rare values."""
    return not is_readable(mask) or bool(native.any(mask, [], False).item())


def number_in(x: Tensor) -> float:
    """Read a 0-d float32 or float64 tensor, in a third of the time of `item`."""
    return float(x._getitem_from_offset())


def least_in(x: Tensor) -> float:
    """Return the least of the floats, passing over NaN. If they cannot be read at once, return -inf."""
    if type(x) is _Static or not (_HAS_CPU_ONLY or is_readable(x)):
        return -math.inf
    if not IS_RECENT:
        return math.inf if 0 in x.shape else number_in(native.min(x.detach(), [], False))
    try:
        return float(native.min(x if x.stop_gradient else x.detach(), None, False)._getitem_from_offset())
    except ValueError:  # There are no elements.
        return math.inf


def rough_magnitude(x: Tensor) -> float:
    """Return a number that is NaN if any of the floats is, and not finite unless all are. It takes one quick pass."""
    if not is_readable(x):
        return math.nan
    x = x if x.stop_gradient else x.detach()
    if not LARGE <= math.prod(x.shape) < 2**31:
        return number_in(whole_sum(x))
    flat = native.reshape(x, [-1])
    return number_in(plain_matmul(flat, flat))


def number_beside(operand: Tensor, x: Tensor) -> float | None:
    """Return a 0-d operand as a Python number, if Paddle's loops for those repay reading it."""
    if operand.shape or math.prod(x.shape) < LARGE or not is_readable(operand):
        return None
    # Paddle passes attributes in single precision.
    return number_in(operand) if operand.stop_gradient and operand.dtype == paddle.float32 else None
