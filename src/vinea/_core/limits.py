"""Limits that no op's declaration implies, as data, and the reading of dtypes, devices and versions."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vinea._core import dtypes as groups
from vinea._core.dtypes import DTypes, as_dtype
from vinea._core.parameters import as_device
from vinea._core.scope import compiling
from vinea.errors import ArgumentError, DTypeError, UnsupportedError

if TYPE_CHECKING:
    from vinea._core.backend import Backend, Framework

#: The kinds of device that limits and answers name.
DEVICE_KINDS = ("cpu", "gpu")
_GROUPS = {**groups.KINDS, "floating": groups.FLOATING}


class LimitError(UnsupportedError):
    """A call that `vn.unsupported` rules out."""


class DTypeLimitError(LimitError, DTypeError):
    """A call that `vn.unsupported` rules out for its dtype."""


@dataclass(frozen=True)
class Limit:
    """Where a function does not work: wherever all of these match. None matches anything.

    Attributes:
        gradients: Whether it is only the framework's autodiff that does not work there.
    """

    function: str
    dtypes: DTypes | None
    devices: frozenset[str] | None
    backends: frozenset[str] | None
    versions: str | None
    gradients: bool = False

    def matches(self, used: DTypes, backend: "Framework", devices: Iterable[str]) -> bool:
        return (
            (self.dtypes is None or any([dtype in self.dtypes for dtype in used]))
            and (self.devices is None or any([kind_of(device) in self.devices for device in devices]))
            and (self.backends is None or backend.name in self.backends)
            and (self.versions is None or version_matches(self.versions, backend.version))
        )

    def require(self, used: DTypes, backend: "Framework", devices: Iterable[str]) -> None:
        """Refuse a call on arrays of these dtypes and devices if this limit rules it out."""
        if self.gradients or not self.matches(used, backend, devices):
            return
        place = "" if self.devices is None else f"the {' or '.join(sorted(self.devices))} with "
        place += backend.name
        if self.versions is not None:
            place += f" {self.versions} (this is {backend.version})"
        if self.dtypes is None:
            raise LimitError(f"{self.function} is declared unsupported on {place}; run it elsewhere")
        raise DTypeLimitError(
            f"{self.function} is declared unsupported for {groups.listed(used & self.dtypes)} on {place}; "
            "convert with astype to a dtype that vn.function_supported_dtypes lists"
        )


#: Takes a limit, and the dtypes, the backend and the devices of a call that it may concern.
Judge = Callable[[Limit, DTypes, "Backend", list[str]], None]
_JUDGE: ContextVar[Judge | None] = ContextVar("vinea_judge", default=None)


@contextlib.contextmanager
def judged_by(judge: Judge) -> Iterator[None]:
    """Hand each limit that is met to `judge`, for calls that stand for a run somewhere else."""
    token = _JUDGE.set(judge)
    try:
        yield
    finally:
        _JUDGE.reset(token)


def current_judge() -> Judge | None:
    return None if compiling() else _JUDGE.get()


def version_matches(versions: str, version: str) -> bool:
    """Whether a PEP 440 specifier admits a version. A local label, as in `2.4.0+cpu`, counts only if asked for."""
    from packaging.specifiers import SpecifierSet

    return SpecifierSet(versions).contains(version, prereleases=True)


# What `torch.compiler.assume_constant_result` sets: Dynamo calls the function instead of tracing it.
version_matches._dynamo_marked_constant = True  # type: ignore[attr-defined]


def kind_of(device: str) -> str:
    return device.partition(":")[0]


def as_dtypes(given: Any) -> DTypes:
    """Return the dtypes that a dtype, a group such as "integral", or a collection of either names."""
    found: DTypes = frozenset()
    for item in items_of(given):
        try:
            found |= _GROUPS[item] if isinstance(item, str) and item in _GROUPS else {as_dtype(item)}
        except DTypeError as error:
            raise DTypeError(f"{error}, or one of the groups {', '.join(map(repr, _GROUPS))}") from None
    return found


def as_device_kinds(given: Any) -> frozenset[str]:
    kinds = frozenset([kind_of(as_device(item)) for item in items_of(given)])
    if not kinds <= set(DEVICE_KINDS):
        raise ArgumentError(f"the devices are 'cpu' and 'gpu', not {given!r}")
    return kinds


def as_versions(given: Any) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    with contextlib.suppress(InvalidSpecifier):
        if isinstance(given, SpecifierSet) or (isinstance(given, str) and given.strip()):
            return str(SpecifierSet(str(given)))
    raise ArgumentError(f"versions must be a PEP 440 specifier such as '<2.4' or '==2.3.*', not {given!r}")


def as_version(given: Any) -> str:
    from packaging.version import InvalidVersion, Version

    with contextlib.suppress(InvalidVersion):
        # Not a float: 2.10 would be read as 2.1.
        if isinstance(given, (str, Version)):
            return str(Version(str(given)))
    raise ArgumentError(f"version must be one PEP 440 version in a string, such as '2.4.1', not {given!r}")


def items_of(given: Any) -> list[Any]:
    """Return the items of a collection, or a single value in a list."""
    return list(given) if isinstance(given, (tuple, list, set, frozenset)) else [given]
