"""Times everyday ops on a million float32 elements, over the framework's own call."""

import argparse
import importlib
import re
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from calls import MODULES
from timing import machine, print_table, seconds

import vinea as vn


def _layer(call: str, numpy: str | None = None) -> dict[str, str | None]:
    """Return the spellings of a neural-network function."""
    functional = f"xp.nn.functional.{call}"
    return {"numpy": numpy, "jax": f"jax.nn.{call}", "torch": functional, "paddle": functional}


#: Vinea's call, and then each framework's that is spelled otherwise. None stands for one that it lacks.
CALLS: dict[str, dict[str, str | None]] = {
    "xp.add(x, y)": {},
    "xp.multiply(x, 2.0)": {"paddle": "x * 2.0"},
    "xp.subtract(x, 2.0)": {"paddle": "x - 2.0"},
    "xp.divide(x, y)": {},
    "xp.divide(x, 3.0)": {"paddle": "x / 3.0"},
    "xp.pow(x, 2.0)": {"numpy": "x ** 2.0"},
    "xp.pow(x, 0.5)": {"numpy": "x ** 0.5"},
    "xp.maximum(x, y)": {},
    "xp.less(x, y)": {"paddle": "x < y"},
    "xp.where(mask, x, y)": {},
    "xp.clip(x, 0.6, 0.9)": {"tensorflow": "xp.clip_by_value(x, 0.6, 0.9)"},
    "xp.abs(x)": {},
    "xp.sign(x)": {},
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
    "xp.zeros_like(x)": {},
    "xp.sum(x)": {"tensorflow": "xp.reduce_sum(x)"},
    "xp.sum(x, axis=0)": {"tensorflow": "xp.reduce_sum(x, 0)"},
    "xp.prod(x, axis=1)": {"tensorflow": "xp.reduce_prod(x, 1)"},
    "xp.mean(x)": {"tensorflow": "xp.reduce_mean(x)"},
    "xp.mean(x, axis=1)": {"tensorflow": "xp.reduce_mean(x, 1)"},
    "xp.var(x)": {"tensorflow": "xp.math.reduce_variance(x)"},
    "xp.std(x, axis=1)": {"tensorflow": "xp.math.reduce_std(x, 1)"},
    "xp.linalg.vector_norm(x)": {"tensorflow": "xp.norm(x)"},
    "xp.max(x)": {"tensorflow": "xp.reduce_max(x)"},
    "xp.min(x, axis=1)": {"tensorflow": "xp.reduce_min(x, 1)", "torch": "xp.amin(x, 1)"},
    "xp.argmax(x, axis=1)": {},
    "xp.cumulative_sum(x, axis=1)": dict.fromkeys(MODULES, "xp.cumsum(x, 1)"),
    "xp.sort(x, axis=1)": {"torch": "xp.sort(x, 1).values"},
    "xp.concat([x, y], axis=0)": {"numpy": "xp.concatenate([x, y])"},
    "xp.stack([x, y])": {},
    "xp.take(x, rows, axis=0)": {
        "torch": "x.index_select(0, rows)",
        "tensorflow": "xp.gather(x, rows)",
        "paddle": "xp.index_select(x, rows)",
    },
    "xp.matmul(x, y)": {},
    "xp.nn.relu(x)": _layer("relu(x)", numpy="xp.maximum(x, 0)"),
    "xp.nn.leaky_relu(x)": _layer("leaky_relu(x)"),
    "xp.nn.sigmoid(x)": _layer("sigmoid(x)"),
    "xp.nn.gelu(x)": _layer("gelu(x, approximate=False)") | {"torch": "xp.nn.functional.gelu(x)"},
    "xp.nn.softmax(x, -1)": _layer("softmax(x, -1)"),
    "xp.nn.log_softmax(x, -1)": _layer("log_softmax(x, -1)"),
    "xp.nn.layer_norm(x, (1000,))": _layer("layer_norm(x, (1000,))")
    | {"jax": "jax.nn.standardize(x)", "tensorflow": None},
}
_FEWEST_ROUNDS = 3


def finished(code: str, scope: dict[str, Any]) -> Callable[[], object]:
    """Return a function that evaluates `code` and waits for the result."""
    compiled = compile(code, "<call>", "eval")
    return lambda: getattr(eval(compiled, scope), "block_until_ready", bool)()


def ratio(
    theirs: Callable[[], object], ours: Callable[[], object], duration: float, clock: Callable[[], float]
) -> float:
    """Return the median ratio over as many rounds as fit in `duration`. In a round each goes first once."""
    theirs(), ours()
    ratios: list[float] = []
    end = time.perf_counter() + duration
    while len(ratios) < _FEWEST_ROUNDS or time.perf_counter() < end:
        first, second, third, fourth = [seconds(call, clock) for call in (theirs, ours, ours, theirs)]
        ratios.append((second + third) / (first + fourth))
    return statistics.median(ratios)


def column(backend: str, codes: list[str], duration: float, clock: Callable[[], float]) -> list[str]:
    generator = np.random.default_rng(0)
    x, y = generator.uniform(0.5, 1.5, (2, 1000, 1000)).astype("float32")
    arrays = {"x": x, "y": y, "mask": x < y, "rows": generator.permutation(1000).astype("int32")}
    scope = {**vn.to_backend(arrays, backend), backend: importlib.import_module(backend)}
    framework = importlib.import_module(MODULES[backend])

    def cell(code: str) -> str:
        native = CALLS[code].get(backend, code)
        if native is None:
            return ""
        calls = finished(native, {**scope, "xp": framework}), finished(code, {**scope, "xp": vn})
        return f"{ratio(*calls, duration, clock):.2f}"

    return [cell(code) for code in codes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each op on each backend")
    parser.add_argument("--backend", action="append", choices=MODULES)
    parser.add_argument("--only", default="", help="a regular expression for the calls to time")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    backends = options.backend or list(MODULES)
    codes = [code for code in CALLS if re.search(options.only, code)]
    clock = time.process_time if options.cpu_time else time.perf_counter
    columns = [column(backend, codes, options.seconds, clock) for backend in backends]
    print(f"Time over the framework's own call, on 1000 by 1000 float32; {machine()}\n")
    names = [f"`{code.removeprefix('xp.')}`" for code in codes]
    print_table(["", *backends], list(zip(names, *columns, strict=True)))


if __name__ == "__main__":
    main()
