"""Fourier transforms: the Array API's extension, cosine transforms and the short-time transform.

`norm` says which direction is divided by the length: "backward", "forward", or with "ortho" each by its root.
Half precision is computed in float32.
"""

from vinea._ops.fourier.cosine import dct, idct
from vinea._ops.fourier.frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from vinea._ops.fourier.short_time import stft
from vinea._ops.fourier.transforms import fft, fftn, hfft, ifft, ifftn, ihfft, irfft, irfftn, rfft, rfftn

__all__ = [
    "dct",
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "idct",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
    "stft",
]
