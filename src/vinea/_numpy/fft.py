"""NumPy's Fourier transforms."""

from typing import Any

import numpy as np

import vinea as vn
from vinea._numpy.operands import Array
from vinea._numpy.table import covers
from vinea._ops.fourier.frequencies import fftshift, ifftshift


def _cover(name: str) -> None:
    @covers(getattr(np.fft, name))
    def along_one(a: Array, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
        return getattr(vn.fft, name)(a, n=n, axis=axis, norm=norm or "backward")


def _cover_several(name: str, suffix: str, default: tuple[int, int] | None) -> None:
    @covers(getattr(np.fft, name + suffix))
    def along_several(a: Array, s: Any = None, axes: Any = default, norm: str | None = None) -> Any:
        return getattr(vn.fft, f"{name}n")(a, s=s, axes=axes, norm=norm or "backward")


for _name in ("fft", "ifft", "rfft", "irfft"):
    _cover(_name)
    _cover_several(_name, "2", (-2, -1))
    _cover_several(_name, "n", None)
_cover("hfft")
_cover("ihfft")

covers(np.fft.fftshift)(lambda x, axes=None: fftshift(x, axes=axes))
covers(np.fft.ifftshift)(lambda x, axes=None: ifftshift(x, axes=axes))
