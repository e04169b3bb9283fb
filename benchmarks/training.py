"""Times a jitted training step with Adam beside the same step written in JAX and in PyTorch."""

import argparse
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from timing import interleaved, machine, print_table

import vinea as vn

RATE = 1e-3
#: Takes one step, keeps the new parameters, and returns the loss, which waits for the step to end.
Step = Callable[[], float]


class Workload(NamedTuple):
    """Convolutions of 3 by 3, each with ReLU and max pooling, and then linear layers with ReLU between."""

    weights: list[tuple[int, ...]]
    inputs: tuple[int, ...]


WORKLOADS = {
    "MLP": Workload([(256, 784), (256, 256), (10, 256)], (128, 784)),
    "Small MLP": Workload([(64, 64), (10, 64)], (32, 64)),
    "Convolutional": Workload([(16, 1, 3, 3), (32, 16, 3, 3), (10, 32 * 7 * 7)], (64, 1, 28, 28)),
}


def draw(workload: Workload) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(0)
    layers = [
        {
            "weight": rng.standard_normal(shape, "float32") / float(np.prod(shape[1:])) ** 0.5,
            "bias": np.zeros(shape[0], "float32"),
        }
        for shape in workload.weights
    ]
    return layers, rng.standard_normal(workload.inputs, "float32"), rng.integers(0, 10, workload.inputs[0])


def in_vinea(workload: Workload, backend: str) -> Step:
    layers, x, labels = vn.to_backend(draw(workload), backend)
    optimizer = vn.optim.Adam(RATE)

    def loss_of(params: Any, x: Any, labels: Any) -> Any:
        for layer in params.layers:
            if layer.weight.ndim == 4:
                x = vn.nn.max_pool2d(vn.nn.relu(vn.nn.conv2d(x, layer.weight, layer.bias, padding=1)), 2)
            else:
                x = vn.nn.linear(vn.reshape(x, (x.shape[0], -1)), layer.weight, layer.bias)
                x = x if layer is params.layers[-1] else vn.nn.relu(x)
        return vn.nn.cross_entropy(x, labels)

    @vn.jit
    def update(params: Any, state: Any, x: Any, labels: Any) -> Any:
        loss, grads = vn.value_and_grad(loss_of)(params, x, labels)
        return *optimizer.update(params, grads, state), loss

    params = vn.Container(layers=layers)
    state = optimizer.init(params)

    def step() -> float:
        nonlocal params, state
        params, state, loss = update(params, state, x, labels)
        return float(loss)

    return step


def in_jax(workload: Workload) -> Step:
    import jax
    import jax.numpy as jnp

    params, x, labels = jax.tree.map(jnp.asarray, draw(workload))
    # Channels last, which is what JAX's own libraries use, and is the faster on a CPU.
    x = x.transpose(0, 2, 3, 1) if x.ndim == 4 else x

    def loss_of(params: Any, x: Any, labels: Any) -> Any:
        for layer in params:
            if layer["weight"].ndim == 4:
                numbers = ("NHWC", "OIHW", "NHWC")
                x = jax.lax.conv_general_dilated(x, layer["weight"], (1, 1), "SAME", None, None, numbers)
                window = (1, 2, 2, 1)
                x = jax.nn.relu(x + layer["bias"])
                x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, window, window, "VALID")
            else:
                x = x.transpose(0, 3, 1, 2).reshape(len(x), -1) if x.ndim == 4 else x
                x = x @ layer["weight"].T + layer["bias"]
                x = x if layer is params[-1] else jax.nn.relu(x)
        return -jnp.take_along_axis(jax.nn.log_softmax(x), labels[:, None], 1).mean()

    @jax.jit
    def update(params: Any, state: Any, x: Any, labels: Any) -> Any:
        loss, grads = jax.value_and_grad(loss_of)(params, x, labels)
        count = state[0] + 1
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, state[1], grads)
        squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, state[2], grads)

        def moved(p: Any, m: Any, v: Any) -> Any:
            return p - RATE * (m / (1 - 0.9**count)) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)

        return jax.tree.map(moved, params, means, squares), (count, means, squares), loss

    state = (jnp.zeros((), "int32"), *[jax.tree.map(jnp.zeros_like, params) for _ in range(2)])

    def step() -> float:
        nonlocal params, state
        params, state, loss = update(params, state, x, labels)
        return float(loss)

    return step


def in_torch(workload: Workload) -> Step:
    import torch
    from torch.nn import functional

    layers, x, labels = vn.to_backend(draw(workload), "torch")
    optimizer = torch.optim.Adam([p.requires_grad_() for layer in layers for p in layer.values()], RATE)

    def step() -> float:
        y = x
        for layer in layers:
            if layer["weight"].ndim == 4:
                y = functional.max_pool2d(functional.relu(functional.conv2d(y, **layer, padding=1)), 2)
            else:
                y = functional.linear(y.flatten(1), **layer)
                y = y if layer is layers[-1] else functional.relu(y)
        loss = functional.cross_entropy(y, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


PEERS = {"jax": in_jax, "torch": in_torch}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--backend", action="append", choices=PEERS)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; use it with one thread")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    rows = []
    for backend in options.backend or PEERS:
        for name, workload in WORKLOADS.items():
            steps = {"native": PEERS[backend](workload), "vinea": in_vinea(workload, backend)}
            # It is the same step only if it gives the same losses.
            np.testing.assert_allclose(*[[step() for _ in range(3)] for step in steps.values()], rtol=1e-3)
            native, ours = interleaved(steps, options.rounds, clock).values()
            times = [f"{seconds * 1e3:.2f} ms" for seconds in (native, ours)]
            rows.append([f"{name}, {backend}", *times, f"{ours / native:.2f}"])
    print(f"One training step; {machine()}\n")
    print_table(["", "Native", "Vinea", "Ratio"], rows)


if __name__ == "__main__":
    main()
