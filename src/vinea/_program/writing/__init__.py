"""Writes a program as an artefact that runs without Vinea.

A format is a module of this package with a row in `FORMATS`. Its `build(contents)`, or
`build(contents, backend)`, refuses what the format cannot compute and returns an `Artefact`.
"""

import importlib
import os
from typing import NamedTuple

from vinea._core.registry import get_backend
from vinea._program.contents import Contents
from vinea._program.writing.artefact import Artefact, WriteReport
from vinea.errors import ArgumentError


class Format(NamedTuple):
    module: str
    is_folder: bool
    #: The backend that writes it, or None if the caller chooses one.
    framework: str | None


FORMATS = {
    "saved_model": Format("saved_model", is_folder=True, framework="tensorflow"),
    "tflite": Format("tflite", is_folder=False, framework="tensorflow"),
    "stablehlo": Format("stablehlo", is_folder=False, framework="jax"),
    "pt2": Format("pt2", is_folder=False, framework="torch"),
    "paddle": Format("paddle", is_folder=True, framework="paddle"),
    "source": Format("source", is_folder=True, framework=None),
}


def write(contents: Contents, path: str | os.PathLike[str], name: str, backend: str | None) -> WriteReport:
    # Late, since it brings in the file format, which `import vinea` does without.
    from vinea._program.writing.placing import placed, require_place

    chosen = chosen_format(name, backend)
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentError(f"path must be a string or a Path, not a {type(path).__name__}")
    path = os.fspath(path)
    require_place(path, chosen.is_folder)
    # Before the format's module is imported, since this says how to install a framework that is missing.
    framework = get_backend(chosen.framework or str(backend))
    build = importlib.import_module(f"{__name__}.{chosen.module}").build
    artefact: Artefact = build(contents) if backend is None else build(contents, framework)
    with placed(path, chosen.is_folder) as draft:
        artefact.save(draft)
    return WriteReport(path, name, tuple(dict.fromkeys(artefact.unchecked)))


def chosen_format(name: str, backend: str | None) -> Format:
    """Return a format's row, having checked that `backend` is given just where it is needed."""
    if not isinstance(name, str) or name not in FORMATS:
        raise ArgumentError(f"there is no format {name!r}; choose one of {', '.join(FORMATS)}")
    chosen = FORMATS[name]
    if chosen.framework is None and backend is None:
        raise ArgumentError(f"the format {name!r} needs a backend, the framework to write it for")
    if backend is not None and chosen.framework is not None:
        raise ArgumentError(f"the format {name!r} belongs to one framework, so leave the backend out")
    return chosen
