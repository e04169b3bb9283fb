"""Small programs whose sizes are hard for a framework to follow, each with a reference in plain NumPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import vinea as vn

N, M = vn.Dim("n", min=0, max=9), vn.Dim("m", max=6)


class Example(NamedTuple):
    """`inputs(n, m)` gives a call's arrays. Both functions return a dict."""

    model: Callable[..., Any]
    reference: Callable[..., Any]
    inputs: Callable[[int, int], list[np.ndarray]]
    dynamic_shapes: tuple[Any, ...]

    def export(self):
        return vn.export(self.model, tuple(self.inputs(4, 3)), dynamic_shapes=self.dynamic_shapes)


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def _sizes(xp, x, y, z, picks):
    n, m = x.shape
    return {
        "halves": y[1::2] + y[:-1:2] + x[:, 0],
        "flat": xp.concat([x[1:].reshape(-1), z[:2]]) / m**0.5,
        "gram": x.T @ x,
        "picked": xp.take(z, picks),
        "totals": xp.cumulative_sum(x, axis=0) + xp.max(x, axis=1, keepdims=True),
        "count": n * m,
    }


SIZES = Example(
    lambda x, y, z, picks: _sizes(vn, x, y, z, picks),
    lambda *arrays: _sizes(np, *arrays),
    lambda n, m: [floats(n, m), floats(2 * n + 1), floats(n + m), np.array([0, -1])],
    ({0: N, 1: M}, {0: 2 * N + 1}, {0: N + M}, None),
)


def _control(x):
    last, sums = vn.scan(lambda total, row: (total + row, total * row), vn.zeros(x.shape[1:]), x)
    _, grown = vn.while_loop(lambda i, y: i < x.shape[1], lambda i, y: (i + 1, y * 2), (vn.asarray(0), x))
    signed = vn.cond(vn.sum(x) > 0, lambda: x, lambda: -x)
    cut = vn.cond(x.shape[0] > 2, lambda: x[2:], lambda: x + 1)
    return {"last": last, "sums": sums, "grown": grown, "signed": signed, "cut": cut}


def _control_reference(x):
    return {
        "last": x.sum(0),
        "sums": (x.cumsum(0) - x) * x,
        "grown": x * 2 ** x.shape[1],
        "signed": x if x.sum() > 0 else -x,
        "cut": x[2:] if len(x) > 2 else x + 1,
    }


CONTROL = Example(_control, _control_reference, lambda n, m: [floats(n, m)], ({0: N, 1: M},))

MASKED = Example(
    lambda x: {"positive": x[x > 0] * 2},
    lambda x: {"positive": x[x > 0] * 2},
    lambda n, m: [floats(n, m)],
    ({0: N, 1: M},),
)

# No axis is a bare dim, and one shrinks as its dim grows.
DERIVED = Example(
    lambda x, y: {"joined": vn.concat([x, y])[::3], "rows": x.shape[0] - y.shape[0]},
    lambda x, y: {"joined": np.concatenate([x, y])[::3], "rows": len(x) - len(y)},
    lambda n, m: [floats(n + m), floats(9 - n)],
    ({0: N + M}, {0: 9 - N}),
)
