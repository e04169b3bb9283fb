"""Every kernel can be copied out of Vinea, and every op gives the right answer as written source."""

import ast
from functools import partial

import pytest

import vinea as vn
from tests.ops.runner import as_function, check_results, one_for_each_sample, op_names, run_all, storable
from tests.writing.written import swept_but, written
from vinea._backends.numpy import backend as numpy_backend
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea._program.writing.source.calls import Calls
from vinea._program.writing.source.parsing import imports_of

# Writing has a cost for each program, so one holds the samples of this many ops.
TOGETHER = 25


def test_every_kernel_can_be_written(backend):
    """If this fails for a new kernel, see "Writing source" in docs/architecture.md."""
    framework = get_backend(backend)
    calls = Calls(framework, is_compiled=framework.compiles)
    kernels = [
        (op, kernel) for op in OPS.values() for kernel in framework.kernels.of(op) if not kernel.origin
    ]
    run_all([(op.name, partial(calls.of, op, kernel.function)) for op, kernel in kernels])
    text = calls.library.text("")
    assert not [item for node in ast.walk(ast.parse(text)) for item in imports_of(node) if item.is_own]
    # Each definition comes after those that it needs.
    exec(text, {"__name__": "ops"})


def test_a_kernel_that_needs_vinea_is_refused_by_name(tmp_path):
    table, op = numpy_backend.BACKEND.kernels, OPS["copy"]
    program = vn.export(lambda x: x, (vn.Spec((2,), "float32"),))
    kept = table.declared(op)
    table.replace(op, [])
    try:
        table.register(op.entry)(vn.to_numpy)
        with pytest.raises(vn.UnsupportedError, match="copy cannot be written as source for numpy: it uses"):
            program.write(tmp_path / "model", format="source", backend="numpy")
    finally:
        table.replace(op, kept)
    assert list(tmp_path.iterdir()) == []


def first_samples(backend):
    for name in op_names():
        valid = [case for case in one_for_each_sample(OPS[name]) if not case.sample.error]
        yield from [case for case in valid if storable(case, backend)][:1]


def check_together(cases, backend, folder):
    functions, arrays = zip(*map(as_function, cases), strict=True)
    program = vn.export(lambda *given: [f(*own) for f, own in zip(functions, given, strict=True)], arrays)
    results = written(program, backend, folder)(*arrays)
    pairs = zip(cases, results, strict=True)
    run_all([(str(case), partial(check_results, case, result, backend)) for case, result in pairs])


@swept_but("numpy")
def test_the_first_sample_of_each_op(any_backend, tmp_path):
    cases = list(first_samples(any_backend))
    groups = [cases[start : start + TOGETHER] for start in range(0, len(cases), TOGETHER)]
    run_all(
        [
            (f"from {group[0]}", partial(check_together, group, any_backend, tmp_path / str(number)))
            for number, group in enumerate(groups)
        ]
    )
    print(f"{any_backend}: {len(cases)} of {len(op_names())} ops")
