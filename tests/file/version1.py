"""The model in fixtures/version1.vinea, and the same computation in plain NumPy.

Every release must open that file as it is, so it is never written again.
"""

import collections
import math

import numpy as np

import vinea as vn
from vinea._graph.graph import Constant

Parts = collections.namedtuple("Parts", ["pooled", "kept"])

SHAPES = {"embed.weight": (11, 4), "mix.weight": (4, 4), "mix.bias": (4,), "conv.weight": (3, 1, 2, 2)}


def weights():
    return {
        name: np.sin(np.arange(math.prod(shape)) * (1.3 + place) + 0.5).reshape(shape).astype(np.float32)
        for place, (name, shape) in enumerate(SHAPES.items())
    }


def inputs(batch, length):
    ids = (np.arange(batch * length).reshape(batch, length) * 7 + 3) % 11
    image = np.cos(np.arange(batch * 25) * 0.7).reshape(batch, 1, 5, 5).astype(np.float32)
    return ids, {"image": image, 7: [np.float32(batch - 1.5)]}


def model(ids, extra, *, mode="fast"):
    tied = {"embed.weight": ["head.weight"]}
    table, mix, bias, kernel = [
        vn.Array(Constant(array, [name, *tied.get(name, [])], name != "mix.bias"))
        for name, array in weights().items()
    ]
    batch, length = ids.shape
    vn.check(batch * length <= 40, "too many tokens")
    x = vn.nn.layer_norm(vn.nn.embedding(ids, table), (4,), eps=1e-3)
    x = vn.nn.scaled_dot_product_attention(x, x, x, is_causal=True)
    x = vn.nn.gelu(vn.nn.linear(x, mix, bias), approximate="tanh")
    scores = vn.nn.softmax(vn.nn.linear(x, table), axis=-1)
    pooled = vn.nn.max_pool2d(vn.nn.relu(vn.nn.conv2d(extra["image"], kernel)), 2)
    kept = ids[ids > 4]
    vn.check(kept.shape[0] <= 20, "too many are kept")
    gate = extra[7][0]
    chosen = vn.cond(gate > 0, lambda: x * gate, lambda: x - bias)
    last = vn.cond(length > 1, lambda: x[:, 1:], lambda: x * 2)
    steps, _ = vn.while_loop(
        lambda _, value: value < 50, lambda count, value: (count + 1, value * 2), (0, gate * gate)
    )
    _, running = vn.scan(lambda total, row: (total + row * bias, total), vn.zeros((4,)), x[0])
    return {
        "scores": scores,
        "parts": Parts(pooled, kept),
        0: [chosen, last, steps, running / length],
        "static": (mode, None, True, -0.0, math.inf, 2**70, 1j, vn.bfloat16, kept.shape[0] + batch),
    }


def export():
    ids, extra = inputs(2, 3)
    batch, length = vn.Dim("batch", max=8), vn.Dim("length", max=16)
    shapes = {"ids": {0: batch, 1: length}, "extra": {"image": {0: batch}}}
    return vn.export(model, (ids, extra), {"mode": "fast"}, shapes)


def expected(ids, extra):
    table, mix, bias, kernel = [array.astype(np.float64) for array in weights().values()]
    batch, length = ids.shape
    x = table[ids]
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-3)
    x = _softmax(np.where(np.tri(length, dtype=bool), x @ x.swapaxes(1, 2) / 2, -np.inf)) @ x
    x = x @ mix.T + bias
    x = x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    windows = np.lib.stride_tricks.sliding_window_view(extra["image"][:, 0], (2, 2), (1, 2))
    features = np.maximum(np.einsum("nhwij,cij->nchw", windows, kernel[:, 0]), 0)
    gate = float(extra[7][0])
    steps = next(count for count in range(99) if gate * gate * 2**count >= 50)
    running = np.cumsum(x[0] * bias, axis=0) - x[0] * bias
    kept = ids[ids > 4]
    return {
        "scores": _softmax(x @ table.T),
        "parts": Parts(features.reshape(batch, 3, 2, 2, 2, 2).max((3, 5)), kept),
        0: [
            x * gate if gate > 0 else x - bias,
            x[:, 1:] if length > 1 else x * 2,
            np.array(steps),
            running / length,
        ],
        "static": ("fast", None, True, -0.0, math.inf, 2**70, 1j, vn.bfloat16, len(kept) + batch),
    }


def _softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)
