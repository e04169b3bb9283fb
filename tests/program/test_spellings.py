"""Other spellings that the passes take, and near misses that they must leave, against plain PyTorch."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.program.test_fusing import ODD, assert_close, normal
from tests.program.test_passes import op_counts

FILTERS, GAIN, SHIFT = normal(4, 4, 3, 3), normal(4), normal(4)


def check(function, *args, backends=("numpy", "torch")):
    """Compare the program with a function that is written in PyTorch, and return the program."""
    tensors = tuple(map(torch.tensor, args))
    program = vn.export(function, tensors, source="torch")
    for backend in backends:
        assert_close(program.to(backend)(*args), function(*tensors))
    return program


def test_a_sum_keeps_its_dtype_when_channels_move(backend):
    x = np.full((2, 3, 4), 100, "int8")
    program = vn.export(lambda x: vn.sum(vn.permute_dims(x, (0, 2, 1)), axis=1, dtype="int8"), (x,))
    np.testing.assert_array_equal(vn.to_numpy(program.to(backend)(x)), x.sum(2, dtype="int8"), strict=True)


def centred(x, axis=-1):
    return x - x.mean(axis, keepdim=True)


def variance(x, axis=-1, unbiased=False):
    return x.var(axis, keepdim=True, unbiased=unbiased) + 1e-5


WEIGHT = torch.tensor(GAIN)
FORMULAS = {
    "variance": ("layer_norm", lambda x: centred(x) / variance(x).sqrt() * WEIGHT),
    "weight first": ("layer_norm", lambda x: WEIGHT * centred(x) / variance(x) ** 0.5 + WEIGHT),
    "halved last": ("gelu", lambda x: x * (1 + torch.erf(x / math.sqrt(2))) / 2),
    "unbiased": (None, lambda x: centred(x) / variance(x, unbiased=True).sqrt()),
    "another axis": (None, lambda x: centred(x) / variance(x, 0).sqrt()),
    "another array": (None, lambda x: centred(x) / variance(x * 2).sqrt()),
    "not centred": (None, lambda x: x / variance(x).sqrt()),
    "a weight for each row": (None, lambda x: WEIGHT[:, None] * centred(x) / variance(x).sqrt()),
    "a third": (None, lambda x: x * (1 + torch.erf(x / math.sqrt(2))) / 3),
}


@pytest.mark.parametrize("spelling", FORMULAS)
def test_a_formula_becomes_one_op_only_if_it_is_that_op(spelling):
    name, function = FORMULAS[spelling]
    counts = op_counts(check(function, normal(4, 4)))
    assert counts == {name: 1} if name else not {"layer_norm", "rms_norm", "gelu"} & set(counts)


SCALE, OFFSET = (torch.tensor(x)[:, None, None] for x in (GAIN, SHIFT))


@pytest.mark.parametrize(
    ("finish", "is_folded"),
    [
        (lambda y: y * SCALE + OFFSET, True),
        (lambda y: OFFSET + SCALE[None] * ((y - OFFSET) / SCALE.exp()), True),
        (lambda y: OFFSET - y, False),
        (lambda y: SCALE / (y * y + 1), False),
        (lambda y: y * WEIGHT, False),
        (lambda y: y * SCALE[None, None], False),
        (lambda y: y / (SCALE * 0), False),
        (lambda y: y * SCALE + y, False),
    ],
)
def test_steps_on_each_channel_are_folded_into_a_convolution(finish, is_folded):
    filters = torch.tensor(FILTERS)
    program = check(lambda x: finish(F.conv2d(x, filters, padding=1)), normal(2, 4, 4, 4))
    assert (set(op_counts(program)) == {"convolve", "permute_dims"}) == is_folded


def test_steps_are_folded_with_channels_last_too():
    jax = pytest.importorskip("jax")

    def function(x):
        layout = ("NHWC", "OIHW", "NHWC")
        return (jax.lax.conv_general_dilated(x, FILTERS, (1, 1), "SAME", None, None, layout) - SHIFT) * GAIN

    x = normal(1, 4, 4, 4)
    program = vn.export(function, (x,), source="jax")
    assert op_counts(program) == {"convolve": 1}
    assert_close(program.to("numpy")(x), function(x))


def test_channels_stay_last_through_a_batch_norm_that_is_not_folded():
    filters, mean = torch.tensor(FILTERS), torch.tensor(SHIFT)

    def function(x):
        x = F.conv2d(x, filters).relu()
        return F.conv2d(F.batch_norm(x, mean, WEIGHT**2, WEIGHT, mean), filters)

    assert op_counts(check(function, normal(2, 4, 6, 6)))["permute_dims"] == 2


RECTIFIERS = [
    F.relu6,
    F.hardsigmoid,
    lambda x: F.hardswish(x.clamp(max=1e30)),
    lambda x: F.hardtanh(x, -0.5, math.inf),
    *[lambda x, slope=slope: F.leaky_relu(x, slope) for slope in (0.1, 0.0, -1.0, 2.0)],
]


def test_rectifiers_on_numpy_in_place_and_not():
    x = normal(3, 11000) * 4
    x[0, :6] = ODD
    given = x.copy()
    check(lambda x: tuple(f(y) for at, f in enumerate(RECTIFIERS) for y in (x.T, x + at + 1)), given)
    np.testing.assert_array_equal(given, x)


@pytest.mark.parametrize(
    ("queries", "mask"), [(1, None), (5, (2, 6, 5, 7)), (40, (2, 1, 1, 7)), (40, "causal")]
)
def test_numpy_shares_heads_in_attention(queries, mask):
    def attend(query, key, value, *masks):
        key, value = (x.repeat_interleave(3, 1) for x in (key, value))
        return F.scaled_dot_product_attention(query, key, value, *masks, is_causal=mask == "causal")

    masks = [normal(*mask)] if isinstance(mask, tuple) else []
    program = check(attend, normal(2, 6, queries, 4), normal(2, 2, 7, 4), normal(2, 2, 7, 3), *masks)
    assert op_counts(program) == {"scaled_dot_product_attention": 1}


def test_a_swap_of_axes_is_a_transpose_like_any_other():
    assert op_counts(vn.export(lambda x: vn.exp(x.mT.mT), (FILTERS,)), "torch") == {"exp": 1}
