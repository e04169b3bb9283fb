"""Times what an eager call on a 4x4 array adds to the framework's own call."""

import argparse
import importlib
import statistics
import timeit
from typing import Any

import numpy as np
from timing import machine, print_table

import vinea as vn

MODULES = {
    "numpy": "numpy",
    "torch": "torch",
    "paddle": "paddle",
    "jax": "jax.numpy",
    "tensorflow": "tensorflow",
}
#: Each call, with `xp` for the framework or for Vinea.
CALLS = {
    "add": "xp.add(x, x)",
    "exp": "xp.exp(x)",
    "matmul": "xp.matmul(x, x)",
    "sum": "xp.sum(x)",
    "reshape": "xp.reshape(x, (2, 8))",
}
#: These are timed on a `vn.Array` and on the framework's own.
OPERATORS = ("x + x", "x * 2")
_BLOCK = 0.0004


def best_times(timers: list[timeit.Timer], rounds: int) -> list[float]:
    """Return the least microseconds for a call. The timers take turns, in blocks of under a millisecond."""
    for timer in timers:
        timer.timeit(20)
    count = max(10, int(_BLOCK * 20 / min(timers[0].repeat(3, 20))))
    blocks = [[timer.timeit(count) for timer in timers] for _ in range(rounds)]
    return [min(column) / count * 1e6 for column in zip(*blocks, strict=True)]


def row(backend: str, rounds: int) -> list[str]:
    framework = importlib.import_module(MODULES[backend])
    x = vn.to_backend(np.linspace(0, 1, 16, dtype="float32").reshape(4, 4), backend)

    def timed(native: str, ours: str, operand: Any) -> list[float]:
        native = native.replace(".sum", ".reduce_sum") if backend == "tensorflow" else native
        scopes = {"xp": framework, "x": x}, {"xp": vn, "x": operand}
        return best_times(
            [timeit.Timer(code, globals=scope) for code, scope in zip((native, ours), scopes, strict=True)],
            rounds,
        )

    calls = [timed(code, code, x) for code in CALLS.values()]
    mean = [statistics.fmean(column) for column in zip(*calls, strict=True)]
    others = [timed("x + 1", "xp.add(x, 1)", x), *[timed(code, code, vn.asarray(x)) for code in OPERATORS]]
    return [backend, *[f"{native:.1f} {ours - native:+.2f}" for native, ours in (*calls, mean, *others)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--backend", action="append", choices=MODULES)
    options = parser.parse_args()
    rows = [row(backend, options.rounds) for backend in options.backend or MODULES]
    print(f"Microseconds for the framework's own call, and what Vinea adds; {machine()}\n")
    print_table(["", *CALLS, "Mean", "add(x, 1)", *[f"vn.Array: {code}" for code in OPERATORS]], rows)


if __name__ == "__main__":
    main()
