"""Finds the model that the command line names: a Hugging Face checkpoint, a `.pt2` file, or `file.py:function`."""

import contextlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vinea._cli.progress import Progress
from vinea._cli.ranges import Ranges
from vinea._importers import huggingface
from vinea._importers.source import Source, is_archive, opened, source_for
from vinea._program.export import example_arguments
from vinea.errors import ArgumentError

_PARTS = ("model", "args", "kwargs", "dynamic_shapes")


@dataclass(frozen=True)
class Example:
    """A model, and what `vn.export` needs with it."""

    model: Any
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    dynamic_shapes: Any = None
    #: The framework that a plain function is written in.
    source: str | None = None


def short_name(reference: str) -> str:
    """Return a name for the model's file. This is quick, and refuses a reference that names nothing."""
    if is_archive(reference):
        return Path(reference).stem
    script = _script(reference)
    return script[0].stem if script else huggingface.model_name(reference).rpartition("/")[2]


def open_source(reference: str, ranges: Ranges, progress: Progress) -> tuple[Source, Example] | None:
    """Load a model that brings its own example, with the ranges that the user wants. A checkpoint gives None."""
    progress.step(f"Loading {reference}")
    example = _local_example(reference)
    if example is None:
        return None
    source = source_for(example.model, example.args, example.kwargs, example.source)
    declared = source.dynamic_shapes() if example.dynamic_shapes is None else example.dynamic_shapes
    shapes = ranges.adjust_all(declared, source.as_size)
    # Where `--dim` changes nothing, a model's own dims stay its own, and may narrow.
    example = example if shapes is declared else replace(example, dynamic_shapes=shapes)
    source.name = short_name(reference) if is_archive(reference) else source.name
    ranges.require_used()
    return source, example


def open_model(reference: str, progress: Progress) -> Example:
    """Load a model to compare with. A checkpoint comes without an example, since it may be of any kind."""
    progress.step(f"Loading {reference}")
    if example := _local_example(reference):
        return example
    huggingface.model_name(reference)
    return Example(huggingface.load_model(reference))


def _local_example(reference: str) -> Example | None:
    if is_archive(reference):
        program = opened(reference)
        return Example(program, *example_arguments(program, (), None))
    script = _script(reference)
    return None if script is None else _run_script(*script)


def _script(reference: str) -> tuple[Path, str] | None:
    """Return the file and the function's name, or None if `reference` is not of that form."""
    if os.path.isdir(reference):
        return None
    path, _, function = reference.rpartition(":")
    if reference.endswith(".py") or (path.endswith(".py") and not function):
        raise ArgumentError(f"name the function in the file: {reference.removesuffix(':')}:function")
    if not path.endswith(".py"):
        return None
    if not os.path.isfile(path):
        raise ArgumentError(f"there is no file {path!r}")
    return Path(path).absolute(), function


def load_function(reference: str) -> Any:
    """Return what `file.py:function` names, or None if `reference` is not of that form."""
    script = _script(reference)
    return None if script is None else _function_in(*script)


def _run_script(path: Path, name: str) -> Example:
    function = _function_in(path, name)
    with _blaming(path):
        returned = function()
    return _as_example(returned, f"{path.name}:{name}")


def _function_in(path: Path, name: str) -> Any:
    # As when Python runs a script, its neighbours can be imported, also later from inside the model.
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(f"_vinea_script_{path.stem.replace('.', '_')}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with _blaming(path):
        spec.loader.exec_module(module)
    function = getattr(module, name, None)
    if not callable(function):
        raise ArgumentError(f"{path.name} has no function named {name!r}")
    return function


def _as_example(returned: Any, who: str) -> Example:
    is_sequence = isinstance(returned, (tuple, list)) and 2 <= len(returned) <= len(_PARTS)
    parts = dict(zip(_PARTS, returned, strict=False)) if is_sequence else returned
    if not isinstance(parts, Mapping) or "model" not in parts or not parts.keys() <= {*_PARTS, "source"}:
        raise ArgumentError(
            f"{who} must return (model, args), optionally followed by kwargs and dynamic_shapes, "
            f"or a dict with those keys; it returned a {type(returned).__name__} of another form"
        )
    args, kwargs = example_arguments(parts["model"], parts.get("args", ()), parts.get("kwargs"))
    return Example(parts["model"], args, kwargs, parts.get("dynamic_shapes"), parts.get("source"))


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Report an error in the user's file by its last line there."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path.name}:{frames[-1].lineno}" if frames else path.name
        raise ArgumentError(f"{place} raised {type(error).__name__}: {error}") from error
