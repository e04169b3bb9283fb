"""Moving arrays between frameworks and devices."""

import functools
import itertools

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import BACKENDS, activated
from tests.support.layouts import layouts, values
from vinea._core.registry import get_backend

PAIRS = list(itertools.permutations(BACKENDS, 2))
MUTABLE = {"numpy", "torch", "paddle"}


@pytest.fixture(autouse=True)
def _wide():
    with activated("jax"):
        yield


def sources(backend, dtype):
    """Yield each layout that the framework can hold, with its name and its values."""
    for name, array in layouts(dtype).items():
        if backend in ("numpy", "torch") or name in ("plain", "empty", "0-d"):
            yield name, vn.to_backend(array, backend), array
    array = values(dtype)
    x = vn.to_backend(array, backend)
    if backend == "torch":
        yield "expanded", x[0].expand(3, 4), array[[0, 0, 0]]
        if x.is_complex():
            yield "conjugate", x.conj(), array.conj()
            yield "negated", x.conj().imag, -array.imag
        if x.is_complex() or x.is_floating_point():
            yield "with a gradient", x.clone().requires_grad_() * 1, array
    if backend == "paddle":
        yield "transposed", x.T, array.T
        yield "stepped", x[1:, ::2], array[1:, ::2]
        yield "reversed", x[::-1], array[::-1]
        yield "offset", x.reshape([-1])[1:], array.ravel()[1:]
        if dtype.startswith(("float", "complex")):
            x = x.clone()
            x.stop_gradient = False
            yield "with a gradient", x, array
    if backend == "tensorflow":
        import tensorflow as tf

        yield "variable", tf.Variable(x), array
        yield "offset", x[1:], array[1:]


@functools.cache
def cached_sources(backend, dtype):
    return list(sources(backend, dtype))


def memory(x):
    try:
        return vn.to_backend(x, "numpy", copy=False)
    except vn.BackendError:
        return np.empty(0)


def shares(first, second):
    return np.shares_memory(memory(first), memory(second))


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_every_dtype_and_layout_arrives(source, target):
    for dtype in get_backend(source).dtypes & get_backend(target).dtypes:
        for name, x, wanted in cached_sources(source, dtype.name):
            for copy in (None, True, False):
                case = f"{dtype}, {name}, copy={copy}"
                try:
                    moved = vn.to_backend(x, target, copy=copy)
                except vn.BackendError as error:
                    assert copy is False and "copy=False" in str(error), case
                    continue
                assert get_backend(target).owns(moved), case
                np.testing.assert_array_equal(vn.to_numpy(moved), wanted, err_msg=case, strict=True)
                if copy is not None and wanted.size:
                    assert shares(x, moved) != copy, case
                # A bad buffer ends the process only when it is computed on.
                if dtype in (vn.float32, vn.complex128) and (target != "jax" or wanted.shape == (3, 4)):
                    np.testing.assert_array_equal(vn.to_numpy(vn.add(moved, moved)), 2 * wanted, err_msg=case)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_memory_is_shared_only_where_no_write_can_break_a_promise(source, target):
    x = vn.to_backend(values("float32", (64,)), source)
    moved = vn.to_backend(x, target)
    both_mutable, neither = {source, target} <= MUTABLE, not {source, target} & MUTABLE
    assert shares(x, moved) == (both_mutable or neither or target == "numpy")
    if target == "numpy":
        assert moved.flags.writeable == (source in MUTABLE)
    if target == "paddle" and source not in MUTABLE:
        with pytest.raises(vn.BackendError, match="writable"):
            vn.to_backend(x, target, copy=False)
    else:
        assert shares(x, vn.to_backend(x, target, copy=False))


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_a_result_outlives_its_source(source, target):
    moved = vn.to_backend(vn.to_backend(values("int32", (50_000,)), source, copy=True), target)
    overwriting = [np.full(50_000, -1, "int32") for _ in range(4)]
    np.testing.assert_array_equal(vn.to_numpy(moved), np.arange(len(overwriting[0])))


def test_shared_memory_survives_donation_and_assignment():
    import jax
    import tensorflow as tf

    x = vn.to_backend(values("float32", (64,)), "jax")
    moved = vn.to_backend(x, "tensorflow")
    tf.Variable(vn.to_backend(x, "tensorflow")).assign_add(tf.ones(64))
    assert jax.jit(lambda x: x + 1, donate_argnums=0)(x)[1] == 2
    np.testing.assert_array_equal(moved, np.arange(64))


def test_a_nest_keeps_its_structure_and_its_wrappers(backend):
    moved = vn.to_backend({"pair": (vn.ones(2), np.ones(2)), "rest": [None, "text", 1.5]}, backend)
    assert moved["pair"][0].backend == backend
    assert get_backend(backend).owns(moved["pair"][1])
    assert moved["rest"] == [None, "text", 1.5]


@pytest.mark.parametrize("source", ["numpy", "torch", "jax", "tensorflow"])
def test_a_dtype_that_the_target_lacks_is_refused(source):
    with pytest.raises(vn.DTypeError, match="paddle cannot store uint16"):
        vn.to_backend(vn.to_backend(values("uint16"), source), "paddle")


def test_devices(backend):
    xp = vn.namespace(backend)
    x = xp.ones(2, device="cpu")
    assert x.device == x.to_device("cpu").device == xp.asarray([1], device="cpu").device == "cpu"
    assert vn.to_device(x.native, "cpu") is x.native
    program = vn.export(lambda x: x + 1, (np.ones(2, "float32"),))
    for ask in (
        x.to_device,
        lambda device: xp.zeros(2, device=device),
        lambda device: xp.ones_like(x, device=device),
        lambda device: xp.asarray(x, device=device),
        lambda device: xp.asarray([1], device=device),
        lambda device: xp.from_dlpack(np.ones(2), device=device),
        lambda device: xp.astype(x, "int32", device=device),
        lambda device: program.to(backend, device=device),
    ):
        with pytest.raises(vn.BackendError, match=f"{backend} has no device 'gpu:99'.*it has cpu"):
            ask("gpu:99")
        with pytest.raises(vn.ArgumentError, match="not a device"):
            ask("cuda")


def test_out_takes_a_tuple_for_several_results(backend):
    xp = vn.namespace(backend)
    x, outs = xp.asarray([[1, 2], [3, 4]]), (xp.asarray([0, 0]), xp.asarray([0, 0]))
    with pytest.raises(vn.ShapeError, match="out has"):
        vn.unstack(x, out=(outs[0], x))
    assert outs[0].tolist() == [0, 0]
    assert vn.unstack(x, out=outs)[1] is outs[1]
    assert [out.tolist() for out in outs] == x.tolist()
