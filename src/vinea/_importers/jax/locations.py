"""Finds the user's line behind an equation, a question or an error."""

import linecache
import os
import sys
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import Any, NamedTuple

_LIBRARIES = ("jax", "jaxlib", "flax", "equinox", "keras", "numpy")


class Line(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{self.path}:{self.number}: {linecache.getline(*self).strip()}".removesuffix(": ")

    def short(self) -> str:
        """Leave out the folders, since a saved program should not tell where its author keeps things."""
        return f"{os.path.basename(self.path)}:{self.number}"


def folders(*libraries: str) -> tuple[str, ...]:
    """Return the folders of those libraries that are imported."""
    return tuple([sys.modules[name].__path__[0] + os.sep for name in libraries if name in sys.modules])


def line_of(equation: Any) -> Line | None:
    recorded = equation.source_info.traceback
    if recorded is None:
        return None
    return _best(
        Line(code.co_filename, recorded.code_addr2line(code, place))
        for code, place in zip(*recorded.raw_frames(), strict=True)
    )


def line_in(where: FrameType | Exception) -> str | None:
    """Return `path:12: code` for a running frame, or for the place that raised an error."""
    if isinstance(where, FrameType):
        frames = list(traceback.walk_stack(where))
    else:
        frames = list(traceback.walk_tb(where.__traceback__))[::-1]
    line = _best(Line(frame.f_code.co_filename, number) for frame, number in frames)
    return None if line is None else str(line)


def _best(lines: Iterable[Line]) -> Line | None:
    """Return the innermost line of the model that is the user's, or else the innermost outside JAX."""
    libraries, jax, importer = folders(*_LIBRARIES), folders("jax"), os.path.dirname(__file__) + os.sep
    fallback = None
    for line in lines:
        if line.path == f"{importer}source.py":
            break
        if line.path.startswith((importer, *jax)) or os.path.basename(line.path) == "contextlib.py":
            continue
        if not line.path.startswith(libraries):
            return line
        fallback = fallback or line
    return fallback


def jax_function(closed: Any) -> str | None:
    """Return the name of the function that a jaxpr was traced from, if that is one of JAX's own."""
    jaxpr = getattr(closed, "jaxpr", closed)
    name, _, path = (getattr(jaxpr.debug_info, "func_src_info", None) or "").partition(" at ")
    return name if path.startswith(folders("jax")) else None
