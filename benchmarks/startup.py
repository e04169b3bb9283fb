"""Times fresh processes that import Vinea, or load and run MiniLM, beside ones that import NumPy and PyTorch."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import machine, print_table

STEPS = {
    "`import numpy`": "import numpy",
    "`import vinea`": "import vinea",
    "the same, and a first call on NumPy": "import vinea as vn; vn.sum(vn.ones(3))",
    "`import torch`": "import torch",
    "import Vinea, load MiniLM and run it once on NumPy": (
        "import numpy as np, vinea as vn; ids = np.arange(1000, 1016)[None]; "
        "vn.load(sys.argv[1]).to('numpy')(input_ids=ids, attention_mask=np.ones_like(ids))"
    ),
}


def seconds_in_process(code: str, model: Path) -> float:
    timed = f"import sys, time; start = time.perf_counter(); {code}; print(time.perf_counter() - start)"
    # An installed package has its bytecode.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", timed, model], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--programs", type=Path, help="a folder that keeps the export for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(options.programs or folder, "minilm.vinea")
        if not model.exists():
            from workloads import minilm

            minilm().program(model)
        rounds = [
            [seconds_in_process(code, model) for code in STEPS.values()] for _ in range(options.rounds + 1)
        ]
    medians = [f"{statistics.median(times) * 1e3:.0f} ms" for times in zip(*rounds[1:], strict=True)]
    print(f"Time in a fresh process; {machine()}\n")
    print_table(["", "Time"], list(zip(STEPS, medians, strict=True)))


if __name__ == "__main__":
    main()
