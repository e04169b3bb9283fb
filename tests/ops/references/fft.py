"""SciPy's transforms and windows, and the short-time transform frame by frame."""

import functools

import numpy as np
import scipy.fft

from tests.ops.references import reference

for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fftn", "ifftn", "rfftn", "irfftn"):
    reference(name)(getattr(scipy.fft, name))
reference("fftshift")(np.fft.fftshift)
reference("ifftshift")(np.fft.ifftshift)
reference("real_transform")(lambda x, axis, norm: scipy.fft.rfft(x, None, axis, norm))
reference("inverse_real_transform")(lambda x, axis, norm, n: scipy.fft.irfft(x, n, axis, norm))


@reference()
def complex_transform(x, axis, norm, inverse):
    return (scipy.fft.ifft if inverse else scipy.fft.fft)(x, None, axis, norm)


def by_parts(function, x, *args, **kwargs):
    """SciPy forgets `orthogonalize` for complex values."""
    real = function(x.real, *args, **kwargs)
    return real + 1j * function(x.imag, *args, **kwargs) if x.dtype.kind == "c" else real


def frequencies(function, n, d=1.0, dtype="float32"):
    return function(n, d).astype(dtype)


def window(function, n, *shape, periodic=False, dtype="float32"):
    return function(n + (periodic and n > 1), *shape)[:n].astype(dtype)


for name in ("dct", "idct"):
    reference(name)(functools.partial(by_parts, getattr(scipy.fft, name)))
for name in ("fftfreq", "rfftfreq"):
    reference(name, exact=True)(functools.partial(frequencies, getattr(np.fft, name)))
for name in ("hanning", "hamming", "blackman", "bartlett", "kaiser"):
    reference(name, exact=True)(functools.partial(window, getattr(np, name)))


@reference()
def stft(
    x,
    n_fft,
    hop_length=None,
    win_length=None,
    window=None,
    center=True,
    pad_mode="reflect",
    normalized=False,
    onesided=None,
):
    window = np.ones(win_length or n_fft) if window is None else window
    weights = np.zeros(n_fft, window.dtype)
    weights[(n_fft - len(window)) // 2 :][: len(window)] = window
    if center:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2, n_fft // 2)], pad_mode)
    halved = x.dtype.kind != "c" and onesided is not False
    waves = np.exp(
        -2j * np.pi * np.outer(np.arange(n_fft), np.arange(n_fft // 2 + 1 if halved else n_fft)) / n_fft
    )
    starts = range(0, x.shape[-1] - n_fft + 1, hop_length or n_fft // 4)
    frames = np.stack([x[..., start : start + n_fft] * weights @ waves for start in starts], -1)
    return frames / np.sqrt(n_fft) if normalized else frames
