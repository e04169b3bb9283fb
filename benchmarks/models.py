"""Times MiniLM and ResNet-50 on each backend beside eager PyTorch, in one process."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from timing import interleaved, machine, print_table

import vinea as vn

BACKENDS = ["torch", "tensorflow", "jax", "paddle", "numpy"]
PEER = "eager PyTorch"

Inputs = dict[str, np.ndarray]


def workloads() -> Iterator[tuple[Any, Any, dict[str, Inputs]]]:
    """Yield each model with its dims, and its inputs by the name of the workload."""
    generator = np.random.default_rng(0)
    batch, length = vn.Dim("batch"), vn.Dim("length", max=512)

    def tokens(rows: int, columns: int) -> Inputs:
        ids = generator.integers(1000, 30000, (rows, columns))
        return {"input_ids": ids, "attention_mask": np.ones_like(ids)}

    def images(count: int) -> Inputs:
        return {"pixel_values": generator.standard_normal((count, 3, 224, 224), np.float32)}

    yield (
        transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"),
        {name: {0: batch, 1: length} for name in ("input_ids", "attention_mask")},
        {"MiniLM 8x128": tokens(8, 128), "MiniLM 1x16": tokens(1, 16)},
    )
    yield (
        transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50"),
        {"pixel_values": {0: batch}},
        {"ResNet-50, 1": images(1), "ResNet-50, 8": images(8)},
    )


def call(model: Callable[..., Any], inputs: dict[str, Any]) -> Any:
    """Run a model as a user would. Reading the results waits for a framework that computes in the background."""
    with torch.no_grad():
        return vn.to_numpy(dict(model(**inputs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--backend", action="append", choices=BACKENDS)
    options = parser.parse_args()
    backends = options.backend or BACKENDS
    transformers.logging.disable_progress_bar()
    times = {}
    for model, dims, cases in workloads():
        program = vn.export(model, kwargs=next(iter(cases.values())), dynamic_shapes=dims)
        runs = {backend: program.to(backend) for backend in backends}
        for name, inputs in cases.items():
            contenders = {PEER: partial(call, model, vn.to_backend(inputs, "torch"))}
            contenders |= {key: partial(call, run, vn.to_backend(inputs, key)) for key, run in runs.items()}
            times[name] = interleaved(contenders, options.rounds)
    rows = [[PEER, *[f"{found[PEER] * 1e3:.1f} ms" for found in times.values()], ""]]
    for backend in backends:
        ratios = [found[backend] / found[PEER] for found in times.values()]
        rows.append([backend, *[f"{ratio:.2f}" for ratio in (*ratios, statistics.geometric_mean(ratios))]])
    print(f"Time over eager PyTorch's; {machine()}\n")
    print_table(["", *times, "Geometric mean"], rows)


if __name__ == "__main__":
    main()
