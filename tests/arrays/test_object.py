"""`vn.Array` as a Python object: pytrees, pickles, copies and formats."""

import copy
import doctest
import pickle
from pathlib import Path

import numpy as np
import pytest

import vinea as vn
from tests.support.layouts import values
from tests.support.processes import run_python
from vinea._core.registry import get_backend


def test_pickles_and_copies_keep_backend_dtype_and_values(backend):
    for dtype in get_backend(backend).dtypes:
        wanted = values(dtype.name)
        x = vn.asarray(wanted, backend=backend)
        for result in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy({"x": x})["x"]):
            assert (type(result), result.backend, result.dtype) == (vn.Array, backend, dtype)
            np.testing.assert_array_equal(vn.to_numpy(result), wanted, strict=True)
            assert result is not x


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_copy_of_a_view_is_current_and_on_its_own(protocol):
    x = vn.zeros((2, 2))
    row, corner = x[1], x[1, 1, ...]
    x[1] = 5
    for result in (pickle.loads(pickle.dumps(row, protocol)), copy.copy(row), copy.deepcopy(row)):
        result[0] = 7
        assert (result.tolist(), x.tolist()) == ([7, 5], [[0, 0], [5, 5]])
    assert pickle.loads(pickle.dumps(corner, protocol)).tolist() == 5


def test_a_pickle_is_not_narrowed_silently():
    import jax

    with jax.enable_x64(True):
        data = pickle.dumps(vn.asarray(np.ones(2), backend="jax"))
    with jax.enable_x64(False), pytest.raises(vn.DTypeError, match="JAX_ENABLE_X64"):
        pickle.loads(data)


def test_a_traced_array_is_copied_and_printed_but_not_pickled():
    def run(x):
        assert "<traced>" in f"{x.sum()}"
        for read in (pickle.dumps, lambda x: f"{x.sum():.1f}", np.asarray):
            with pytest.raises(vn.TracingError):
                read(x)
        return copy.deepcopy(x)

    assert vn.export(run, (np.ones(2),)).to("numpy")(np.arange(2.0)).tolist() == [0, 1]


def test_formats_and_python_protocols(backend):
    x = vn.asarray([0.1, 2.5], backend=backend)
    assert f"{x[0]} {x[1]:.3f} {x.argmax():03d} {x[1] > 0}" == "0.1 2.500 001 True"
    assert f"{x}" == repr(x) == f"Array([0.1, 2.5], dtype=float32, backend={backend!r})"
    assert f"{x.astype('bfloat16')[1]:.1e}" == "2.5e+00"
    assert (round(x[1]), 2.5 in x[None], 3 in x) == (2, True, False)
    with pytest.raises(TypeError, match="one number"):
        f"{x:.2f}"
    with pytest.raises(ValueError, match="copy=False"):
        np.asarray(x, dtype="float64", copy=False)


def test_an_array_is_a_pytree_for_each_framework():
    import jax
    import tensorflow as tf
    import torch
    from torch.utils import _pytree

    def loss(x):
        return vn.sum(x * x).native

    for name, tree_map in [
        ("jax", jax.tree.map),
        ("torch", _pytree.tree_map),
        ("tensorflow", tf.nest.map_structure),
    ]:
        result = tree_map(lambda leaf: leaf + leaf, {"x": vn.asarray([1.0, 2.0], backend=name)})["x"]
        assert (result.backend, result.tolist()) == (name, [2, 4])
    for name, grad in [("jax", jax.grad), ("torch", torch.func.grad)]:
        assert grad(loss)(vn.asarray([1.0, 2.0], backend=name)).tolist() == [2, 4]
    for name, compiler in [("jax", jax.jit), ("tensorflow", tf.function)]:
        result = compiler(lambda x: x[::-1].cumsum())(vn.asarray([1.0, 2.0]))
        assert (result.backend, result.tolist()) == (name, [2, 3])
    assert jax.tree_util.keystr(jax.tree.leaves_with_path(vn.ones(1))[0][0]) == ".native"


@pytest.mark.parametrize(
    "imports",
    [
        "import jax, vinea as vn, torch",
        pytest.param("import torch, vinea as vn, jax", marks=pytest.mark.sweep),
    ],
)
def test_an_array_is_a_pytree_before_any_op_whatever_the_order_of_imports(imports):
    run_python(
        f"""
        {imports}
        import importlib.machinery, sys
        x = vn.ones(2)
        assert jax.tree.leaves(x)[0] is torch.utils._pytree.tree_leaves(x)[0] is x.native
        assert not {{"vinea._backends.jax", "vinea._backends.torch"}} & set(sys.modules)
        for module in (jax, torch):
            assert type(module.__loader__) is type(module.__spec__.loader) is importlib.machinery.SourceFileLoader
        """
    )


def test_the_manuals_examples_run():
    result = doctest.testfile(str(Path(__file__).parents[2] / "docs" / "arrays.md"), module_relative=False)
    assert result.attempted and not result.failed
