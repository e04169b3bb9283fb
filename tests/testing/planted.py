"""Functions with a fault planted in them, and some without. Workers import this module."""

import ctypes
import os
import sys

import numpy as np

import vinea as vn


def only_on(backend, x):
    return getattr(x, "backend", None) == backend


@vn.portable
def sound(x):
    return {"sum": vn.sum(vn.tanh(x), axis=-1), "reversed": x[..., ::-1] * 2, "size": x.size}


@vn.portable
def wrong_value(x):
    return vn.where(x > 1, x + 0.01, x) if only_on("torch", x) else x


@vn.portable
def wrong_dtype(x):
    return vn.astype(x, "float64") if only_on("torch", x) else x


@vn.portable
def wrong_shape(x):
    return vn.sum(x, axis=0, keepdims=only_on("torch", x))


@vn.portable
def wrong_error(x):
    if only_on("torch", x) and x.size > 2:
        raise KeyError("planted")
    return x


@vn.portable
def wrong_gradient(x):
    return x * vn.asarray(x.native.detach()) if only_on("torch", x) else x * x


@vn.portable
def wrong_when_strided(x):
    return x + (0 if not only_on("torch", x) or x.native.is_contiguous() else 1)


@vn.portable
def wrong_when_traced(x):
    return x + (0 if isinstance(x.native, np.ndarray) or hasattr(x.native, "detach") else 1)


@vn.portable
def ignores_out(x, out=None):
    return x + 1


def scaled_op(kernel_error, body_error):
    """Return an op whose kernel takes only a rare case: five rows."""

    @vn.op
    def scaled(x, factor=2):
        return x * factor + (body_error if only_on("torch", x) and x.shape[0] != 5 else 0)

    @vn.kernel(
        scaled, "torch", dtypes="real floating", when=lambda x, factor: (x.shape[0] == 5) & (factor == 3)
    )
    def scaled_on_torch(x, factor):
        return x * factor + kernel_error

    return scaled


sound_routes, wrong_kernel, wrong_body = scaled_op(0, 0), scaled_op(1, 0), scaled_op(0, 1)


class Layer:
    """Its weights differ from one instance to the next."""

    def __init__(self, inputs, outputs):
        self.weight = vn.asarray(np.random.normal(size=(inputs, outputs)), dtype="float32")
        self.extras = {
            "bias": [vn.asarray(np.random.normal(size=outputs), dtype="float32")],
            "tied": self.weight,
        }

    @vn.portable
    def __call__(self, x):
        return vn.tanh(x @ self.weight + self.extras["bias"][0]) @ self.extras["tied"].mT

    @vn.portable
    def frozen_on_torch(self, x):
        return x @ (vn.asarray(self.weight.native.detach()) if only_on("torch", x) else self.weight)


def in_worker():
    return "VINEA_WORKER" in os.environ


def crashes(x):
    if in_worker() and x.size > 1:
        ctypes.string_at(0)
    return x


def hangs(x):
    if in_worker() and x.size > 1:
        hold_the_interpreter()
    return x


def hold_the_interpreter():
    """Sleep in C without letting any other thread run."""
    ctypes.PyDLL(None).sleep(600)


def closes_its_pipe(x):
    os.closerange(3, 256)
    hold_the_interpreter()


def noisy(value):
    print("\0vinea worker\0\n" * 3)
    os.write(1, b"\xff" * 100_000)
    sys.stdin.read()
    return value
