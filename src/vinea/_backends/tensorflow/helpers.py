"""What kernels share: sizes that may be unknown, ranks above TensorFlow's limits, and detours of dtype."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

Tensor = Any
#: A Python integer, or an int32 tensor where the size is known only when the graph runs.
Size = Any

#: Up to this rank every op works, and so does its gradient.
SAFE_RANK = 5
HALF = (tf.float16, tf.bfloat16)
SIGNED_OF_SIZE = {1: tf.int8, 2: tf.int16, 4: tf.int32, 8: tf.int64}

_MAKES_CONSTANT = {"Const", "Fill", "ZerosLike", "OnesLike"}
_KEEPS_CONSTANT = {"Identity", "Reshape", "BroadcastTo", "Cast", "Transpose", "Neg", "StridedSlice"}


def rank(x: Tensor) -> int:
    return len(x.shape)


def sizes(x: Tensor) -> list[Size]:
    """Return the shape, with a tensor for each size that is not known yet."""
    known = x.shape.as_list()
    if None not in known:
        return known  # type: ignore[no-any-return]
    shape = tf.shape(x)
    return [shape[axis] if size is None else size for axis, size in enumerate(known)]


def is_known(size: Size, value: int) -> bool:
    """Whether `size` is sure to be `value`."""
    return isinstance(size, int) and size == value


def constant(value: Any, like: Tensor) -> Tensor:
    """Return a 0-d tensor with the dtype of `like`."""
    return tf.constant(np.array(value, like.dtype.as_numpy_dtype))


def vector(values: Sequence[Size]) -> Any:
    """Return sizes or axes as an op's argument. Eagerly, a list costs five times what the op does."""
    if all([isinstance(value, int) and abs(value) < 2**31 for value in values]):
        return np.array(values, np.int32)
    return values


def reshape(x: Tensor, shape: Sequence[Size]) -> Tensor:
    return tf.raw_ops.Reshape(tensor=x, shape=vector(shape))


def folded(x: Tensor, axis: int) -> Tensor:
    """Return `x` with three axes: all those before `axis`, `axis`, and all those after it."""
    shape = sizes(x)
    return reshape(x, [math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])])


def at_low_rank(function: Callable[[Tensor, int], Tensor], x: Tensor, axis: int) -> Tensor:
    """Call a function that works along one axis, and may resize or drop it, at a rank that is safe."""
    if rank(x) <= SAFE_RANK:
        return function(x, axis)
    shape = sizes(x)
    result = function(folded(x, axis), 1)
    return reshape(result, [*shape[:axis], *sizes(result)[1:-1], *shape[axis + 1 :]])


def transposed(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Reorder axes, at any rank."""
    if len(axes) <= 8:
        return tf.raw_ops.Transpose(x=x, perm=vector(axes))
    shape = sizes(x)
    order = list(range(len(axes)))
    for axis in axes:
        place = order.index(axis)
        order.append(order.pop(place))
        x = reshape(tf.transpose(folded(x, place), [0, 2, 1]), [shape[item] for item in order])
    return x


def moved(x: Tensor, source: int, destination: int) -> Tensor:
    """Move one axis."""
    order = list(range(rank(x)))
    order.insert(destination, order.pop(source))
    return x if source == destination else transposed(x, order)


def stretched(x: Tensor, shape: Sequence[Size]) -> Tensor:
    """Broadcast to `shape`, at any rank."""
    if len(shape) <= SAFE_RANK:
        return tf.raw_ops.BroadcastTo(input=x, shape=vector(shape))
    x = reshape(x, [1] * (len(shape) - rank(x)) + sizes(x))
    for axis, size in enumerate(shape):
        if not (isinstance(size, int) and x.shape[axis] == size):
            current = sizes(x)
            block = folded(x, axis)
            before, _, after = sizes(block)
            x = reshape(
                tf.broadcast_to(block, [before, size, after]), [*current[:axis], size, *current[axis + 1 :]]
            )
    return x


def common_shape(shapes: Sequence[Sequence[Size]]) -> list[Size]:
    """Return the shape that these broadcast to, if they do. Stretching to it finds out."""
    result: list[Size] = [1] * max([len(shape) for shape in shapes])
    for shape in shapes:
        for axis in range(-len(shape), 0):
            mine, theirs = result[axis], shape[axis]
            if isinstance(mine, int):
                result[axis] = theirs if mine == 1 else mine
            else:
                result[axis] = tf.where(tf.equal(mine, 1), theirs, mine)
    return result


def any_rank(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Let an elementwise function broadcast its operands at any rank."""

    @functools.wraps(function)
    def run(*operands: Tensor) -> Tensor:
        for operand in operands:
            if (operand.shape.rank or 0) > SAFE_RANK:
                shape = common_shape([sizes(x) for x in operands])
                flat = [x if rank(x) == 0 else reshape(stretched(x, shape), [-1]) for x in operands]
                return reshape(function(*flat), shape)
        return function(*operands)

    return run


def in_float32(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Let a function of tensors of one dtype compute half precision in float32, and round once."""

    @functools.wraps(function)
    def run(*operands: Tensor) -> Tensor:
        dtype = operands[0].dtype
        if dtype not in HALF:
            return function(*operands)
        return tf.cast(function(*[tf.cast(x, tf.float32) for x in operands]), dtype)

    return run


def whole_sum(x: Tensor) -> float:
    """Add up an eager tensor, which is the quickest way to look for NaN and infinities."""
    return float(tf.raw_ops.Sum(input=x, axis=vector(range(rank(x)))))


def widened(x: Tensor) -> Tensor:
    """Return half precision as float32, and any other dtype as it is."""
    return tf.cast(x, tf.float32) if x.dtype in HALF else x


def cast(x: Tensor, dtype: Any) -> Tensor:
    return x if x.dtype is dtype or x.dtype == dtype else tf.cast(x, dtype)


@any_rank
def select(condition: Tensor, x1: Tensor, x2: Tensor) -> Tensor:
    return tf.raw_ops.SelectV2(condition=condition, t=x1, e=x2)


def bits_of(x: Tensor) -> Tensor:
    """Return the bits of real numbers as signed integers."""
    return tf.bitcast(tf.stop_gradient(x), SIGNED_OF_SIZE[x.dtype.size])


def revalued(x: Tensor, value: Tensor) -> Tensor:
    """Return `value`, the sign of a zero included, with the gradient of a finite `x`."""
    return _hidden(tf.stop_gradient(value)) - (tf.stop_gradient(x) - x)


def opaque(x: Tensor) -> Tensor:
    """Hide a floating constant from the graph optimiser.

    It would turn `x * 0` into 0 even for NaN, `x / 3` into a product and `x ** 0.5` into a root, and
    regroup `(x + big) - big`.
    """
    if (
        tf.executing_eagerly()
        or isinstance(x, tf.Variable)
        or not (x.dtype.is_floating or x.dtype.is_complex)
    ):
        return x
    source = x
    while tf.is_symbolic_tensor(source) and source.op.type in _KEEPS_CONSTANT:
        source = source.op.inputs[0]
    if tf.is_symbolic_tensor(source) and source.op.type not in _MAKES_CONSTANT:
        return x
    return _hidden(x)


def _hidden(x: Tensor) -> Tensor:
    return x if tf.executing_eagerly() else tf.raw_ops.PlaceholderWithDefault(input=x, shape=x.shape)
