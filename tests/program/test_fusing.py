"""The passes that recognise, merge and fuse, and the shortcuts, against the same steps run eagerly."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.program.test_passes import op_counts

RANDOM = np.random.default_rng(0)
ODD = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 0], "float32")


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def expected(function, *args):
    """Run a function of Vinea's ops eagerly, which no pass touches."""
    return vn.to_numpy(vn.portable(function)(*map(torch.tensor, args)))


def assert_close(found, wanted):
    for mine, theirs in zip(*[x if isinstance(x, tuple) else (x,) for x in (found, wanted)], strict=True):
        theirs = np.asarray(theirs)
        scale = np.abs(theirs[np.abs(theirs) < 1e30]).max(initial=1)
        np.testing.assert_allclose(vn.to_numpy(mine), theirs, rtol=1e-5, atol=1e-5 * scale)


def check(function, *args, backends=("torch", "numpy")):
    """Compare the optimised program with the eager function, and return the ops that PyTorch runs."""
    program = vn.export(function, args)
    for backend in backends:
        assert_close(program.to(backend)(*args), expected(function, *args))
    return op_counts(program, "torch")


SLOPE = math.sqrt(2 / math.pi)
SPELLINGS = {
    "cubed": ("gelu", lambda x: 0.5 * x * (1 + vn.tanh(SLOPE * (x + 0.044715 * x**3)))),
    "factored": ("gelu", lambda x: x * 0.5 * (1 + vn.tanh(0.79788456 * x * (1 + 0.044715 * x * x)))),
    "erf": ("gelu", lambda x: x * ((vn.erf(x / math.sqrt(2)) + 1) / 2)),
    "swish": ("silu", lambda x: vn.nn.sigmoid(x) * x),
    "another cubic": (None, lambda x: 0.5 * x * (1 + vn.tanh(SLOPE * (x + 0.0447 * x**3)))),
    "another gate": (None, lambda x: x * vn.nn.sigmoid(1.702 * x)),
    "another input": (None, lambda x: x * vn.nn.sigmoid(vn.flip(x))),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_activation_is_recognised_by_its_formula(spelling):
    name, function = SPELLINGS[spelling]
    counts = check(lambda x: function(x * 1.5), np.concatenate([normal(20) * 3, ODD[:3]]))
    assert [found for found in ("gelu", "silu") if counts[found]] == [name] * bool(name)


GAIN, SHIFT = normal(8), normal(8)


def by_root_mean_square(x, axis=-1):
    return x * (1 / vn.sqrt(vn.mean(vn.square(x), axis=axis, keepdims=True) + 1e-6))


def by_deviation(x):
    centred = x - vn.mean(x, axis=-1, keepdims=True)
    return centred / vn.sqrt(vn.mean(centred**2, axis=-1, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    ("function", "ops"),
    [
        (lambda x: GAIN * by_root_mean_square(x), {"rms_norm"}),
        (lambda x: by_root_mean_square(x) * GAIN * SHIFT + SHIFT, {"rms_norm", "multiply", "add"}),
        (lambda x: by_deviation(x) * GAIN + SHIFT, {"layer_norm"}),
        (lambda x: (by_deviation(x) + SHIFT) * GAIN, {"layer_norm", "multiply"}),
        (lambda x: by_root_mean_square(x, 0), {"square", "mean", "add", "sqrt", "divide", "multiply"}),
    ],
)
def test_a_norm_is_recognised_over_the_last_axis(function, ops):
    x = normal(8, 8)
    x[:3, 0] = ODD[:3]
    assert set(check(function, x)) == ops


MASKINGS = {
    "none": lambda scores, mask: scores,
    "added": lambda scores, mask: vn.where(mask, 0.0, -math.inf) + scores,
    "hidden": lambda scores, mask: vn.where(mask, scores, -math.inf),
    "lowest": lambda scores, mask: vn.where(~mask, float(np.finfo("float32").min), scores),
}


@pytest.mark.parametrize("masking", MASKINGS)
def test_attention_in_steps_keeps_its_answers_for_hidden_rows_and_odd_values(masking):
    def attend(query, key, value, mask):
        return vn.nn.softmax(MASKINGS[masking](query @ key.mT / 2, mask), -1) @ value

    query, key, value, mask = normal(2, 2, 3, 4), normal(2, 2, 20, 4), normal(2, 2, 20, 4), normal(3, 20) > 0
    assert check(attend, query, key, value, mask)["fused_attention"] == 1
    run = vn.export(attend, (query, key, value, mask)).to("torch")
    spoiled = key.copy()
    spoiled[0, 0, np.argmin(mask[0])] = np.nan
    for args in (
        (query, key, value, mask & [[True], [False], [True]]),
        (query, spoiled, value, mask),
        (np.abs(query), np.full_like(key, -np.inf), value, mask),
    ):
        assert_close(run(*args), expected(attend, *args))


@pytest.mark.parametrize("mask_shape", [(5, 7), (2, 1, 1, 7), (2, 6, 5, 7)])
def test_repeated_heads_are_shared(mask_shape):
    def attend(query, key, value, mask):
        key, value = (
            vn.reshape(vn.broadcast_to(x[:, :, None], (2, 2, 3, 7, 4)), (2, 6, 7, 4)) for x in (key, value)
        )
        return vn.nn.scaled_dot_product_attention(query, key, value, mask)

    counts = check(
        attend, normal(2, 6, 5, 4), normal(2, 2, 7, 4), normal(2, 2, 7, 4), normal(*mask_shape) > 0
    )
    assert counts["broadcast_to"] == (2 if mask_shape[1] == 6 else 0)


def test_products_of_one_input_are_merged_unless_they_train():
    first, second, third, bias = normal(3, 8), normal(5, 8), normal(8, 2), normal(3)

    def project(x):
        return vn.nn.linear(x, first, bias), vn.nn.linear(x, second), x @ third + bias[:2]

    x = normal(2, 4, 8)
    assert check(project, x)["fused_linear"] == 1
    program = vn.export(project, (x,))
    assert op_counts(program, "torch", trainable=True)["fused_linear"] == 3
    assert all(result.is_contiguous() for result in program.to("torch")(x))


def test_a_table_that_is_also_a_weight_is_held_once():
    table = normal(50, 8)
    program = vn.export(lambda ids: vn.nn.linear(vn.nn.embedding(ids, table), table), (np.arange(3),))
    assert sum(x.numel() for x in program.to("torch").buffers()) == table.size


ACTIVATIONS = {
    **{name: getattr(vn.nn, name) for name in ("relu", "relu6", "gelu", "silu", "hardswish", "sigmoid")},
    "gelu_tanh": lambda x: vn.nn.gelu(x, "tanh"),
    "tanh": vn.tanh,
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_fused_product_is_right_at_any_size_and_for_odd_values(name):
    activate, weight, bias, second = ACTIVATIONS[name], normal(8, 8) / 8, normal(8), normal(8, 8) / 8
    weight[:, 0] = 1

    def block(x):
        hidden = activate(vn.nn.linear(x, weight, bias))
        return hidden, activate(vn.nn.linear(x, second) + vn.tanh(hidden)), activate(x + x @ (second + 0.1))

    program = vn.export(block, (normal(3, 8),), dynamic_shapes=({0: vn.Dim("rows", min=0)},))
    run = program.to("torch")
    for rows in (0, 1, 7, 256):
        x = normal(8, rows).T
        assert_close(run(x), expected(block, x))
    x[:6, 0] = ODD
    assert_close(run(x)[0], expected(block, x)[0])
    alone = vn.export(lambda x: activate(vn.nn.linear(x, weight, bias)), (x,))
    assert op_counts(alone, "torch") == {"fused_linear": 1}
    assert_close(alone.to("torch")(x), expected(block, x)[0])
    assert_close(run(torch.tensor(x, requires_grad=True))[0], expected(block, x)[0])


@pytest.mark.parametrize(
    ("filters", "options", "sides"),
    [
        ((4, 4, 3, 3), {"padding": 1}, (5, 6)),
        ((4, 1, 3, 3), {"padding": 2, "dilation": 2, "groups": 4}, (5, 6)),
        ((4, 4, 2, 2), {"padding": "same"}, (5, 6)),
        ((160, 160, 2, 1), {"padding": (0, 1), "stride": (1, 2), "dilation": 2}, (3, 1)),
        ((1, 1, 3, 3), {"padding": (1, 0), "stride": (1, 5)}, (10, 3)),
        ((1, 1, 1, 1), {}, (1, 6)),
        ((256, 256, 3, 2), {"padding": (1, 0), "stride": (2, 1)}, (5, 3)),
        ((96, 96, 1, 1), {"stride": 2}, (3, 4)),
        ((4, 4, 3), {"padding": 1}, (6,)),
    ],
)
@pytest.mark.parametrize("name", ["relu", "silu"])
def test_a_fused_convolution_is_right_and_keeps_nan(filters, options, sides, name):
    first, second, bias = normal(*filters), normal(*filters), normal(filters[0])
    convolve, activate = getattr(vn.nn, f"conv{len(sides)}d"), ACTIVATIONS[name]

    def block(x):
        return activate(convolve(x, first, bias, **options) + activate(convolve(x, second, **options)))

    x = normal(2, filters[0], *sides)
    program = vn.export(block, (x,), dynamic_shapes=({0: vn.Dim("batch", min=0)},))
    assert op_counts(program, "torch")["fused_convolve"] == 2
    run, on_numpy = program.to("torch"), program.to("numpy")
    x[1].flat[0] = np.nan
    for batch in (x, x[:1], x[:0]):
        assert_close(run(batch), expected(block, batch))
        assert_close(on_numpy(batch), expected(block, batch))
    assert run(x).is_contiguous()


def test_threads_share_a_model_and_no_model_shares_the_programs_weights():
    first, second = normal(8, 8), normal(8, 8)

    def block(x):
        return vn.nn.relu(vn.nn.linear(x, first)) * (x @ second) + GAIN

    inputs = [normal(4, 8) for _ in range(16)]
    program = vn.export(block, inputs[:1])
    for buffer in program.to("torch").buffers():
        buffer.zero_()
    with ThreadPoolExecutor(4) as pool:
        for x, found in zip(inputs, pool.map(program.to("torch"), inputs), strict=True):
            assert_close(found, np.maximum(x @ first.T, 0) * (x @ second) + GAIN)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_numpy_finishes_a_convolution_and_overwrites_across_blocks(name):
    filters, bias, activate = normal(7, 7, 1, 1) / 3, normal(7), ACTIVATIONS[name]

    def block(x):
        return activate(vn.nn.conv2d(x, filters, bias) + x), activate(x * 2), activate((x * 3).mT)

    x = normal(1, 7, 70, 71)
    x[0, 0, 0, 0] = np.nan
    assert_close(vn.export(block, (x,)).to("numpy")(x), expected(block, x))


def test_gradients_and_transforms_pass_through_fused_ops():
    filters, weight = normal(4, 4, 3, 3), normal(5, 5)

    def block(x, nn=vn.nn, constant=vn.asarray):
        hidden = nn.relu(nn.conv2d(x, constant(filters), padding=1) + x * x)
        return nn.gelu(nn.linear(hidden, constant(weight)) + hidden)

    def source(x):
        return block(x, F, torch.tensor)

    x = torch.tensor(normal(2, 4, 5, 5))
    run = vn.export(block, (x,)).to("torch")
    wanted = torch.func.grad(lambda x: source(x).sum())(x)
    leaf = x.clone().requires_grad_()
    assert_close(torch.autograd.grad(run(leaf).sum(), leaf)[0], wanted)
    assert_close(vn.grad(lambda x: vn.sum(run(x)))(x), wanted)
    assert_close(torch.func.jvp(run, (x,), (x,)), torch.func.jvp(source, (x,), (x,)))
    assert_close(torch.vmap(run)(torch.stack([x, -x]))[1], source(-x))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + 1,
        lambda x: (lambda y: (y + 1, y))(x * 2),
        lambda x: (lambda y: y + y.mT)(x * 2),
        lambda x: (lambda y: (y[1:], vn.nn.relu(y)))(x * 2),
        lambda x: (lambda y: (lambda view: (y + 1) * view)(y.mT))(x * 2),
        lambda x: vn.broadcast_to(x[0] * 2, (8, 8)) + x,
        lambda x: x[0] * 2 + x,
        lambda x: (lambda y: y @ np.eye(8, k=1, dtype="float32") + y)(x * 2),
        lambda x: (lambda y: (y + 1) * vn.cond(x[0, 0] > 9, lambda: x, lambda: y))(x * 2),
        lambda x: (
            lambda y: vn.while_loop(lambda n, z: n < 3, lambda n, z: (n + 1, y + z), (vn.asarray(0), x))[1]
        )(x * 2),
    ],
)
def test_no_memory_is_overwritten_while_it_is_needed(function):
    x = normal(8, 8)
    given = torch.tensor(x)
    assert_close(vn.export(function, (x,)).to("torch")(given), expected(function, x))
    assert_close(vn.export(function, (x,)).to("numpy")(given.numpy()), expected(function, x))
    np.testing.assert_array_equal(given, x)


def test_checks_that_the_sizes_settle_are_dropped_and_the_others_stay():
    def shifted(by):
        dims = ({0: vn.Dim("n", min=0)},)
        return vn.export(lambda x: vn.take(x, vn.arange(x.shape[0]) + by), (GAIN,), dynamic_shapes=dims)

    assert op_counts(shifted(0)) == {"iota": 1, "gather": 1}
    assert_close(shifted(0).to("numpy")(GAIN[:0]), GAIN[:0])
    assert_close(shifted(-1).to("numpy")(GAIN), np.roll(GAIN, 1))
    with pytest.raises(IndexError, match="index 8"):
        shifted(1).to("numpy")(GAIN)


@pytest.mark.parametrize("name", ["less", "less_equal", "greater", "greater_equal"])
def test_comparisons_at_the_ends_of_a_range(name):
    def ends(xp, size):
        return [getattr(xp, name)(xp.arange(size) + 1, end) for end in (0, 1, 2, size - 1, size, size + 1)]

    program = vn.export(lambda x: ends(vn, x.shape[0]), (GAIN,), dynamic_shapes=({0: vn.Dim("n")},))
    for size in (1, 2, 5):
        np.testing.assert_array_equal(program.to("numpy")(GAIN[:size]), ends(np, size))
