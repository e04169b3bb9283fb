"""Where in the user's code, and in which module, a node or a guard came from."""

import functools
import linecache
import os
import re
import sys
import traceback
from collections.abc import Sequence
from types import FrameType
from typing import Any, NamedTuple

import torch

from vinea._graph.graph import Location

#: The attribute of the capturing module that holds the user's. It leads each path that PyTorch reports.
ROOT = "captured_model"

_TORCH = os.path.dirname(torch.__file__) + os.sep
_LAYERS = os.path.join(_TORCH, "nn", "modules") + os.sep
_VINEA = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_PYTHON = os.path.dirname(os.__file__)
_FRAME = re.compile(r'^\s*File "(.*)", line (\d+), in (\S+)$', re.MULTILINE)


class Line(NamedTuple):
    path: str
    number: int

    def __str__(self) -> str:
        return f"{self.path}:{self.number}: {linecache.getline(*self).strip()}".removesuffix(": ")


def line_of(node: Any) -> Line | None:
    """Return the innermost line of the user's that made a node, or else that of one of PyTorch's layers."""
    return _line_in(node.meta.get("stack_trace") or "")


def frames_of(node: Any) -> list[tuple[Line, str]]:
    """Return the lines that led to a node, the outermost first, each with its function's name."""
    return _frames_in(node.meta.get("stack_trace") or "")


def running_line() -> tuple[Line | None, bool]:
    """Return the user's line that a capture is running, and whether it is itself asking about a size."""
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_qualname != "Call.__call__":
        frames.append((Line(frame.f_code.co_filename, frame.f_lineno), frame.f_code.co_name))
        frame = frame.f_back
    line = None if frame is None else _chosen(frames)
    inner = [function for _, function in frames[: [own for own, _ in frames].index(line)]] if line else []
    return line, line is not None and "__torch_function__" not in inner


def failing_line(error: BaseException) -> Line | None:
    """Return the innermost line of the user's that an error passed through."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return _chosen([(Line(frame.filename, frame.lineno or 0), frame.name) for frame in frames])


def module_of(node: Any) -> str | None:
    """Return the path of the innermost module that made a node. The model itself has none."""
    stack = list((node.meta.get("nn_module_stack") or {}).values())
    return (own_name(stack[-1][0]) or None) if stack else None


def own_name(path: str) -> str:
    """Return a module's or a weight's path as the user's model has it."""
    return path.removeprefix(ROOT).removeprefix(".")


def location_of(node: Any) -> tuple[Location, str | None]:
    """Return what a program keeps about a node's origin, and the fuller text for errors."""
    line, module = line_of(node), module_of(node)
    short = None if line is None else f"{os.path.basename(line.path)}:{line.number}"
    called = str(node.target).removesuffix(".default") if hasattr(node.target, "namespace") else None
    return Location(short, module, called), None if line is None else str(line)


def _frames_in(stack: str) -> list[tuple[Line, str]]:
    return [(Line(path, int(number)), function) for path, number, function in _FRAME.findall(stack)]


# Each layer of a model repeats the stacks of the first, and each graph is read several times.
@functools.lru_cache(maxsize=1024)
def _line_in(stack: str) -> Line | None:
    return _chosen(_frames_in(stack)[::-1])


def _chosen(frames: Sequence[tuple[Line, str]]) -> Line | None:
    own = [line for line, _ in frames if is_users(line.path)]
    layers = [line for line, function in frames if line.path.startswith(_LAYERS) and function == "forward"]
    return next(iter(own or layers), None)


def is_users(path: str) -> bool:
    # The last is the made-up origin of the assertions that PyTorch 2.8 adds.
    generated = path.startswith(("<eval_with_key>", "<frozen", "<vinea", "torch/fx/"))
    return not (generated or path.startswith((_TORCH, _VINEA)) or os.path.dirname(path) == _PYTHON)
