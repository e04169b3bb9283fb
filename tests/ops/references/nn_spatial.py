"""References for convolution, pooling and resizing: PyTorch's own functions, in 64 bits."""

import warnings

import numpy as np

from tests.ops.references import reference
from vinea._core.nest import map_nest


def by_torch(function):
    """Turn a function of `torch.nn.functional` and tensors into one of NumPy arrays."""

    def run(x, *args, **kwargs):
        import torch

        def tensor(value):
            if not isinstance(value, np.ndarray):
                return value
            is_data = value.dtype == x.dtype and value.dtype.kind in "iub"
            return torch.tensor(value.astype("float64") if is_data else value.copy())

        def array(value):
            value = value.numpy()
            is_data = x.dtype.kind in "iub" and value.dtype.kind == "f"
            return value.clip(-(2.0**63)).astype("int64").astype(x.dtype) if is_data else value

        args, kwargs = map_nest(tensor, ((x, *args), kwargs))
        with warnings.catch_warnings():
            # PyTorch warns that the default of align_corners once changed.
            warnings.simplefilter("ignore", UserWarning)
            return map_nest(array, function(torch.nn.functional, *args, **kwargs))

    return run


def namesake(name):
    return by_torch(lambda functional, *args, **kwargs: getattr(functional, name)(*args, **kwargs))


def _pad(functional, x, pairs, value=0):
    return functional.pad(x, [width for pair in reversed(pairs) for width in pair], value=value)


def _each(value, rank):
    values = list(value) if isinstance(value, (tuple, list)) else [value]
    return values * (rank // len(values))


def _conv(functional, x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    rank = weight.ndim - 2
    if padding == "same":
        pairs = []
        options = x.shape[-rank:], weight.shape[2:], _each(stride, rank), _each(dilation, rank)
        for size, width, step, gap in zip(*options, strict=True):
            total = max((-(-size // step) - 1) * step + (width - 1) * gap + 1 - size, 0)
            pairs.append((total // 2, total - total // 2))
        x, padding = _pad(functional, x, pairs), 0
    return getattr(functional, f"conv{rank}d")(x, weight, bias, stride, padding, dilation, groups)


def _convolve(functional, x, weight, bias, stride, padding, dilation, groups, channels_last):
    if channels_last:
        x, weight = x.movedim(-1, 1), weight.movedim((-1, -2), (0, 1))
    result = _conv(functional, _pad(functional, x, padding), weight, bias, stride, 0, dilation, groups)
    return result.movedim(1, -1) if channels_last else result


def _window_max(functional, x, size, stride, padding, dilation, channels_last):
    x = _pad(functional, x.movedim(-1, 1) if channels_last else x, padding, -np.inf)
    result = getattr(functional, f"max_pool{len(size)}d")(x, size, stride, 0, dilation)
    return result.movedim(1, -1) if channels_last else result


def _window_sum(functional, x, size, stride, padding, dilation, channels_last):
    channels = x.shape[-1 if channels_last else 1]
    ones = x.new_ones((*size, 1, channels) if channels_last else (channels, 1, *size))
    return _convolve(functional, x, ones, None, stride, padding, dilation, channels, channels_last)


def _convolve_transposed(functional, x, weight, bias, stride, padding, output_padding, dilation, groups):
    function = getattr(functional, f"conv_transpose{len(stride)}d")
    return function(x, weight, bias, stride, padding, output_padding, groups, dilation)


def _resample(functional, x, sizes, scales, mode, align_corners, antialias):
    names = {"linear": ("linear", "bilinear", "trilinear")[len(sizes) - 1], "cubic": "bicubic"}
    return functional.interpolate(
        x, None if scales else sizes, scales, names.get(mode, mode), align_corners or None, None, antialias
    )


def _interpolate(functional, x, size=None, scale_factor=None, *args, **kwargs):
    result = functional.interpolate(x, size, scale_factor, *args, **kwargs)
    if kwargs.get("antialias") and result.shape[-1] == 1:
        # PyTorch's antialiasing is wrong for a width of 1, and right for a height of 1.
        size, scale_factor = [value and _each(value, 2)[::-1] for value in (size, scale_factor)]
        return functional.interpolate(x.mT.contiguous(), size, scale_factor, *args, **kwargs).mT
    return result


def _unpool(rank):
    """PyTorch gives the shape. Its kernel races on equal indices, so a loop writes the values."""

    def run(x, indices, kernel_size, *args, **kwargs):
        zeros = np.zeros(x.shape), np.zeros(x.shape, "int64")
        shape = namesake(f"max_unpool{rank}d")(*zeros, _each(kernel_size, rank), *args, **kwargs).shape
        result = np.zeros(shape, x.dtype)
        for place in np.ndindex(x.shape):
            result[place[:-rank]].flat[indices[place]] = x[place]
        return result

    return run


reference("conv1d", "conv2d", "conv3d")(by_torch(_conv))
reference("convolve")(by_torch(_convolve))
reference("window_max")(by_torch(_window_max))
reference("window_sum")(by_torch(_window_sum))

for _family in ("max_pool", "avg_pool", "adaptive_max_pool", "adaptive_avg_pool", "conv_transpose"):
    for _rank in (1, 2, 3):
        reference(f"{_family}{_rank}d")(namesake(f"{_family}{_rank}d"))
for _rank in (1, 2, 3):
    reference(f"max_unpool{_rank}d")(_unpool(_rank))
for _name in ("grid_sample", "affine_grid", "pixel_shuffle", "pixel_unshuffle"):
    reference(_name)(namesake(_name))
reference("unfold_patches")(namesake("unfold"))
reference("fold_patches")(namesake("fold"))
reference("pad_last_axes")(namesake("pad"))
reference("interpolate")(by_torch(_interpolate))
reference("resample")(by_torch(_resample))
reference("convolve_transposed")(by_torch(_convolve_transposed))
