"""No result shares memory with an argument, and the passes know which kernels return new memory."""

import numpy as np
import pytest

import vinea as vn
from tests.ops.runner import as_function, one_for_each_sample, quiet, storable
from vinea._core.nest import leaves
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea._graph.buffers import _FRESH
from vinea._graph.passes.ownership import may_return_view

WRITABLE = pytest.mark.parametrize("backend", ["numpy", "torch", "paddle"], indirect=True)


def shares_memory(results, arguments):
    return any(np.shares_memory(vn.to_numpy(x), vn.to_numpy(y)) for x in leaves(results) for y in arguments)


@WRITABLE
@pytest.mark.parametrize("optimize", [True, False])
def test_ops_that_may_move_nothing_still_give_new_memory(backend, optimize):
    def function(x, rows):
        views = vn.swapaxes(x, 0, 1), vn.einsum("ij->ij", x), vn.einsum("ii->i", x[:, :1])
        return *views, vn.sum(x, axis=()), vn.max(x[0, 0]), vn.at(x)[rows].add(1.0)

    x, rows = np.array([[1, 2, 3]], "float32"), np.zeros(2, "int64")
    program = vn.export(function, (x, rows), dynamic_shapes=(None, {0: vn.Dim("count", min=0)}))
    given = vn.to_backend(x.copy(), backend)
    results = program.to(backend, optimize=optimize)(given, rows[:0])
    assert not shares_memory(results, [given])
    for found, wanted in zip(vn.to_numpy(results), (x.T, x, [1], x, 1, x), strict=True):
        np.testing.assert_array_equal(found, wanted)


@WRITABLE
@pytest.mark.sweep
def test_every_kernel_that_returns_a_view_is_known_to(backend):
    kernels = get_backend(backend).kernels
    for case in [case for op in OPS.values() if kernels.of(op) for case in one_for_each_sample(op)]:
        if case.sample.error or not storable(case, backend):
            continue
        function, arrays = as_function(case)
        given = [vn.to_backend(x.copy(), backend) for x in arrays]
        with quiet():
            if not given or not shares_memory(function(*given), given):
                continue
        assert case.op.name not in _FRESH, case
        assert all(map(may_return_view, vn.export(function, arrays)._contents.graph.nodes)), case
