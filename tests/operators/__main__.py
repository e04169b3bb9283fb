"""Exports PyTorch's own operator samples, and compares each backend with eager PyTorch."""

import argparse
import json
import pickle
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from tests.operators.trials import VERDICTS, Choice, Outcome, run
from tests.support.backends import BACKENDS, SETTINGS, compile_quickly

#: The share of the operators that must match on each backend.
TARGET = 0.95


def parse(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.operators", description=__doc__)
    parser.add_argument("names", nargs="*", help="operators, as in linalg.det or 'special.*'; by default all")
    parser.add_argument("--on", nargs="+", choices=SETTINGS, default=BACKENDS)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--count", type=int, default=3, help="how many samples of each operator")
    parser.add_argument("--seed", type=int, help="draw the samples at random, and not from the start")
    parser.add_argument("--free", action="store_true", help="leave the longest axes free, and try two sizes")
    parser.add_argument("--every", type=int, default=1, help="take only every so many operators")
    parser.add_argument("--keep", type=Path, help="a folder for programs and outcomes, to resume from")
    parser.add_argument("--again", choices=["failed", "all"], help="what to export again despite that folder")
    options = parser.parse_args(arguments)
    options.choice = Choice(options.dtype, options.count, options.seed, options.free)
    return options


def selected(options, folder):
    """Return the names of the chosen operators."""
    index = folder / "index.json"
    if not index.exists():
        from tests.operators import samples

        index.write_text(json.dumps(list(samples.operators(options.dtype))))
    names = json.loads(index.read_text())
    names = [name for name in names if any(fnmatchcase(name, item) for item in options.names or ["*"])]
    return names[:: options.every]


def trials_of(name, options, folder):
    path = folder / name / "trials.pickle"
    if not path.exists():
        from tests.operators import samples

        trials = samples.trials(name, options.choice)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(trials))
    return pickle.loads(path.read_bytes())


def outcome_of(name, setting, options, folder):
    """Return the worst outcome of an operator's samples, or None if it has none that count."""
    path = folder / name / f"{setting}.json"
    if not path.exists():
        outcomes = []
        for trial in trials_of(name, options, folder):
            verdict, detail = run(trial, setting)
            outcomes.append(Outcome(verdict, f"sample {trial.number}: {detail}"))
        path.write_text(
            json.dumps(max(outcomes, key=lambda item: VERDICTS.index(item.verdict), default=None))
        )
    kept = json.loads(path.read_text())
    return kept and Outcome(*kept)


def forget(name, options, folder):
    kept = [json.loads(path.read_text()) for path in (folder / name).glob("*.json")]
    if options.again == "all" or any(item and item[0] != "matches" for item in kept):
        for path in (folder / name).glob("*"):
            path.unlink()


def sweep(options, folder):
    """Print each operator that does not match and each backend's counts. Return whether all is well."""
    folder = folder / "-".join(map(str, options.choice))
    folder.mkdir(parents=True, exist_ok=True)
    names = selected(options, folder)
    for name in names if options.again else []:
        forget(name, options, folder)
    is_well = True
    for setting in options.on:
        counts = Counter()
        for name in names:
            if outcome := outcome_of(name, setting, options, folder):
                counts[outcome.verdict] += 1
                if outcome.verdict != "matches":
                    print(f"{setting}: {name} {outcome.verdict}: {outcome.detail}", flush=True)
        share = counts["matches"] / max(counts.total(), 1)
        tally = ", ".join(f"{verdict} {counts[verdict]}" for verdict in VERDICTS)
        print(f"{setting}: {share:.1%} of {counts.total()} operators: {tally}", flush=True)
        is_well &= share >= TARGET and not counts["differs"] and not counts["crashes"]
    return is_well


if __name__ == "__main__":
    options = parse()
    if {"jax", "x32", "tensorflow"} & set(options.on):
        compile_quickly()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if sweep(options, options.keep or Path(scratch)) else 1)
