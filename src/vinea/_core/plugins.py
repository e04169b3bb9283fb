"""Backends that other packages provide, through entry points."""

from typing import TYPE_CHECKING

from vinea._core.backend import Framework
from vinea.errors import BackendError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "vinea.backends"


def entry_points() -> dict[str, "EntryPoint"]:
    """Return the installed entry points by name. This reads metadata, and imports none of them."""
    from importlib import metadata

    return {point.name: point for point in metadata.entry_points(group=GROUP)}


def load(point: "EntryPoint") -> Framework:
    """Import the class that an entry point names, and return its one instance."""
    try:
        found = point.load()
        backend = found() if isinstance(found, type) and issubclass(found, Framework) else None
    except Exception as error:
        raise BackendError(
            f"the {point.name} backend cannot be loaded from {point.value}: {type(error).__name__}: {error}"
        ) from error
    if backend is None or getattr(backend, "name", None) != point.name:
        raise BackendError(f"{point.value} must be a subclass of vn.Backend whose name is {point.name!r}")
    return backend
