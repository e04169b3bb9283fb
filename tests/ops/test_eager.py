"""Every op's samples on every backend, by kernel and by body."""

from functools import partial

import pytest

from tests.ops.runner import cases, check_eager, one_for_each_sample, op_names, run_all, storable
from vinea._core.op import OPS
from vinea._core.registry import get_backend


@pytest.mark.parametrize("name", op_names())
def test_samples(name, any_backend, request):
    op, backend = OPS[name], any_backend
    # JAX compiles every new shape and dtype, so it takes a share unless sweeping.
    every = backend != "jax" or request.config.getoption("sweep")
    # A body is only the primitives, which have their own turn in each dtype.
    by_dtype = every or op.is_primitive or get_backend(backend).kernels.of(op)
    checks = []
    for case in cases(op, every=every) if by_dtype else one_for_each_sample(op):
        if not storable(case, backend):
            continue
        checks.append((str(case), partial(check_eager, case, backend)))
        if backend in ("numpy", "torch", "paddle"):
            checks.append((f"{case}, strided", partial(check_eager, case, backend, views=True)))
        if not op.is_primitive and (get_backend(backend).kernels.of(op) or backend == "numpy"):
            checks.append((f"{case}, by body", partial(check_eager, case, backend, by_body=True)))
    run_all(checks)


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
