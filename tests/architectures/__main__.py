"""`python -m tests.architectures`: tries each architecture on every backend, and prints a line for each."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import transformers

import vinea as vn
from tests.architectures import trial
from tests.architectures.catalogue import ARCHITECTURES
from tests.support.backends import BACKENDS, compile_quickly

LEAST_SHARE = 0.95


def outcome(architecture, backends, folder):
    """Return the verdict on one architecture, and the figures or the error behind it."""
    model = trial.model_of(architecture)
    cases = trial.cases_of(architecture, model)
    path = folder and folder / f"{architecture.kind}.vinea"
    is_saved = path and path.exists()
    try:
        program = vn.load(path) if is_saved else trial.export(architecture, model)
    except vn.VineaError as error:
        return "refused" if trial.torch_captures(architecture, model) else "not captured", str(error)
    if path and not is_saved:
        program.save(path)
    found = {name: trial.largest_difference(program.to(name), cases) for name in backends}
    verdict = "agrees" if all(difference <= trial.TOLERANCE for difference in found.values()) else "DIFFERS"
    return verdict, "  ".join(f"{name} {difference:.1e}" for name, difference in found.items())


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.architectures", description=__doc__)
    parser.add_argument("kinds", nargs="*", help="model types; by default all")
    parser.add_argument("--on", action="append", choices=BACKENDS, help="a backend; by default all")
    parser.add_argument(
        "--programs", type=Path, help="a folder to keep the programs in, and to reuse them from"
    )
    parser.add_argument("--quick-xla", action="store_true", help="compile without optimising")
    options = parser.parse_args()
    if unknown := [kind for kind in options.kinds if kind not in ARCHITECTURES]:
        parser.error(f"there is no {unknown[0]!r}; the types are {', '.join(ARCHITECTURES)}")
    if options.programs:
        options.programs.mkdir(parents=True, exist_ok=True)
    if options.quick_xla:
        compile_quickly()
    transformers.logging.set_verbosity_error()
    counts = Counter()
    for kind in options.kinds or ARCHITECTURES:
        try:
            verdict, detail = outcome(ARCHITECTURES[kind], options.on or BACKENDS, options.programs)
        except Exception as error:
            verdict, detail = "FAILS", f"{type(error).__name__}: {error}"
        counts[verdict] += 1
        print(f"{kind:<30} {verdict:<12} {detail}", flush=True)
    captured = counts.total() - counts["not captured"]
    print(f"{counts['agrees']} agree, of {captured} that torch.export captures: {dict(counts)}")
    return counts["agrees"] >= LEAST_SHARE * captured and not counts["DIFFERS"] + counts["FAILS"]


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
