"""The memory of a file that was loaded by mapping it."""

import contextlib
import mmap
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from vinea._core.backend import NumpyArray


class _ReadOnly(mmap.mmap):
    """A mapping whose pages can always be read from the file again."""


def mapped_bytes(file: BinaryIO) -> NumpyArray:
    return np.frombuffer(_ReadOnly(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


def release_pages(arrays: Iterable[NumpyArray]) -> None:
    """Hand the pages of the files behind these arrays back to the system. Those that are read again return."""
    owners = {id(owner): owner for owner in map(_owner, arrays) if isinstance(owner, _ReadOnly)}
    for owner in owners.values():
        # Windows has no such advice, and locked pages refuse it.
        with contextlib.suppress(AttributeError, OSError):
            owner.madvise(mmap.MADV_DONTNEED)


def _owner(memory: Any) -> Any:
    while isinstance(memory, np.ndarray):
        memory = memory.base
    return memory.obj if isinstance(memory, memoryview) else memory
