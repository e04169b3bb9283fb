"""`vinea bench`."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vinea._cli.backends import start_backends
from vinea._cli.output import Outcome, section
from vinea._cli.progress import Progress
from vinea._cli.ranges import Ranges
from vinea._cli.run import match_inputs
from vinea._core.backend import NumpyArray
from vinea._core.nest import leaves
from vinea._core.parameters import as_device
from vinea._core.registry import get_backend
from vinea._program.contents import Contents
from vinea._program.probes import probe_inputs, probe_sizes
from vinea._program.profiling import time_ops
from vinea._program.program import Program, load
from vinea._shapes import describe_sizes, evaluate
from vinea.errors import ArgumentError, InputError, VineaError

_FEWEST_CALLS = 3


@dataclass(frozen=True)
class Options:
    backends: Sequence[str]
    dims: Sequence[str]
    device: str | None
    seconds: float
    top: int
    optimize: bool


def bench_file(path: str, inputs: Sequence[str], options: Options, progress: Progress) -> Outcome:
    program = load(path)
    contents = program._contents
    choices = [match_inputs(inputs, contents.input_names)] if inputs else _made_up(contents, options.dims)
    sizes = contents.input_shapes.solve([array.shape for array in choices[0]])
    rows: list[dict[str, Any]] = []
    for name in start_backends(options.backends, progress):
        progress.step(f"Timing {name}")
        try:
            rows.append({"backend": name, "ok": True, **_measure(program, name, choices, options)})
        except VineaError as error:
            rows.append({"backend": name, "ok": False, "error": str(error)})
    failed = [row for row in rows if not row["ok"]]
    message = "\n".join([f"{row['backend']}: {row['error']}" for row in failed])
    if not inputs and len(failed) == len(rows):
        message += "\nThe inputs were made up. If their values are the cause, give your own, as to vinea run."
    data = {"file": path, "sizes": sizes, "backends": rows}
    return Outcome(data, _text(sizes, rows), ("BenchmarkError", message) if failed else None)


def _made_up(contents: Contents, dims: Sequence[str]) -> list[list[NumpyArray]]:
    """Return inputs like the example's, at its sizes but for `dims`, and then tamer ones."""
    ranges = Ranges(dims)
    chosen = {dim.name: (dim, ranges.adjust(dim)) for dim in contents.input_shapes.dims}
    ranges.require_used()
    sizes = dict(next(iter(probe_sizes(contents)), {}))
    for name, (dim, wanted) in chosen.items():
        if ranges.names(name):
            if wanted.min != wanted.max:
                raise ArgumentError(f"a benchmark runs at one size; write --dim {name}=SIZE")
            sizes[name] = wanted.bounds[0]  # type: ignore[assignment]
            if not dim.bounds[0] <= sizes[name] <= dim.bounds[1]:
                raise InputError(f"--dim sets {name} to {sizes[name]}, outside the range of {dim!r}")
        elif name not in sizes:
            raise ArgumentError(f"the file suggests no size for {name}; give one with --dim {name}=SIZE")
    for name, value in zip(contents.input_names, contents.graph.inputs, strict=True):
        if any(evaluate(size, sizes) < 0 for size in value.shape):
            raise InputError(f"{name} would have a negative size where {describe_sizes(sizes)}")
    return list(probe_inputs(contents, sizes))


def _measure(
    program: Program, name: str, choices: list[list[NumpyArray]], options: Options
) -> dict[str, Any]:
    backend = get_backend(name)
    device = None if options.device is None else backend.check_device(as_device(options.device))
    started = time.perf_counter()
    model = program.to(name, device=device, optimize=options.optimize)
    lowering = time.perf_counter() - started

    def seconds(arrays: Sequence[Any]) -> float:
        args, kwargs = program._contents.signature.unflatten(list(arrays))
        started = time.perf_counter()
        for leaf in leaves(model(*args, **kwargs)):
            if backend.owns(leaf):
                backend.wait_for(leaf)
        return time.perf_counter() - started

    for inputs in choices:
        arrays = [backend.from_numpy(array, device) for array in inputs]
        try:
            first = seconds(arrays)
            break
        except VineaError:
            if inputs is choices[-1]:
                raise
    times: list[float] = []
    until = time.perf_counter() + options.seconds
    while len(times) < _FEWEST_CALLS or time.perf_counter() < until:
        times.append(seconds(arrays))
    # Before the profile's own copy of the weights is made.
    model = None
    return {
        "lowering_seconds": lowering,
        "first_call_seconds": first,
        "median_seconds": statistics.median(times),
        "least_seconds": min(times),
        "calls": len(times),
        "ops": _slowest(program._contents, name, device, inputs, options) if options.top else [],
    }


def _slowest(
    contents: Contents, name: str, device: str | None, inputs: list[NumpyArray], options: Options
) -> list[dict[str, Any]]:
    found = time_ops(
        contents, get_backend(name), device, inputs, optimize=options.optimize, calls=_FEWEST_CALLS
    )
    total = sum(item.seconds for item in found) or 1.0
    return [
        {
            "op": item.op,
            "nodes": item.nodes,
            "seconds": item.seconds,
            "share": item.seconds / total,
            "slowest_at": item.slowest.location.module or item.slowest.location.line,
        }
        for item in found[: options.top]
    ]


def _text(sizes: dict[str, int], rows: list[dict[str, Any]]) -> str:
    timed = sorted([row for row in rows if row["ok"]], key=lambda row: row["median_seconds"])
    columns = ("median_seconds", "least_seconds", "first_call_seconds", "lowering_seconds")
    table = [[row["backend"], *[_shown(row[key]) for key in columns], str(row["calls"])] for row in timed]
    header = ["", "median", "least", "first call", "lowering", "calls"]
    title = f"Times where {describe_sizes(sizes)}" if sizes else "Times"
    lines = section(title, [header, *table] if table else [])
    for row in timed:
        ops = [
            [op["op"], str(op["nodes"]), _shown(op["seconds"]), f"{op['share']:.0%}", op["slowest_at"] or ""]
            for op in row["ops"]
        ]
        manner = ", each run alone and uncompiled" if get_backend(row["backend"]).compiles else ""
        header = ["", "nodes", "time", "share", "slowest at"]
        lines += section(f"Slowest ops on {row['backend']}{manner}", [header, *ops] if ops else [])
    return "\n".join(lines)


def _shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
