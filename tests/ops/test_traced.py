"""Every op's samples through export and each backend, and their inferred specs against the real ones."""

import contextlib
from functools import partial

import pytest

import vinea as vn
from tests.ops.runner import (
    as_function,
    cases,
    check_results,
    expected,
    one_for_each_sample,
    op_names,
    quiet,
    run_all,
    storable,
)
from tests.support.backends import BACKENDS
from vinea._core.nest import leaves
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea._core.routes import force_bodies


def export_dynamic(function, arrays):
    return vn.export(
        function, arrays, dynamic_shapes=[dict.fromkeys(range(x.ndim), vn.Dim.AUTO) for x in arrays]
    )


def check_lowered(case, backend, *, by_body=False):
    function, arrays = as_function(case)
    with force_bodies() if by_body else contextlib.nullcontext():
        if case.sample.error:
            with pytest.raises(case.sample.error):
                vn.export(function, arrays).to(backend)(*arrays)
            return
        run = vn.export(function, arrays).to(backend)
    check_results(case, run(*arrays), backend)


def check_inferred(case):
    function, arrays = as_function(case)
    specs = leaves(vn.infer(function, *[vn.Spec(x.shape, x.dtype) for x in arrays]))
    for spec, real in zip(specs, expected(case), strict=True):
        assert (str(spec.dtype), spec.ndim) == (real.dtype.name, real.ndim)
        for size, real_size in zip(spec.shape, real.shape, strict=True):
            low, high = (size, size) if isinstance(size, int) else size.bounds
            assert low <= real_size <= high


def check_symbolic(case, path):
    """With every axis free, the op survives a file, and matches its eager self at other sizes."""
    function, arrays = as_function(case)
    export_dynamic(function, arrays).save(path)
    program = vn.load(path)
    check_results(case, program.to("numpy")(*arrays), "numpy")
    check_results(case, program.decompose().to("numpy", optimize=False)(*arrays), "numpy")
    with quiet():
        report = vn.verify(function, program, ["numpy"])
    assert all(row.ok for row in report.rows), report


def turns():
    """Every op is lowered on NumPy. Outside a sweep the other backends take turns, two to an op."""
    for number, name in enumerate(op_names()):
        for place, backend in enumerate(BACKENDS):
            waits = backend != "numpy" and (number + place) % 2
            yield pytest.param(backend, name, marks=[pytest.mark.sweep] if waits else [])


@pytest.mark.parametrize(("backend", "name"), list(turns()), indirect=["backend"])
def test_lowered(name, backend, request):
    op = OPS[name]
    sweeping = request.config.getoption("sweep")
    has_kernel = bool(get_backend(backend).kernels.of(op))
    # Without a kernel the op lowers to others, which have their own turn in each dtype.
    chosen = (
        cases(op, every=False) if sweeping or (has_kernel and backend == "numpy") else one_for_each_sample(op)
    )
    # Compiling is slow, so those backends take the first sample unless sweeping.
    if backend in ("jax", "tensorflow") and not sweeping:
        chosen = chosen[:1]
    checks = []
    for case in [case for case in chosen if storable(case, backend)]:
        checks.append((str(case), partial(check_lowered, case, backend)))
        if not op.is_primitive and (sweeping or (backend == "numpy" and has_kernel)):
            checks.append((f"{case}, by body", partial(check_lowered, case, backend, by_body=True)))
    run_all(checks)


@pytest.mark.parametrize("name", op_names())
def test_inferred_specs(name):
    run_all(
        [
            (str(case), partial(check_inferred, case))
            for case in cases(OPS[name], every=False)
            if not case.sample.error
        ]
    )


@pytest.mark.parametrize("name", op_names())
def test_symbolic_sizes(name, tmp_path, request):
    valid = [case for case in one_for_each_sample(OPS[name]) if not case.sample.error]
    chosen = valid[: 3 if request.config.getoption("sweep") else 1]
    run_all([(str(case), partial(check_symbolic, case, tmp_path / "op.vinea")) for case in chosen])
