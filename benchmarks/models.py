"""Times four pretrained models on each backend, beside eager PyTorch and ONNX Runtime, in one process."""

import argparse
import gc
import importlib.util
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from plot import draw
from timing import interleaved, machine, print_table
from workloads import MODELS, OTHERS

import vinea as vn

EAGER, ONNX = "eager PyTorch", "onnxruntime"
CONTENDERS = [ONNX, "torch", "tensorflow", "jax", "paddle", "numpy"]
#: The workloads of the geometric mean.
MAIN = ["MiniLM 8x128", "MiniLM 1x16", "ResNet-50, 1", "ResNet-50, 8"]
TOLERANCE = 5e-5

Times = dict[str, dict[str, float]]


def call(model: Callable[..., Any], inputs: dict[str, Any], result: str) -> np.ndarray:
    """Run a model as a user would. Reading a result waits for a framework that computes in the background."""
    with torch.no_grad():
        return vn.to_numpy(model(**inputs)[result])


def require_agreement(workload: str, calls: dict[str, Callable[[], np.ndarray]]) -> None:
    wanted = calls[EAGER]()
    for name, run in calls.items():
        found = run()
        error = np.abs(found - wanted).max() / np.abs(wanted).max() if found.shape == wanted.shape else np.inf
        if not error <= TOLERANCE:
            sys.exit(f"{name} is off by {error:.1e} of the largest output on {workload}")


def time_model(name: str, contenders: Sequence[str], folder: Path, rounds: int) -> Times:
    workloads = (MODELS | OTHERS)[name]()
    program = workloads.program(folder / f"{name}.vinea")
    models = {EAGER: workloads.eager}
    if ONNX in contenders:
        from onnx_peer import session

        models[ONNX] = session(workloads, folder / f"{name}.onnx")
    models |= {backend: program.to(backend) for backend in contenders if backend != ONNX}
    times = {}
    for workload, inputs in workloads.cases.items():
        calls = {
            key: partial(
                call,
                model,
                vn.to_backend(inputs, {EAGER: "torch", ONNX: "numpy"}.get(key, key)),
                workloads.result,
            )
            for key, model in models.items()
        }
        require_agreement(workload, calls)
        times[workload] = interleaved(calls, rounds) if rounds else {}
        shown = ", ".join(f"{key} {seconds * 1e3:.1f} ms" for key, seconds in times[workload].items())
        print(f"{workload}: {shown or 'all agree'}", file=sys.stderr, flush=True)
    return times


def report(times: Times, plot: Path | None) -> None:
    ratios = {
        workload: {
            key: seconds / times[workload][EAGER] for key, seconds in times[workload].items() if key != EAGER
        }
        for workload in dict.fromkeys([*MAIN, *times])
        if workload in times
    }
    contenders = list(next(iter(ratios.values())))
    if ratios.keys() >= set(MAIN):
        means = {key: statistics.geometric_mean(ratios[name][key] for name in MAIN) for key in contenders}
        ratios = {**{name: ratios[name] for name in MAIN}, "Geometric mean": means, **ratios}
    rows = [[EAGER, *[f"{times[name][EAGER] * 1e3:.1f} ms" if name in times else "" for name in ratios]]]
    rows += [[key, *[f"{found[key]:.2f}" for found in ratios.values()]] for key in contenders]
    print(f"Time over eager PyTorch's; {machine()}\n")
    print_table(["", *ratios], rows)
    if plot is not None:
        draw(ratios, ONNX, plot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="with 0, only export and compare")
    parser.add_argument("--backend", action="append", choices=CONTENDERS, help="by default, all")
    parser.add_argument(
        "--model", action="append", choices=MODELS | OTHERS, help="by default, the pretrained four"
    )
    parser.add_argument("--others", action="store_true", help="time other kinds of model, untrained")
    parser.add_argument("--programs", type=Path, help="a folder that keeps the exports for the next run")
    parser.add_argument("--plot", type=Path, help="the picture to write, such as docs/performance.svg")
    options = parser.parse_args()
    # ONNX cannot export all of the others.
    contenders = options.backend or (CONTENDERS[1:] if options.others else CONTENDERS)
    if ONNX in contenders and importlib.util.find_spec(ONNX) is None:
        parser.error(f"{ONNX} is missing; install requirements-bench.txt, or choose with --backend")
    transformers.logging.disable_progress_bar()
    times: Times = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.programs or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.model or (OTHERS if options.others else MODELS):
            times |= time_model(name, contenders, folder, options.rounds)
            gc.collect()
    if options.rounds:
        report(times, options.plot)


if __name__ == "__main__":
    main()
