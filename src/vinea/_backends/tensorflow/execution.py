"""Tells kernels how a lowered program is running them, where that decides which form is best."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: "xla" while a graph is traced for XLA, and "passing" while a shape that may never recur runs op by op.
EXECUTION: ContextVar[str] = ContextVar("vinea_tensorflow_execution", default="plain")


@contextmanager
def executing(manner: str) -> Iterator[None]:
    outer = EXECUTION.set(manner)
    try:
        yield
    finally:
        EXECUTION.reset(outer)
