"""Trains one small convolutional network on scikit-learn's digits, on every backend, and plots the losses."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import numpy as np
from sklearn.datasets import load_digits

import vinea as vn

BACKENDS = ("numpy", "torch", "jax", "tensorflow", "paddle")
BATCH, TEST_IMAGES = 64, 360
LEAST_ACCURACY = 0.97
#: The backends' losses must be this close over this many steps.
TOLERANCE, COMPARED_STEPS = 1e-3, 50

DATA_KEY, WEIGHTS_KEY, ORDER_KEY, DROPOUT_KEY = vn.random.split(vn.random.key(0), 4)


class Digits(vn.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = vn.nn.Sequential(
            vn.nn.Conv2d(1, 16, 3, padding=1, bias=False),
            vn.nn.BatchNorm2d(16),
            vn.nn.GELU(),
            vn.nn.Conv2d(16, 32, 3),
            vn.nn.GELU(),
            vn.nn.AvgPool2d(2),
            vn.nn.Flatten(),
        )
        self.dropout = vn.nn.Dropout(0.25)
        self.head = vn.nn.Linear(32 * 3 * 3, 10)

    def forward(self, images: vn.Array) -> vn.Array:
        return self.head(self.dropout(self.features(images / 16)))


def datasets() -> tuple[vn.Container, vn.Container]:
    """Return the images and labels to train on, and those to test on."""
    digits = load_digits()
    data = vn.Container(images=digits.images[:, None].astype("float32"), labels=digits.target)
    data = vn.random.permutation(DATA_KEY, data)
    return data.map(lambda x: x[TEST_IMAGES:]), data.map(lambda x: x[:TEST_IMAGES])


def batches(data: vn.Container, steps: int) -> Iterator[vn.Container]:
    """Yield at least `steps` batches, in a new order for each epoch."""
    count = len(data.labels)
    for key in vn.random.split(ORDER_KEY, steps // (count // BATCH) + 1):
        order = vn.random.permutation(key, count)
        for start in range(0, count - BATCH + 1, BATCH):
            yield vn.take(data, order[start : start + BATCH], axis=0)


def train(backend: str, steps: int) -> tuple[list[float], Digits]:
    """Return each step's loss, and the trained model."""
    model = Digits().init(WEIGHTS_KEY).to(backend)
    optimizer = vn.optim.AdamW(vn.optim.cosine_decay(1e-2, steps))

    def loss_of(params: Any, state: Any, batch: Any, key: Any) -> Any:
        logits, state = model(batch.images, params=params, state=state, key=key)
        return vn.nn.cross_entropy(logits, batch.labels), state

    @vn.jit
    def step(params: Any, state: Any, moments: Any, batch: Any, key: Any) -> Any:
        (loss, state), grads = vn.value_and_grad(loss_of, has_aux=True)(params, state, batch, key)
        params, moments = optimizer.update(params, grads, moments)
        return params, state, moments, loss

    params, state, losses = model.params, model.state, []
    moments = optimizer.init(params)
    for key, batch in zip(vn.random.split(DROPOUT_KEY, steps), batches(datasets()[0], steps), strict=False):
        params, state, moments, loss = step(params, state, moments, batch, key)
        losses.append(float(loss))
    model.params, model.state = params, state
    return losses, model


def accuracy(model: Digits) -> float:
    test = datasets()[1]
    return float(vn.mean(vn.argmax(model.eval()(test.images), axis=1) == test.labels))


def plot(curves: dict[str, list[float]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), dpi=90, layout="constrained")
    left, right = figure.subplots(1, 2)
    first = next(iter(curves))
    for place, (backend, losses) in enumerate(curves.items()):
        # Each line is thinner than the one under it, or only the last would show.
        left.semilogy(losses, label=backend, color=f"C{place}", linewidth=4 - 0.8 * place)
        if backend != first:
            right.plot(abs(np.subtract(losses, curves[first])), color=f"C{place}", linewidth=1)
    left.set(xlabel="step", title="Training loss")
    right.set(xlabel="step", title=f"Distance from the loss on {first}")
    left.legend()
    figure.savefig(path)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", default=BACKENDS, help="by default, all five")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--plot", default="digits.png", help="where to write the curves")
    options = parser.parse_args(arguments)
    curves, passed = {}, True
    for backend in options.backends:
        curves[backend], model = train(backend, options.steps)
        share = accuracy(model)
        gap = abs(np.subtract(curves[backend], curves[options.backends[0]]))[:COMPARED_STEPS].max()
        passed &= share >= LEAST_ACCURACY and gap <= TOLERANCE
        print(
            f"{backend:<11} test accuracy {share:.1%}, first losses within {gap:.0e} of {options.backends[0]}'s"
        )
    plot(curves, options.plot)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
