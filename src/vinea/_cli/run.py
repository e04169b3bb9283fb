"""`vinea run`."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vinea._cli.array_files import read_arrays, require_storable, write_arrays
from vinea._cli.backends import start_backend
from vinea._cli.describe import array_data, leaf_row, named_results
from vinea._cli.output import Outcome, section
from vinea._cli.progress import Progress
from vinea._core.backend import NumpyArray
from vinea._core.spec import Spec
from vinea._ops.conversion import to_numpy
from vinea._program.program import load
from vinea.errors import InputError

_FIRST_SHOWN = 6


def run_file(
    path: str, inputs: Sequence[str], output: str | None, backend: str, device: str | None, progress: Progress
) -> Outcome:
    program = load(path)
    contents = program._contents
    if output is not None:
        specs = named_results(program.outputs)
        require_storable(output, {name: leaf.dtype for name, leaf in specs.items() if isinstance(leaf, Spec)})
    given = match_inputs(inputs, contents.input_names)
    # The call checks the shapes too, but only after a framework has started and the weights are moved.
    contents.input_shapes.solve([array.shape for array in given])
    start_backend(backend, progress)
    progress.step(f"Running on {backend}")
    model = program.to(backend, device=device)
    args, kwargs = contents.signature.unflatten(given)
    started = time.perf_counter()
    results = named_results(to_numpy(model(*args, **kwargs)))
    seconds = time.perf_counter() - started
    arrays = {name: leaf for name, leaf in results.items() if isinstance(leaf, np.ndarray)}
    if output is not None:
        write_arrays(output, arrays)
    described = [
        {"name": name, **(array_data(_spec(leaf)) if name in arrays else {"value": str(leaf)})}
        for name, leaf in results.items()
    ]
    lines = section("Outputs", [_row(name, leaf) for name, leaf in results.items()])
    ending = "Give -o FILE to save the outputs." if output is None else f"Wrote {output}."
    lines.append(f"Ran on {backend} in {seconds:.3g} s. {ending}")
    return Outcome(
        {"backend": backend, "seconds": seconds, "output": output, "outputs": described}, "\n".join(lines)
    )


def match_inputs(inputs: Sequence[str], names: Sequence[str]) -> list[NumpyArray]:
    """Return an array for each input. Those without a name fill the inputs that are left, in order."""
    takes = f"the program takes {', '.join(map(repr, names)) or 'no arrays'}"
    named: dict[int, NumpyArray] = {}
    unnamed = []
    for name, array in (item for argument in inputs for item in _read(argument, names)):
        if name is None:
            unnamed.append(array)
        elif name not in names:
            raise InputError(f"{name!r} is not an input; {takes}")
        elif named.setdefault(names.index(name), array) is not array:
            raise InputError(f"{name!r} was given twice")
    left = [place for place in range(len(names)) if place not in named]
    if len(unnamed) > len(left):
        raise InputError(f"{len(named) + len(unnamed)} arrays were given, but {takes}")
    if len(unnamed) < len(left):
        raise InputError(f"the input {names[left[len(unnamed)]]!r} is missing; {takes}")
    named.update(zip(left, unnamed, strict=True))
    return [named[place] for place in range(len(names))]


def _read(argument: str, names: Sequence[str]) -> Iterator[tuple[str | None, NumpyArray]]:
    """Yield the arrays of `path` or `name=path`, each with its input's name if it has one."""
    name, path = _split(argument, names)
    found = read_arrays(path)
    if not isinstance(found, dict):
        yield name, found
    elif name is not None:
        if name not in found and len(found) != 1:
            raise InputError(f"{path!r} has no array named {name!r}; it has {list(found)}")
        yield name, found[name] if name in found else next(iter(found.values()))
    elif found.keys().isdisjoint(names) and list(found) == [f"arr_{place}" for place in range(len(found))]:
        # What `np.savez` calls the arrays that it is given by position.
        yield from [(None, array) for array in found.values()]
    elif len(found) == len(names) == 1:
        yield None, next(iter(found.values()))
    else:
        yield from found.items()


def _split(argument: str, names: Sequence[str]) -> tuple[str | None, str]:
    """Both a name and a path may hold an equals sign."""
    for name in sorted(names, key=len, reverse=True):
        if argument.startswith(f"{name}="):
            return name, argument.removeprefix(f"{name}=")
    name, separator, path = argument.partition("=")
    return (name, path) if separator and not os.path.exists(argument) else (None, argument)


def _spec(array: NumpyArray) -> Spec:
    return Spec(array.shape, array.dtype)


def _row(name: str, leaf: Any) -> tuple[str, ...]:
    if not isinstance(leaf, np.ndarray):
        return *leaf_row(name, leaf), ""
    first = [
        f"{item:.4g}" if isinstance(item, (float, complex)) else str(item)
        for item in leaf.flat[:_FIRST_SHOWN].tolist()
    ]
    return *leaf_row(name, _spec(leaf)), ", ".join(first + ["..."] * (leaf.size > _FIRST_SHOWN))
