"""Activations, norms and attention where the frameworks are known to differ."""

import math

import numpy as np
import pytest
import scipy.special

import vinea as vn
from tests.nn.dense_calls import ACTIVATIONS, ROUTES, check_on, draw_call, run_on
from tests.nn.spatial_checks import assert_same, by_reference
from tests.ops.runner import quiet
from vinea._ops.special import erf

NAN, INF = math.nan, math.inf
ATTENTION = "scaled_dot_product_attention"
SPREAD = [-1.2247357, 0, 1.2247357]
OFFSET = [1e4, 1e4 + 1, 1e4 + 2]

KNOWN = {
    "relu keeps NaN": ("relu", [NAN, -INF, INF], (), [NAN, 0, INF]),
    "gelu is exact by default": ("gelu", [-3, 1, INF], (), [-0.00404969, 0.84134475, INF]),
    "gelu of infinity in a matrix": ("gelu", [[INF, 0], [0, NAN]], (), [[INF, 0], [0, NAN]]),
    "the default leak": ("leaky_relu", [-100, 1], (), [-1, 1]),
    "a gap is not clipped": ("log_softmax", [0, 200], (), [-200, 0]),
    "large logits": ("softmax", [3e38, 3e38, -3e38], (), [0.5, 0.5, 0]),
    "a row with no answer": ("softmax", [[1, INF], [-INF, -INF], [NAN, 1]], (), [[NAN, NAN]] * 3),
    "an offset in layer_norm": ("layer_norm", OFFSET, ((3,),), SPREAD),
    "an offset in group_norm": ("group_norm", [[OFFSET]], (1,), [[SPREAD]]),
    "an offset in instance_norm": ("instance_norm", [[OFFSET]], (), [[SPREAD]]),
    "an offset in batch_norm": ("batch_norm", [[OFFSET]], (None, None, None, None, True), [[SPREAD]]),
    "a constant row": ("layer_norm", [[5, 5], [NAN, 1], [INF, 1]], (2,), [[0, 0], [NAN, NAN], [NAN, NAN]]),
    "a row of zeros": ("rms_norm", [0, 0], (2,), [0, 0]),
    "a vector of zeros": ("normalize", [[0, 0], [3, 4]], (), [[0, 0], [0.6, 0.8]]),
}


@pytest.fixture(params=ROUTES)
def either_route(request):
    with ROUTES[request.param]():
        yield


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


@pytest.mark.parametrize("case", KNOWN)
def test_known_answers(case, backend, either_route):
    name, x, options, wanted = KNOWN[case]
    assert_same(run_on(backend, name, np.array(x, "float32"), *options), np.array(wanted, "float32"))


def test_small_probabilities_are_kept_and_zeros_are_exact(backend, either_route):
    found = vn.to_numpy(run_on(backend, "softmax", np.array([0, -70, -200, -INF], "float32")))
    np.testing.assert_allclose(found, [1, math.exp(-70), 0, 0], rtol=1e-5, atol=0)


def test_activations_keep_nan_in_long_arrays(backend):
    x = floats(2, 2500)
    x[1, 2000] = NAN
    for name in ACTIVATIONS:
        options = draw_call(name, 0)[1]
        assert_same(run_on(backend, name, x, **options), by_reference(name, x, **options))


@pytest.mark.parametrize("name", ["relu", "softmax", "log_softmax"])
def test_programs_keep_nan_through_a_reduction(name, backend):
    x = floats(2, 5000)
    x[1, 4500] = NAN
    run = vn.export(lambda x: vn.sum(getattr(vn.nn, name)(x), axis=1), (x,)).to(backend)
    with quiet():
        assert np.isnan(vn.to_numpy(run(x))).tolist() == [False, True]


@pytest.mark.parametrize("name", ["relu", "gelu", "silu"])
def test_programs_keep_nan_after_a_convolution(name, backend):
    x, weight, bias = floats(1, 16, 8, 8), floats(16, 16, 1, 1), floats(16)
    x[0, 0, 3, 3] = NAN
    run = vn.export(lambda x: getattr(vn.nn, name)(vn.nn.conv2d(x, weight, bias)), (x,)).to(backend)
    with quiet():
        assert_same(run(x), by_reference(name, by_reference("conv2d", x, weight, bias)))


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "layer_norm", "rms_norm"])
def test_long_rows_do_not_drift(name, backend):
    x = floats(2, 200_000) + 3
    check_on(backend, name, x, -1 if "softmax" in name else x.shape[1:])


@pytest.mark.parametrize("name", ["softmax", "layer_norm", "gelu", "linear"])
def test_high_ranks(name, backend):
    option = {"softmax": -1, "layer_norm": (3,), "gelu": "none", "linear": floats(4, 3)}[name]
    x = floats(2, 1, 2, 1, 2, 2, 2, 3)
    wanted = by_reference(name, x, approximate=option) if name == "gelu" else by_reference(name, x, option)
    assert_same(run_on(backend, name, x, option), wanted)


@pytest.mark.parametrize("keys", [3, 700])
@pytest.mark.parametrize("kind", ["bool", "float32"])
def test_a_fully_masked_row_gives_zeros(kind, keys, backend, either_route):
    allowed = np.ones((2, keys), bool)
    allowed[0] = False
    mask = allowed if kind == "bool" else np.where(allowed, 0, -INF).astype(kind)
    operands = floats(1, 2, 2, 4), floats(1, 2, keys, 4, seed=1), floats(1, 2, keys, 4, seed=2)
    found = run_on(backend, ATTENTION, *operands, mask)
    assert not vn.to_numpy(found)[:, :, 0].any()
    assert_same(found, by_reference(ATTENTION, *operands, mask))


def test_hidden_values_have_no_weight_at_all(backend, either_route):
    values = np.array([1, 3, 3e38], "float32").reshape(1, 1, 3, 1)
    found = run_on(backend, ATTENTION, 0 * values, 0 * values, values, np.array([True, True, False]))
    assert_same(found, np.full((1, 1, 3, 1), 2.0))


def test_a_row_masked_by_the_lowest_float_is_averaged(backend, either_route):
    values = np.array([1, 3], "float32").reshape(1, 1, 2, 1)
    mask = np.full((2, 2), np.finfo("float32").min)
    assert_same(run_on(backend, ATTENTION, values, values, values, mask), np.full((1, 1, 2, 1), 2.0))


@pytest.mark.parametrize("keys", [3, 700])
@pytest.mark.parametrize("culprit", [0, 1, 2], ids=["query", "key", "value"])
def test_attention_keeps_nan(culprit, keys, backend, either_route):
    operands = [floats(1, 2, length, 4, seed=length) for length in (2, keys, keys)]
    operands[culprit][0, 1, 1, 2] = NAN
    wanted = scipy.special.softmax(operands[0] @ operands[1].mT / 2, -1) @ operands[2]
    assert_same(run_on(backend, ATTENTION, *operands), wanted)


def test_a_mask_and_causality_both_apply(backend, either_route):
    x, allowed = floats(1, 2, 4, 3), np.array([False, True, True, False])
    wanted = by_reference(ATTENTION, x, x, x, allowed & np.tri(4, dtype=bool))
    assert_same(run_on(backend, ATTENTION, x, x, x, allowed, is_causal=True), wanted)


@pytest.mark.parametrize("shape", [(5, 3, 120, 8), (1, 5, 260, 8)])
def test_attention_in_blocks(shape):
    operands = [floats(*shape, seed=seed) for seed in range(3)]
    check_on("numpy", ATTENTION, *operands, floats(*shape[:2], 1, shape[2]) > 0)


@pytest.mark.parametrize("queries", [5, 40])
def test_attention_hides_keys_in_either_layout(queries):
    operands = [floats(2, 3, length, 8, seed=seed) for seed, length in enumerate((queries, 33, 33))]
    mask = floats(queries, 33) > 0
    mask[2] = False
    for given in (mask, mask | True, np.broadcast_to(mask, (2, 3, queries, 33)), floats(2, 1, queries, 33)):
        check_on("numpy", ATTENTION, *operands, given)
    check_on("numpy", ATTENTION, *operands, is_causal=True)


@pytest.mark.parametrize("bad", [-1, 5, 2**40])
def test_an_id_outside_the_table_is_refused(bad, backend):
    table, ids = floats(5, 2), np.array([0, bad])
    with pytest.raises(IndexError, match=f"index {bad} is out of range for the embedding table"):
        run_on(backend, "embedding", ids, table)
    run = vn.export(lambda ids: vn.nn.embedding(ids, table), (ids * 0,)).to(backend)
    with pytest.raises(IndexError, match="the embedding table"):
        run(ids)


def test_numpys_fitted_functions_are_accurate_everywhere():
    tails = np.geomspace(1e-30, 3e38, 3000)
    x = np.concatenate([np.linspace(-9, 9, 200_001), tails, -tails]).astype("float32")
    wide = x.astype("float64")
    np.testing.assert_allclose(erf(x), scipy.special.erf(wide), rtol=4e-7, atol=0)
    np.testing.assert_allclose(vn.nn.gelu(x), wide * scipy.special.ndtr(wide), rtol=2e-7, atol=1.2e-7)


def test_numpys_blocks_follow_any_layout():
    x = floats(30, 40, 50)
    for view in (x.transpose(2, 0, 1), x[::-1, ::2], np.broadcast_to(x[:1], x.shape), np.asfortranarray(x)):
        for name in ("relu", "gelu", "sigmoid"):
            assert_same(getattr(vn.nn, name)(view), by_reference(name, view))
        assert_same(vn.nn.layer_norm(view, view.shape[2:]), by_reference("layer_norm", view, view.shape[2:]))
