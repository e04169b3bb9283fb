"""`vinea check`."""

import os
import pkgutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from vinea._cli.backends import installed_backends, start_backend
from vinea._cli.functions import every_function, find_function, is_program_file
from vinea._cli.noise import muted
from vinea._cli.output import Outcome
from vinea._cli.progress import Progress
from vinea._core.registry import backend_names, get_backend
from vinea._core.text import printable
from vinea._program.file.disk import replacing, require_writable
from vinea._program.program import load
from vinea.errors import ArgumentError
from vinea.testing._check import Check
from vinea.testing._report import CheckReport
from vinea.testing._worker import close_shared

_STEP = 25


@dataclass(frozen=True)
class Options:
    on: Sequence[str]
    reference: str
    ways: Sequence[str] | None
    examples: int
    seed: int
    timeout: float
    junit: str | None


def check_subject(subject: str | None, options: Options, progress: Progress) -> Outcome:
    """Check one function or file, or with no `subject`, every op."""
    if options.junit is not None:
        require_writable(options.junit)
    subjects = _every_op() if subject is None else dict([_find(subject)])
    backends = [name for item in options.on for name in (installed_backends() if item == "all" else [item])]
    local = [name for name in dict.fromkeys([options.reference, *backends]) if name in backend_names()]
    for name in local:
        start_backend(name, progress)
    reports, file = [], subject if subject and is_program_file(subject) else None
    try:
        for number, (name, fn) in enumerate(subjects.items()):
            if subject is None and number % _STEP == 0:
                progress.step(f"Checking every op: {number} of {len(subjects)} done")
                for backend in local:
                    get_backend(backend).release_compiled()
                close_shared()
            settings = (options.reference, options.ways, options.examples, options.seed)
            check = Check(fn, None, *settings, timeout=options.timeout, name=name, file=file)
            if subject is None:
                with muted():
                    reports.append(check.run(backends))
            else:
                reports.append(check.run(backends, progress.step))
    finally:
        close_shared()
    if options.junit is not None:
        with replacing(options.junit) as stream:
            stream.write(junit_xml(reports))
    return _outcome(reports)


def junit_xml(reports: Sequence[CheckReport]) -> bytes:
    """Return a test case for each function on each backend."""
    rows = [(report, row) for report in reports for row in report.rows]
    root = ElementTree.Element("testsuites")
    failures = sum(row.failure is not None for _, row in rows)
    suite = ElementTree.SubElement(
        root, "testsuite", name="vinea check", tests=str(len(rows)), failures=str(failures), errors="0"
    )
    for report, row in rows:
        # XML cannot hold control characters, even escaped.
        names = {"classname": printable(report.name), "name": printable(row.label)}
        case = ElementTree.SubElement(suite, "testcase", names, time=str(row.seconds))
        if row.failure is not None:
            summary = {"type": row.failure.kind, "message": printable(row.failure.message)}
            text = "\n".join(map(printable, str(row.failure).split("\n")))
            ElementTree.SubElement(case, "failure", summary).text = text
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _outcome(reports: Sequence[CheckReport]) -> Outcome:
    failed, reference = [report for report in reports if not report.ok], reports[0].reference
    if len(reports) == 1:
        text, who = str(reports[0]), f"{reports[0].name} does"
    else:
        agreeing = f"{len(reports) - len(failed)} of {len(reports)} ops agree with {reference}."
        text, who = "\n\n".join([*map(str, failed), agreeing]), f"{len(failed)} of the ops do"
    data = {"reports": [report.to_dict() for report in reports]}
    return Outcome(data, text, ("CheckError", f"{who} not agree with {reference}") if failed else None)


def _every_op() -> dict[str, Any]:
    functions = every_function().items()
    return {name: fn for name, fn in functions if getattr(getattr(fn, "op", None), "samples", None)}


def _find(subject: str) -> tuple[str, Any]:
    if is_program_file(subject):
        return subject, load(subject)
    try:
        return find_function(subject)
    except ArgumentError as unknown:
        if subject.partition(":")[0].endswith(".py") or subject.isidentifier():
            raise
        # As under `python -m`, a module in the current folder can be named.
        sys.path.append(os.getcwd())
        try:
            return subject, pkgutil.resolve_name(subject)
        except (ImportError, AttributeError, ValueError) as error:
            raise ArgumentError(f"{unknown} (importing it gave: {error})") from None
