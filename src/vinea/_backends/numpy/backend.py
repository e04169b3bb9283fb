"""NumPy's arrays, and the table that its kernels register with."""

from collections.abc import Hashable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from vinea._backends.bypasses import register_bypasses
from vinea._backends.common import register_checks
from vinea._backends.control import register_control
from vinea._backends.functional import FunctionalModel
from vinea._core.backend import Framework, NumpyArray, Runnable
from vinea._core.bypass import BypassTable
from vinea._core.dtypes import FROM_NUMPY, TO_NUMPY, DType, as_dtype
from vinea._core.kernel import KernelTable
from vinea._core.shortcut import ShortcutTable
from vinea._core.spec import Spec


class NumpyBackend(Framework):
    name = "numpy"
    version = np.__version__
    kernels = KernelTable(version)
    bypasses: BypassTable = BypassTable()
    shortcuts: ShortcutTable = ShortcutTable()
    priority = 0
    device_kinds = ("cpu",)
    prefers_channels_last = True

    def owns(self, x: object) -> bool:
        return isinstance(x, (np.ndarray, np.generic))

    def is_plain(self, x: Any) -> bool:
        return type(x) is np.ndarray and x.dtype.isnative

    def dtype_of(self, x: Any) -> DType:
        return FROM_NUMPY.get(x.dtype) or as_dtype(x.dtype)

    def shape_of(self, x: Any) -> tuple[int, ...]:
        return x.shape  # type: ignore[no-any-return]

    def spec_of(self, x: Any) -> Spec:
        owner = x
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        start = x.__array_interface__["data"][0] - owner.__array_interface__["data"][0]
        if any(distance % x.itemsize for distance in (start, *x.strides)):
            # Such as a field of a record. No count of elements describes it, and this one fits no view.
            return Spec(x.shape, x.dtype, [-1] * x.ndim, 1)
        return Spec(x.shape, x.dtype, [stride // x.itemsize for stride in x.strides], start // x.itemsize)

    def is_concrete(self, x: Any) -> bool:
        return True

    def from_numpy(
        self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None
    ) -> NumpyArray:
        return array.copy() if copy else array

    def to_numpy(self, x: Any, *, copy: bool | None = None) -> NumpyArray:
        return np.array(x) if copy else np.asarray(x)

    def from_framework(self, x: Any, source: Framework, *, copy: bool | None = None) -> NumpyArray:
        return source.to_numpy(x, copy=copy)

    def element(self, x: Any, position: tuple[int, ...]) -> Any:
        return np.asarray(x[position])

    def scalar(self, value: Any, dtype: DType, like: Any) -> NumpyArray:
        return np.array(value, TO_NUMPY[dtype])

    def shares_scalars(self, like: Any) -> bool:
        return True

    def signature_of(self, x: Any) -> Hashable:
        return x.shape, x.dtype

    def to_device(self, x: Any, device: str) -> Any:
        return x

    def quiet(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def wrap_program(self, runnable: Runnable) -> FunctionalModel:
        return FunctionalModel(runnable)


BACKEND = NumpyBackend()
kernel = BACKEND.kernels.register
kernels = BACKEND.kernels.register_each
shortcut = BACKEND.shortcuts.register
bypass = BACKEND.bypasses.register
register_bypasses(BACKEND)
register_checks(BACKEND)
register_control(BACKEND)
