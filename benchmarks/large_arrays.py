"""Times everyday ops on a million float32 elements, over the framework's own call."""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from calls import MODULES
from timing import machine, print_table, seconds

import vinea as vn

#: Vinea's call, and then each framework's that is spelled otherwise. None stands for one that it lacks.
CALLS: dict[str, dict[str, str | None]] = {
    "xp.add(x, y)": {},
    "xp.multiply(x, 2.0)": {"paddle": "x * 2.0"},
    "xp.divide(x, y)": {},
    "xp.pow(x, 2.0)": {"numpy": "x ** 2.0"},
    "xp.maximum(x, y)": {},
    "xp.less(x, y)": {"paddle": "x < y"},
    "xp.where(mask, x, y)": {},
    "xp.clip(x, 0.6, 0.9)": {"tensorflow": "xp.clip_by_value(x, 0.6, 0.9)"},
    "xp.abs(x)": {},
    "xp.exp(x)": {},
    "xp.log(x)": {"tensorflow": "xp.math.log(x)"},
    "xp.sqrt(x)": {},
    "xp.tanh(x)": {},
    "xp.astype(x, 'int32')": {
        "numpy": "x.astype('int32')",
        "torch": "x.int()",
        "tensorflow": "xp.cast(x, 'int32')",
        "paddle": "x.astype('int32')",
    },
    "xp.sum(x)": {"tensorflow": "xp.reduce_sum(x)"},
    "xp.sum(x, axis=0)": {"tensorflow": "xp.reduce_sum(x, 0)"},
    "xp.mean(x, axis=1)": {"tensorflow": "xp.reduce_mean(x, 1)"},
    "xp.var(x)": {"tensorflow": "xp.math.reduce_variance(x)"},
    "xp.max(x)": {"tensorflow": "xp.reduce_max(x)"},
    "xp.argmax(x, axis=1)": {},
    "xp.cumulative_sum(x, axis=1)": dict.fromkeys(MODULES, "xp.cumsum(x, 1)"),
    "xp.sort(x, axis=1)": {"torch": "xp.sort(x, 1).values"},
    "xp.concat([x, y], axis=0)": {"numpy": "xp.concatenate([x, y])"},
    "xp.take(x, rows, axis=0)": {
        "torch": "x.index_select(0, rows)",
        "tensorflow": "xp.gather(x, rows)",
        "paddle": "xp.index_select(x, rows)",
    },
    "xp.matmul(x, y)": {},
    "xp.nn.relu(x)": {"numpy": "xp.maximum(x, 0)", "jax": "jax.nn.relu(x)"}
    | dict.fromkeys(("torch", "paddle"), "xp.nn.functional.relu(x)"),
    "xp.nn.softmax(x, -1)": {"numpy": None, "jax": "jax.nn.softmax(x)"}
    | dict.fromkeys(("torch", "paddle"), "xp.nn.functional.softmax(x, -1)"),
}


def finished(code: str, scope: dict[str, Any]) -> Callable[[], object]:
    """Return a function that evaluates `code` and waits for the result."""
    compiled = compile(code, "<call>", "eval")
    return lambda: getattr(eval(compiled, scope), "block_until_ready", bool)()


def column(backend: str, rounds: int, clock: Callable[[], float]) -> list[str]:
    generator = np.random.default_rng(0)
    x, y = generator.uniform(0.5, 1, (2, 1000, 1000)).astype("float32")
    arrays = {"x": x, "y": y, "mask": x < y, "rows": generator.permutation(1000).astype("int32")}
    scope = {**vn.to_backend(arrays, backend), backend: importlib.import_module(backend)}
    ratios = []
    for code, spellings in CALLS.items():
        native = spellings.get(backend, code)
        if native is None:
            ratios.append("")
            continue
        calls = (
            finished(native, {**scope, "xp": importlib.import_module(MODULES[backend])}),
            finished(code, {**scope, "xp": vn}),
        )
        pairs = [[seconds(call, clock) for call in calls] for _ in range(rounds + 1)]
        ratios.append(f"{statistics.median(ours / theirs for theirs, ours in pairs[1:]):.2f}")
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--backend", action="append", choices=MODULES)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    backends = options.backend or list(MODULES)
    clock = time.process_time if options.cpu_time else time.perf_counter
    columns = [column(backend, options.rounds, clock) for backend in backends]
    print(f"Time over the framework's own call, on 1000 by 1000 float32; {machine()}\n")
    names = [f"`{code.removeprefix('xp.')}`" for code in CALLS]
    print_table(["", *backends], list(zip(names, *columns, strict=True)))


if __name__ == "__main__":
    main()
