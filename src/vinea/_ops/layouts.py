"""Where a view's elements lie in memory. Each rule returns None if the op must copy.

With symbolic sizes, a result counts as a view only if it is one at every size.
"""

from collections.abc import Callable, Sequence
from typing import Any

from vinea._core.dtypes import DType
from vinea._core.spec import Spec, contiguous_strides
from vinea._ops.rules import is_empty, replaced
from vinea._shapes import Size, proved, same_size, sym_max, sym_where

Layout = tuple[Sequence[Size], Size]


def is_contiguous(x: Spec) -> bool:
    wanted = contiguous_strides(x.shape)
    axes = zip(x.shape, x.strides, wanted, strict=True)
    return is_empty(x) or all([proved((size == 1) | (stride == needed)) for size, stride, needed in axes])


def _reshape(result: Spec, x: Spec, _shape: Any) -> Layout | None:
    """Split `x` into runs of axes that step through memory evenly. The new axes must divide each run."""
    if is_contiguous(x) and not _are_numbers(x, result):
        return contiguous_strides(result.shape), x.offset
    if x.ndim == 0 or is_empty(x):
        return x.strides if x.shape == result.shape else contiguous_strides(result.shape), x.offset
    strides: list[Size] = []
    base = x.strides[-1]
    wanted: Size = 1
    taken: Size = 1
    for axis in reversed(range(x.ndim)):
        wanted = wanted * x.shape[axis]
        if axis > 0 and proved((x.shape[axis - 1] == 1) | (x.strides[axis - 1] == wanted * base)):
            continue
        while len(strides) < result.ndim:
            size = result.shape[-1 - len(strides)]
            if same_size(taken, wanted) and not same_size(size, 1):
                break
            strides.append(taken * base)
            taken = taken * size
        if not same_size(taken, wanted):
            return None
        base, wanted, taken = x.strides[axis - 1], 1, 1
    return (strides[::-1], x.offset) if len(strides) == result.ndim else None


def _are_numbers(*specs: Spec) -> bool:
    return all([isinstance(size, int) for spec in specs for size in spec.shape])


def _expand_dims(result: Spec, x: Spec, axis: Any) -> Layout:
    added = [position % result.ndim for position in (axis if isinstance(axis, tuple) else (axis,))]
    strides: list[Size] = []
    old = list(x.strides)
    for position in reversed(range(result.ndim)):
        after = result.shape[position + 1] * strides[-1] if strides else 1
        strides.append(after if position in added else old.pop())
    return strides[::-1], x.offset


def _squeeze(_result: Spec, x: Spec, axes: tuple[int, ...]) -> Layout:
    return [stride for axis, stride in enumerate(x.strides) if axis not in axes], x.offset


def _permute(_result: Spec, x: Spec, axes: tuple[int, ...]) -> Layout:
    return [x.strides[axis] for axis in axes], x.offset


def _broadcast(result: Spec, x: Spec, _shape: Any) -> Layout:
    strides: list[Size] = []
    for axis in range(-1, -result.ndim - 1, -1):
        if axis >= -x.ndim:
            size, stride = x.shape[axis], x.strides[axis]
        else:
            size, stride = 1, result.shape[axis + 1] * strides[-1] if strides else 0
        unchanged = size == result.shape[axis]
        strides.append(
            0
            if isinstance(size, int) and size == 1 and not proved(unchanged)
            else sym_where(unchanged, stride, 0)
        )
    return strides[::-1], x.offset


def _slice(_result: Spec, x: Spec, axis: int, start: Size, _stop: Size, step: Size) -> Layout:
    return replaced(x.strides, axis, x.strides[axis] * step), x.offset + start * x.strides[axis]


def _flip(_result: Spec, x: Spec, axes: tuple[int, ...]) -> Layout:
    offset = x.offset + sum([sym_max(x.shape[axis] - 1, 0) * x.strides[axis] for axis in axes])
    return [-stride if axis in axes else stride for axis, stride in enumerate(x.strides)], offset


def _view_dtype(_result: Spec, x: Spec, dtype: DType) -> Layout | None:
    if dtype.bits == x.dtype.bits:
        return x.strides, x.offset
    if not same_size(x.strides[-1], 1):
        return None
    old, new = x.dtype.itemsize, dtype.itemsize
    if not all([proved(value * old % new == 0) for value in (*x.strides[:-1], x.offset)]):
        return None
    return [*[stride * old // new for stride in x.strides[:-1]], 1], x.offset * old // new


def _view_as_complex(_result: Spec, x: Spec) -> Layout | None:
    others = zip(x.shape[:-1], x.strides[:-1], strict=True)
    even = all([proved((size == 1) | (stride % 2 == 0)) for size, stride in others])
    if not (even and same_size(x.strides[-1], 1) and proved(x.offset % 2 == 0)):
        return None
    return [stride // 2 for stride in x.strides[:-1]], x.offset // 2


def _view_as_real(_result: Spec, x: Spec) -> Layout:
    return [*[2 * stride for stride in x.strides], 1], 2 * x.offset


def _as_strided(_result: Spec, x: Spec, _shape: Any, strides: tuple[Size, ...], offset: Size) -> Layout:
    # Any other input is first copied, and the result is a view of the copy.
    return strides, offset + (x.offset if is_contiguous(x) else 0)


#: By op, a function of the result's spec and the op's arguments.
LAYOUT_RULES: dict[str, Callable[..., Layout | None]] = {
    "reshape": _reshape,
    "expand_dims": _expand_dims,
    "squeeze": _squeeze,
    "permute_dims": _permute,
    "broadcast_to": _broadcast,
    "slice_axis": _slice,
    "flip": _flip,
    "view_dtype": _view_dtype,
    "view_as_complex": _view_as_complex,
    "view_as_real": _view_as_real,
    "as_strided": _as_strided,
}
#: The composites whose bodies are views.
VIEWS_BY_BODY = frozenset({"moveaxis", "swapaxes", "matrix_transpose"})
