"""`vn.Backend`: the base of a backend that another package provides."""

from typing import Any

import numpy as np

from vinea._backends.common import register_checks
from vinea._backends.control import register_control
from vinea._backends.functional import FunctionalModel
from vinea._core.backend import Framework, Runnable
from vinea._core.dtypes import TO_NUMPY, DType, as_dtype
from vinea._core.kernel import KernelTable
from vinea._core.limits import as_dtypes, as_version


class Backend(Framework):
    """The base of a new backend, which an entry point in the group `vinea.backends` names.

    A subclass sets `name`, `version` and `dtypes`, and implements `owns`, `from_numpy` and `to_numpy`. Its
    arrays have a `shape` and a hashable `dtype`. It computes the primitives that `vn.kernel` gives it, and
    every op whose body needs only those.
    """

    __module__ = "vinea"
    device_kinds: tuple[str, ...] = ("cpu",)

    def __init__(self) -> None:
        self.dtypes = as_dtypes(self.dtypes)
        self.kernels = KernelTable(as_version(self.version))
        register_checks(self)
        register_control(self)

    def dtype_of(self, x: Any) -> DType:
        return as_dtype(x.dtype)

    def is_concrete(self, x: Any) -> bool:
        return True

    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        return self.from_numpy(np.array(value, TO_NUMPY[dtype]))

    def to_device(self, x: Any, device: str) -> Any:
        return x

    def wrap_program(self, runnable: Runnable) -> Any:
        return FunctionalModel(runnable)
