"""Runs every op's samples through workers with old and new frameworks, and writes the table in docs/testing.md.

    python -m tests.matrix                       # every row
    python -m tests.matrix numpy-old jax-old     # these rows; the others stay as they are
    python -m tests.matrix --full                # every sample in every dtype and way
    python -m tests.matrix jax-old --ops add,sum # only these ops, leaving the table alone

Results are compared with the ops' independent references, as in tests/ops. The PyTorch rows also run
the importer's tests inside their environments.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import vinea as vn
from tests.ops.runner import cases, check_results, dtypes_used, one_for_each_sample, op_names
from vinea._ops import OPS
from vinea.testing import Worker, WorkerError
from vinea.testing._environments import NEEDED, cache_folder

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "testing.md"
HEAD = "| Row | Framework | NumPy | Python | Calls | Result |\n|---|---|---|---|---|---|\n"
ROWS = {
    "numpy-old": "numpy==1.26.4",
    "torch-old": "conda pytorch-cpu=2.8 python=3.11",
    "jax-old": "jax==0.4.38 numpy==1.26.4",
    "tensorflow-old": "tensorflow==2.18.*",
    "paddle-old": "paddlepaddle==3.0.0 setuptools",
    "numpy-new": "numpy python==3.12",
    "torch-new": "conda pytorch-cpu python=3.13",
    "jax-new": "jax python==3.12",
    "tensorflow-new": "tensorflow python==3.12",
    "paddle-new": "paddlepaddle setuptools python==3.12",
}
# Most of a JAX row's time would go to LLVM's optimiser. XLA's own passes still run.
_FOR_JAX = {"JAX_ENABLE_X64": "1", "XLA_FLAGS": "--xla_backend_optimization_level=0"}
# What JAX has compiled is kept until its process ends.
_OPS_PER_PROCESS = 100
_WITHOUT_OTHER_FRAMEWORKS = "not (jax or tensorflow or paddle or x32)"


def worker_for(row):
    name, variables = ROWS[row], _FOR_JAX if row.startswith("jax") else {}
    if not name.startswith("conda "):
        return Worker(name, env=variables)
    # PyPI's PyTorch for Linux is a CUDA build of several gigabytes.
    folder = cache_folder() / row
    if not folder.exists():
        if shutil.which("micromamba") is None:
            raise vn.BackendError("this row needs micromamba")
        packages = [*name.split()[1:], *NEEDED]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages], check=True
        )
    return Worker(folder, "torch")


def calls_of(op, backend, stored, full):
    """Return each case with a way: every sample and every dtype, and if `full`, every sample in every dtype."""
    chosen, once = cases(op, every=full), one_for_each_sample(op)
    others = chosen if full else once[:1]
    ways = {
        "native": chosen,
        "bodies": [] if op.is_primitive else others,
        "strided": [] if backend in ("jax", "tensorflow") else others,
        "traced": once if full else others,
    }
    usable = {case for case in chosen if {vn.DType[name] for name in dtypes_used(case)} <= stored}
    return [(case, way) for way, found in ways.items() for case in found if case in usable]


def check_case(worker, case, way):
    """Return False if the dtype is refused, as the worker's support query says that it will be."""
    args, kwargs = case.draw()
    outcome = worker._request(
        "run", worker._prepare(case.op.entry), {"args": args, "kwargs": kwargs}, way, True
    )
    raised = {*outcome.get("error", {}).get("bases", ())}
    if case.sample.error:
        assert {case.sample.error.__name__, "VineaError"} <= raised, outcome
    elif {"DTypeError", "UnsupportedError"} & raised:
        assert case.dtype not in worker.query(vn.function_supported_dtypes, case.op.entry), outcome
        return False
    else:
        assert "values" in outcome, outcome.get("error", {}).get("message", outcome)
        check_results(case, list(outcome["values"].values()), "numpy")
    return True


def run_ops(worker, names, full=False):
    """Return the count of calls, a line for each that failed, and the cases whose dtype is refused."""
    count, failures, refused, stored = 0, [], [], worker._facts["stored"].keys()
    for number, name in enumerate(names, 1):
        for case, way in calls_of(OPS[name], worker.backend, stored, full):
            count += 1
            try:
                if not check_case(worker, case, way):
                    refused.append(case)
            except (AssertionError, WorkerError) as error:
                failures.append(f"{case}, {way}: {' '.join(str(error).split())[:400]}")
                print(failures[-1], flush=True)
        if number % _OPS_PER_PROCESS == 0:
            print(f"{number} of {len(names)} ops done", flush=True)
            worker.close()
    return count, failures, refused


def run_importer_tests(row):
    """Run the PyTorch importer's tests in a row's environment. Return whether they passed, and their counts."""
    python = cache_folder() / row / "bin" / "python"
    lines = (ROOT / "requirements-dev.txt").read_text().splitlines()
    pins = [line for line in lines if line.partition("==")[0] in ("pytest", "transformers")]
    subprocess.run([python, "-m", "pip", "install", "-q", *pins], check=True)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        options = ["-q", "-p", "no:cacheprovider", f"--junitxml={report}", "-k", _WITHOUT_OTHER_FRAMEWORKS]
        command = [python, "-m", "pytest", *options, *sorted(ROOT.glob("tests/importers/test_torch_*.py"))]
        code = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(ROOT / "src")}
        ).returncode
        if code not in (0, 1):
            return False, f"the importer's tests end with the status {code}"
        counts = ElementTree.parse(report).find("testsuite").attrib
    failed, skipped = int(counts["failures"]) + int(counts["errors"]), int(counts["skipped"])
    others = [f"{count} {word}" for count, word in ((failed, "fail"), (skipped, "skipped")) if count]
    return code == 0, ", ".join([f"{int(counts['tests']) - failed - skipped} importer tests pass", *others])


def write_row(row, line):
    before, _, rest = PAGE.read_text().partition(HEAD)
    table = list(itertools.takewhile(str.strip, rest.splitlines(keepends=True)))
    lines = {item.split("`")[1]: item for item in table} | {row: f"{line}\n"}
    after = rest.removeprefix("".join(table))
    PAGE.write_text(before + HEAD + "".join(lines[name] for name in ROWS if name in lines) + after)


def main(rows, full, only):
    if unknown := [row for row in rows if row not in ROWS]:
        sys.exit(f"there is no row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    passed, names = True, only.split(",") if only else op_names()
    for row in rows:
        print(f"{row}: {ROWS[row]}", flush=True)
        try:
            with worker_for(row) as worker:
                count, failures, refused = run_ops(worker, names, full)
            imports, summary = run_importer_tests(row) if row.startswith("torch") and not only else (True, "")
        except (vn.BackendError, subprocess.CalledProcessError) as error:
            print(error, flush=True)
            passed = False
            continue
        failed = sorted({failure.split()[0] for failure in failures})
        result = (
            f"{len(failures)} calls fail, in {', '.join(failed)}" if failed else f"all {len(names)} ops pass"
        )
        if refused:
            kinds, ops = sorted({str(case.dtype) for case in refused}), {case.op.name for case in refused}
            result += f"; {' and '.join(kinds)} are refused in {', '.join(sorted(ops))}"
        if summary:
            result += f"; {summary}"
        facts = worker._facts
        cells = [
            f"`{row}`",
            f"{worker.backend} {worker.version}",
            facts["numpy"],
            facts["python"],
            f"{count:,}{' (full)' * full}",
            result,
        ]
        print(line := f"| {' | '.join(cells)} |", flush=True)
        if not only:
            write_row(row, line)
        passed = passed and imports and not failures
    return 0 if passed else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--ops")
    options = parser.parse_args()
    sys.exit(main(options.rows or list(ROWS), options.full, options.ops))
