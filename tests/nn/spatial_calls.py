"""Random valid calls of the spatial functions. Each maker returns a name, arguments and keywords."""

import numpy as np


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def ints(rng, rank, low, high):
    """Return one integer for each axis, from `low` to `high`. The bounds may differ by axis."""
    return tuple(rng.integers(low, high, rank, endpoint=True).tolist())


def values(rng, *shape):
    return rng.uniform(-2, 2, shape).astype("float32")


def images(rng, channels, sizes):
    return values(rng, *pick(rng, (), (1,), (2,)), channels, *sizes)


def conv(rng):
    rank, groups = pick(rng, 1, 2, 2, 3), pick(rng, 1, 1, 2, 3)
    kernel, dilation = ints(rng, rank, 1, 4), ints(rng, rank, 1, pick(rng, 1, 3))
    padding = pick(rng, "same", "valid", ints(rng, rank, 0, 3), ints(rng, rank, 0, 1))
    spans = (np.array(kernel) - 1) * dilation + 1
    least = (
        1
        if padding == "same"
        else spans
        if padding == "valid"
        else np.maximum(spans - 2 * np.array(padding), 1)
    )
    depth, filters = pick(rng, 1, 2), groups * pick(rng, 1, 2)
    x = images(rng, depth * groups, ints(rng, rank, least, least + 5))
    options = pick(rng, None, values(rng, filters)), ints(rng, rank, 1, 3), padding, dilation, groups
    return f"conv{rank}d", (x, values(rng, filters, depth, *kernel), *options), {}


def conv_transpose(rng):
    rank, groups = pick(rng, 1, 2, 2, 3), pick(rng, 1, 1, 2)
    sizes, kernel, stride = ints(rng, rank, 1, 4), ints(rng, rank, 1, 3), ints(rng, rank, 1, 3)
    dilation = ints(rng, rank, 1, pick(rng, 1, 3))
    extra = ints(rng, rank, 0, np.maximum(stride, dilation) - 1)
    padding = ints(rng, rank, 0, ((np.array(sizes) - 1) * stride + (np.array(kernel) - 1) * dilation) // 2)
    channels, filters = groups * pick(rng, 1, 2), pick(rng, 1, 3)
    operands = images(rng, channels, sizes), values(rng, channels, filters, *kernel)
    bias = pick(rng, None, values(rng, filters * groups))
    return f"conv_transpose{rank}d", (*operands, bias, stride, padding, extra, groups, dilation), {}


def with_ties(rng, x):
    """Round the values so that many are equal, and sometimes make a few of them special."""
    special = rng.choice(np.array([np.nan, np.inf, -np.inf, -np.inf], "float32"), x.shape)
    return np.where(rng.random(x.shape) < pick(rng, 0, 0.05, 0.4), special, x.round())


def max_pool(rng):
    rank = pick(rng, 1, 2, 2, 3)
    kernel, dilation = ints(rng, rank, 1, 4), ints(rng, rank, 1, pick(rng, 1, 1, 2))
    padding = ints(rng, rank, 0, np.array(kernel) // 2)
    least = np.maximum((np.array(kernel) - 1) * dilation + 1 - 2 * np.array(padding), dilation)
    x = with_ties(rng, images(rng, 2, ints(rng, rank, least, least + 5)))
    options = kernel, pick(rng, None, ints(rng, rank, 1, 4)), padding, dilation, pick(rng, False, True)
    return f"max_pool{rank}d", (x, *options), {"return_indices": pick(rng, False, True)}


def avg_pool(rng):
    rank = pick(rng, 1, 2, 2, 3)
    kernel = np.array(ints(rng, rank, 1, 4))
    padding = ints(rng, rank, 0, kernel // 2)
    least = kernel if rank == 3 else np.maximum(kernel - 2 * np.array(padding), 1)
    x = images(rng, 2, ints(rng, rank, least, least + 5))
    options = ints(rng, rank, 1, 4), padding, pick(rng, False, True), pick(rng, False, True)
    keywords = {"divisor_override": pick(rng, None, None, 3)} if rank > 1 else {}
    return f"avg_pool{rank}d", (x, tuple(kernel.tolist()), *options), keywords


def adaptive_pool(rng):
    rank = pick(rng, 1, 2, 3)
    args = with_ties(rng, images(rng, 2, ints(rng, rank, 1, 12))), ints(rng, rank, 1, pick(rng, 2, 9))
    if pick(rng, False, True):
        return f"adaptive_avg_pool{rank}d", args, {}
    return f"adaptive_max_pool{rank}d", args, {"return_indices": pick(rng, False, True)}


def max_unpool(rng):
    rank = pick(rng, 1, 2, 3)
    x, kernel = images(rng, 2, ints(rng, rank, 1, 3)), ints(rng, rank, 1, 3)
    area, count = np.prod(np.array(x.shape[-rank:]) * kernel), np.prod(x.shape[-rank:])
    repeats = pick(rng, False, True)
    indices = np.array([rng.choice(area, count, repeats) for _ in range(x.size // count)]).reshape(x.shape)
    return f"max_unpool{rank}d", (x, indices, kernel), {}


def interpolate(rng):
    mode = pick(
        rng, "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic", "lanczos"
    )
    rank = {"linear": 1, "trilinear": 3}.get(mode) or (
        pick(rng, 1, 2, 3) if mode.startswith(("nearest", "area")) else 2
    )
    sizes, keywords = ints(rng, rank, 1, 9), {"mode": mode}
    if pick(rng, False, True):
        keywords["size"] = ints(rng, rank, 1, 12)
    else:
        scales = [pick(rng, 0.3, 0.5, 0.7, 1.0, 1.1, 1.5, 2.0, 2.1, 3.0) for _ in sizes]
        keywords["scale_factor"] = tuple(
            scale if size * scale >= 1 else 1.3 for size, scale in zip(sizes, scales, strict=True)
        )
        keywords["recompute_scale_factor"] = pick(rng, None, False, True)
    if mode.endswith(("linear", "cubic")):
        keywords["align_corners"] = pick(rng, None, False, True)
    if mode in ("bilinear", "bicubic", "lanczos"):
        keywords["antialias"] = mode == "lanczos" or pick(rng, False, True)
    return "interpolate", (values(rng, 2, 2, *sizes),), keywords


def grid_sample(rng):
    mode = pick(rng, "bilinear", "nearest", "bicubic")
    rank = 2 if mode == "bicubic" else pick(rng, 2, 3)
    grid = values(rng, 2, *ints(rng, rank, 2, 4), rank) * pick(rng, 0.6, 2)
    # Quarters land on pixels, on the edges and half way between pixels.
    grid = pick(rng, grid, (grid * 4).round() / 4)
    options = mode, pick(rng, "zeros", "border", "reflection"), pick(rng, None, False, True)
    return "grid_sample", (values(rng, 2, 3, *ints(rng, rank, 1, 6)), grid, *options), {}


def affine_grid(rng):
    rank = pick(rng, 2, 3)
    size = (2, 1, *ints(rng, rank, 1, 5))
    return "affine_grid", (values(rng, 2, rank, rank + 1), size, pick(rng, None, False, True)), {}


def patches(rng):
    kernel, dilation, padding, stride = [ints(rng, 2, low, low + 2) for low in (1, 1, 0, 1)]
    margins = (np.array(kernel) - 1) * dilation + 1 - 2 * np.array(padding)
    sizes = ints(rng, 2, np.maximum(margins, 1), np.maximum(margins, 1) + 4)
    if pick(rng, False, True):
        return "unfold", (images(rng, 2, sizes), kernel, dilation, padding, stride), {}
    columns = images(rng, 2 * np.prod(kernel), [np.prod((sizes - margins) // stride + 1)])
    return "fold", (columns, sizes, kernel, dilation, padding, stride), {}


def pad(rng):
    rank, mode = pick(rng, 1, 2, 3), pick(rng, "constant", "reflect", "replicate", "circular")
    sizes = ints(rng, rank, 4, 6)
    widths = ints(rng, 2 * rank, pick(rng, 0, -1), 3 if mode in ("reflect", "circular") else 7)
    return "pad", (images(rng, 2, sizes), widths, mode, 1.5 if mode == "constant" else None), {}


MAKERS = [
    conv,
    conv_transpose,
    max_pool,
    avg_pool,
    adaptive_pool,
    max_unpool,
    interpolate,
    grid_sample,
    affine_grid,
    patches,
    pad,
]
