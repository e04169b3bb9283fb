"""Keeps little in memory: maps files, and hands back their pages and what the C allocator keeps."""

import contextlib
import ctypes
import functools
import mmap
import os
import sys
import time
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

# Work of fewer seconds leaves little behind, and trimming a large heap would slow it.
_BRIEF = 0.1


class _ReadOnly(mmap.mmap):
    """A mapping whose pages can always be read from the file again."""

    descriptor: int


def mapped_bytes(file: BinaryIO) -> np.ndarray[Any, Any]:
    mapping = _ReadOnly(file.fileno(), 0, access=mmap.ACCESS_READ)
    mapping.descriptor = os.dup(file.fileno())
    weakref.finalize(mapping, os.close, mapping.descriptor)
    return np.frombuffer(mapping, np.uint8)


class LazyCopies:
    """Copies arrays of mapped files by mapping those again. The system copies a page when it is written to."""

    def __init__(self) -> None:
        self._mappings: dict[int, mmap.mmap] = {}
        self._given: set[int] = set()

    def of(self, array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any] | None:
        """Return a copy of a whole tensor of a file, unless it has one already, which this would share."""
        source, address = memory_behind(array), array.ctypes.data
        if not isinstance(source, _ReadOnly) or address in self._given:
            return None
        if source.descriptor not in self._mappings:
            try:
                mapping = mmap.mmap(source.descriptor, len(source), access=mmap.ACCESS_COPY)
            except (OSError, ValueError):
                return None
            self._mappings[source.descriptor] = mapping
        self._given.add(address)
        offset = address - np.frombuffer(source, np.uint8).ctypes.data
        content = np.frombuffer(self._mappings[source.descriptor], np.uint8, array.nbytes, offset)
        copy: np.ndarray[Any, Any] = content.view(array.dtype).reshape(array.shape)
        return copy


def is_mapped(array: np.ndarray[Any, Any]) -> bool:
    return isinstance(memory_behind(array), _ReadOnly)


def release_pages(arrays: Iterable[np.ndarray[Any, Any]]) -> None:
    """Drop the pages of the files behind these arrays. Those that are read again return."""
    for mapping in {id(x): x for x in map(memory_behind, arrays) if isinstance(x, _ReadOnly)}.values():
        # Windows has no such advice, and locked pages refuse it.
        with contextlib.suppress(AttributeError, OSError):
            mapping.madvise(mmap.MADV_DONTNEED)


def memory_behind(memory: Any) -> Any:
    """Return the array or the buffer that owns the memory of an array."""
    while isinstance(memory, np.ndarray) and memory.base is not None:
        memory = memory.base
    return memory.obj if isinstance(memory, memoryview) else memory


@contextlib.contextmanager
def heap_trimmed() -> Iterator[None]:
    """Afterwards, return what a compiler or a pass has freed. glibc keeps it for the thread that used it."""
    start = time.monotonic()
    yield
    if time.monotonic() - start > _BRIEF and (trim := _malloc_trim()) is not None:
        trim(0)


@functools.cache
def _malloc_trim() -> Any:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
