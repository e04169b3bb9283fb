"""Finds the functions that the command line names."""

import difflib
import functools
import os
from types import ModuleType
from typing import Any

import vinea
from vinea._cli.sources import load_function
from vinea._core.op import OPS
from vinea.errors import ArgumentError


def array_functions(module: ModuleType = vinea, prefix: str = "") -> dict[str, Any]:
    """Return the public functions that compute on arrays, by their names under `vn`."""
    found: dict[str, Any] = {}
    for name in sorted(module.__all__):
        value = getattr(module, name)
        if isinstance(value, ModuleType):
            found |= array_functions(value, f"{prefix}{name}.")
        elif _computes(value):
            found[prefix + name] = value
    return dict(sorted(found.items(), key=lambda item: item[0].rpartition(".")[::2]))


def every_function() -> dict[str, Any]:
    """Return the public functions, and then the ops that only other ops call."""
    public = array_functions()
    covered = {getattr(function, "op", None) for function in public.values()}
    inner = {name: op.entry for name, op in OPS.items() if op not in covered and op.samples}
    return public | {
        name if name not in public else f"{name} (the op)": entry for name, entry in inner.items()
    }


def find_function(reference: str) -> tuple[str, Any]:
    """Return the full name and the function for `nn.linear`, `linear`, `Array.__add__` or `file.py:function`."""
    if (function := load_function(reference)) is not None:
        return reference, function
    name = reference.removeprefix("vn.").removeprefix("vinea.")
    try:
        return name, functools.reduce(getattr, name.split("."), vinea)
    except AttributeError:
        known = every_function()
    for full in known:
        if full.rpartition(".")[2] == name:
            return full, known[full]
    close = difflib.get_close_matches(name, known, 1)
    hint = f"did you mean {close[0]}?" if close else "name one of Vinea's, file.py:function, or a .vinea file"
    raise ArgumentError(f"there is no function {reference!r}; {hint}")


def is_program_file(reference: str) -> bool:
    return reference.endswith(".vinea") or (os.sep in reference and ".py" not in reference)


def _computes(value: Any) -> bool:
    """Whether it is an op, stands in front of one, or is written with ops under `vn.portable`."""
    code = getattr(value, "__code__", None)
    return hasattr(value, "op") or (
        code is not None
        and code.co_filename == vinea.portable.__code__.co_filename
        and hasattr(value, "__wrapped__")
    )
