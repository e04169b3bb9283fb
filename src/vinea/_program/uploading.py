"""Gives a program's constants to a backend, with as few copies as are safe."""

import contextlib
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from vinea._core.backend import CopyError, Framework, NumpyArray, aligned_empty, is_aligned, writable_alias
from vinea._core.memory import LazyCopies, is_mapped, memory_behind, release_pages
from vinea._graph.graph import Constant
from vinea._program.contents import Contents
from vinea.errors import DTypeError

# A smaller weight is not worth sharing with a file: reading it maps its neighbours' pages too.
_WORTH_MAPPING = 1 << 16
_BYTES_AT_A_TIME = 1 << 22


def upload_weights(
    weights: Sequence[Constant], contents: Contents, backend: Framework, device: str | None, trainable: bool
) -> list[Any]:
    """Return the arrays for a model. What a pass made is freed, or handed over, one weight after another."""
    originals = set(contents.constants())
    uses = Counter([id(memory_behind(value.array)) for value in (*originals, *weights)])
    arrays, lazy_copies = [], LazyCopies()
    for weight in weights:
        array = weight.array
        is_plain = array.flags.c_contiguous and is_aligned(array)
        is_private = weight not in originals and array.flags.writeable and uses[id(memory_behind(array))] == 1
        if not is_plain or not (is_private or _can_share(array, backend, trainable)):
            is_large = is_plain and not trainable and weight in originals and array.nbytes >= _WORTH_MAPPING
            lazy = lazy_copies.of(array) if is_large else None
            array = _copied(array) if lazy is None else lazy
        if weight not in originals:
            weight.array = array
        arrays.append(_adopted(array, backend, device, trainable))
    return arrays


def _can_share(array: NumpyArray, backend: Framework, trainable: bool) -> bool:
    """Say whether a weight can stay in the program's memory, which may be a read-only mapping."""
    if trainable or backend.ignores_read_only:
        return False
    return array.nbytes >= _WORTH_MAPPING or not is_mapped(array)


def _copied(array: NumpyArray) -> NumpyArray:
    """Copy a part at a time, so that a large table is not in memory twice."""
    copy = aligned_empty(array.shape, array.dtype)
    parts = math.ceil(array.nbytes / _BYTES_AT_A_TIME) if array.flags.c_contiguous else 1
    pairs = [np.array_split(x.reshape(-1), parts) if parts > 1 else [x] for x in (copy, array)]
    for target, part in zip(*pairs, strict=True):
        target[...] = part
        release_pages([part])
    return copy


def _adopted(array: NumpyArray, backend: Framework, device: str | None, trainable: bool) -> Any:
    if not (trainable or backend.has_immutable_arrays or backend.ignores_read_only):
        return _converted(_read_only(array), backend, device)
    if device == "cpu" or (device is None and tuple(backend.devices()) == ("cpu",)):
        with contextlib.suppress(CopyError, DTypeError):
            return backend.from_numpy(writable_alias(array), device, copy=False)
    return _converted(array, backend, device)


def upload(constant: Constant, backend: Framework, device: str | None) -> Any:
    """Give the backend a contiguous array that it can write to only if it is a copy."""
    array = constant.array
    return _converted(_read_only(array) if array.flags.c_contiguous else _copied(array), backend, device)


def _read_only(array: NumpyArray) -> NumpyArray:
    view = array.view()
    view.flags.writeable = False
    return view


def _converted(array: NumpyArray, backend: Framework, device: str | None) -> Any:
    try:
        return backend.from_numpy(array, device)
    except DTypeError as error:
        raise DTypeError(f"a constant of this program cannot be held: {error}") from None
