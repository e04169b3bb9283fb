"""Results that NumPy gives as views. Assignment to one, or to the `vn.Array` it came from, shows in both."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vinea._core.dtypes import COMPLEX
from vinea._core.parameters import as_axes
from vinea._core.wrapper import View, Wrapper, wrap
from vinea._ops.complex_numbers import imag, make_complex, real
from vinea._ops.shaping import permute_dims, reshaped
from vinea._shapes import Size, same_size
from vinea.errors import UnsupportedError


def linked(x: Any, read: Callable[[Any], Any], write: Callable[[Any, Any], Any]) -> Any:
    """Return `read(x)` as a view. `write` takes the whole and a new part, and returns the new whole."""
    view = View(
        x, lambda whole: read(wrap(whole)).native, lambda whole, part: write(wrap(whole), wrap(part)).native
    )
    return wrap(read(x).native, view)


def permuted_view(x: Any, axes: Any) -> Any:
    order = as_axes(axes, x.ndim)
    return linked(
        x,
        lambda whole: permute_dims(whole, order),
        lambda _, part: permute_dims(part, tuple([order.index(axis) for axis in range(len(order))])),
    )


def real_view(x: Any) -> Any:
    if x.dtype not in COMPLEX:
        return x
    return linked(x, real, lambda whole, part: make_complex(part, imag(whole)))


def imag_view(x: Any) -> Any:
    if x.dtype not in COMPLEX:
        return imag(x)
    return linked(x, imag, lambda whole, part: make_complex(real(whole), part))


def reshaped_view(x: Any, shape: Any, *, flattens: bool = False) -> Any:
    """Reshape, and stay linked to `x` exactly where NumPy would not copy.

    `flattens` asks for the rule of `ravel`, which copies whatever is not contiguous. An array that
    is no view counts as row-major.
    """
    result = reshaped(x, shape)
    old, new = x.shape, result.shape
    # What the result holds if it turns out to be a copy, and whether it is one: found at the first write.
    own = [result.native]
    verdict: list[bool] = []

    def is_view() -> bool:
        if not verdict:
            plain = x._view is None or (not flattens and _differ_by_ones(old, new))
            verdict.append(plain or _shares_memory(x, new, flattens))
        return verdict[0]

    def read(whole: Any) -> Any:
        return reshaped(whole, new) if is_view() else own[0]

    def write(whole: Any, part: Any) -> Any:
        own[0] = part
        return reshaped(part, old) if is_view() else whole

    view = _Reshape(x, read, write)
    view.is_view = is_view
    return wrap(result.native, view)


class _Reshape(View):
    __slots__ = ("is_view",)
    is_view: Callable[[], bool]


def _differ_by_ones(old: Sequence[Size], new: Sequence[Size]) -> bool:
    first, second = [[size for size in shape if not same_size(size, 1)] for shape in (old, new)]
    return len(first) == len(second) and all([same_size(*pair) for pair in zip(first, second, strict=True)])


def _shares_memory(x: Wrapper, shape: Sequence[Size], contiguous: bool) -> bool:
    """Whether strides can describe the view `x` in this shape. It is read again from an array of positions."""
    links = x._links()
    # A reshape that copied has memory of its own, so the positions start there.
    # Asked from the root down, each finds the answers above it ready.
    for place, (_, view) in reversed(list(enumerate(links))):
        if isinstance(view, _Reshape) and not view.is_view():
            links = links[:place]
    if not links:
        return True
    root: Any = links[-1][1].parent
    sizes = [*shape, *root.shape, *[size for array, _ in links for size in array._payload.shape]]
    if not all([type(size) is int for size in sizes]):
        raise UnsupportedError(
            "whether this reshape of a view is a view or a copy depends on symbolic sizes, "
            "so a write to either array has no one meaning; call .copy() on the result"
        )
    positions: Any = np.arange(math.prod(root.shape)).reshape(root.shape)
    positions = positions * (1 + 1j) if root.dtype in COMPLEX else positions
    for _, view in reversed(links):
        positions = view.read(positions)
    positions = positions.real.reshape(shape)
    steps = [np.diff(positions, axis=axis) for axis in range(positions.ndim)]
    return all([(step == (1 if contiguous else step.flat[0])).all() for step in steps if step.size])
