"""The place that a question is about: a framework, at a version, on a kind of device."""

import functools
from typing import Any

import numpy as np

from vinea._core import dtypes, routes
from vinea._core.backend import Framework
from vinea._core.dtypes import DType
from vinea._core.limits import kind_of
from vinea.errors import DTypeError

#: The versions on which `vinea support --probe` has confirmed every answer, on the CPU.
MEASURED = {"numpy": "2.4.6", "torch": "2.13.0", "jax": "0.10.2", "tensorflow": "2.22.0", "paddle": "3.3.1"}


class Target:
    """Use `target_for`, which shares what has been worked out.

    Attributes:
        version: The framework's version, or None for the one installed.
        routing: The framework with the kernels of this version and device.
        place: The device of this machine that real calls run on. It is the CPU if there is none of the kind.
        stored: The dtypes that an array can have here.
        memo: Results about Vinea's own ops, which change only with the kernels.
    """

    def __init__(self, framework: Framework, version: str | None, device: str) -> None:
        self.framework = framework
        self.version = version
        self.device = device
        self.routing = framework.routed_for([device], version)
        self.place = next((name for name in framework.devices() if kind_of(name) == device), "cpu")
        usable = device in framework.device_kinds
        self.stored = frozenset([dtype for dtype in DType if usable and _stores(framework, dtype)])
        self.memo: dict[Any, Any] = {}

    def received(self, dtype: DType) -> DType:
        """Return the dtype that a NumPy array of `dtype` gets here, or raise if it is refused."""
        if dtype in self.stored:
            return dtype
        return self.framework.dtype_of(self.framework.from_numpy(np.zeros(1, dtypes.TO_NUMPY[dtype])))


def target_for(framework: Framework, version: str | None = None, device: str = "cpu") -> Target:
    state = (framework.kernels.revision, _stores(framework, dtypes.int64), routes.bodies_forced())
    return _target(framework, version, device, state)


@functools.lru_cache(maxsize=32)
def _target(framework: Framework, version: str | None, device: str, _state: Any) -> Target:
    return Target(framework, version, device)


def _stores(framework: Framework, dtype: DType) -> bool:
    try:
        return framework.narrow(dtype) is dtype
    except DTypeError:
        return False


def unmeasured(framework: Framework, version: str | None, devices: tuple[str, ...]) -> tuple[str, ...]:
    """Say what an answer takes from declarations alone, never having been run."""
    name, version = framework.name, version or framework.version
    notes = []
    if name not in MEASURED:
        notes.append(f"the {name} backend is not Vinea's own, and was never measured")
    elif version.partition("+")[0] not in (MEASURED[name], MEASURED[name].removesuffix(".0")):
        notes.append(f"{name} {version} was never measured; {MEASURED[name]} was")
    if "gpu" in devices and "gpu" in framework.device_kinds:
        notes.append(f"{name} on a GPU was never measured")
    return tuple(notes)
