"""Every op's samples on every backend, by kernel and by body."""

from functools import partial

import pytest

import vinea as vn
from tests.ops.runner import cases, check_eager, one_for_each_sample, op_names, run_all, storable
from tests.support.backends import activated
from vinea._core.op import OPS
from vinea._core.registry import get_backend


def share_of_jax(op):
    """Return the cases to run as they come, and those to run by body. JAX compiles each shape and dtype."""
    framework = get_backend("jax")
    if op.is_primitive:
        return cases(op, every=False), []
    direct = [case for case in cases(op, every=False) if framework.kernels.candidates(op, case.computed_in)]
    # A body is only the primitives, which have their own turn in each dtype and with the switch on.
    bodies = one_for_each_sample(op)
    if framework.narrow(vn.int64) is vn.int64:
        with activated("x32"):
            bodies = [case for case in bodies if not storable(case, "jax")]
    return direct + [case for case in bodies if case not in direct], [
        case for case in bodies if case in direct
    ]


@pytest.mark.parametrize("name", op_names())
def test_samples(name, any_backend, request):
    op, backend = OPS[name], any_backend
    if backend == "jax" and not request.config.getoption("sweep"):
        direct, bodies = share_of_jax(op)
    else:
        direct = cases(op, every=True)
        bodies = direct if not op.is_primitive and get_backend(backend).kernels.of(op) else []
    routes = [("", direct, {}), (", by body", bodies, {"by_body": True})]
    if backend in ("numpy", "torch", "paddle"):
        routes.append((", strided", direct, {"views": True}))
    run_all(
        (f"{case}{label}", partial(check_eager, case, backend, **options))
        for label, chosen, options in routes
        for case in chosen
        if storable(case, backend)
    )


def test_every_primitive_has_kernels_for_its_dtypes(backend):
    framework = get_backend(backend)
    missing = [
        f"{op.name} for {dtype}"
        for op in OPS.values()
        if op.is_primitive
        for dtype in op.dtypes & framework.dtypes
        if not framework.kernels.candidates(op, dtype)
    ]
    assert not missing
