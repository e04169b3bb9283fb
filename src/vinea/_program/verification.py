"""`vn.verify` and `vn.convert`: run a program beside its source, at several sizes."""

import dataclasses
import importlib.util
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.registry import BACKEND_NAMES, get_backend
from vinea._importers.source import Source, opened, source_for
from vinea._ops.conversion import to_numpy
from vinea._program.contents import Contents
from vinea._program.diagnosis import Diagnostician
from vinea._program.differences import relative_difference, tolerance_for
from vinea._program.export import example_arguments, export_source
from vinea._program.probes import Sizes, probe_inputs, probe_sizes
from vinea._program.program import Program
from vinea._program.report import Comparison, Diagnosis, Report
from vinea._program.templates import named_leaves
from vinea.errors import ArgumentError, VerificationError


def verify(
    model: Any, program: Program, backends: Sequence[str] | None = None, *, source: str | None = None
) -> Report:
    """Compare `program` with the model that it came from, on each backend.

    Both run at the example's sizes, at the smallest that the dims allow, and at a few others. Inputs
    at other sizes are cut from the example, so token ids and masks stay valid. Where values differ,
    the report names the first operator at which the two part, and tells rounding from a fault.

    Args:
        backends: By default, every one whose framework is installed.
        source: As for `vn.export`.

    >>> program = vn.export(vn.exp, (np.ones(3),), dynamic_shapes=({0: vn.Dim("n")},))
    >>> vn.verify(vn.exp, program, ["numpy"]).ok
    True
    """
    if not isinstance(program, Program):
        raise ArgumentError(f"verify takes the model and then a vn.Program, not {type(program).__name__}")
    contents = program._contents
    example = next(probe_inputs(contents, probe_sizes(contents)[0]))
    found = source_for(model, *contents.signature.unflatten(example), source)
    if backends is None:
        backends = [name for name in BACKEND_NAMES if importlib.util.find_spec(name)]
    return verify_program(found, program, [backends] if isinstance(backends, str) else backends)


def convert(
    model: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    to: str,
    dynamic_shapes: Any = None,
    source: str | None = None,
    device: str | None = None,
    trainable: bool = False,
    optimize: bool = True,
) -> Any:
    """Export a model, move it to the backend `to`, and verify it there.

    It returns what `Program.to` does, with the program in `.program` and the comparison in `.report`.
    The other arguments are those of `vn.export` and `Program.to`.

    Raises:
        VerificationError: If the result does not agree with the model.
    """
    get_backend(to)
    model = opened(model)
    args, kwargs = example_arguments(model, args, kwargs)
    found = source_for(model, args, kwargs, source)
    program = export_source(found, args, kwargs, dynamic_shapes)
    options: dict[str, Any] = {"device": device, "trainable": trainable, "optimize": optimize}
    run = program.to(to, **options)
    report = verify_program(
        found, program, [to], lower=lambda part, name: run if part is program else part.to(name, **options)
    )
    if not report.ok:
        raise VerificationError(f"the converted model differs from its source.\n{report}", report=report)
    run.program, run.report = program, report
    return run


def verify_program(
    source: Source | None,
    program: Program,
    backends: Sequence[str],
    on_step: Callable[[str], None] = lambda step: None,
    lower: Callable[[Program, str], Any] = Program.to,
) -> Report:
    """Compare each backend with `source`, or without one with the program's own unoptimised run on NumPy."""
    if not backends:
        raise ArgumentError("there must be at least one backend to verify")
    for name in backends:
        get_backend(name)
    contents = program._contents
    plain = program.to("numpy", optimize=False) if source is None else None
    reference = source.run if source else lambda args, kwargs: plain(*args, **kwargs)  # type: ignore[misc]
    on_step("Running the reference")
    probes = [_probe(contents, sizes, reference) for sizes in probe_sizes(contents)]
    rows = []
    diagnostician = Diagnostician(source, contents, lower)
    for name in backends:
        on_step(f"Running {name}")
        try:
            run = lower(program, name)
        except Exception as error:
            rows.append(Comparison(name, {}, False, detail=_summary(error)))
            continue
        compared = [_compare(name, run, probe, contents) for probe in probes]
        for place, (row, probe) in enumerate(zip(compared, probes, strict=True)):
            if not row.ok and row.difference is not None:
                on_step(f"Finding where {name} differs")
                compared[place] = dataclasses.replace(
                    row, diagnosis=_diagnose(diagnostician, row, run, probe)
                )
                break
        rows += compared
    return Report("the source" if source else "the unoptimised program on NumPy", tuple(rows))


@dataclass(frozen=True)
class _Probe:
    sizes: Sizes
    inputs: list[NumpyArray]
    #: The reference's results, or what it raised.
    expected: Any


def _probe(contents: Contents, sizes: Sizes, reference: Callable[[Any, Any], Any]) -> _Probe:
    for inputs in probe_inputs(contents, sizes):
        try:
            # Copies, since a source may write to its inputs.
            return _Probe(sizes, inputs, reference(*contents.signature.unflatten([x.copy() for x in inputs])))
        except Exception as error:
            failed = _Probe(sizes, inputs, error)
    return failed


def _compare(backend: str, run: Any, probe: _Probe, contents: Contents) -> Comparison:
    args, kwargs = contents.signature.unflatten(probe.inputs)
    refused = isinstance(probe.expected, Exception)
    try:
        results = to_numpy(run(*args, **kwargs))
    except Exception as error:
        detail = f"both refuse these inputs: {_summary(error)}" if refused else _summary(error)
        return Comparison(backend, probe.sizes, refused, detail=detail)
    if refused:
        return Comparison(
            backend, probe.sizes, False, detail=f"only the reference raises {_summary(probe.expected)}"
        )
    found, wanted = dict(named_leaves(results, "result")), dict(named_leaves(probe.expected, "result"))
    if found.keys() != wanted.keys():
        return Comparison(backend, probe.sizes, False, detail=f"it returns {list(found)}, not {list(wanted)}")
    rows = [Comparison(backend, probe.sizes, True, 0.0, 0.0)]
    rows += [_compare_leaf(backend, probe.sizes, name, found[name], wanted[name]) for name in wanted]
    return max(
        rows,
        key=lambda row: (not row.ok, (row.difference or 0) / (row.tolerance or math.inf), row.tolerance or 0),
    )


def _compare_leaf(backend: str, sizes: Sizes, name: str, found: Any, wanted: Any) -> Comparison:
    if not isinstance(found, np.ndarray) or not isinstance(wanted, (np.ndarray, np.generic)):
        same = type(found) is type(wanted) and (found == wanted or (found != found and wanted != wanted))
        return Comparison(
            backend,
            sizes,
            same,
            0.0 if same else None,
            0.0,
            f"{name} is {found!r}, not {wanted!r}" * (not same),
        )
    dtype = dtypes.as_dtype(wanted.dtype)
    if found.shape != wanted.shape or dtypes.as_dtype(found.dtype) is not get_backend(backend).narrow(dtype):
        detail = f"{name} is {found.dtype}{list(found.shape)}, not {dtype}{list(wanted.shape)}"
        return Comparison(backend, sizes, False, detail=detail)
    difference, tolerance = relative_difference(found, np.asarray(wanted)), tolerance_for(np.asarray(wanted))
    return Comparison(backend, sizes, difference <= tolerance, difference, tolerance, name)


def _diagnose(diagnostician: Diagnostician, row: Comparison, run: Any, probe: _Probe) -> Diagnosis:
    try:
        return diagnostician.diagnose(row.backend, run, probe.sizes, probe.inputs, probe.expected, row.detail)
    except Exception as error:
        # The difference is the finding, and must not be lost with the search for its cause.
        return Diagnosis("unknown", f"The search for the cause ended in {_summary(error)}")


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
