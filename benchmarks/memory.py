"""Measures the memory that converting and loading take, over the size of the weights. It needs Linux."""

import gc
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from timing import print_table

import vinea as vn

_BACKENDS = ("numpy", "torch", "jax", "tensorflow", "paddle")
# Each weight is large enough that the allocator gives it back to the system.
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


def main() -> None:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        # The first round, on small weights, only imports the frameworks.
        for width in (8, _WIDTH):
            model = torch.nn.Sequential(*[torch.nn.Linear(width, width) for _ in range(_LAYERS)])
            chosen = steps(model, torch.ones(2, width), Path(folder, "model.vinea"))
            found = {name: extra_bytes(step) for name, step in chosen.items()}
    weights = sum(parameter.nbytes for parameter in model.parameters())
    print(f"Memory at the peak, for {weights / 1e6:.0f} MB of weights\n")
    print_table(["", "Over the weights"], [[name, f"{size / weights:.2f}"] for name, size in found.items()])


if __name__ == "__main__":
    main()
