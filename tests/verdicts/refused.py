"""Programs that no one graph computes at every size, each with its widest fix."""

import math

import torch
import torch.nn.functional as F

import vinea as vn
from tests.verdicts.case import Case, Weight, m, n, z

KERNEL, TABLE = Weight(1, 1, 3), Weight(16)


def between(low, high, name="n"):
    """The verdict of a program that is right in one range."""
    fix = f"{name} = {low}" if low == high else f"{name} = Dim({name!r}, min={low}, max={high})"
    return {"fix": fix, "right": lambda **sizes: low <= sizes[name] <= high}


def multiples(step):
    return {
        "fix": f"n = {step} * k, with k = Dim('k', min=1, max={64 // step})",
        "right": lambda n: n % step == 0,
    }


def padded_if_needed(pad, x):
    missing = -x.shape[0] % 4
    return pad(x, (0, missing)) if missing else x


def written_through_a_reshape(x):
    x = x * 1
    x.T.reshape(-1).add_(1)
    return x


BRANCHES = {
    "a branch at 1, from 1": Case(
        [n], lambda x: x - 1 if x.shape[0] == 1 else x * 2, at={"n": 1}, **between(1, 1)
    ),
    "a branch at 0": Case([z], lambda x: x[:1] * 2 if x.shape[0] else x[:, None], **between(1, 64, "z")),
    "a branch at 0, from 0": Case(
        [z], lambda x: x[:1] * 2 if x.shape[0] else x[:, None], at={"z": 0}, **between(0, 0, "z")
    ),
    "a branch at the top": Case([n], lambda x: -x if x.shape[0] == 64 else x + 0, **between(1, 63)),
    "a branch in the middle": Case([n], lambda x: x + 1 if x.shape[0] > 40 else x * 2, **between(1, 40)),
    "two branches": Case([n], lambda x: x + 1 if 3 < x.shape[0] < 20 else x * 2, **between(4, 19)),
    "a branch on a float": Case([n], lambda x: x + 1 if x.shape[0] / 3 > 1.5 else x * 2, **between(5, 64)),
    "a branch on a square root": Case(
        [n], lambda x: x + 1 if x.shape[0] ** 0.5 < 5 else x * 2, **between(1, 24)
    ),
    "a branch on parity": Case([n], lambda x: x + 1 if x.shape[0] % 2 else x * 2, **multiples(2)),
    "a branch on two sizes": Case(
        [n, m],
        lambda x, y: x + 1 if x.shape[0] == y.shape[0] else x * y[0],
        at={"m": 6},
        fix="m = n",
        right=lambda n, m: n == m,
    ),
    "sides that mostly agree": Case(
        [n],
        lambda x: vn.clip(x, max=1e6) if x.shape[0] == 1 else x + 0,
        lambda x: x.clamp(max=1e6) if x.shape[0] == 1 else x + 0,
        **between(2, 64),
    ),
    "sides that agree": Case(
        [n],
        lambda x: vn.sum(x) if x.shape[0] > 1 else x[0],
        lambda x: x.sum() if x.shape[0] > 1 else x[0],
        refused_in=("vinea",),
        **between(2, 64),
    ),
    "padding only if needed": Case(
        [n],
        lambda x: padded_if_needed(vn.nn.pad, x),
        lambda x: padded_if_needed(F.pad, x),
        fix="n = 4 * k + 2, with k = Dim('k', min=0, max=15)",
        right=lambda n: n % 4 != 0,
        widest=lambda n: n % 4 == 2,
        refused_in=("vinea",),
    ),
    "Python's min": Case([n], lambda x: x * min(x.shape[0], 8), refused_in=("vinea",), **between(1, 8)),
    "Python's max": Case([n], lambda x: x / max(x.shape[0] - 1, 1), refused_in=("vinea",), **between(2, 64)),
    "range": Case([n], lambda x: sum(x[row] * row for row in range(x.shape[0])), **between(6, 6)),
    "a loop over blocks": Case(
        [n], lambda x: [x[4 * block :] * 2 for block in range(x.shape[0] // 4)], **between(4, 7)
    ),
    "len": Case([n], lambda x: x / len(x), **between(6, 6)),
    "int": Case([n], lambda x: x * int(x.shape[0] / 4), **between(4, 7)),
    "a logarithm": Case([n], lambda x: x * math.log(x.shape[0]), **between(6, 6)),
    "a list index": Case([n], lambda x: x * [2, 3, 5][x.shape[0] // 30], **between(1, 29)),
}

SHAPES = {
    "broadcasting from 1": Case(
        [n, m],
        lambda x, y: x * y,
        at={"n": 1},
        fix="n = 1",
        right=lambda n, m: n in (1, m) or m == 1,
        widest=lambda n, m: n == 1,
    ),
    "two sizes that are both 1": Case(
        [n, m],
        lambda x, y: x * y,
        at={"n": 1, "m": 1},
        fix="m = n",
        right=lambda n, m: n in (1, m) or m == 1,
        widest=lambda n, m: n == m,
    ),
    "even and odd places": Case(
        [n],
        lambda x: x[::2] + x[1::2],
        fix=multiples(2)["fix"],
        right=lambda n: n % 2 == 0 or n <= 3,
        widest=multiples(2)["right"],
    ),
    "an inner size": Case(
        [(2, n), (m, 2)], lambda x, y: x @ y, at={"m": 6}, fix="m = n", right=lambda n, m: n == m
    ),
    "a sum of sizes": Case(
        [(n, 1), (m, 1), z],
        lambda p, q, r: r @ vn.concat([p, q]),
        lambda p, q, r: r @ torch.cat([p, q]),
        at={"z": 9},
        fix="z = m + n; n = Dim('n', min=1, max=32); m = Dim('m', min=1, max=32)",
        right=lambda n, m, z: z == n + m,
        widest=lambda n, m, z: z == n + m and max(n, m) <= 32,
    ),
    "squeezing a free axis": Case(
        [(n, 2)], lambda x: vn.squeeze(x, 0), lambda x: x.squeeze(0), at={"n": 1}, **between(1, 1)
    ),
    "squeezing every 1": Case(
        [(n, 1)],
        lambda x: vn.reshape(x, [size for size in x.shape if size != 1]),
        lambda x: x.squeeze(),
        **between(2, 64),
    ),
    "rows of six": Case([(n, 4)], lambda x: vn.reshape(x, (-1, 6)), lambda x: x.view(-1, 6), **multiples(3)),
    "an unknown size of nothing": Case(
        [(z, 4)],
        lambda x: vn.reshape(x, (x.shape[0], -1)),
        lambda x: x.view(x.shape[0], -1),
        **between(1, 64, "z"),
    ),
    "a write to a copy that is a view at 1": Case(
        [(n, 2)], lambda x: x + 1 if x.shape[0] == 1 else x * 1, written_through_a_reshape, **between(2, 64)
    ),
    "an index": Case([n], lambda x: x[2] + x[-5], **between(5, 64)),
    "the last of nothing": Case([z], lambda x: x[-1], **between(1, 64, "z")),
    "the largest of nothing": Case([z], lambda x: vn.max(x), lambda x: x.max(), **between(1, 64, "z")),
    "dividing by a size": Case([z], lambda x: x * (1 / x.shape[0]), **between(1, 64, "z")),
    "a negative size": Case(
        [n], lambda x: vn.ones(10 - x.shape[0]), lambda x: torch.ones(10 - x.shape[0]), **between(1, 10)
    ),
    "the largest three": Case(
        [n],
        lambda x: vn.top_k(x, 3),
        lambda x: x.topk(3),
        **between(3, 64),
    ),
    "two chunks": Case(
        [n],
        lambda x: [x[: (x.shape[0] + 1) // 2], x[(x.shape[0] + 1) // 2 :]] if x.shape[0] > 1 else [x],
        lambda x: x.chunk(2),
        **between(2, 64),
    ),
    "equal thirds": Case([n], lambda x: vn.split(x, 3), lambda x: x.view(3, -1).unbind(), **multiples(3)),
    "pieces of four": Case(
        [n],
        lambda x: [x[4 * k : 4 * k + 4] for k in range((x.shape[0] + 3) // 4)],
        lambda x: x.split(4),
        **between(5, 8),
    ),
    "unstacking": Case([(n, 2)], lambda x: vn.unstack(x), lambda x: x.unbind(), **between(6, 6)),
    "windows of three": Case(
        [n],
        lambda x: vn.nn.unfold(x[None, None, None], (1, 3))[0].T,
        lambda x: x.unfold(0, 3, 1),
        **between(3, 64),
    ),
    "positions after a cache": Case(
        [n, m],
        lambda x, y: y @ vn.asarray(TABLE.array)[x.shape[0] : x.shape[0] + y.shape[0]],
        lambda x, y: y @ TABLE.tensor[x.shape[0] : x.shape[0] + y.shape[0]],
        fix="n = Dim('n', min=1, max=8); m = Dim('m', min=1, max=8)",
        right=lambda n, m: n + m <= 16,
        widest=lambda n, m: max(n, m) <= 8,
    ),
    "floats as complex numbers": Case(
        [n], lambda x: vn.view_dtype(x, "complex64"), lambda x: x.view(torch.complex64), **multiples(2)
    ),
    "strides past the end": Case(
        [n],
        lambda x: vn.as_strided(x, (2, 2), (3, 1)),
        lambda x: x.as_strided((2, 2), (3, 1)),
        **between(5, 64),
    ),
}

IMAGES = {
    "a kernel wider than the input": Case(
        [(1, 1, n)],
        lambda x: vn.nn.conv1d(x, KERNEL.array, dilation=2),
        lambda x: F.conv1d(x, KERNEL.tensor, dilation=2),
        **between(5, 64),
    ),
    "pooling twice": Case(
        [(1, 1, n)],
        lambda x: vn.nn.max_pool1d(vn.nn.avg_pool1d(x, 2), 2),
        lambda x: F.max_pool1d(F.avg_pool1d(x, 2), 2),
        **between(4, 64),
    ),
    "reflection": Case(
        [(1, 1, n)],
        lambda x: vn.nn.pad(x, (3, 1), "reflect"),
        lambda x: F.pad(x, (3, 1), "reflect"),
        **between(4, 64),
    ),
    "a skip connection": Case(
        [(1, 1, n)],
        lambda x: vn.concat([x, vn.nn.interpolate(vn.nn.max_pool1d(x, 4), scale_factor=4)], axis=1),
        lambda x: torch.cat([x, F.interpolate(F.max_pool1d(x, 4), scale_factor=4)], 1),
        at={"n": 8},
        **multiples(4),
    ),
    "shrinking to nothing": Case(
        [(1, 1, n)],
        lambda x: vn.nn.interpolate(x, scale_factor=0.3),
        lambda x: F.interpolate(x, scale_factor=0.3),
        **between(4, 64),
    ),
}

CASES = BRANCHES | SHAPES | IMAGES
