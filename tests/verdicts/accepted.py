"""Programs that one graph computes at every size."""

import math

import torch
import torch.nn.functional as F

import vinea as vn
from tests.verdicts.case import Case, Weight, m, n, w, z

KERNEL, MATRIX = Weight(2, 2, 3), Weight(3, 4)
small = vn.Dim("n", max=9)


def assigned(x):
    x = x * 1
    x[1::2] = 0
    x[-1] += 5
    x[:3] = x[-3:] * 2
    return x


def attend_to_a_cache(concat, attend, arange, past, new):
    keys = concat([past, new])
    allowed = arange(keys.shape[0]) <= (arange(new.shape[0]) + past.shape[0])[:, None]
    return attend(new[None], keys[None], keys[None], allowed), keys


def resized(interpolate, x):
    return [interpolate(x, scale_factor=1.7), interpolate(x, scale_factor=2.5, mode="linear")]


def rounded_sizes(ones, x):
    size = x.shape[0]
    return ones(math.ceil(size / 3)), ones(math.floor(size * 1.5)), ones(round(size / 2))


DERIVED = {
    "a hidden root": Case([2 * n + 1, 3 * n], lambda x, y: x[1::2] * y[::3]),
    "two hidden roots": Case([n + m, n + 2 * m], lambda x, y: y[x.shape[0] :] * x[-1]),
    "n * m": Case(
        [n, m, n * m],
        lambda p, q, r: vn.reshape(r, (p.shape[0], -1)) + p[:, None] * q,
        lambda p, q, r: r.view(p.shape[0], -1) + torch.outer(p, q),
    ),
    "n * n": Case(
        [n, n * n],
        lambda p, r: vn.reshape(r, (-1, p.shape[0])) @ p,
        lambda p, r: r.view(-1, p.shape[0]) @ p,
    ),
    "10 - n": Case(
        [small, 10 - small],
        lambda p, q: vn.reshape(vn.concat([p, q]), (2, 5)),
        lambda p, q: torch.cat([p, q]).view(2, 5),
        needs_max=True,
    ),
    "n // 2": Case([n, n // 2], lambda x, y: x[1::2] - y),
    "a cache that may be empty": Case(
        [(z, 4), (n, 4)],
        lambda *xs: attend_to_a_cache(vn.concat, vn.nn.scaled_dot_product_attention, vn.arange, *xs),
        lambda *xs: attend_to_a_cache(torch.cat, F.scaled_dot_product_attention, torch.arange, *xs),
    ),
}

SLICES = {
    "negative ends": Case([z], lambda x: (x[-3:], x[:-2], x[-5:-1], x[2:-2])),
    "clamped ends": Case([z], lambda x: (x[3:100], x[70:], x[-100:5], x[9:4])),
    "steps": Case([z], lambda x: (x[::3], x[1:-1:2], x[-7::4])),
    "negative steps": Case([z], lambda x: (x[::-2], x[5::-1]), lambda x: (x.flip(0)[::2], x[:6].flip(0))),
    "ends from another size": Case([n, z], lambda x, y: (x[: y.shape[0]], x[y.shape[0] - 3 :])),
    "the last z, where -0 is the start": Case([n, z], lambda x, y: x[-y.shape[0] :]),
    "a step from another size": Case([n, m], lambda x, y: x[:: y.shape[0]]),
    "slices of slices": Case([z], lambda x: x[1:][:-1][::2][-4:]),
    "differences": Case([z], lambda x: x[1:] - x[:-1]),
    "the middle and the last": Case([n], lambda x: x[x.shape[0] // 2] + x[-1]),
    "assignment": Case([n], assigned),
    "roll": Case(
        [(z, 3)],
        lambda x: (vn.roll(x, 5, axis=0), vn.roll(x, -x.shape[0] // 2, axis=0), vn.roll(x, 2)),
        lambda x: (x.roll(5, 0), x.roll(-x.shape[0] // 2, 0), x.roll(2)),
    ),
    "halves": Case([2 * n], lambda x: vn.multiply(*vn.split(x, 2)), lambda x: torch.mul(*x.chunk(2))),
    "split by sizes": Case([n], lambda x: vn.split(x, [1]), lambda x: x.split([1, x.shape[0] - 1])),
    "uneven thirds": Case([z], lambda x: vn.array_split(x, 3), lambda x: x.tensor_split(3)),
    "windows": Case(
        [n + 2],
        lambda x: vn.stack([x[:-2:2], x[1:-1:2], x[2::2]], axis=1),
        lambda x: x.unfold(0, 3, 2),
    ),
}

SHAPES = {
    "an outer sum": Case([z, w], lambda x, y: x[:, None] + y),
    "a size that is 1 or equal": Case([n, 2], lambda x, y: x[:2] * y),
    "a size that is 0 or 1": Case([z], lambda x: x - x[:1]),
    "each size 1 in turn": Case([n], lambda x: x[:2] * x[-3:][:: 1 + 2 * (x.shape[0] // 3)][:2]),
    "squeezing a fixed axis": Case([(n, 1, m)], lambda x: vn.squeeze(x, 1), lambda x: x.squeeze(1)),
    "flattening a transpose": Case([(z, w)], lambda x: vn.reshape(x.T, (-1,)), lambda x: x.T.reshape(-1)),
    "heads": Case(
        [(n, m, 4)],
        lambda x: vn.reshape(vn.swapaxes(vn.reshape(x, (*x.shape[:2], 2, 2)), 1, 2), (-1, x.shape[1], 2)),
        lambda x: x.view(*x.shape[:2], 2, 2).transpose(1, 2).reshape(-1, x.shape[1], 2),
    ),
    "a product of neighbours is even": Case(
        [(n, n + 1)], lambda x: vn.reshape(x, (2, -1)), lambda x: x.reshape(2, -1)
    ),
    "tile and repeat": Case(
        [z, w],
        lambda x, y: vn.tile(x, (y.shape[0],)) + vn.repeat(y, x.shape[0]),
        lambda x, y: x.repeat(y.shape[0]) + y.repeat_interleave(x.shape[0]),
    ),
    "triangles": Case(
        [(z, w)],
        lambda x: (vn.tril(x), vn.triu(x, k=x.shape[1] - x.shape[0])),
        lambda x: (x.tril(), x.triu(x.shape[1] - x.shape[0])),
    ),
    "an identity": Case([(z, z)], lambda x: x + vn.eye(x.shape[0]), lambda x: x + torch.eye(x.shape[0])),
    "einsum": Case(
        [(n, m, 3), (n, 3, w)],
        lambda x, y: vn.einsum("bij,bjk->bik", x, y),
        lambda x, y: torch.einsum("bij,bjk->bik", x, y),
    ),
    "a product over nothing": Case([(2, z), (z, w)], lambda x, y: x @ y),
    "reductions of nothing": Case(
        [(z, 2)],
        lambda x: (
            vn.sum(x, axis=0),
            vn.mean(x),
            vn.cumulative_sum(x, axis=0),
            vn.nn.softmax(x, 0),
            vn.any(x > 0),
        ),
        lambda x: (x.sum(0), x.mean(), x.cumsum(0), x.softmax(0), (x > 0).any()),
    ),
    "the variance of one": Case([n], lambda x: vn.var(x, correction=1), lambda x: x.var()),
    "the largest three, or all": Case(
        [n], lambda x: vn.top_k(x, x[:3].shape[0]), lambda x: x.topk(min(3, x.shape[0]))
    ),
    "a linear layer on no rows": Case(
        [(z, 4)], lambda x: vn.nn.linear(x, MATRIX.array), lambda x: F.linear(x, MATRIX.tensor)
    ),
}

IMAGES = {
    "max pooling with ceil mode": Case(
        [(1, 2, n)],
        lambda x: vn.nn.max_pool1d(x, 2, 2, 1, ceil_mode=True),
        lambda x: F.max_pool1d(x, 2, 2, 1, ceil_mode=True),
    ),
    "average pooling with ceil mode": Case(
        [(1, 1, n, m)],
        lambda x: vn.nn.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    ),
    "pooling over whole axes": Case(
        [(1, 2, n, m)],
        lambda x: (vn.nn.avg_pool2d(x, x.shape[2:]), vn.nn.max_pool2d(x, (x.shape[2], 1))),
        lambda x: (F.avg_pool2d(x, x.shape[2:]), F.max_pool2d(x, (x.shape[2], 1))),
    ),
    "an affine grid": Case(
        [(m, 2, 3), n],
        lambda x, y: [vn.nn.affine_grid(x, (x.shape[0], 1, y.shape[0], 3), ends) for ends in (False, True)],
        lambda x, y: [F.affine_grid(x, (x.shape[0], 1, y.shape[0], 3), ends) for ends in (False, True)],
    ),
    "adaptive pooling": Case(
        [(1, 2, n)], lambda x: vn.nn.adaptive_avg_pool1d(x, 3), lambda x: F.adaptive_avg_pool1d(x, 3)
    ),
    "down, up and cropped": Case(
        [(m, 2, n)],
        lambda x: (
            x
            + vn.nn.conv_transpose1d(vn.nn.conv1d(x, KERNEL.array, None, 2, 1), KERNEL.array, None, 2)[
                ..., : x.shape[2]
            ]
        ),
        lambda x: (
            x
            + F.conv_transpose1d(F.conv1d(x, KERNEL.tensor, None, 2, 1), KERNEL.tensor, None, 2)[
                ..., : x.shape[2]
            ]
        ),
    ),
    "a scale factor": Case(
        [(1, 2, n)], lambda x: resized(vn.nn.interpolate, x), lambda x: resized(F.interpolate, x)
    ),
    "resizing to another size": Case(
        [(1, 1, n), m],
        lambda x, y: vn.nn.interpolate(x, y.shape[0], mode="linear", align_corners=True) + y,
        lambda x, y: F.interpolate(x, y.shape[0], mode="linear", align_corners=True) + y,
    ),
    "patches": Case(
        [(1, 1, n, m)],
        lambda x: vn.nn.unfold(x, 3, padding=1, stride=2),
        lambda x: F.unfold(x, 3, padding=1, stride=2),
    ),
    "padding or cropping to 8": Case(
        [n], lambda x: vn.nn.pad(x, (0, 8 - x.shape[0])), lambda x: F.pad(x, (0, 8 - x.shape[0]))
    ),
}

NUMBERS = {
    "floats of sizes": Case([n], lambda x: x / x.shape[0] ** 0.5 + (x.shape[0] - 1) / 3),
    "rounded floats of sizes": Case(
        [n], lambda x: rounded_sizes(vn.ones, x), lambda x: rounded_sizes(torch.ones, x)
    ),
    "a share that floats round": Case([n], lambda x: x[: math.floor(x.shape[0] * 0.7)]),
    "a size as a result": Case([z], lambda x: (x[::2].shape[0], x.shape[0] / 2, x.shape[0] > 3)),
    "ranges": Case(
        [z],
        lambda x: (vn.arange(3, x.shape[0], 2), vn.arange(x.shape[0], 0, -3), vn.linspace(0, 1, x.shape[0])),
        lambda x: (
            torch.arange(3, max(x.shape[0], 3), 2),
            torch.arange(x.shape[0], 0, -3),
            torch.linspace(0, 1, x.shape[0]),
        ),
    ),
    "a branch that the range decides": Case(
        [n], lambda x: x * 2 if 0 < x.shape[0] <= 64 else None, needs_max=True
    ),
    "a branch that parity decides": Case([2 * n + 1], lambda x: x * 2 if x.shape[0] % 2 else None),
    "a loop over a fixed axis": Case([(3, z)], lambda x: sum(x[row] * row for row in range(len(x)))),
}

MEMORY = {
    "floats as bytes": Case([z], lambda x: vn.view_dtype(x, "uint8"), lambda x: x.view(torch.uint8)),
    "pairs as complex numbers": Case(
        [2 * n],
        lambda x: vn.view_as_real(vn.view_dtype(x, "complex64") * 1j),
        lambda x: torch.view_as_real(x.view(torch.complex64) * 1j),
    ),
    "overlapping strides": Case(
        [n + 1],
        lambda x: vn.as_strided(x, (x.shape[0] - 1, 2), (1, 1)),
        lambda x: x.as_strided((x.shape[0] - 1, 2), (1, 1)),
    ),
    "the strides of a transpose": Case(
        [(n, m)],
        lambda x: x.T[::2],
        lambda x: (y := (x * 1).T).as_strided(((y.shape[0] + 1) // 2, y.shape[1]), (2, y.stride(1))),
    ),
    "a diagonal by strides": Case(
        [(n, n)],
        lambda x: vn.as_strided(x, (x.shape[0],), (x.shape[0] + 1,)),
        lambda x: x.as_strided((x.shape[0],), (x.shape[0] + 1,)),
    ),
}

CASES = DERIVED | SLICES | SHAPES | IMAGES | NUMBERS | MEMORY
