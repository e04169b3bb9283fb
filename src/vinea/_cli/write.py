"""`vinea write`."""

import os
import re
from pathlib import Path

from vinea._cli.backends import start_backend
from vinea._cli.output import Outcome
from vinea._cli.progress import Progress
from vinea._importers.source import is_archive
from vinea._program.program import load
from vinea._program.writing import chosen_format
from vinea._program.writing.placing import require_place
from vinea.errors import ArgumentError


def write_artefact(
    file: str, name: str, output: str | None, backend: str | None, progress: Progress
) -> Outcome:
    chosen = chosen_format(name, backend)
    program = load(file)
    stem = Path(file).stem
    # Source is imported by its folder's name.
    default = f"{stem}.{name}" if backend is None else re.sub(r"\W", "_", f"{stem}_{backend}")
    path = default if output is None else output
    if os.path.exists(path) and os.path.samefile(path, file):
        raise ArgumentError(f"{path!r} is the file that is being read; choose another name with -o")
    if output is None and is_archive(path) and os.path.exists(path):
        raise ArgumentError(
            f"{path!r} exists, and may be the model that {file!r} was converted from; "
            "choose another name with -o, or give this one there to replace it"
        )
    require_place(path, chosen.is_folder)
    start_backend(chosen.framework or str(backend), progress)
    progress.step(f"Writing {path}")
    report = program.write(path, name, backend=backend)
    return Outcome(report.to_dict(), str(report))
