"""The backends that `--backend` names."""

import importlib.util
import sys
from collections.abc import Sequence

from vinea._cli.noise import muted
from vinea._cli.progress import Progress
from vinea._core.registry import BACKEND_NAMES, backend_names, get_backend


def is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def installed_backends() -> list[str]:
    return [name for name in backend_names() if name not in BACKEND_NAMES or is_installed(name)]


def start_backends(given: Sequence[str], progress: Progress) -> list[str]:
    """Start each backend, so that a missing one is known before any long step. Return their names."""
    names: list[str] = []
    for name in (part.strip() for item in given for part in item.split(",")):
        names += installed_backends() if name == "all" else [name]
    for name in names:
        start_backend(name, progress)
    return list(dict.fromkeys(names))


def start_backend(name: str, progress: Progress) -> None:
    if name in BACKEND_NAMES and name not in sys.modules:
        progress.step(f"Starting {name}")
    with muted():
        get_backend(name).devices()
