"""Array functions on which the frameworks natively disagree, or end the process."""

import math

import numpy as np
import pytest

import vinea as vn
from tests.support.layouts import shifted

pytestmark = pytest.mark.optimized_xla

NAN = math.nan
RANDOM = np.random.default_rng(0)
# Past the sizes at which the frameworks change to vectorised and threaded loops.
LARGE = 70_001


@pytest.fixture
def xp(backend):
    return vn.namespace(backend)


def strided(xp, array):
    """Return `array` as a view of every other element of the framework's own memory, where it has views."""
    if xp.asarray(array).backend in ("jax", "tensorflow"):
        return xp.asarray(array)
    doubled = xp.asarray(np.stack([array, array], axis=-1))
    # Paddle cannot slice beyond six axes, but it can be given strides.
    steps = [2 * math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    return vn.as_strided(doubled, array.shape, steps, 1)


def variants(xp, array):
    yield xp.asarray(array)
    if xp.asarray(array).backend in ("numpy", "torch", "paddle"):
        yield strided(xp, array)
        yield xp.asarray(vn.permute_dims(xp.asarray(array.T.copy()).native, range(array.ndim)[::-1]))


def same(found, wanted, dtype=None):
    assert dtype is None or found.dtype is dtype
    assert found.shape == np.shape(wanted)
    np.testing.assert_array_equal(vn.to_numpy(found), wanted)


@pytest.mark.parametrize("size", [5000, LARGE])
@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_an_extreme_finds_one_nan_anywhere(xp, name, size):
    rows = RANDOM.normal(size=(4, size)).astype("float32")
    rows[[0, 1, 2], [0, size // 2, -1]] = NAN
    for x in variants(xp, rows):
        same(getattr(xp, name)(x, axis=1), getattr(np, name)(rows, axis=1))
        for row in range(3):
            same(getattr(xp, name)(xp.asarray(rows[row])), getattr(np, name)(rows[row]))


def test_nan_sorts_last_and_is_found_first(xp):
    same(xp.sort(xp.asarray([3, NAN, 1, 2])), [1, 2, 3, NAN])
    same(xp.sort(xp.asarray([3, -NAN, math.inf, 2]), descending=True), [NAN, math.inf, 3, 2])
    same(xp.argmax(xp.asarray([1, NAN, 3])), 1)
    same(xp.argmin(xp.asarray([1, NAN, -3])), 1)
    same(xp.searchsorted(xp.asarray([1, 2, NAN]), xp.asarray([NAN, math.inf, 2])), [2, 2, 1])


@pytest.mark.parametrize("size", [3, LARGE])
def test_elementwise_functions_keep_nan(xp, size):
    for x in variants(xp, np.resize(np.array([NAN, -2, 3], "float32"), size)):
        for found, wanted in [
            (xp.sign(x), [NAN, -1, 1]),
            (vn.nn.relu(x), [NAN, 0, 3]),
            (xp.maximum(x, 0), [NAN, 0, 3]),
            (xp.minimum(0, x), [NAN, -2, 0]),
            (xp.clip(x, -1, 1), [NAN, -1, 1]),
        ]:
            same(found, np.resize(wanted, size))


@pytest.mark.parametrize(("dtype", "size"), [("int32", 40), ("float32", 5000)])
def test_ties_keep_their_order(xp, dtype, size):
    rows = RANDOM.choice([-0.0, 0.0, 1.0, NAN if dtype == "float32" else 2], (2, size)).astype(dtype)
    for x in variants(xp, rows):
        same(xp.argsort(x), np.argsort(rows, stable=True))
        same(xp.sort(x), np.sort(rows))
        same(xp.argsort(x, descending=True), np.argsort(-np.nan_to_num(rows, nan=9), stable=True))
        same(xp.argmax(x, axis=1), np.argmax(rows, axis=1))


def test_small_integers_are_totalled_in_64_bits(xp):
    x = xp.asarray([100, 100, 100], dtype="int8")
    same(xp.sum(x), 300, vn.int64)
    same(xp.prod(x), 10**6, vn.int64)
    same(xp.cumulative_sum(x), [100, 200, 300], vn.int64)
    same(xp.mean(x), 100, vn.float32)
    same(xp.sum(strided(xp, np.full(LARGE, 2**31 - 1, "int32"))), LARGE * (2**31 - 1))
    same(xp.sum(xp.asarray([2**53, 1, 2])), 2**53 + 3)


@pytest.mark.parametrize("dtype", [vn.float16, vn.bfloat16])
def test_half_precision_accumulates_in_float32(xp, dtype):
    count = 5000 if dtype is vn.float16 else 4096
    for x in variants(xp, np.ones((count, 2), dtype.dtype)):
        for found, wanted in [
            (xp.sum(x, axis=0), [count, count]),
            (xp.mean(x * 32, axis=0), [32, 32]),
            (xp.cumulative_sum(x, axis=0)[-1], [count, count]),
            (x.T @ x, [[count, count]] * 2),
            (xp.vecdot(x, x, axis=0), [count, count]),
        ]:
            assert (found.dtype, found.tolist()) == (dtype, wanted)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("int8", "int32", vn.int32),
        ("uint8", "int8", vn.int16),
        ("bool", "int8", vn.int8),
        ("int64", "float16", vn.float16),
        ("float16", "bfloat16", vn.float32),
        ("float32", "float64", vn.float64),
        ("float64", "complex64", vn.complex128),
    ],
)
def test_promotion_ignores_rank(xp, first, second, result):
    wanted = [101 if first == "bool" else 200]
    for shapes in [((1,), ()), ((), (1,))]:
        same(xp.full(shapes[0], 100, dtype=first) + xp.full(shapes[1], 100, dtype=second), wanted, result)


def test_scalars_defaults_and_mixed_kinds(xp):
    small = xp.asarray([1], dtype="int8")
    assert [x.dtype for x in (small + 1, small + 1.5, small * 1j, small / 2, xp.exp(small))] == [
        *(vn.int8, vn.float32, vn.complex64, vn.float32, vn.float32)
    ]
    assert [xp.asarray(value).dtype for value in (1, 1.0, 1j)] == [vn.int64, vn.float32, vn.complex64]
    with pytest.raises(vn.DTypeError, match="300 does not fit int8"):
        small + 300
    with pytest.raises(vn.DTypeError, match="uint64"):
        small + np.ones(1, "uint64")
    half = xp.ones(1, dtype="float16")
    assert ((half + np.float32(1)).dtype, (half + np.float64(1)).dtype) == (vn.float32, vn.float16)
    same(xp.ones(1, dtype="float64") * np.float64(0.1), [0.1], vn.float64)
    same(xp.sum(small), 1)


def test_two_frameworks_do_not_mix(backend):
    other = vn.asarray([1.0], backend="paddle" if backend == "torch" else "torch")
    if backend == "numpy":
        assert (vn.ones(1) + other).backend == "torch"
    else:
        with pytest.raises(vn.BackendError, match="to_backend"):
            vn.asarray([1.0], backend=backend) + other


def test_jax_without_64_bits():
    import jax

    with jax.enable_x64(False):
        x = vn.asarray([1], backend="jax")
        assert (x.dtype, vn.sum(x).dtype, (x + np.ones(1)).dtype) == (vn.int32, vn.int32, vn.float32)
        with pytest.raises(vn.DTypeError, match="JAX_ENABLE_X64"):
            vn.astype(x, "float64")
        run = vn.export(lambda x: x + 1, (np.ones(1, "int64"),)).to("jax")
        assert run(np.ones(1, "int64")).dtype == "int32"
        with pytest.raises(vn.VineaError, match="JAX_ENABLE_X64"):
            run(np.array([2**40]))
        assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(("dtype", "big"), [("int32", 2**24 + 1), ("int64", 2**53 + 1)])
def test_integer_arithmetic_is_exact(xp, dtype, big):
    x, one = xp.asarray([[big]], dtype=dtype), xp.ones((1, 1), dtype=dtype)
    for found in (
        x @ one,
        x * 1,
        x + 0,
        x // 1,
        x**1,
        x % (big + 1),
        xp.clip(x, 0, big),
        xp.full_like(x, big),
    ):
        same(found, [[big]])
    same(x > big - 1, [[True]])
    matrix = RANDOM.integers(-big, big, (70, 70)).astype(dtype)
    for x in variants(xp, matrix):
        same(x @ x, matrix @ matrix)


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "mean", "var", "any", "all", "count_nonzero"])
def test_no_axes_is_no_reduction(xp, name):
    array = np.array([[1, 0], [3, 4]], "float32")
    same(getattr(xp, name)(xp.asarray(array), axis=()), getattr(np, name)(array, axis=()))


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_there_is_no_extreme_of_nothing(xp, name):
    for shape, axis in [((0,), None), ((3, 0), 1), ((0, 0), 0)]:
        with pytest.raises(vn.ShapeError, match="no elements"):
            getattr(xp, name)(xp.zeros(shape), axis=axis)
    assert getattr(xp, name)(xp.zeros((0, 3)), axis=1).shape == (0,)


def test_std_has_no_correction_by_default(xp):
    same(xp.std(xp.asarray([1.0, 3.0])), 1)
    same(xp.var(xp.asarray([1e4, 1e4 + 2])), 1)


def test_slices_and_indices_are_numpys(xp):
    same(xp.asarray([1, 2])[:10], [1, 2])
    same(xp.take_along_axis(xp.asarray([4, 5, 6]), xp.asarray([-1, 0])), [6, 4])
    array = np.arange(24).reshape(4, 6)
    for x in variants(xp, array):
        for index in np.s_[::-1, 9:-9:-2, 3:1, -9:9, [-1, 0]]:
            same(x[index], array[index])
        same(x[:, ::2][:, [2, 0]], array[:, ::2][:, [2, 0]])
        same(x[::-1, 1:].T[array[0, 1:] % 2 == 0], array[::-1, 1:].T[array[0, 1:] % 2 == 0])
        same(xp.take(x, xp.asarray([-1, 0]), axis=1), array[:, [-1, 0]])


@pytest.mark.parametrize("bad", [7, -6, 2**31 - 1])
def test_an_index_out_of_range_raises(any_backend, bad):
    x, index = vn.asarray([1.0] * 5, backend=any_backend), vn.asarray([1, bad], backend=any_backend)
    for use in (
        lambda: x[bad],
        lambda: x[[1, bad]],
        lambda: vn.take(x, index),
        lambda: vn.take_along_axis(x, index),
        lambda: x.__setitem__(index, 0),
        lambda: vn.at(x)[index].add(1),
    ):
        with pytest.raises(IndexError, match=f"{bad} is out of range"):
            use()
    assert x.tolist() == [1] * 5


def test_an_index_out_of_range_raises_in_a_program(any_backend):
    x = np.ones(5, "float32")
    run = vn.export(lambda x, index: x[index], (x, np.array([1, 2], "int32"))).to(any_backend)
    with pytest.raises(IndexError, match="7 is out of range"):
        run(x, np.array([1, 7], "int32"))


def test_an_index_out_of_range_reads_nan_where_nothing_can_raise():
    import jax

    read = jax.jit(lambda x, index: vn.take(x, index))
    np.testing.assert_array_equal(read(np.ones(5, "float32"), np.array([1, 7, -6], "int32")), [1, NAN, NAN])


@pytest.mark.parametrize("count", [8, LARGE])
def test_the_last_of_duplicate_indices_wins_every_time(xp, count):
    index = np.arange(count) % 3
    wanted = [np.flatnonzero(index == place)[-1] for place in range(3)]
    for _ in range(5):
        x = xp.zeros(3)
        x[xp.asarray(index)] = strided(xp, np.arange(count, dtype="float32"))
        same(x, wanted)
    same(vn.at(xp.zeros(3))[xp.asarray(index)].add(1), np.bincount(index))


@pytest.mark.parametrize("rank", [6, 7, 8])
def test_high_ranks_broadcast_and_slice(xp, rank):
    first = RANDOM.integers(9, size=[2, 1] * 4)[(0,) * (8 - rank)].astype("float32")
    second = RANDOM.integers(9, size=[1, 3] * 4)[(0,) * (8 - rank)].astype("float32")
    a, b, total = xp.asarray(first), xp.asarray(second), first + second
    same(a + b, total)
    same(xp.where(a < b, a, b), np.minimum(first, second))
    same(xp.broadcast_to(a, total.shape), np.broadcast_to(first, total.shape))
    index = np.s_[::-1, ..., 1:, ::2]
    for x in variants(xp, total):
        same(x[index], total[index])
        same(xp.sum(x, axis=(0, 2, 4)), total.sum((0, 2, 4)))
        x[index] = -1
        same(x[index], np.full_like(total[index], -1))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_integer_division_and_powers_never_trap(xp, dtype):
    least = np.iinfo(dtype).min
    x = xp.asarray([least, least, 7, -1], dtype=dtype)
    divisors = xp.asarray([-1, 0, 0, -1], dtype=dtype)
    same(x // divisors, [least, 0, 0, 1])
    same(x % divisors, [0, 0, 0, 0])
    same(x // -1, [least, least, -7, 1])
    same(x % -1, [0, 0, 0, 0])
    bases = xp.asarray([2, 1, 0, -1], dtype=dtype)
    same(bases**-1, [0, 1, 0, -1])
    same(bases ** xp.full(4, least, dtype=dtype), [0, 1, 0, 1])


def test_awkward_memory_never_reaches_a_framework(xp):
    array = np.arange(64, dtype="float32")
    for source in (array[::-1], shifted(array, 4), shifted(array, 1)):
        for x in (xp.asarray(source), xp.from_dlpack(source), xp.from_dlpack(vn.asarray(source))):
            same(x * x, source * source)


def test_paddles_to_static_never_gets_a_wrapper(monkeypatch):
    import paddle

    monkeypatch.setattr(paddle.jit, "to_static", lambda *args, **kwargs: pytest.fail("to_static was called"))
    run = vn.export(lambda x: x * 2, (np.ones(2, "float32"),)).to("paddle")
    same(vn.asarray(run(vn.asarray([1.0, 2.0], backend="paddle"))), [2, 4])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_unsigned_integers_compute_or_say_that_they_cannot_be_stored(backend, xp, dtype):
    array = np.array([[np.iinfo(dtype).max, 0], [3, 2]], dtype)
    if backend == "paddle" and dtype != "uint8":
        with pytest.raises(vn.DTypeError, match=f"paddle cannot store {dtype}"):
            xp.asarray(array)
        return
    x = xp.asarray(array)
    for found, wanted in [
        (x**3, array**3),
        (abs(x), array),
        (xp.sign(x), np.sign(array)),
        (x @ x, array @ array),
        (x // 2, array // 2),
        (xp.max(x), array.max()),
    ]:
        same(found, wanted, x.dtype)
