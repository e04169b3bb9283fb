"""Hands memory back to the system: the pages of mapped files, and what the C allocator keeps."""

import contextlib
import ctypes
import functools
import mmap
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

# Work of fewer seconds leaves little behind, and trimming a large heap would slow it.
_BRIEF = 0.1


class _ReadOnly(mmap.mmap):
    """A mapping whose pages can always be read from the file again."""


def mapped_bytes(file: BinaryIO) -> np.ndarray[Any, Any]:
    return np.frombuffer(_ReadOnly(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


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
