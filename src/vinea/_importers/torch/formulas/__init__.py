"""Functions whose own code reads a value or a size into C++, written again in operators that PyTorch can trace.

A formula takes its function's arguments under PyTorch's names, and returns None for a call that it leaves to PyTorch.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

from vinea._importers.torch.formulas import older, sizes, values
from vinea._importers.torch.versions import IS_OLD


def _by_function(table: dict[str, Callable[..., Any]]) -> dict[Any, Callable[..., Any]]:
    """Key a table by the functions that its names stand for in this PyTorch, and by their methods."""
    found = {}
    for name, formula in table.items():
        for home in (torch, torch.Tensor):
            if function := functools.reduce(
                lambda owner, part: getattr(owner, part, None), name.split("."), home
            ):
                found[function] = formula
    return found


AT_ANY_SIZE = _by_function(values.FORMULAS | (older.FORMULAS if IS_OLD else {}))
AT_FREE_SIZES = _by_function(sizes.FORMULAS)
