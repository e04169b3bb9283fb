"""Fourier transforms and windows."""

from collections.abc import Callable
from typing import Any

from vinea._core.dtypes import DType
from vinea._importers.torch.rows.promotion import converted, default_float, floating_type
from vinea._importers.torch.rows.scalars import as_size
from vinea._importers.torch.rows.table import row, rows
from vinea._ops.fourier import frequencies, short_time, transforms, windows
from vinea._ops.fourier.primitives import opposite
from vinea._ops.reinterpreting import split_pairs
from vinea.errors import UnsupportedError

#: What the codes of the private operators mean for a forward transform.
_NORMS = ("backward", "ortho", "forward")


def _one_axis(transform: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, n, dim, norm: transform(
        converted(x, floating_type(x)), n=as_size(n), axis=dim, norm=norm or "backward"
    )


def _several_axes(transform: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, sizes, dims, norm: transform(
        converted(x, floating_type(x)), s=as_size(sizes), axes=dims, norm=norm or "backward"
    )


def _window(make: Callable[..., Any]) -> Callable[..., Any]:
    return lambda n, periodic=True, dtype=None: make(n, periodic=periodic, dtype=dtype or default_float())


for _name in ("fft", "ifft", "rfft", "irfft"):
    row(f"fft_{_name}2 fft_{_name}n")(_several_axes(getattr(transforms, f"{_name}n")))
for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    row(f"fft_{_name}")(_one_axis(getattr(transforms, _name)))

rows(
    {
        "fft_fftshift": lambda x, dims: frequencies.fftshift(x, axes=dims),
        "fft_ifftshift": lambda x, dims: frequencies.ifftshift(x, axes=dims),
        "fft_fftfreq": lambda n, d, dtype: frequencies.fftfreq(n, d=d, dtype=dtype or default_float()),
        "fft_rfftfreq": lambda n, d, dtype: frequencies.rfftfreq(n, d=d, dtype=dtype or default_float()),
        "hann_window": _window(windows.hanning),
        "blackman_window": _window(windows.blackman),
        "bartlett_window": _window(windows.bartlett),
    }
)


@row("_fft_c2c")
def complex_to_complex(x: Any, dims: Any, code: int, forward: bool) -> Any:
    if forward:
        return transforms.fftn(x, axes=dims, norm=_NORMS[code])
    return transforms.ifftn(x, axes=dims, norm=opposite(_NORMS[code]))


@row("_fft_r2c")
def real_to_complex(x: Any, dims: Any, code: int, onesided: bool) -> Any:
    return (transforms.rfftn if onesided else transforms.fftn)(x, axes=dims, norm=_NORMS[code])


@row("_fft_c2r")
def complex_to_real(x: Any, dims: Any, code: int, n: Any) -> Any:
    sizes = [-1] * (len(dims) - 1) + [as_size(n)]
    return transforms.irfftn(x, s=sizes, axes=dims, norm=opposite(_NORMS[code]))


@row("stft.center")
def stft(x: Any, *options: Any) -> Any:
    *options, as_complex, align_to_window = options  # type: ignore[assignment]
    if align_to_window:
        raise UnsupportedError("Vinea's stft has no align_to_window")
    result = short_time.stft(x, *options)
    return split_pairs(result) if as_complex is False else result


@row("stft.default")
def stft_of_padded(x: Any, n_fft: int, hop: Any, width: Any, window: Any, *options: Any) -> Any:
    return stft(x, n_fft, hop, width, window, False, "reflect", *options)


@row("hamming_window")
def hamming(
    n: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, dtype: DType | None = None
) -> Any:
    hann = windows.hanning(n, periodic=periodic, dtype=dtype or default_float())
    return hann if n == 1 else hann * (2 * beta) + (alpha - beta)


@row("kaiser_window")
def kaiser(n: int, periodic: bool = True, beta: float = 12.0, dtype: DType | None = None) -> Any:
    return windows.kaiser(n, beta, periodic=periodic, dtype=dtype or default_float())
