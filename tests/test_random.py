"""`vn.random` and dropout: the generator, the pinned streams, the distributions, and every way to run them."""

import hashlib

import numpy as np
import pytest
from scipy import special, stats

import vinea as vn
from tests.ops.references import random as reference
from tests.support.backends import BACKENDS, activated
from vinea import random
from vinea._core.routes import force_bodies

KEY = random.key(2024).native
COUNT = 100_000


def draws(key, x):
    """One draw of each kind, with the shape of `x`."""
    return {
        "split": random.split(key, x.shape[0]),
        "uniform": random.uniform(key, x.shape, -0.3, 1.7),
        "normal": random.normal(key, x.shape),
        "integers": random.integers(key, x.shape, -5, 1000 * x.shape[0], dtype="int32"),
        "bernoulli": random.bernoulli(key, 0.3, x.shape),
        "categorical": vn.astype(random.categorical(key, x), "int32"),
        "permutation": random.permutation(key, x),
        "dropout": vn.nn.dropout(x, 0.3, key=key),
    }


def ramp(rows, columns):
    return np.arange(rows * columns, dtype="float32").reshape(rows, columns) / 64


def digests(results):
    return {name: hashlib.sha256(x.tobytes()).hexdigest()[:12] for name, x in vn.to_numpy(results).items()}


#: Seeds and saved programs depend on these. A change to any of them breaks both.
PINNED = {
    "split": "9eac1568e3a3",
    "uniform": "1f09410b8399",
    "normal": "37117b00eefd",
    "integers": "22f1e36e9f13",
    "bernoulli": "c84a7cdfbdba",
    "categorical": "04d2d2e23771",
    "permutation": "92276a4903ab",
    "dropout": "c0aa167fe7f9",
}


@pytest.mark.parametrize(
    ("key", "block", "wanted"),
    [
        ((0, 0), (0, 0), (0x6B200159, 0x99BA4EFE)),
        ((2**32 - 1,) * 2, (2**32 - 1,) * 2, (0x1CB996FC, 0xBB002BE7)),
        ((0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_the_reference_gives_random123s_known_answers(key, block, wanted):
    assert reference.encrypt(key, block) == wanted


def test_keys_are_those_of_jax():
    import jax

    with jax.enable_x64(True), jax.threefry_partitionable(True):
        for seed in (0, 42, -1, 2**63 - 1, 2**40 + 2**31):
            theirs = jax.random.key(seed)
            np.testing.assert_array_equal(random.key(seed).native.view("uint32"), jax.random.key_data(theirs))
            # More than one of the blocks that NumPy's kernel works in.
            wanted = jax.random.key_data(jax.random.split(theirs, 40_000))
            np.testing.assert_array_equal(
                random.split(random.key(seed), 40_000).native.view("uint32"), wanted
            )
    with force_bodies():
        np.testing.assert_array_equal(random.split(random.key(seed), 40_000).native.view("uint32"), wanted)


def test_the_streams_are_pinned():
    assert digests(draws(KEY, ramp(1001, 33))) == PINNED


@pytest.mark.sweep
def test_eager_draws_are_the_same_bits(any_backend):
    results = draws(*vn.to_backend((KEY, ramp(1001, 33)), any_backend))
    assert {vn.asarray(x).backend for x in results.values()} == {any_backend}
    assert digests(results) == PINNED


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("random") / "draws.vinea"
    sizes = {0: vn.Dim("rows"), 1: vn.Dim("columns")}
    vn.export(draws, (random.key(0), ramp(4, 6)), dynamic_shapes=(None, sizes)).save(path)
    return vn.load(path)


@pytest.mark.optimized_xla
@pytest.mark.parametrize("name", BACKENDS)
def test_a_saved_program_draws_the_same_bits_at_another_size(saved, name):
    assert digests(saved.to(name)(KEY, ramp(1001, 33))) == PINNED


def test_a_larger_draw_begins_with_the_smaller():
    for draw in (random.uniform, random.normal, lambda key, shape: random.integers(key, shape, 99)):
        np.testing.assert_array_equal(draw(KEY, (3, 3)), draw(KEY, (8, 3))[:3])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_have_their_distributions(dtype):
    even, bell = random.uniform(KEY, COUNT, -2, 5, dtype=dtype), random.normal(KEY, COUNT, dtype=dtype)
    assert even.dtype == bell.dtype == dtype
    assert stats.kstest(even, stats.uniform(-2, 7).cdf).pvalue > 0.001
    assert stats.kstest(bell, "norm").pvalue > 0.001
    assert stats.binomtest(int((abs(bell) > 3).sum()), COUNT, 2 * stats.norm.sf(3)).pvalue > 0.001


def test_normal_is_accurate_to_the_end_of_its_tail(monkeypatch):
    words = np.unique(np.geomspace(1, 2**31 - 1, 50_000).astype("int32") | 1)
    monkeypatch.setattr("vinea._ops.random.continuous.words", lambda _key, _shape: vn.asarray(words))
    np.testing.assert_allclose(random.normal(KEY, len(words)), -special.ndtri(words / 2**32), 2e-7, 1e-7)


def test_neighbours_and_split_keys_are_uncorrelated():
    rows = [random.normal(key, COUNT + 1) for key in [KEY, *random.split(KEY, 3), random.key(2025).native]]
    correlations = np.corrcoef([*[row[1:] for row in rows], rows[0][:-1]]) - np.eye(6)
    assert abs(correlations).max() < 4 / COUNT**0.5


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_rounding_never_reaches_the_upper_bound(dtype):
    low = {"float16": 1024, "bfloat16": 128, "float32": 2**23}[dtype]
    assert set(random.uniform(KEY, 999, low, low + 2, dtype=dtype).tolist()) == {low, low + 1}


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (-128, 128, "int8"),
        (7, 8, "uint8"),
        (0, 2**31, "int64"),
        (-(2**31), 2**31, "int32"),
        (5, 2**32, "uint32"),
        (-9, 3 * 2**30, "int64"),
        (-(2**63), 2**63, "int64"),
        (1, 2**64, "uint64"),
    ],
)
def test_integers_are_exact_over_any_range(low, high, dtype):
    wanted = reference.random_integers(KEY, (300,), low, high, dtype)
    np.testing.assert_array_equal(random.integers(KEY, 300, low, high, dtype=dtype), wanted, strict=True)


def test_jax_without_64_bits_refuses_integers_that_need_them():
    program = vn.export(lambda key: random.integers(key, 9, 2**31 - 5, 2**31 + 5), (KEY,))
    with activated("x32"), pytest.raises(vn.VineaError, match="JAX_ENABLE_X64"):
        program.to("jax")(KEY)


def test_integers_have_no_modulo_bias():
    # A remainder of 32 bits would put half of these in the first third, and a product would favour one residue.
    drawn = random.integers(KEY, COUNT, 3 * 2**30, dtype="uint32").astype("int64")
    for classes in (drawn >> 30, drawn % 3):
        assert stats.chisquare(np.bincount(classes)).pvalue > 0.001


def test_bernoulli_and_categorical_have_their_frequencies():
    shares = np.array([0.0, 0.02, 0.28, 0.7], "float32")
    hits = random.bernoulli(KEY, np.append(shares, 1), (COUNT, 5)).sum(0)
    assert (hits[0], hits[4]) == (0, COUNT)
    assert all(stats.binomtest(hits[place], COUNT, shares[place]).pvalue > 0.001 for place in (1, 2, 3))
    with np.errstate(divide="ignore"):
        counts = np.bincount(random.categorical(KEY, np.log(shares) + 1000, shape=COUNT))
    assert counts[0] == 0
    assert stats.chisquare(counts[1:], np.array([0.02, 0.28, 0.7]) * COUNT).pvalue > 0.001


def test_every_order_is_as_likely():
    order = random.permutation(KEY, 4 * 6000)
    np.testing.assert_array_equal(np.sort(order), np.arange(4 * 6000))
    _, counts = np.unique(order.reshape(-1, 4).argsort(1), axis=0, return_counts=True)
    assert len(counts) == 24 and stats.chisquare(counts).pvalue > 0.001


def test_a_container_is_shuffled_together():
    data = random.permutation(KEY, vn.Container(x=ramp(9, 2), y=np.arange(9)))
    np.testing.assert_array_equal(data.x, ramp(9, 2)[data.y])


def test_dropout_keeps_its_share_and_the_mean():
    result = vn.nn.dropout(np.ones(COUNT, "float32"), 0.2, key=KEY)
    assert set(result.tolist()) == {0, 1.25}
    assert stats.binomtest(int((result == 0).sum()), COUNT, 0.2).pvalue > 0.001
    assert vn.nn.dropout(result, training=False) is vn.nn.dropout(result, 0) is result


@pytest.mark.parametrize(("spatial", "batch"), [(1, ()), (1, (5,)), (2, (5,)), (3, ()), (3, (5,))])
def test_channels_are_dropped_whole(spatial, batch):
    x = np.ones((*batch, 20, *[3] * spatial), "float32")
    channels = getattr(vn.nn, f"dropout{spatial}d")(x, key=KEY).reshape(-1, 3**spatial)
    assert (channels == channels[:, :1]).all() and set(channels[:, 0].tolist()) == {0, 2}


def test_attention_drops_its_weights():
    query, keys, values = random.normal(KEY, (3, 2, 4, 5, 8))
    scores = np.where(np.tri(5), query @ keys[:, [0, 0, 1, 1]].swapaxes(2, 3) / 8**0.5, -np.inf)
    wanted = reference.dropout(special.softmax(scores, -1), KEY, 0.25, 0) @ values[:, [0, 0, 1, 1]]
    found = vn.nn.scaled_dot_product_attention(
        query, keys[:, :2], values[:, :2], None, 0.25, True, enable_gqa=True, dropout_key=KEY
    )
    assert found.dtype == "float32"
    np.testing.assert_allclose(found, wanted, atol=2e-6)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: random.key(2**64), vn.ArgumentError, "64 bits"),
        (lambda: random.key(0.5), vn.DTypeError, "integer"),
        (lambda: random.uniform(0, (2,)), vn.DTypeError, "vn.random.key"),
        (lambda: random.split(7), vn.DTypeError, "vn.random.key"),
        (lambda: random.normal(random.split(KEY)), vn.ShapeError, r"int32\[2, 2\]"),
        (lambda: random.normal(KEY, 2**33), vn.ShapeError, "draw in parts"),
        (lambda: random.integers(KEY, 3, 2.5), vn.DTypeError, "Python integers"),
        (lambda: random.permutation(KEY, 2.5), vn.ArgumentError, "2.5 items"),
        (lambda: random.bernoulli(KEY, float("nan")), vn.ArgumentError, "not nan"),
        (lambda: vn.nn.dropout(ramp(2, 2)), vn.ArgumentError, "pass key="),
        (lambda: vn.nn.dropout(ramp(2, 2), -0.1, False), vn.ArgumentError, "from 0 to 1"),
        (lambda: vn.nn.dropout2d(ramp(2, 2), key=KEY), vn.ShapeError, "4 axes"),
        (
            lambda: vn.nn.scaled_dot_product_attention(*[ramp(2, 2)] * 3, None, 0.1),
            vn.ArgumentError,
            "dropout_key",
        ),
    ],
)
def test_bad_calls_say_why(call, error, words):
    with pytest.raises(error, match=words):
        call()
