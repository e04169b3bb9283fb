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
    return native.full(sizes_of(shape), value, like.dtype, like.place)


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
    """Broadcast tensors to one shape."""
    shapes = [tuple(x.shape) for x in operands]
    shape = broadcast_shapes(*shapes)
    return [x if own == shape else stretched(x, shape) for x, own in zip(operands, shapes, strict=True)]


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


def may_hold(mask: Tensor) -> bool:
    """Whether any of `mask` may be true, to skip work for rare values. A GPU is not made to wait for it."""
    return not mask.place.is_cpu_place() or bool(native.any(mask, [], False).item())
