"""The short-time Fourier transform."""

from typing import Annotated

from vinea._core.declare import op
from vinea._core.dtypes import COMPLEX, FLOATING
from vinea._core.parameters import ArrayT, Length, one_of
from vinea._core.samples import Random, Sample
from vinea._core.spec import product
from vinea._ops.creation import ones
from vinea._ops.fourier.primitives import SIGNALS, require_points
from vinea._ops.fourier.transforms import fft, rfft
from vinea._ops.nn.padding import pad
from vinea._ops.rules import require_rank, require_shape
from vinea._ops.sampling import thinned
from vinea._ops.shaping import matrix_transpose, with_shape
from vinea._ops.slicing import pad_constant, sliding_windows
from vinea._shapes import require, same_size
from vinea.errors import ArgumentError, ShapeError


@op(
    dtypes=FLOATING,
    samples=thinned(
        [
            Sample(SIGNALS, 4, 2, window=Random((4,))),
            Sample(SIGNALS, 4, 2, 3, pad_mode="constant", normalized=True, onesided=False),
            Sample(Random((9,)), 5, center=False),
            Sample(SIGNALS, 4, window=Random((3,))).raises(ShapeError),
            Sample(SIGNALS, 7, center=False).raises(ShapeError),
            Sample(SIGNALS, 4, onesided=True).only(COMPLEX).raises(ArgumentError),
        ]
    ),
)
def stft(
    x: ArrayT,
    /,
    n_fft: Length,
    hop_length: Length | None = None,
    win_length: Length | None = None,
    window: ArrayT | None = None,
    center: bool = True,
    pad_mode: Annotated[str, one_of("reflect", "constant", "replicate", "circular")] = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
) -> ArrayT:
    """Return the Fourier transforms of overlapping frames of the last axis, as `torch.stft` defines them.

    The result is complex, with shape `(..., frequencies, frames)`.

    Args:
        x: Signals along the last axis.
        n_fft: The length of a frame.
        hop_length: The distance between frames, by default `n_fft // 4`.
        win_length: The length of the window, by default `n_fft`. A shorter one is centred in zeros.
        window: What each frame is multiplied by, by default ones. See `hanning`.
        center: Whether to pad both ends by `n_fft // 2`, so that frame `t` is centred on `t * hop_length`.
        pad_mode: How to pad, as in `nn.pad`.
        normalized: Whether to divide by the root of `n_fft`.
        onesided: Whether to return only the frequencies of `rfft`. The default for real values.

    >>> vn.stft(vn.zeros(64), 16, window=vn.hanning(16, periodic=True)).shape
    (9, 17)
    """
    require_rank("x", x, 1)
    require_points(n_fft)
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    require(hop >= 1, lambda: f"hop_length must be at least 1, but is {hop}")
    require((width >= 1) & (width <= n_fft), lambda: f"win_length must be from 1 to {n_fft}, but is {width}")
    if onesided and x.dtype in COMPLEX:
        raise ArgumentError("the transform of complex values has no symmetry, so it cannot be onesided")
    window = ones((width,), dtype=x.dtype) if window is None else window
    require_shape("window", window, (width,))
    if not same_size(width, n_fft):
        before = (n_fft - width) // 2
        window = pad_constant(window, [(before, n_fft - width - before)], 0)
    if center:
        *batch, length = x.shape
        padded = pad(with_shape(x, (product(batch), 1, length)), (n_fft // 2, n_fft // 2), pad_mode)
        x = with_shape(padded, (*batch, padded.shape[-1]))
    frames = sliding_windows(x, x.ndim - 1, n_fft, hop, 1) * window
    transform = fft if x.dtype in COMPLEX or not (onesided is None or onesided) else rfft
    return matrix_transpose(transform(frames, norm="ortho" if normalized else "backward"))
