"""Opens the `.pt2` files that `torch.export.save` writes."""

import os
import zipfile
from typing import Any

import torch
from torch.utils import _pytree as pytree

from vinea._importers.torch.capture import quiet
from vinea._importers.torch.exported import placeholder_values, refuse_lost_guards
from vinea.errors import ArgumentError, FormatError


def load_archive(path: str) -> Any:
    """Return the `ExportedProgram` in a file, with example arguments. PyTorch may run pickle to read it."""
    if not os.path.isfile(path):
        raise ArgumentError(f"there is no file {path!r}")
    if not zipfile.is_zipfile(path):
        raise FormatError(f"cannot load {path!r}: it is truncated, or torch.export.save did not write it")
    try:
        with quiet():
            program = torch.export.load(path)
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise FormatError(
            f"PyTorch {torch.__version__} cannot load {path!r} as an ExportedProgram. Check that "
            "torch.export.save wrote it, with a version no newer, and that any custom operator in it is "
            f"imported.\nPyTorch said: {type(error).__name__}: {cause}"
        ) from error
    if not _has_guards(path):
        refuse_lost_guards(program)
    if not program.example_inputs:
        values = list(map(_made_up, placeholder_values(program)))
        program._example_inputs = pytree.tree_unflatten(values, program.call_spec.in_spec)
    return program


def _has_guards(path: str) -> bool:
    """Once a file is loaded, a list of guards that was empty looks like one that was never written."""
    with zipfile.ZipFile(path) as archive:
        graphs = [name for name in archive.namelist() if name.endswith("models/model.json")]
        return any(b'"guards_code"' in archive.read(name) for name in graphs)


def _made_up(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    shape = [size if isinstance(size, int) else size.node.hint for size in value.shape]
    if value.is_floating_point() or value.is_complex():
        return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(value.dtype)
    return torch.ones(shape, dtype=value.dtype)
