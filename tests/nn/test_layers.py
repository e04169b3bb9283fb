"""Each layer against torch.nn's of the same name, with the same weights."""

import inspect

import numpy as np
import pytest

import vinea as vn
from tests.support.backends import activated
from vinea._core.nest import leaves, map_nest

LAYERS = [name for name in vn.nn.__all__ if name[0].isupper() and name not in ("Module", "Parameter")]
_RANDOM = np.random.default_rng(0)


def values(*shape):
    return _RANDOM.normal(size=shape).astype("float32")


def case(name, args, *inputs, call=None, **options):
    arrays = [values(*x) if isinstance(x, tuple) else x for x in inputs]
    return pytest.param(name, args, options, arrays, call or {}, id=name)


def spatial(rank):
    x, d = (2, 4, 5, 6, 4)[: rank + 2], f"{rank}d"
    return [
        case(f"Conv{d}", (4, 6, 3, 2, 1, 1, 2), x),
        case(f"Conv{d}", (4, 2, 2), x[1:], padding="same", dilation=3, padding_mode="reflect", bias=False),
        case(f"Conv{d}", (4, 2, 3), x, padding=(1, 2, 0)[:rank], padding_mode="circular"),
        case(f"ConvTranspose{d}", (4, 6, 3, 2, 1, 1, 2, True, 2), x),
        case(f"ConvTranspose{d}", (4, 2, 3, 2), x, call={"output_size": (12, 13, 10)[:rank]}),
        case(f"BatchNorm{d}", (4, 1e-3, 0.3), x),
        case(f"InstanceNorm{d}", (4,), x[1:]),
        case(f"InstanceNorm{d}", (4,), x, affine=True, track_running_stats=True),
        case(f"MaxPool{d}", (2, 2, 1, 2, True, True), x),
        case(f"AvgPool{d}", (3, 2, 1, True, False), x),
        case(f"AdaptiveMaxPool{d}", (3, True), x),
        case(f"AdaptiveAvgPool{d}", (3,), x),
        case(f"Dropout{d}", (0.0,), x),
    ]


_X, _HIDDEN = (2, 3, 4), np.array([[False, False, True], [False, True, False]])
_PLAIN = (
    "ReLU ReLU6 Hardsigmoid Hardswish SELU SiLU Mish Sigmoid LogSigmoid Tanh Softsign GLU Identity Sequential"
)
# PyTorch declares these with `*args`.
_WITHOUT_SIGNATURE = {"Sequential", "LSTM", "GRU", "Sigmoid", "LogSigmoid", "Softsign", "Tanh"}
#: One of each family.
FAMILIES = [
    case("Linear", (4, 5), _X),
    case("Embedding", (7, 3, -2), np.array([[0, 5], [6, 1]])),
    case("Conv1d", (3, 2, 3), _X, padding=1, padding_mode="replicate"),
    case("BatchNorm1d", (3,), (6, 3), momentum=None),
    case("MultiheadAttention", (4, 2), _X, _X, _X, _HIDDEN, batch_first=True),
    case("LSTM", (4, 5, 2), _X, [values(4, 3, 2), values(4, 3, 5)], bidirectional=True, proj_size=2),
    case("GRU", (4, 5, 2, False, True), _X),
]
CASES = [
    *FAMILIES,
    *spatial(1),
    *spatial(2),
    *spatial(3),
    *[case(name, (), 3 * values(*_X)) for name in _PLAIN.split()],
    *[case(name, (0.3,), _X) for name in ("LeakyReLU", "ELU", "CELU")],
    *[case(name, (1,), _X) for name in ("Softmax", "LogSoftmax")],
    case("Hardtanh", (-0.2, 0.4), _X),
    case("GELU", ("tanh",), _X),
    case("Softplus", (2.0, 1.0), _X),
    case("PReLU", (3,), _X),
    case("Dropout", (1.0,), _X),
    case("Flatten", (), _X),
    case("Flatten", (0, -2), _X),
    case("Linear", (4, 5, False), (4,)),
    case("AvgPool2d", (2,), _X, divisor_override=3),
    case("LayerNorm", ((3, 4),), _X),
    case("LayerNorm", (4, 0.1), _X, bias=False),
    case("RMSNorm", (4,), _X),
    case("GroupNorm", (2, 4), (3, 4, 5)),
    case("BatchNorm1d", (3,), _X, affine=False, track_running_stats=False),
    case("LSTM", (4, 5), (3, 4), batch_first=True),
    case("GRU", (4, 5, 2), (3, 4), (4, 5), bidirectional=True),
    case("MultiheadAttention", (4, 2), (3, 4), (3, 4), (3, 4), _HIDDEN[0], call={"need_weights": False}),
    case("MultiheadAttention", (4, 2, 0, False), (5, 4), (3, 4), (3, 4), None, True, (2, 5, 3), False),
    case(
        "MultiheadAttention",
        (4, 2, 0, True, True, True, 6, 5),
        *[(5, 2, 4), (3, 2, 6), (3, 2, 5), (2, 3), True, (4, 5, 3), False],
    ),
    case("MultiheadAttention", (4, 2), _X, _X, _X, None, False, ~np.tri(2, dtype=bool), True, True),
]


def pair(name, args, options):
    """Return both layers, with the same weights, none of which is as it starts."""
    import torch

    mine, theirs = getattr(vn.nn, name)(*args, **options), getattr(torch.nn, name)(*args, **options)
    for tensor in theirs.state_dict().values():
        if tensor.is_floating_point():
            tensor.copy_(torch.from_numpy(_RANDOM.uniform(-1, 1, tensor.shape)))
    if getattr(theirs, "running_var", None) is not None:
        theirs.running_var.abs_()
    mine.load_state_dict(theirs.state_dict())
    return mine, theirs


def assert_same(found, wanted):
    found, wanted = leaves(vn.to_numpy(found)), leaves(vn.to_numpy(wanted))
    for mine, theirs in zip(found, wanted, strict=True):
        if theirs is None:
            assert mine is None
        else:
            assert (mine.shape, mine.dtype.kind) == (theirs.shape, theirs.dtype.kind)
            np.testing.assert_allclose(mine, theirs, rtol=2e-5, atol=2e-5)


def check(backend, name, args, options, inputs, call):
    mine, theirs = pair(name, args, options)
    mine.to(backend)
    assert list(mine.state_dict()) == list(theirs.state_dict())
    assert list(mine.params.flat()) == list(dict(theirs.named_parameters()))
    key = {"key": vn.random.key(0)} if name == "Dropout" else {}
    for step, training in enumerate((True, True, False), 1):
        given = map_nest(lambda x, step=step: x * step if getattr(x, "dtype", 0) == "float32" else x, inputs)
        found = mine.train(training)(*vn.to_backend(given, backend), **call, **key)
        assert {vn.asarray(x).backend for x in leaves(found) if x is not None} == {backend}
        assert_same(found, theirs.train(training)(*vn.to_backend(given, "torch"), **call))
        assert_same(mine.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(("name", "args", "options", "inputs", "call"), CASES)
def test_a_layer_agrees(name, args, options, inputs, call):
    check("numpy", name, args, options, inputs, call)


@pytest.mark.parametrize(
    "setting", ["torch", "paddle", "tensorflow", pytest.param("x32", marks=pytest.mark.sweep)]
)
def test_each_family_agrees_on_the_other_backends(setting):
    with activated(setting) as backend:
        for family in FAMILIES:
            check(backend, *family.values)


@pytest.mark.parametrize(("name", "args", "options", "inputs", "call"), FAMILIES)
def test_each_family_exports_with_free_sizes(name, args, options, inputs, call):
    mine, theirs = pair(name, args, options)
    arrays = [inputs[0]] * (3 if name == "MultiheadAttention" else 1)
    shapes = [{0: vn.Dim("n"), **({1: vn.Dim("m")} if name in ("LSTM", "MultiheadAttention") else {})}]
    program = vn.export(mine.eval(), arrays, dynamic_shapes=shapes * len(arrays))
    larger = [np.concatenate([x, x[:1]]) for x in arrays]
    assert_same(program.to("numpy")(*larger), theirs.eval()(*vn.to_backend(larger, "torch")))


def test_every_layer_has_a_case():
    assert {item.id for item in CASES} == set(LAYERS)


@pytest.mark.parametrize("name", sorted(set(LAYERS) - _WITHOUT_SIGNATURE))
def test_the_arguments_are_pytorchs(name):
    import torch

    wanted, by_keyword = [], False
    for item in inspect.signature(getattr(torch.nn, name)).parameters.values():
        is_dropped = item.name in ("inplace", "min_value", "max_value") or item.name.startswith("_")
        by_keyword |= is_dropped or item.kind is item.KEYWORD_ONLY
        renamed = (
            item.name if item.name in ("embed_dim", "embedding_dim") else item.name.replace("_dim", "_axis")
        )
        if not is_dropped:
            wanted.append(("axis" if renamed == "dim" else renamed, item.default, by_keyword))
    found = [
        item for item in inspect.signature(getattr(vn.nn, name)).parameters.values() if item.name != "key"
    ]
    assert [(item.name, item.default, item.kind is item.KEYWORD_ONLY) for item in found] == wanted


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (30, 900)),
        ("Conv2d", (6, 900, 3, 1, 0, 1, 2)),
        ("ConvTranspose1d", (6, 900, 3)),
        ("Embedding", (10, 200, 3)),
        ("BatchNorm2d", (4,)),
        ("PReLU", (4,)),
        ("LSTM", (7, 250)),
        ("MultiheadAttention", (100, 2)),
        ("MultiheadAttention", (900, 2, 0, True, True, False, 20, 50)),
    ],
)
def test_weights_start_with_pytorchs_distributions(name, args):
    import torch
    from scipy import stats

    torch.manual_seed(0)
    mine = getattr(vn.nn, name)(*args).init(vn.random.key(0)).state_dict()
    for path, theirs in vn.to_numpy(getattr(torch.nn, name)(*args).state_dict()).items():
        found, wanted = vn.to_numpy(mine[path]).ravel()[:20_000], theirs.ravel()[:20_000]
        assert (found == wanted).all() or stats.ks_2samp(found, wanted, method="asymp").pvalue > 1e-4, path
        assert (found == 0).sum() == (wanted == 0).sum(), path


def test_dropout_inside_layers_follows_the_key_and_the_mode():
    x, key = values(6, 2, 4), vn.random.key(3).native
    attention, recurrent = vn.nn.MultiheadAttention(4, 2, 0.5), vn.nn.GRU(4, 4, 2, dropout=0.5)
    output, weights = attention(x, x, x, average_attn_weights=False, dropout_key=key)
    assert_same(attention(x, x, x, need_weights=False, dropout_key=key)[0], output)
    assert_same(weights, vn.nn.dropout(attention.eval()(x, x, x, average_attn_weights=False)[1], key=key))
    dropped, (plain, last) = recurrent(x, key=key), recurrent.eval()(x)
    assert_same(dropped[1][0], last[0])
    assert abs(dropped[0] - plain).max() > 0.01


def test_is_causal_needs_no_mask():
    x, attention = values(5, 2, 4), vn.nn.MultiheadAttention(4, 2)
    assert_same(attention(x, x, x, is_causal=True), attention(x, x, x, attn_mask=~np.tri(5, dtype=bool)))


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: vn.nn.Linear(-1, 2), vn.ArgumentError, "in_features"),
        (lambda: vn.nn.Linear(1, 2, dtype="int8"), vn.DTypeError, "real floats"),
        (lambda: vn.nn.Linear(1, 2, key=0), vn.DTypeError, "vn.random.key"),
        (lambda: vn.nn.Conv2d(3, 4, 3, groups=2), vn.ArgumentError, "2 groups"),
        (lambda: vn.nn.Conv2d(3, 4, 3, padding_mode="edge"), vn.ArgumentError, "padding_mode"),
        (lambda: vn.nn.ConvTranspose1d(1, 1, 3, 2)(values(1, 4), [12]), vn.ShapeError, "output_size"),
        (lambda: vn.nn.Embedding(3, 4, 3), vn.ArgumentError, "padding_idx"),
        (lambda: vn.nn.Dropout(1.1), vn.ArgumentError, "from 0 to 1"),
        (lambda: vn.nn.BatchNorm2d(3)(values(2, 3, 4)), vn.ShapeError, "4 axes"),
        (lambda: vn.nn.BatchNorm1d(3, affine=False)(values(2, 1)), vn.ShapeError, "1 channels"),
        (lambda: vn.nn.MultiheadAttention(5, 2), vn.ArgumentError, "2 heads"),
        (lambda: vn.nn.MultiheadAttention(4, 2, 0.1)(*[values(3, 4)] * 3), vn.ArgumentError, "dropout_key="),
        (lambda: vn.nn.MultiheadAttention(4, 2)(*[values(3, 4)] * 3, np.ones(3, int)), vn.DTypeError, "bool"),
        (lambda: vn.nn.GRU(4, 2, 2)(values(3, 4), values(3, 2)), vn.ShapeError, "2 rows"),
        (lambda: vn.nn.LSTM(4, 2)(values(3, 4), values(2, 2)), vn.ArgumentError, "pair"),
        (lambda: vn.nn.Sequential(vn.nn.ReLU), vn.ArgumentError, "instance"),
        (lambda: vn.nn.Sequential()[0], IndexError, "no layer 0"),
    ],
)
def test_bad_arguments_say_why(make, error, words):
    with pytest.raises(error, match=words):
        make()
