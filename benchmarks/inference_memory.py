"""Measures memory in inference: its peak beside eager PyTorch's, and its growth over calls. It needs Linux."""

import argparse
import gc
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from calls import MODULES
from timing import print_table

import vinea as vn

PEER = "eager PyTorch"
CASES = {
    "MiniLM 8x128": "minilm",
    "MiniLM 1x16": "minilm",
    "ResNet-50, 1": "resnet",
    "ResNet-50, 8": "resnet",
}
STAGES = ("1,000 calls", "shapes 1 to 20", "shapes 21 to 200")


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


def peak(runner: str, program: Path, source: tuple[str, str], inputs: dict[str, Any]) -> list[float]:
    """Return the most that a model holds, in weights, values and code: in its first call, and in the next three."""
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

    def peak_of(calls: int) -> float:
        Path("/proc/self/clear_refs").write_text("5")
        for _ in range(calls):
            vn.to_numpy(dict(run(**inputs)))
        return status("VmHWM") - status("RssFile") - status("RssShmem") + mapped_data() - before

    return [peak_of(1), peak_of(3)]


def workload(name: str, case: str, folder: Path) -> tuple[Any, ...]:
    """Return the arguments of `peak` after the first, having exported the model if need be."""
    from workloads import MODELS

    found, path = MODELS[name](), folder / f"{name}.vinea"
    found.program(path)
    return path, (type(found.model).__name__, found.model.name_or_path), found.cases[case]


def growth(backend: str, minilm: Path) -> list[float]:
    """Return the growth in each of `STAGES`, after 50 calls at the largest shape."""
    run = vn.load(minilm).to(backend)

    def resident_after(shapes: list[tuple[int, int]]) -> float:
        for shape in shapes:
            ones = np.ones(shape, np.int64)
            vn.to_numpy(dict(run(input_ids=ones, attention_mask=ones)))
        gc.collect()
        return status("RssAnon")

    shapes = [(batch, length) for length in range(50, 0, -1) for batch in range(4, 0, -1)]
    stages = [(4, 50)] * 49 + [(1, 16)], [(1, 16)] * 1000, shapes[:20], shapes[20:]
    return np.diff([resident_after(stage) for stage in stages]).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", action="append", choices=MODULES)
    parser.add_argument("--programs", type=Path, help="a folder that keeps the exports for the next run")
    options = parser.parse_args()
    backends = options.backend or list(MODULES)
    # A process for each, since a framework's allocator keeps what an earlier step freed.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows, programs = [], options.programs or Path(folder)
        for name, model in CASES.items():
            given = pool.submit(workload, model, name, programs).result()
            peer, *peaks = [pool.submit(peak, runner, *given).result() for runner in (PEER, *backends)]
            cells = [f"{later / peer[1]:.2f} ({first / peer[0]:.2f})" for first, later in peaks]
            rows.append([f"{name}, over {peer[1]:.0f} MB", *cells])
        grown = [pool.submit(growth, backend, programs / "minilm.vinea").result() for backend in backends]
    for stage, *found in zip(STAGES, *grown, strict=True):
        rows.append([f"growth over {stage}", *[f"{size:.0f} MB" for size in found]])
    print(f"Peak memory over {PEER}'s, with the first call's in brackets, and MiniLM's growth\n")
    print_table(["", *backends], rows)


if __name__ == "__main__":
    main()
