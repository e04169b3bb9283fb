import asyncio
import inspect
import itertools
import threading

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import BACKENDS
from tests.support.processes import run_python
from vinea._core.op import OPS
from vinea._core.registry import get_backend

VALUES = np.array([[1, 2], [3, 4]], "float32")


def test_import_loads_no_framework():
    printed = run_python(
        """
        import sys
        import vinea as vn
        vn.sum(vn.ones(3))
        print({"torch", "jax", "tensorflow", "paddle", "transformers", "scipy", "rich", "typer"} & set(sys.modules))
        """
    )
    assert printed.strip() == "set()"


def test_a_missing_framework_gives_the_install_command():
    printed = run_python(
        """
        import sys
        sys.modules["paddle"] = None
        import vinea as vn
        try:
            vn.zeros(1).to_device("cpu"), vn.namespace("paddle")
        except vn.BackendError as error:
            print(error)
        """
    )
    assert "pip install paddlepaddle" in printed
    with pytest.raises(vn.BackendError, match="use one of numpy, torch"):
        vn.namespace("pytorch")


def test_results_are_of_the_arguments_kind(backend):
    native = vn.to_backend(VALUES, backend)
    assert type(vn.sum(native)) is type(native)
    assert type(vn.add(VALUES, native)) is type(native)
    wrapped = vn.sum(vn.asarray(native), axis=0)
    assert (type(wrapped), wrapped.backend, wrapped.tolist()) == (vn.Array, backend, [4, 6])
    with vn.use_backend("numpy" if backend == "torch" else "torch"):
        assert type(vn.exp(native)) is type(native)


@pytest.mark.parametrize(("first", "second"), list(itertools.combinations(BACKENDS[1:], 2)))
def test_two_frameworks_in_one_call_are_refused(first, second):
    with pytest.raises(vn.BackendError, match=f"both {first} and {second}.*to_backend"):
        vn.add(vn.to_backend(VALUES, first), vn.to_backend(VALUES, second))


def test_errors_are_the_same_on_every_backend(backend):
    x = vn.to_backend(VALUES, backend)
    with pytest.raises(vn.ShapeError) as caught:
        vn.matmul(x, np.ones((3, 2), "float32"))
    assert str(caught.value).startswith("matmul(float32[2, 2], float32[3, 2]): the shapes (2, 2) and (3, 2)")
    with pytest.raises(vn.DTypeError, match=r"bitwise_and\(float32\[2, 2\], 1\): float32 is not supported"):
        vn.bitwise_and(x, 1)
    with pytest.raises(vn.DTypeError, match=r"not list; convert it with vn\.asarray"):
        vn.add(x, [1, 2])
    with pytest.raises(vn.BackendError, match="no device 'gpu:99'"):
        vn.to_device(x, "gpu:99")


def test_entry_points_have_exact_signatures():
    assert list(inspect.signature(vn.sum).parameters) == ["x", "axis", "dtype", "keepdims", "out"]
    with pytest.raises(TypeError, match="positional"):
        vn.sum(VALUES, 0)


def test_out_is_rebound(backend):
    xp = vn.namespace(backend)
    memory = np.zeros((2, 2), "float64")
    whole = xp.asarray(memory)
    row = whole[1]
    assert vn.sum(xp.asarray(VALUES), axis=0, out=row) is row
    assert (whole.dtype, whole.tolist(), memory.any()) == (vn.float64, [[0, 0], [4, 6]], False)
    for out, error in [
        (xp.zeros(3), vn.ShapeError),
        (xp.zeros(2, dtype="float16"), vn.DTypeError),
        (xp.zeros(2, dtype="int64"), vn.DTypeError),
        (xp.zeros(2).native, vn.DTypeError),
    ]:
        with pytest.raises(error):
            vn.sum(xp.asarray(VALUES), axis=0, out=out)
        assert not vn.any(out)


def test_use_backend_is_local_to_a_thread_and_a_task():
    seen = []

    async def create(name):
        with vn.use_backend(name):
            await asyncio.sleep(0)
            return vn.zeros(1).backend

    async def both():
        return await asyncio.gather(create("torch"), create("jax"))

    with vn.use_backend("torch"):
        thread = threading.Thread(target=lambda: seen.append(vn.zeros(1).backend))
        thread.start()
        thread.join()
        assert vn.namespace("jax").arange(2).backend == "jax"
    assert seen == ["numpy"] == [vn.zeros(1).backend]
    assert asyncio.run(both()) == ["torch", "jax"]


def test_portable_creates_beside_its_arguments_and_leaves_them_alone(any_backend):
    @vn.portable
    def rearranged(parts, *, shift):
        x = parts["x"]
        y = vn.zeros((3, 2))
        y[1:] = x[::-1] + vn.asarray([10.0, 20.0])
        y[0][1] = shift
        y[[2, 2], 0] = vn.arange(2, dtype="float32")
        x[x > 2] = 0
        return y, x, shift

    native = vn.to_backend(VALUES, any_backend, copy=True)
    y, x, shift = rearranged({"x": native}, shift=5)
    assert type(y) is type(x) is type(native) and shift == 5
    assert vn.to_numpy(y).tolist() == [[0, 5], [13, 24], [1, 22]]
    assert vn.to_numpy(x).tolist() == [[1, 2], [0, 0]]
    assert vn.to_numpy(native).tolist() == VALUES.tolist()
    assert isinstance(rearranged({"x": vn.asarray(native)}, shift=0)[0], vn.Array)


def test_asarray_identity_and_copies():
    array = vn.asarray(VALUES)
    assert vn.asarray(array, copy=False) is array and array.native is VALUES
    assert not np.shares_memory(vn.asarray(array, copy=True).native, VALUES)
    with pytest.raises(ValueError, match="copy=False"):
        vn.asarray(array, dtype="int8", copy=False)
    with pytest.raises(vn.ShapeError, match="different lengths"):
        vn.asarray([[1], [2, 3]])
    with pytest.raises(vn.DTypeError, match="masked"):
        vn.sum(np.ma.masked_greater(VALUES, 2))
    assert vn.asarray([array[0], [5, 6]]).tolist() == [[1, 2], [5, 6]]
    assert vn.sum(VALUES.astype(">f4")).item() == 10


def test_all_four_function_types_occur():
    tables = [get_backend(name).kernels for name in BACKENDS]
    found = {table.function_type(op) for table in tables for op in OPS.values()}
    assert found == {"primary", "compositional", "mixed", "partial mixed"}
