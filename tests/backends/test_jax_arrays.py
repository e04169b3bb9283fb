"""JAX's arrays: the 64-bit switch, weak types, memory, and compiled programs."""

import gc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.backend import get_backend as xla_client

import vinea as vn
from vinea._backends.jax import BACKEND, compiling

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def switch_off():
    with jax.enable_x64(False):
        yield


def aligned(count, offset=0):
    memory = np.zeros(count + 32, "float32")
    start = -memory.ctypes.data % 64 // 4 + offset
    return memory[start : start + count]


def test_integers_follow_the_switch_each_time_it_turns():
    for wide in (True, False, True):
        with jax.enable_x64(wide), vn.use_backend("jax"):
            x = vn.asarray([3, 1], dtype="int8")
            results = [vn.asarray([1]), vn.arange(2), vn.sum(x), vn.argmax(x), vn.astype(x, "int64")]
            assert {item.dtype for item in results} == {vn.int64 if wide else vn.int32}
            assert vn.sum(vn.astype(x, "uint8")).dtype == (vn.uint64 if wide else vn.uint32)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: vn.zeros(2, dtype="float64"),
        lambda: vn.asarray([1.0], dtype="complex128"),
        lambda: vn.astype(vn.ones(2), "float64"),
        lambda: vn.sum(vn.ones(2), dtype="float64"),
        lambda: vn.view_dtype(vn.ones(2), "int64"),
    ],
)
def test_a_64_bit_float_names_the_switch_even_after_it_was_on(ask):
    with vn.use_backend("jax"):
        with jax.enable_x64(True):
            ask()
        with pytest.raises(vn.DTypeError, match="JAX_ENABLE_X64"):
            ask()


def test_arrays_left_from_when_the_switch_was_on_are_not_cut_short():
    with jax.enable_x64(True):
        real, large, small = jnp.array([1.0]), jnp.array([2**40]), jnp.array([5])
        vn.add(real, real), vn.add(large, large)
    assert vn.add(small, small).tolist() == [10]
    for x in (real, large):
        with pytest.raises(vn.DTypeError, match="JAX_ENABLE_X64"):
            vn.add(x, x)


def test_numpy_arrays_are_narrowed_if_they_fit():
    total = vn.add(jnp.ones(2), np.array([0.5, 1e300]))
    assert (total.dtype, total.tolist()) == (np.float32, [1.5, np.inf])
    assert vn.to_backend(np.array([-(2**31), 7]), "jax").tolist() == [-(2**31), 7]
    for values in (np.array([0, 2**31]), np.array([-(2**31) - 1]), np.array([2**32], "uint64")):
        with pytest.raises(vn.DTypeError, match=r"does not fit u?int32.*JAX_ENABLE_X64"):
            vn.to_backend(values, "jax")


def test_weak_types_promote_as_their_dtype_and_are_not_passed_on():
    weak = jnp.asarray(1.0)
    assert weak.weak_type
    assert vn.add(weak, jnp.ones(2, "float16")).dtype == np.float32
    assert vn.add(jnp.asarray(100), jnp.array([100], "int8")).tolist() == [200]
    results = [vn.exp(weak), vn.add(weak, weak), vn.add(weak, 1), vn.sum(weak), vn.reshape(weak, (1,))]
    assert not any(item.weak_type for item in results)


def test_strict_promotion_is_respected():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        assert vn.add(jnp.ones((2, 1), "int8"), jnp.ones(3)).tolist() == [[2.0] * 3] * 2


@pytest.mark.parametrize("copy", [None, True])
def test_a_later_write_to_numpy_does_not_show(copy):
    source = aligned(1024)
    moved = vn.to_backend(source, "jax", copy=copy)
    source[:] = 1
    assert not np.asarray(moved).any()


def test_copy_false_shares_or_raises():
    source = aligned(64)
    assert vn.to_backend(source, "jax", copy=False).unsafe_buffer_pointer() == source.ctypes.data
    for unshareable in (aligned(64, offset=1), source[::2], source.view("float64")):
        with pytest.raises(vn.BackendError, match="copy=False"):
            vn.to_backend(unshareable, "jax", copy=False)


def test_tensorflow_memory_is_shared_unless_it_can_change():
    import tensorflow as tf

    tensor, variable = tf.range(64.0), tf.Variable(tf.zeros(64))
    pointers = [vn.to_backend(tensor, "jax", copy=copy).unsafe_buffer_pointer() for copy in (None, False)]
    copied = vn.to_backend(tensor, "jax", copy=True)
    assert pointers[0] == pointers[1] != copied.unsafe_buffer_pointer()
    assert copied.tolist() == list(range(64))
    moved = vn.to_backend(variable, "jax")
    variable.assign_add(tf.ones(64))
    assert not np.asarray(moved).any()


def test_keys_and_other_dtypes_are_refused():
    with pytest.raises(vn.DTypeError, match="key_data"):
        vn.add(jax.random.key(0), 1)
    with pytest.raises(vn.DTypeError, match="float8_e4m3fn"):
        vn.exp(jnp.ones(2, jnp.float8_e4m3fn))


def test_an_absent_device_is_refused():
    assert vn.to_device(vn.asarray(jnp.ones(2)), "cpu").device == "cpu"
    with pytest.raises(vn.BackendError, match="gpu:99"):
        vn.to_device(jnp.ones(2), "gpu:99")


def test_a_shape_whose_size_overflows_is_refused():
    with pytest.raises(vn.ShapeError, match="too large"), vn.use_backend("jax"):
        vn.zeros((2**30, 2**30, 2**30))


def test_a_jax_array_on_the_left_reaches_the_reflected_operator():
    left, right = jnp.array([5, 7]), vn.asarray(jnp.array([0, 2]))
    for result, wanted in [(left + right, [5, 9]), (left // right, [0, 3]), (left @ right, 14)]:
        assert isinstance(result, vn.Array)
        assert result.tolist() == wanted


def test_a_program_compiles_once_for_a_shape_and_forgets_old_shapes(monkeypatch):
    monkeypatch.setattr(compiling, "KEPT_NEW", 3)
    traced = []

    def program(size, weight, x):
        traced.append(size)
        return (x.reshape(size, 1) * weight,)

    run, weight = BACKEND.compile(program, 1, frozenset()), np.float32(2)
    gc.collect()
    before = len(xla_client().live_executables())
    for size in range(1, 10):
        for _ in range(2):
            assert run(size, weight, np.ones(size, "float32"))[0].tolist() == [[2.0]] * size
    gc.collect()
    assert traced == list(range(1, 10))
    assert len(xla_client().live_executables()) <= before + 3


def test_new_shapes_do_not_push_out_those_that_came_back(monkeypatch):
    monkeypatch.setattr(compiling, "KEPT_NEW", 1)
    monkeypatch.setattr(compiling, "KEPT_RETURNED", 2)
    traced = []
    run = BACKEND.compile(lambda size, x: (traced.append(size) or x * size,), 1, frozenset())
    for size in [1, 2, 1, 3, 2, 4, 5, 1, 2, 3, 2, 1]:
        assert run(size, np.float32(1))[0] == size
    assert traced == [1, 2, 1, 3, 2, 4, 5, 3, 1]


def test_a_program_traces_a_repeated_kernel_once_and_keeps_no_trace():
    traces = []

    @compiling.fused()
    def double(x):
        traces.append(x.shape)
        return x * 2

    for _ in range(2):
        run = BACKEND.compile(lambda x: (double(double(x)),), 0, frozenset())
        assert run(np.ones(2, "float32"))[0].tolist() == [4, 4]
    assert traces == [(2,), (2,)]
