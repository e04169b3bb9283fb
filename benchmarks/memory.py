"""Measures the memory that converting and loading take, over the size of the weights. It needs Linux."""

import gc
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from timing import print_table

import vinea as vn

_BACKENDS = ("numpy", "torch", "jax", "tensorflow", "paddle")
_WIDTH, _LAYERS = 3072, 12


def status(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024


def extra_bytes(step: Callable[[], object]) -> int:
    """Return how far the process grows at its peak, less the pages of files that the result maps."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    resident, mapped = status("VmRSS"), status("RssFile") + status("RssShmem")
    result = step()
    grown = status("VmHWM") - resident - (status("RssFile") + status("RssShmem") - mapped)
    del result
    return max(grown, 0)


def steps(model: Any, x: Any, path: Path) -> dict[str, Callable[[], object]]:
    def loaded(backend: str) -> Any:
        program = vn.load(path)
        run = program.to(backend)
        return program, run, run(x.numpy())

    return {
        "export and save": lambda: vn.export(model, (x,)).save(path),
        "load": lambda: vn.load(path),
        **{f"load and run on {name}": lambda name=name: loaded(name) for name in _BACKENDS},
        **{f"convert to {name}": lambda name=name: vn.convert(model, (x,), to=name) for name in _BACKENDS},
    }


def layers(width: int) -> Any:
    return torch.nn.Sequential(*[torch.nn.Linear(width, width) for _ in range(_LAYERS)])


def measure(name: str, folder: str) -> float:
    model, small = layers(_WIDTH), steps(layers(8), torch.ones(2, 8), Path(folder, "small.vinea"))
    small[name]()  # This imports the framework.
    step = steps(model, torch.ones(2, _WIDTH), Path(folder, "model.vinea"))[name]
    return extra_bytes(step) / sum(parameter.nbytes for parameter in model.parameters())


def main() -> None:
    # A process for each, since a framework's allocator keeps what an earlier step freed.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        names = steps(None, None, Path(folder))
        rows = [[name, f"{pool.submit(measure, name, folder).result():.2f}"] for name in names]
    print(f"Memory at the peak, for {_LAYERS} linear layers of width {_WIDTH}\n")
    print_table(["", "Over the weights"], rows)


if __name__ == "__main__":
    main()
