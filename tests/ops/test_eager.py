"""Every op's samples on every backend, by kernel and by body."""

from functools import partial

import pytest

from tests.ops.runner import cases, check_eager, one_for_each_sample, op_names, run_all, storable
from tests.support.backends import activated
from vinea._core.dtypes import INTEGRAL, float32
from vinea._core.op import OPS
from vinea._core.registry import get_backend


def share(op, setting, sweeping):
    """Return the cases to run as they come, and those to run by body.

    Outside a sweep, each kernel gets every sample and every dtype, or half of them on JAX, which compiles
    each step. A body is only other ops, which have their own turn, so it gets less on the slow backends.
    """
    backend = "jax" if setting == "x32" else setting
    kernels, bypasses = get_backend(backend).kernels, get_backend(backend).bypasses
    has_both = not op.is_primitive and bool(kernels.of(op) or bypasses.of(op, float32))
    if sweeping or backend in ("numpy", "torch"):
        return cases(op, every=True), cases(op, every=sweeping) if has_both else []
    bodies = [case for case in one_for_each_sample(op) if storable(case, backend)]
    direct = [case for case in cases(op, every=backend != "jax") if kernels.candidates(op, case.computed_in)]
    if setting == "jax":
        return direct[::2], []
    if setting == "x32":
        direct, bodies = [case for case in direct if case.computed_in in INTEGRAL][:2], bodies[:1]
    return direct + [case for case in bodies if case not in direct], bodies if has_both else []


@pytest.mark.parametrize("name", op_names())
def test_samples(name, backend, request):
    for setting in ("jax", "x32") if backend == "jax" else (backend,):
        with activated(setting):
            direct, bodies = share(OPS[name], setting, request.config.getoption("sweep"))
            routes = [("", direct, {}), (", by body", bodies, {"by_body": True})]
            if backend in ("numpy", "torch", "paddle"):
                routes.append((", strided", direct, {"views": True}))
            run_all(
                (f"{case} on {setting}{label}", partial(check_eager, case, backend, **options))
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
