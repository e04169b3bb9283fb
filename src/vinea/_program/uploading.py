"""Gives a program's constants to a backend, with as few copies as are safe."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from vinea._core.backend import CopyError, Framework, NumpyArray, aligned_copy, is_aligned, writable_alias
from vinea._graph.graph import Constant
from vinea._program.contents import Contents
from vinea.errors import DTypeError


def private_weights(weights: Mapping[str, Constant], contents: Contents) -> frozenset[str]:
    """Name the weights that uploading copies, or that a pass made in memory of their own."""

    def memory(constant: Constant) -> int:
        array = constant.array
        while isinstance(array.base, np.ndarray):
            array = array.base
        return id(array)

    uses = Counter(map(memory, [*contents.constants(), *weights.values()]))
    return frozenset(
        name
        for name, value in weights.items()
        if not value.array.flags.c_contiguous
        or (value.array.flags.writeable and is_aligned(value.array) and uses[memory(value)] == 1)
    )


def upload_weight(constant: Constant, backend: Framework, device: str | None, trainable: bool) -> Any:
    if backend.copies_weights and constant.array.flags.c_contiguous:
        with contextlib.suppress(CopyError):
            return backend.from_numpy(constant.array, device, copy=False)
    if not trainable and _can_share(constant.array, backend, device):
        with contextlib.suppress(CopyError):
            return backend.from_numpy(writable_alias(constant.array), device, copy=False)
    return upload(constant, backend, device, trainable)


def _can_share(array: NumpyArray, backend: Framework, device: str | None) -> bool:
    """Say whether a frozen weight can stay in the program's memory, which may be a read-only mapping."""
    on_cpu = device == "cpu" or (device is None and tuple(backend.devices()) == ("cpu",))
    fits = array.flags.c_contiguous and is_aligned(array)
    return backend.has_immutable_arrays and on_cpu and fits


def upload(constant: Constant, backend: Framework, device: str | None, trainable: bool) -> Any:
    """Give the backend a contiguous array that it can write to only if it is a copy."""
    array = constant.array
    if trainable or not array.flags.c_contiguous:
        array = aligned_copy(array)
    else:
        array = array.view()
        array.flags.writeable = False
    try:
        return backend.from_numpy(array, device)
    except DTypeError as error:
        raise DTypeError(f"a constant of this program cannot be held: {error}") from None
