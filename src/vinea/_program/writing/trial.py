"""Runs an artefact beside its program at several sizes, before it takes its place."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vinea._core.backend import NumpyArray
from vinea._core.dtypes import as_dtype
from vinea._core.spec import show_type
from vinea._core.text import printable
from vinea._ops.conversion import to_backend, to_numpy
from vinea._program.contents import Contents
from vinea._program.differences import relative_difference, tolerance_for
from vinea._program.probes import Sizes, probe_inputs, probe_sizes
from vinea._program.replay import Replay
from vinea._program.templates import Slot, named_leaves
from vinea._shapes import Symbolic, describe_sizes
from vinea.errors import UnsupportedError, VerificationError, VineaError

# The example's sizes, the smallest, and one more.
_TRIALS = 3
# This looks for a wrong computation. A model that magnifies rounding must not be refused for that.
_LEAST_TOLERANCE = 1e-3


def try_artefact(
    contents: Contents,
    name: str,
    load: Callable[[], Callable[[Mapping[str, NumpyArray]], Mapping[str, NumpyArray]]],
    input_names: Sequence[str],
    output_names: Sequence[str],
    backend: str,
) -> None:
    """Raise unless the artefact gives what the program's ops give when `backend` runs them one by one."""
    replay, run = Replay(contents, contents.graph), None
    for sizes in probe_sizes(contents)[:_TRIALS]:
        probe = _probe(contents, replay, sizes, backend)
        if probe is None:
            continue
        place = f" at {describe_sizes(sizes)}" if sizes else ""
        try:
            run = run or load()
            outputs = run(dict(zip(input_names, probe[0], strict=True)))
        except Exception as error:
            # TensorFlow Lite's Python interface may raise rather than hand over an array with no elements.
            if (
                name == "tflite"
                and isinstance(error, ValueError)
                and any(np.size(wanted) == 0 for wanted in probe[1])
            ):
                continue
            said = " ".join(str(error).split())[:300]
            raise UnsupportedError(printable(f"as {name}, this program fails{place}: {said}")) from error
        for output, wanted in zip(output_names, probe[1], strict=True):
            if problem := _difference(np.asarray(outputs[output]), wanted):
                raise VerificationError(
                    printable(f"as {name}, {output} {problem}{place}; nothing was written")
                )


def _probe(
    contents: Contents, replay: Replay, sizes: Sizes, backend: str
) -> tuple[list[NumpyArray], list[Any]] | None:
    """Return inputs of these sizes and their flat results, or None if the program refuses those tried."""
    for inputs in probe_inputs(contents, sizes):
        try:
            results = replay((), *contents.signature.unflatten(to_backend(inputs, backend)))
        except (VineaError, IndexError):
            continue
        found = dict(named_leaves(to_numpy(results)))
        paths = [path for path, leaf in named_leaves(contents.results) if isinstance(leaf, (Slot, Symbolic))]
        return inputs, [found[path] for path in paths]
    return None


def _difference(found: NumpyArray, wanted: Any) -> str | None:
    # A size is a Python number, and its dtype is the format's choice.
    wanted = wanted if isinstance(wanted, np.ndarray) else np.asarray(wanted, found.dtype)
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        mine, theirs = (show_type(x.shape, as_dtype(x.dtype)) for x in (found, wanted))
        return f"is {mine} instead of {theirs}"
    tolerance = tolerance_for(wanted) and max(tolerance_for(wanted), _LEAST_TOLERANCE)
    difference = relative_difference(found, wanted)
    return f"is off by {difference:.1e} of its largest value" if difference > tolerance else None
