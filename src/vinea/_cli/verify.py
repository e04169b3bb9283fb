"""`vinea verify`."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from vinea._cli.backends import start_backends
from vinea._cli.output import Outcome
from vinea._cli.progress import Progress
from vinea._cli.sources import Example, open_model
from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.registry import backend_of
from vinea._core.wrapper import unwrap
from vinea._importers.source import source_for
from vinea._ops.conversion import to_numpy
from vinea._program.contents import Contents
from vinea._program.probes import probe_inputs, probe_sizes
from vinea._program.program import Program, load
from vinea._program.verification import verify_program
from vinea.errors import InputError


def verify_file(path: str, reference: str | None, backends: Sequence[str], progress: Progress) -> Outcome:
    contents, source = load(path)._contents, None
    backends = start_backends(backends, progress)
    if reference is not None:
        example = open_model(reference, progress)
        contents = _with_example(contents, example)
        # The model is called as the file is, which may not be how its own example calls it.
        arrays = next(probe_inputs(contents, probe_sizes(contents)[0]))
        source = source_for(example.model, *contents.signature.unflatten(arrays), example.source)
    report = verify_program(source, Program(contents), backends, progress.step)
    error = None if report.ok else ("VerificationError", f"{path!r} does not agree with {report.reference}")
    return Outcome({"file": path, "report": report.to_dict()}, str(report), error)


def _with_example(contents: Contents, example: Example) -> Contents:
    """Use the source's arrays if they fit: they are valid inputs, which random ones may not be."""
    try:
        given = contents.signature.flatten(example.args, example.kwargs)
    except InputError:
        return contents
    if not all(isinstance(backend_of(unwrap(leaf)), Framework) for leaf in given):
        return contents
    arrays = tuple(np.array(to_numpy(leaf)) for leaf in given)
    found = [(array.ndim, dtypes.as_dtype(array.dtype)) for array in arrays]
    fits = found == [(value.ndim, value.dtype) for value in contents.graph.inputs]
    return dataclasses.replace(contents, examples=arrays) if fits else contents
