"""`vinea doctor`. Each framework is tried in a process of its own, since a broken one may crash or hang."""

import json
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from typing import Any

from vinea._cli.backends import is_installed
from vinea._cli.output import Outcome, section
from vinea._cli.progress import Progress
from vinea._core.registry import DISTRIBUTIONS
from vinea._core.text import printable
from vinea._version import __version__

_PATIENCE_SECONDS = 180
_MARK = "vinea-doctor:"
_TRIAL = f"""
import json, sys
name, sys.path[:] = sys.argv[1], sys.argv[2:]
import vinea as vn
from vinea._core.registry import get_backend
try:
    backend = get_backend(name)
    total = vn.sum(vn.asarray([1.0, 2.0], backend=name)).item()
    assert total == 3, f"1 + 2 came out as {{total}}"
    found = {{"status": "ok", "version": str(backend.version), "devices": list(backend.devices())}}
except Exception as error:
    error = error.__cause__ or error
    found = {{"status": "broken", "problem": f"{{type(error).__name__}}: {{error}}"}}
print("\\n{_MARK}" + json.dumps(found), flush=True)
"""


def examine(progress: Progress) -> Outcome:
    progress.step("Trying each framework")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        frameworks = dict(zip(DISTRIBUTIONS, pool.map(_examine, DISTRIBUTIONS), strict=True))
    transformers = _version("transformers")
    data = {
        "vinea": __version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "frameworks": frameworks,
        "transformers": transformers,
    }
    rows = [
        (name, found["version"] or "-", found["status"], _remark(found)) for name, found in frameworks.items()
    ]
    lines = [
        f"Vinea {__version__}, Python {data['python']}, {data['platform']}",
        *section("Frameworks", rows),
    ]
    lines.append(
        f"Hugging Face models load with transformers {transformers}."
        if transformers
        else "To convert Hugging Face models: pip install transformers torch"
    )
    return Outcome(data, "\n".join(lines))


def _examine(name: str) -> dict[str, Any]:
    distribution = DISTRIBUTIONS[name]
    found: dict[str, Any] = {
        "status": "missing",
        "version": None,
        "devices": [],
        "problem": None,
        "install": None,
    }
    if not is_installed(name):
        return found | {"install": f"pip install {distribution}"}
    found |= {"version": _version(distribution), **_try(name)}
    return (
        found
        if found["status"] == "ok"
        else found | {"install": f"pip install --force-reinstall {distribution}"}
    )


def _try(name: str) -> dict[str, Any]:
    command = [sys.executable, "-P", "-c", _TRIAL, name, *sys.path]
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return {"status": "broken", "problem": f"it did not start within {_PATIENCE_SECONDS} seconds"}
    for line in done.stdout.splitlines():
        if line.startswith(_MARK):
            return dict(json.loads(line.removeprefix(_MARK)))
    last_words = done.stderr.strip().rpartition("\n")[2]
    return {
        "status": "broken",
        "problem": f"it ended its process with status {done.returncode} {last_words}".strip(),
    }


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _remark(found: dict[str, Any]) -> str:
    if found["status"] == "ok":
        return ", ".join(found["devices"])
    problem = printable((found["problem"] or "").strip().partition("\n")[0])
    return f"{problem}. Try: {found['install']}" if problem else str(found["install"])
