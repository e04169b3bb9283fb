"""The rows, against eager PyTorch. A capture is slow, so each holds a family of operators."""

import math

import pytest
import torch
import torch.nn.functional as F

import vinea as vn
from tests.importers.agreement import IS_OLDEST, assert_agrees, check, check_at_lengths, export, randn

SPECIAL = torch.tensor([-math.inf, -2.5, -1.0, -0.0, 0.0, 0.5, 1.5, 3.0, math.inf, math.nan])
WHOLE = torch.tensor([-7, -3, -1, 0, 1, 2, 5, 100, -100, 9], dtype=torch.int32)


def named(names, *args):
    return {name: getattr(torch, name)(*args) for name in names.split()}


def test_functions_of_one_tensor():
    names = (
        "abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor isfinite isinf isnan "
        "log log10 log1p log2 logical_not nan_to_num neg reciprocal relu round rsqrt sigmoid sign signbit sin "
        "sinh sqrt square tan tanh trunc"
    )
    check(lambda x, i: [named(names, x), named(names, i), named("frac sinc logit", x)], SPECIAL, WHOLE)


def test_functions_of_two_tensors():
    names = (
        "add atan2 copysign div eq fmax fmin fmod ge gt le logical_and logical_or logical_xor lt maximum minimum "
        "mul ne remainder sub xlogy floor_divide"
    )

    def function(x, i):
        divisors = torch.where(i == 0, 4, i)[:, None]
        bits = named("bitwise_and bitwise_or bitwise_xor", i, divisors)
        modes = [
            torch.div(y, divisors, rounding_mode=mode) for mode in ("floor", "trunc") for y in (i, i * 0.7)
        ]
        powers = [x**power for power in (0, 1, 2, 3, 0.5, -0.5, -1, 1.7)] + [2**x, i**2, i**2.0]
        return named(names, x, x[:, None]), named(names, i, divisors), bits, modes, powers, ~i, i << 2, i >> 1

    check(function, SPECIAL, WHOLE)


def test_promotion_follows_pytorch():
    def function(small, half, wide, flag):
        return {
            "0-d of the same kind": small + wide.long(),
            "0-d of a higher kind": small * wide,
            "0-d beside half": half * wide,
            "large scalar beside half": half * 1e5 / 1e5,
            "scalar that wraps": small + 200,
            "comparison that wraps": small < 200,
            "comparison with a float": small > 2.5,
            "alpha": torch.add(small, small, alpha=2) + torch.sub(half, 1, alpha=0.5),
            "reversed": 3 - half,
            "bool": (flag + flag, flag * 2, flag + 0.5, flag.sum(), flag.cumsum(0), flag / 2),
            "where": (
                torch.where(flag, 1, 0.5),
                torch.where(flag, small, 1.5),
                torch.where(flag, half, wide),
            ),
            "clamp": (small.clamp(0.5, 7), small.clamp(min=1), half.clamp(max=wide)),
            "cat": torch.cat([small, half]),
            "fill": [half.masked_fill(flag, value) for value in (-math.inf, torch.finfo(half.dtype).min)],
            "sum": (
                small.to(torch.uint8).sum(),
                small.sum(dtype=torch.int8),
                small.mean(dtype=torch.float64),
            ),
            "casts": (half.bool(), half.int(), small.type_as(half), half.bfloat16() + half),
        }

    small, half = torch.tensor([100, -3, 2], dtype=torch.int8), torch.tensor([0.25, -0.5, 0.0]).half()
    check(function, small, half, torch.tensor(100.5, dtype=torch.float64), torch.tensor([True, False, True]))


def test_reductions():
    def function(x):
        point, ties = x[0, 0, 0], x.round()
        return {
            "all": named("sum prod mean max min amax argmax argmin any all var std norm", x),
            "axis": named("sum prod mean max min amin argmax any all cumsum cumprod logsumexp sort", ties, 1),
            "0-d": named("sum prod mean max amax argmax any cumsum logsumexp softmax sort", point, 0),
            "no dims": (x.sum(dim=()), x.amax(dim=()), (x > 0).any(dim=())),
            "spread": (x.var((1, 2), keepdim=True), x.std(0), x.var(1, unbiased=False), torch.var_mean(x, 2)),
            "norms": [torch.linalg.vector_norm(x, order, -1) for order in (0, 1, 2, 3, math.inf)],
            "running": (ties.cummax(0), ties.cummin(2)),
            "order": (
                x.topk(2),
                x.topk(1, 0, largest=False),
                ties.argsort(dim=0, descending=True, stable=True),
            ),
            "decomposed": (x.aminmax(dim=1), x.count_nonzero(1), x.nansum(0), x.diff(dim=2)),
        }

    check_at_lengths(function, lambda n: (randn(n, 3, 4),))


def test_views_and_slices():
    def function(x):
        n = x.shape[0]
        return {
            "reshape": (
                x.view(-1, 4),
                x.transpose(0, 1).reshape(n, -1),
                x.flatten(),
                x.unflatten(2, (2, -1)),
            ),
            "axes": (x.permute(2, 0, 1), x.mT, x[:, None].squeeze(1), x.squeeze(1), x.movedim(0, -1)),
            "repeat": (x[:, :1].expand(2, -1, 5, -1), x.repeat(2, 2, 1, 3), x.repeat_interleave(2, 0)),
            "slices": (x[1:], x[:-1], x[::2], x[-3:], x[:3, 1:, ::3], x[-1], x[n // 2 :], x.narrow(2, -3, 2)),
            "join": (torch.cat([x, torch.empty(0), x * 2]), torch.stack([x, x], -1)),
            "split": (x.split(3, 2), x.split([1, 2], 1), x.chunk(2, 1), x.unbind(1)),
            "turn": (x.flip(0, 2), x.roll(3, 0), x.roll(-5), x.unfold(2, 2, 1)),
            "matrix": (x.tril(), x[:, 0].triu(1), x.diagonal(1, 1, 2), x[:, 0].diagonal(-1)),
            "pad": (F.pad(x, (1, 2, 0, 0, 1, 0), value=3), F.pad(x, (2, -1)), F.pad(x, (2, 1), "reflect")),
            "bits": (x.view(torch.int32), x.view(torch.uint8)),
        }

    check_at_lengths(function, lambda n: (randn(n, 3, 4),))


def test_writes_show_through_views():
    def function(x):
        y, z, w = x.clone(), x * 2, x + 1
        y[:, :2].relu_()
        y[0] = 7
        y[:, 1::2] += x[:, :2]
        y.t()[3].mul_(2)
        z[z > 0] = -1.0
        row = w[0]
        w.add_(1)
        return y, z, row

    def without_views(x):
        return (x * 2).add_(x.double()).clamp_(min=0).masked_fill_(x > 1, 5)

    check_at_lengths(function, lambda n: (randn(n, 4),))
    check_at_lengths(without_views, lambda n: (randn(n, 4),))


def test_indexing_by_tensors():
    def function(x, i):
        few = i[:, :2]
        modes = ("sum", "prod", "mean", "amax", "amin")
        return {
            "read": (
                x[:, i[0] - 4],
                x[torch.arange(x.shape[0])[:, None], i],
                x.index_select(1, i[0]),
                x.take(i),
            ),
            "gather": (x.gather(1, few), x.gather(1, few[:1]), torch.take_along_dim(x, i, 1)),
            "put": x.t().index_put((i[0],), x[:, 0], accumulate=True),
            "scatter": (x.scatter(1, i[:, :1], x * 2), x.scatter(1, few, 0.5), x.scatter_add(1, i, x)),
            "reduce": [
                x.scatter_reduce(1, i, x, mode, include_self=own) for mode in modes for own in (True, False)
            ],
            "rows": (
                x.index_add(1, i[0], x, alpha=2),
                x.index_fill(1, few[0], 9),
                x.index_copy(1, i[0, :1], x[:, :1]),
            ),
            "masked": x.masked_scatter(i > 1, x * 3),
            "one hot": F.one_hot(i, 4),
            "item": (x[:, i[0, 0]], x[None, ..., i[0, 1] - 4], x[..., :3, None], x * i.max().item()),
        }

    check_at_lengths(function, lambda n: (randn(n, 4), (randn(n, 4).abs() * 3).long() % 4))


@pytest.mark.parametrize(
    "function",
    [lambda x, i: x.gather(0, i), lambda x, i: x.index_select(0, i), lambda x, i: x.scatter(0, i, 1.0)],
)
def test_negative_indices_are_refused_where_pytorch_refuses_them(function):
    run = export(function, randn(3), torch.tensor([1])).to("numpy")
    with pytest.raises((IndexError, RuntimeError)):
        function(randn(3), torch.tensor([-1]))
    with pytest.raises(IndexError, match="-1"):
        run(randn(3).numpy(), torch.tensor([-1]).numpy())


def test_creation_and_size_arithmetic():
    def function(x):
        n = x.shape[0]
        return {
            "filled": (
                torch.zeros(n, 2),
                x.new_ones(2 * n),
                torch.full((n,), n),
                torch.full_like(x, 2, dtype=torch.int8),
            ),
            "ranges": (
                torch.arange(n),
                torch.arange(n, 0, -2),
                torch.arange(0, 1, 0.25),
                torch.linspace(-1, 2, n),
            ),
            "constants": (torch.eye(n), torch.tensor([1.5, 2.0]) * x, torch.tensor(n)),
            "sizes": (x / n, x * n**-0.5, x + (n + 1) // 2, x * max(n, 3), n * 2, x.numel()),
        }

    check_at_lengths(function, lambda n: (randn(n, 2),))


def test_searches_and_counts():
    edges = randn(4).sort().values

    def function(x):
        whole = x.abs().long()
        return (
            torch.searchsorted(x.sort().values, x, side="right"),
            torch.bucketize(x, edges, out_int32=True),
            torch.isin(whole, whole[:2], invert=True),
            torch.bincount(whole),
            torch.bincount(whole, x, 3),
            torch.repeat_interleave(whole),
            whole.unique_consecutive(return_inverse=True, return_counts=True),
            x.angle(),
        )

    check_at_lengths(function, lambda n: (randn(n),), (1, 2, 20))


def test_functions_that_pytorch_traces_at_fixed_sizes():
    # PyTorch 2.8 itself rejects negative indices.
    shift = 0 if IS_OLDEST else 4

    def function(x):
        n = x.shape[0]
        return (
            F.max_pool2d(x[:, None, :1], 2, ceil_mode=True),
            F.max_pool1d(x.transpose(0, 2), kernel_size=n),
            torch.max_pool1d(x, 2, [], 1),
            F.avg_pool2d(x.transpose(0, 2), (2, n), ceil_mode=True),
            torch.take_along_dim(x, x[:1].argsort(2) - shift, dim=-1),
            x.tensor_split([1, 2], dim=2),
            torch.linspace(n, -2, steps=n, dtype=torch.float64),
        )

    check_at_lengths(function, lambda n: (randn(n, 3, 4),))


def test_products():
    weight = randn(4, 3)

    def function(x):
        return (
            x @ weight,
            torch.bmm(x, x.mT),
            torch.addmm(weight[0], x[:, 0], weight, beta=2, alpha=0.5),
            torch.baddbmm(x[:, :, :2] * math.nan, x, x.mT, beta=0),
            torch.einsum("nij,jk->nki", x, weight),
            torch.outer(x[:, 0, 0], weight[0]),
            torch.tensordot(x, weight, 1),
        )

    check_at_lengths(function, lambda n: (randn(n, 2, 4),))


def test_layers():
    weight, scale = randn(4, 2, 3, 3), randn(4)
    activations = (
        "celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu logsigmoid mish relu6 selu silu"
    )

    def function(x):
        return {
            "activations": {name: getattr(F, name)(x) for name in activations.split()},
            "more": (
                F.softplus(x, 2),
                F.glu(x),
                F.prelu(x, scale),
                F.softsign(x),
                F.log_softmax(x, 1),
                F.normalize(x),
            ),
            "convolution": (
                F.conv2d(x, weight, scale, stride=2, padding=1, groups=2),
                F.conv1d(x[:, :2, 0], weight[:, :, 0], padding="same", dilation=2),
                F.conv_transpose2d(x, weight, stride=2, output_padding=1),
            ),
            "pooling": (
                F.max_pool2d(x, 2),
                F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
                F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
                F.adaptive_avg_pool2d(x, (2, 4)),
                F.adaptive_max_pool2d(x, 2),
            ),
            "norms": (
                F.layer_norm(x, (6,)),
                F.rms_norm(x, (5, 6)),
                F.group_norm(x, 2, scale, scale),
                F.instance_norm(x),
                F.batch_norm(x, scale, scale.abs(), scale, scale),
            ),
            "attention": F.scaled_dot_product_attention(
                x, x[:, :2], x[:, 2:], is_causal=True, enable_gqa=True
            ),
            "resizing": [
                F.interpolate(x, (7, 4), mode=mode) for mode in ("nearest", "bilinear", "bicubic", "area")
            ],
            "patches": (F.interpolate(x, scale_factor=1.5), F.pixel_shuffle(x, 2), F.unfold(x, 2)),
            "grid": F.grid_sample(x, x.permute(0, 2, 3, 1)[..., :2], align_corners=False),
        }

    check_at_lengths(function, lambda n: (randn(n, 4, 5, 6),), lengths=(1, 3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.nn.TransformerEncoderLayer(4, 2, 8, batch_first=True),
        lambda: torch.nn.LSTM(4, 3, batch_first=True),
    ],
)
def test_modules_that_pytorch_decomposes(make):
    torch.manual_seed(0)
    check_at_lengths(make().eval(), lambda n: (randn(n, 3, 4),), lengths=(1, 3))


def test_sizes_that_depend_on_data():
    def function(x):
        kept = x[x > 0]
        return (
            kept,
            kept.sum() / (kept.shape[0] + 1),
            (x > 0).nonzero(),
            x.masked_select(x[:1] < 0),
            torch.where(x > 1),
        )

    check_at_lengths(function, lambda n: (randn(n, 3),))


def test_a_check_on_such_a_size_is_kept():
    def function(x):
        kept = x[x > 0]
        torch._check(kept.shape[0] >= 1)
        return kept[0]

    program = export(function, torch.tensor([-1.0, 2.0]))
    assert_agrees(program, function, torch.tensor([3.0, 2.0]))
    with pytest.raises(vn.InputError):
        program.to("numpy")(-torch.ones(2).numpy())


def test_branches_and_loops():
    def function(x):
        y = torch.cond(x.sum() > 0, lambda x: x.cos(), lambda x: x * 2, (x,))
        return torch.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 2 + x), (torch.tensor(0), y))

    program = export(function, randn(5), dims=[{0: vn.Dim("n")}])
    for x in (torch.ones(1), -torch.ones(4)):
        y = x.cos() if x.sum() > 0 else x * 2
        assert_agrees(program, lambda x, y=y: (torch.tensor(3), y * 8 + x * 7), x)


def test_complex_views_and_strides():
    def function(x):
        z = torch.view_as_complex(x)
        strided = (
            x.as_strided((2, 2), (1, 2), 1),
            x[:, 1:].as_strided((2,), (1,)),
            (x.mT * 2).as_strided((3,), (2,)),
        )
        return (
            torch.view_as_real(z * z.conj() + 1j),
            z.abs(),
            z.real,
            z.angle(),
            torch.polar(z.real, z.imag),
            strided,
        )

    check_at_lengths(function, lambda n: (randn(n, 3, 2),))
