"""Shape rules that a family of ops shares.

Sizes may be symbolic. A demand on them goes through `require`, a shortcut through `proved`, and a
plain `if` only where the answer really differs, since it narrows the sizes that a program accepts.
"""

from collections.abc import Callable, Sequence
from typing import Any

from vinea._core.dtypes import DType
from vinea._core.spec import Spec, show_shape
from vinea._shapes import Size, current_env, example_value, proved, require, same_size, sym_where
from vinea.errors import ShapeError, UnsupportedError


def broadcast_shapes(*shapes: Sequence[Size]) -> tuple[Size, ...]:
    """Return the shape that arrays of these shapes broadcast to.

    >>> vn.broadcast_shapes((2, 1), (3,))
    (2, 3)
    """

    def mismatch() -> str:
        return f"the shapes {' and '.join([show_shape(shape) for shape in shapes])} do not broadcast"

    result: list[Size] = []
    for shape in shapes:
        result = [1] * (len(shape) - len(result)) + result
        for axis in range(-len(shape), 0):
            mine, theirs = result[axis], shape[axis]
            if same_size(theirs, 1) or same_size(mine, theirs):
                continue
            result[axis] = theirs if same_size(mine, 1) else _broadcast_sizes(mine, theirs, mismatch)
    return tuple(result)


def _broadcast_sizes(mine: Size, theirs: Size, mismatch: Callable[[], str]) -> Size:
    """Unless the sizes always broadcast, demand that they do so in the way that the example's do."""
    fits = (mine == theirs) | (mine == 1) | (theirs == 1)
    if proved(fits):
        if proved((mine == theirs) | (theirs == 1)):
            return mine
        return theirs if proved((mine == theirs) | (mine == 1)) else sym_where(mine == 1, theirs, mine)
    for size, other in ((mine, theirs), (theirs, mine)):
        if _is_stretched(size, other):
            require(size == 1, mismatch, implied=fits)
            return other
    require(mine == theirs, mismatch, implied=fits)
    return theirs if isinstance(theirs, int) else mine


def require_broadcast(shape: Sequence[Size], target: Sequence[Size]) -> None:
    """Demand that `shape` broadcasts to `target`. Each size may be 1 or equal, whichever it is at run time."""

    def mismatch() -> str:
        return f"the shape {show_shape(shape)} does not broadcast to {show_shape(target)}"

    require(len(shape) <= len(target), mismatch)
    for axis in range(-len(shape), 0):
        if not same_size(shape[axis], target[axis]):
            require((shape[axis] == target[axis]) | (shape[axis] == 1), mismatch)


def require_shape(name: str, x: Any, shape: Sequence[Size]) -> None:
    """Demand that the operand called `name` has exactly this shape."""

    def mismatch() -> str:
        return f"{name} must have shape {show_shape(shape)}, but has {show_shape(x.shape)}"

    require(x.ndim == len(shape), mismatch)
    for size, wanted in zip(x.shape, shape, strict=True):
        require(size == wanted, mismatch)


def require_rank(name: str, x: Any, least: int, most: int | None = None) -> None:
    if x.ndim < least or (most is not None and x.ndim > most):
        wanted = (
            f"at least {least}" if most is None else str(least) if least == most else f"{least} to {most}"
        )
        raise ShapeError(f"{name} must have {wanted} axes, but has shape {show_shape(x.shape)}")


def require_sizes(shape: Sequence[Size]) -> None:
    for size in shape:
        require(size >= 0, lambda: f"sizes cannot be negative, but the shape is {show_shape(shape)}")


def broadcast(*operands: Any, dtype: DType | None = None) -> Spec:
    """The rule of an elementwise op. The dtype is the last operand's unless given."""
    shape = operands[0].shape if len(operands) == 1 else broadcast_shapes(*[item.shape for item in operands])
    return Spec(shape, dtype or operands[-1].dtype)


def reduced(x: Any, axes: Any, keepdims: bool, dtype: DType | None = None) -> Spec:
    """The rule of a reduction."""
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape) if keepdims or axis not in axes]
    return Spec(shape, dtype or x.dtype)


def require_elements(x: Any, axes: Any) -> None:
    """Demand something to reduce, for a reduction that has no identity."""
    for axis in axes:
        require(x.shape[axis] > 0, lambda: "there is no largest or smallest of no elements")


def replaced(shape: Sequence[Size], axis: int, *sizes: Size) -> tuple[Size, ...]:
    """Return `shape` with one axis replaced by any number of them."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def is_empty(x: Any) -> bool:
    """Whether `x` is sure to have no elements."""
    return any([proved(size == 0) for size in x.shape])


def data_dependent_size(most: Size | None) -> Size:
    """Return a new size from 0 to `most`, which is known only when the program runs."""
    env = current_env()
    if env is None:
        raise UnsupportedError("the result's size depends on the values, so it cannot be inferred here")
    return env.new_size(0, most)


def _is_stretched(size: Size, other: Size) -> bool:
    """Whether the example broadcasts a symbolic size of 1 against a larger one."""
    return not isinstance(size, int) and example_value(size) == 1 and example_value(other) not in (1, None)
