"""`vinea support`."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from vinea._cli.backends import start_backends
from vinea._cli.functions import array_functions, every_function, find_function, is_program_file
from vinea._cli.noise import muted
from vinea._cli.output import Outcome, section
from vinea._cli.progress import Progress
from vinea._cli.support_table import LETTERS, grouped, rows_for
from vinea._core import dtypes
from vinea._core.dtypes import DType, DTypes
from vinea._core.limits import as_version, kind_of
from vinea._core.registry import get_backend
from vinea._program.program import load
from vinea._program.support.answers import in_order
from vinea._program.support.probe import Findings, probe
from vinea._program.support.programs import ProgramSubject
from vinea._program.support.queries import subject_of
from vinea._program.support.steps import COMPOSITIONAL, PRIMARY
from vinea._program.support.subjects import Subject, Support
from vinea._program.support.target import Target, target_for, unmeasured
from vinea.errors import ArgumentError

_STEP = 50


def show_support(
    reference: str | None, backends: Sequence[str], version: str | None, progress: Progress
) -> Outcome:
    """Say what one function or file takes on each backend, or with no `reference`, what every function does."""
    version = None if version is None else as_version(version)
    name, found = (None, None) if reference is None else _find(reference)
    subject = None if name is None else subject_of(found)
    targets = [target_for(get_backend(item), version) for item in start_backends(backends, progress)]
    if version is not None and len(targets) != 1:
        raise ArgumentError("--framework-version is the version of one framework; name it with --backend")
    with muted():
        return _show_all(targets, progress) if subject is None else _show_one(str(name), subject, targets)


def probe_support(reference: str | None, backends: Sequence[str], progress: Progress) -> Outcome:
    """Run one function, or every op, by each route in each dtype, and compare with the declarations."""
    if reference is not None and is_program_file(reference):
        raise ArgumentError("--probe takes a function; to run a file on each backend, use vinea verify")
    functions: Mapping[str, Any] = every_function() if reference is None else dict([find_function(reference)])
    findings, probed, notes = Findings(), {}, []
    for backend in map(get_backend, start_backends(backends, progress)):
        kinds = list(dict.fromkeys(map(kind_of, backend.devices())))
        probed[backend.name] = {"version": backend.version, "devices": kinds}
        notes += [f"{backend.name} on a GPU: there is none here"] * (
            kinds == ["cpu"] != list(backend.device_kinds)
        )
        for kind in kinds:
            target = target_for(backend, None, kind)
            for number, (name, function) in enumerate(functions.items()):
                if number % _STEP == 0:
                    progress.step(f"Probing {backend.name} on the {kind}: {number} of {len(functions)} done")
                if number % _STEP == _STEP - 1:
                    backend.release_compiled()
                with muted():
                    probe(name, function, target, findings)
    wrong, notes = findings.disagreements, notes + [f"{item}: no example runs" for item in findings.untried]
    rows = [
        [
            item.function,
            item.backend,
            item.device,
            item.route,
            item.dtype,
            f"declared {item.declared}, but {item.found}",
        ]
        for item in wrong
    ]
    where = ", ".join(f"{name} {found['version']}" for name, found in probed.items())
    count = f"{len(wrong) or 'no'} disagreement{'' if len(wrong) == 1 else 's'}"
    lines = [
        *section("Disagreements", rows),
        *section("Not measured", [[note] for note in notes]),
        f"Tried {findings.calls} answers on dtypes and {findings.gradients} on gradients, on {where}: {count}.",
    ]
    data = {
        "backends": probed,
        "functions": len(functions),
        "calls": findings.calls,
        "gradients": findings.gradients,
        "disagreements": [dataclasses.asdict(item) for item in wrong],
        "unmeasured": notes,
    }
    return Outcome(
        data, "\n".join(lines), ("ProbeError", f"{count} with the declarations") if wrong else None
    )


def _find(reference: str) -> tuple[str, Any]:
    return (reference, load(reference)) if is_program_file(reference) else find_function(reference)


def _show_one(name: str, subject: Subject, targets: Sequence[Target]) -> Outcome:
    found: dict[str, Any] = {}
    rows = [["backend", "type", "device", "route", "dtypes", "gradients"]]
    refusals = []
    for target in targets:
        framework, version = target.framework, target.version
        kind = subject.function_type(framework, version)
        label = f"{framework.name} {target.routing.version}"
        devices: dict[str, Any] = {}
        for device in framework.device_kinds:
            devices[device] = {}
            for route in ("any", PRIMARY, COMPOSITIONAL) if kind == "partial mixed" else ("any",):
                support = subject.support(target_for(framework, version, device), route, True)
                devices[device][route] = _as_data(support)
                rows.append([label, kind, device, route, grouped(support.runs), grouped(support.gradients)])
            if isinstance(subject, ProgramSubject) and subject.refusal:
                devices[device]["refusal"] = subject.refusal
                refusals.append([label, device, subject.refusal])
        found[framework.name] = {"version": target.routing.version, "type": kind, "devices": devices}
    notes = _unmeasured(targets, ("cpu", "gpu"))
    lines = [
        *section(name, rows),
        *section("Refused", refusals),
        *section("Not measured", [[note] for note in notes]),
    ]
    return Outcome({"name": name, "backends": found, "unmeasured": notes}, "\n".join(lines))


def _show_all(targets: Sequence[Target], progress: Progress) -> Outcome:
    progress.step("Following each function's ops")
    rows, names = rows_for(array_functions(), targets), [target.framework.name for target in targets]
    lacking = [
        [name, grouped(dtypes.ALL - target.stored)]
        for name, target in zip(names, targets, strict=True)
        if target.stored != dtypes.ALL
    ]
    notes = _unmeasured(targets, ("cpu",))
    table = [["function", "dtypes", *names], *[[row.name, *row.cells(targets)] for row in rows]]
    lines = [
        *section("On the CPU", table),
        *section("Types", [[letter, kind] for kind, letter in LETTERS.items()]),
        *section("Dtypes that a backend cannot store, for any function", lacking),
        *section("Not measured", [[note] for note in notes]),
    ]
    functions = {
        row.name: {
            name: {"type": kind, **_as_data(support)}
            for name, kind, support in zip(names, row.types, row.supports, strict=True)
        }
        for row in rows
    }
    versions = {target.framework.name: {"version": target.routing.version} for target in targets}
    return Outcome({"backends": versions, "functions": functions, "unmeasured": notes}, "\n".join(lines))


def _as_data(support: Support) -> dict[str, list[str]]:
    return {"dtypes": _names(support.runs), "gradients": _names(support.gradients)}


def _names(found: DTypes) -> list[str]:
    return list(in_order(found, DType))


def _unmeasured(targets: Sequence[Target], devices: tuple[str, ...]) -> list[str]:
    return [note for target in targets for note in unmeasured(target.framework, target.version, devices)]
