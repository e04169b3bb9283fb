"""Functions that would fix a free size."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch

from vinea._importers.torch.autocast import in_float32

_DISTANCE_MODES = {
    "use_mm_for_euclid_dist_if_necessary": None,
    "use_mm_for_euclid_dist": 1,
    "donot_use_mm_for_euclid_dist": 2,
}


def _cdist(
    x1: Any, x2: Any, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary"
) -> Any:
    return torch.ops.aten._cdist_forward(x1, x2, p, _DISTANCE_MODES[compute_mode])


def _bilinear(input1: Any, input2: Any, weight: Any, bias: Any = None) -> Any:
    halves = torch.nn.functional.linear(input2, weight.flatten(0, 1)).unflatten(-1, weight.shape[:2])
    products = (halves @ input1[..., None])[..., 0]
    return products if bias is None else products + bias


def _multi_dot(tensors: Any) -> Any:
    # The cheapest order depends on the sizes.
    return reduce(torch.matmul, tensors)


def _kron(input: Any, other: Any) -> Any:
    rank = max(input.ndim, other.ndim)
    x, y = [item[(None,) * (rank - item.ndim)] for item in (input, other)]
    products = x[(slice(None), None) * rank] * y[(None, slice(None)) * rank]
    return products.reshape([outer * inner for outer, inner in zip(x.shape, y.shape, strict=True)])


def _powers(x: Any, N: Any = None) -> Any:
    exponents = torch.arange(x.shape[-1] if N is None else N, device=x.device)
    return torch.where(exponents > 0, x[..., None], 1).cumprod(-1)


def _vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    return _powers(x, N) if increasing else _powers(x, N).flip(-1)


def _count_below(rows: Any, columns: Any, offset: Any) -> Any:
    """Count the elements on and below a diagonal."""

    def in_first(count: Any) -> Any:
        count = torch.sym_max(count, 0)
        short = torch.sym_min(count, columns)
        return short * (short + 1) // 2 + (count - short) * columns

    return in_first(rows + offset) - in_first(offset)


def _triangle_indices(
    is_lower: bool, row: Any, col: Any, offset: Any = 0, *, dtype: Any = None, **options: Any
) -> Any:
    diagonals = torch.arange(col, **options) - torch.arange(row, **options)[:, None]
    count = _count_below(row, col, offset) if is_lower else _count_below(col, row, -offset)
    inside = diagonals <= offset if is_lower else diagonals >= offset
    return inside.nonzero_static(size=count).T.to(dtype or torch.int64).contiguous()


def _window(
    shape: Callable[..., Any], window_length: Any, periodic: bool = True, *args: Any, **options: Any
) -> Any:
    """`shape` takes the points' places, from -1 to 1. A single point is 1, whatever the shape."""
    dtype = options.pop("dtype", None) or torch.get_default_dtype()
    named = {name: options.pop(name) for name in ("alpha", "beta") if name in options}
    span = window_length if periodic else window_length - 1
    steps = torch.arange(window_length, dtype=torch.promote_types(dtype, torch.float32), **options)
    values = shape((2 * steps - span) / torch.sym_max(span, 1), *args, **named)
    return torch.where(torch.full_like(steps, window_length) == 1, 1, values).to(dtype)


def _hamming(places: Any, alpha: float = 0.54, beta: float = 0.46) -> Any:
    return alpha + beta * (math.pi * places).cos()


def _kaiser(places: Any, beta: float = 12.0) -> Any:
    return (beta * ((1 - places) * (1 + places)).sqrt()).i0() / torch.full_like(places, beta).i0()


def _frequencies(is_real: bool, n: Any, d: float = 1.0, *, dtype: Any = None, **options: Any) -> Any:
    steps = torch.arange(n // 2 + 1 if is_real else n, **options)
    steps = steps if is_real else torch.where(2 * steps < n, steps, steps - n)
    return steps.to(dtype or torch.get_default_dtype()) / n / d


FORMULAS: dict[str, Callable[..., Any]] = {
    "bartlett_window": partial(_window, lambda places: 1 - places.abs()),
    "bilinear": _bilinear,
    "blackman_window": partial(
        _window, lambda places: _hamming(places, 0.42, 0.5) + _hamming(2 * places, 0, 0.08)
    ),
    "cdist": in_float32(_cdist),
    "fft.fftfreq": partial(_frequencies, False),
    "fft.rfftfreq": partial(_frequencies, True),
    "hamming_window": partial(_window, _hamming),
    "hann_window": partial(_window, lambda places: _hamming(places, 0.5, 0.5)),
    "kaiser_window": partial(_window, _kaiser),
    "kron": _kron,
    "linalg.multi_dot": _multi_dot,
    "linalg.vander": _powers,
    "tril_indices": partial(_triangle_indices, True),
    "triu_indices": partial(_triangle_indices, False),
    "vander": _vander,
}
