"""`vinea convert`."""

import os
from collections.abc import Sequence
from typing import Any

from vinea._cli.backends import start_backends
from vinea._cli.checkpoints import Cache, Parts, export_checkpoint
from vinea._cli.describe import interface, interface_lines
from vinea._cli.output import Outcome, byte_count
from vinea._cli.progress import Progress
from vinea._cli.ranges import Ranges
from vinea._cli.sources import open_source, short_name
from vinea._program.export import export_source
from vinea._program.file.disk import require_writable
from vinea._program.verification import verify_program
from vinea.errors import ArgumentError, ConstraintError

_MODELS_OWN = (
    ".py",
    ".json",
    ".safetensors",
    ".bin",
    ".pt",
    ".pth",
    ".pt2",
    ".ckpt",
    ".keras",
    ".h5",
    ".npz",
)


def convert_model(
    reference: str,
    output: str | None,
    backends: Sequence[str],
    dims: Sequence[str],
    cache: Cache | None,
    progress: Progress,
) -> Outcome:
    """Export, verify on `backends` if there are any, and only then write."""
    ranges, default = Ranges(dims), f"{short_name(reference)}.vinea"
    path = os.path.join(output, default) if output and os.path.isdir(output) else output or default
    if path.lower().endswith(_MODELS_OWN):
        raise ArgumentError(
            f"{path!r} would pass for a model's own file, or replace one; end the name in .vinea"
        )
    require_writable(path)
    backends = start_backends(backends, progress)
    try:
        parts = _export(reference, ranges, cache, progress)
    except ConstraintError as error:
        raise ConstraintError(f"{error}\nTo change a dim's range here, give --dim name=min:max.") from error
    paths = {part: f"{path.removesuffix('.vinea')}.{part}.vinea" if part else path for part in parts}
    data: dict[str, dict[str, Any]] = {}
    verdicts = {}
    for part, (source, program) in parts.items():
        require_writable(paths[part])
        report = verify_program(source, program, backends, progress.step) if backends else None
        data[part] = interface(program) | {"report": None if report is None else report.to_dict()}
        verdicts[part] = "Not verified." if report is None else str(report)
        if report is not None and not report.ok:
            problem = "the converted model does not agree with its source, so nothing was written"
            return Outcome(data[part], verdicts[part], ("VerificationError", problem))
    texts = []
    for part, (_, program) in parts.items():
        progress.step(f"Writing {paths[part]}")
        program.save(paths[part])
        size = os.path.getsize(paths[part])
        data[part] = {"output": paths[part], "bytes": size, **data[part]}
        written = f"Wrote {paths[part]} ({byte_count(size)})."
        texts.append("\n".join([*interface_lines(program), "", verdicts[part], written]))
    return Outcome(data.pop("") | data, "\n".join(texts))


def _export(reference: str, ranges: Ranges, cache: Cache | None, progress: Progress) -> Parts:
    opened = open_source(reference, ranges, progress)
    if opened is None:
        return export_checkpoint(reference, ranges, cache, progress)
    if cache is not None:
        raise ArgumentError("--cache and --capacity are for Hugging Face models; put a cache in your example")
    source, example = opened
    progress.step("Exporting")
    return {"": (source, export_source(source, example.args, example.kwargs, example.dynamic_shapes))}
