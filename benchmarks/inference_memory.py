"""Measures memory in inference: its peak beside eager PyTorch's, and its growth over calls. It needs Linux."""

import argparse
import gc
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from calls import MODULES
from timing import print_table

import vinea as vn

PEER = "eager PyTorch"
CASES = {"MiniLM 8x128": "minilm", "ResNet-50, 8": "resnet"}
_WIDTH = 32


def status(field: str) -> float:
    """Return a figure of this process in MB."""
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines[field].split()[0]) / 1024


def mapped_data() -> float:
    """Return the resident MB of mapped files other than code, which is where a model's weights may be."""
    found = re.findall(
        r"^\S+ \S+ \S+ \S+ \d+ +(/.*)\n(?:.*\n)*?Rss: +(\d+)", Path("/proc/self/smaps").read_text(), re.M
    )
    return sum(int(size) for path, size in found if ".so" not in path) / 1024


def peak(runner: str, program: Path, source: tuple[str, str], inputs: dict[str, Any]) -> float:
    """Return what a model holds at the peak of its first three calls: weights, values and compiled code."""
    backend = "torch" if runner == PEER else runner
    inputs = vn.to_backend(inputs, backend)
    if runner == PEER:
        import torch
        import transformers

        torch.set_grad_enabled(False)
        load = partial(getattr(transformers, source[0]).from_pretrained, source[1])
    else:
        load = partial(lambda read: read(program).to(backend), vn.load)
    gc.collect()
    before = status("RssAnon") + mapped_data()
    run = load()
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    for _ in range(3):
        vn.to_numpy(dict(run(**inputs)))
    return status("VmHWM") - status("RssFile") - status("RssShmem") + mapped_data() - before


def workload(name: str, case: str, folder: Path) -> tuple[Any, ...]:
    """Return the arguments of `peak` after the first, having exported the model if need be."""
    from workloads import MODELS

    found, path = MODELS[name](), folder / f"{name}.vinea"
    found.program(path)
    return path, (type(found.model).__name__, found.model.name_or_path), found.cases[case]


def transformer_block() -> Callable[[Any], Any]:
    generator = np.random.default_rng(0)
    weights = generator.standard_normal((5, _WIDTH, _WIDTH), np.float32) / _WIDTH

    def block(x: Any) -> Any:
        heads = [vn.nn.linear(x, weight)[:, None] for weight in weights[:3]]
        x = vn.nn.layer_norm(x + vn.nn.scaled_dot_product_attention(*heads)[:, 0], (_WIDTH,))
        return x + vn.nn.linear(vn.nn.gelu(vn.nn.linear(x, weights[3])), weights[4])

    return block


def growth(backend: str) -> list[float]:
    """Return the growth over 1,000 calls, and over the first and the second half of 200 shapes."""
    example, dims = np.ones((2, 8, _WIDTH), np.float32), {0: vn.Dim("batch"), 1: vn.Dim("length")}
    run = vn.export(transformer_block(), (example,), dynamic_shapes=(dims,)).to(backend)

    def resident_after(shapes: list[tuple[int, int]]) -> float:
        for shape in shapes:
            vn.to_numpy(run(np.ones((*shape, _WIDTH), np.float32)))
        gc.collect()
        return status("VmRSS")

    shapes = [(batch, length) for length in range(50, 0, -1) for batch in range(1, 5)]
    stages = [(4, 50)] * 50, [(4, 50)] * 1000, shapes[:100], shapes[100:]
    return np.diff([resident_after(stage) for stage in stages]).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", action="append", choices=MODULES)
    parser.add_argument("--programs", type=Path, help="a folder that keeps the exports for the next run")
    options = parser.parse_args()
    backends = options.backend or list(MODULES)
    # A process for each, since a framework's allocator keeps what an earlier step freed.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = []
        for name, model in CASES.items():
            given = pool.submit(workload, model, name, options.programs or Path(folder)).result()
            peer, *peaks = [pool.submit(peak, runner, *given).result() for runner in (PEER, *backends)]
            rows.append([f"{name}: peak over {peer:.0f} MB", *[f"{found / peer:.2f}" for found in peaks]])
        grown = zip(*[pool.submit(growth, backend).result() for backend in backends], strict=True)
    for stage, found in zip(("1,000 calls", "shapes 1 to 100", "shapes 101 to 200"), grown, strict=True):
        rows.append([f"growth over {stage}", *[f"{size:.1f} MB" for size in found]])
    print(f"Peak memory over {PEER}'s, and the growth of a transformer block\n")
    print_table(["", *backends], rows)


if __name__ == "__main__":
    main()
