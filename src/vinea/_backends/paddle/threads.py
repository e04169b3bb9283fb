"""Limits how many threads Paddle gives to the calls of one thread. Its own setting is for the whole process."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import paddle


@functools.cache
def _controls() -> tuple[Any, ...] | None:
    """Return MKL's and OpenMP's functions to get and set a count, which only builds for x86 Linux have."""
    try:
        mkl = ctypes.CDLL(str(Path(paddle.__file__).parent / "libs" / "libmklml_intel.so"))
        own = ctypes.CDLL(paddle.base.libpaddle.__file__)
        return (
            mkl.MKL_Get_Max_Threads,
            mkl.MKL_Set_Num_Threads_Local,
            own.omp_get_max_threads,
            own.omp_set_num_threads,
        )
    except (OSError, AttributeError):
        return None


def thread_count() -> int:
    """Return how many threads a product gets, or 0 if they cannot be limited."""
    controls = _controls()
    return 0 if controls is None else int(controls[0]())


@contextlib.contextmanager
def limited_threads(count: int) -> Iterator[None]:
    controls = _controls()
    assert controls is not None
    _, swap_for_products, get_for_loops, set_for_loops = controls
    for_loops, for_products = get_for_loops(), swap_for_products(count)
    set_for_loops(count)
    try:
        yield
    finally:
        swap_for_products(for_products)
        set_for_loops(for_loops)
