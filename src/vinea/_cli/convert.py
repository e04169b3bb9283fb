"""`vinea convert`."""

import os
from collections.abc import Sequence

from vinea._cli.backends import start_backends
from vinea._cli.describe import interface, interface_lines
from vinea._cli.output import Outcome, byte_count
from vinea._cli.progress import Progress
from vinea._cli.ranges import Ranges
from vinea._cli.sources import open_source, short_name
from vinea._program.export import export_source
from vinea._program.file.disk import require_writable
from vinea._program.verification import verify_program
from vinea.errors import ArgumentError, ConstraintError


def convert_model(
    reference: str, output: str | None, backends: Sequence[str], dims: Sequence[str], progress: Progress
) -> Outcome:
    """Export, verify on `backends` if there are any, and only then write."""
    ranges, default = Ranges(dims), f"{short_name(reference)}.vinea"
    path = os.path.join(output, default) if output and os.path.isdir(output) else output or default
    if path.endswith((".py", ".json", ".safetensors", ".bin")):
        raise ArgumentError(
            f"{path!r} would pass for a model's own file, or replace one; end the name in .vinea"
        )
    require_writable(path)
    backends = start_backends(backends, progress)
    source, example = open_source(reference, ranges, progress)
    progress.step("Exporting")
    try:
        program = export_source(source, example.args, example.kwargs, example.dynamic_shapes)
    except ConstraintError as error:
        raise ConstraintError(f"{error}\nTo change a dim's range here, give --dim name=min:max.") from error
    report = verify_program(source, program, backends, progress.step) if backends else None
    data = interface(program) | {"report": None if report is None else report.to_dict()}
    if report is not None and not report.ok:
        problem = "the converted model does not agree with its source, so nothing was written"
        return Outcome(data, str(report), ("VerificationError", problem))
    progress.step(f"Writing {path}")
    program.save(path)
    size = os.path.getsize(path)
    verdict = "Not verified." if report is None else str(report)
    lines = [*interface_lines(program), "", verdict, f"Wrote {path} ({byte_count(size)})."]
    return Outcome({"output": path, "bytes": size, **data}, "\n".join(lines))
