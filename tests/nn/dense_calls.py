"""Seeded calls of the neural-network functions that are not spatial.

A seed fixes a call's options whatever its batch and length are, and no other size is ever 7 or 11.
"""

import contextlib
import math

import numpy as np

import vinea as vn
from tests.nn.spatial_checks import assert_same, by_reference
from tests.ops.runner import is_array, quiet
from vinea._core.nest import map_nest
from vinea._core.routes import force_bodies

ROUTES = {"kernel": contextlib.nullcontext, "body": force_bodies}
_REDUCTIONS = ("none", "mean", "sum")


class Draw:
    def __init__(self, seed, batch, length):
        self.batch, self.length = batch, length
        self._options, self._values = np.random.default_rng(seed), np.random.default_rng(seed + 1)

    def pick(self, *choices):
        return choices[self._options.integers(len(choices))]

    def maybe(self, value):
        return self.pick(value, value, None)

    def flag(self):
        return self.pick(False, True)

    def floats(self, *shape, low=-3.0, high=3.0):
        return self._values.uniform(low, high, shape).astype("float32")

    def chances(self, *shape):
        return self.floats(*shape, low=0.02, high=0.98)

    def ids(self, count, *shape):
        return np.asarray(self._values.integers(0, count, shape))

    def shape(self, *last):
        return (*self.pick((self.batch,), (self.batch, self.length), (2, self.batch, self.length)), *last)


def _activation(**options):
    def make(draw):
        x = draw.floats(*draw.shape(4), low=-8, high=8)
        return (x,), {name: draw.pick(*choices) for name, choices in options.items()}

    return make


def _prelu(draw):
    return (draw.floats(draw.batch, 3, draw.length), draw.floats(draw.pick(1, 3))), {}


def _softmax(draw):
    x = draw.floats(draw.batch, 3, draw.length) * draw.pick(1, 40)
    return (x,), {"axis": draw.pick(0, 1, -1, -1)}


def _linear(draw):
    return (draw.floats(*draw.shape(4)), draw.floats(5, 4), draw.maybe(draw.floats(5))), {}


def _bilinear(draw):
    shape = draw.shape()
    return (
        draw.floats(*shape, 4),
        draw.floats(*shape, 2),
        draw.floats(3, 4, 2),
        draw.maybe(draw.floats(3)),
    ), {}


def _lookup_options(draw):
    return {
        "padding_idx": draw.pick(None, 0, -2),
        "max_norm": draw.pick(None, 3.0),
        "norm_type": draw.pick(1.0, 2.0),
    }


def _embedding(draw):
    return (draw.ids(5, *draw.shape()), draw.floats(5, 4)), _lookup_options(draw)


def _embedding_bag(draw):
    options = {"mode": draw.pick("sum", "mean", "max"), **_lookup_options(draw)}
    if draw.flag():
        ids, offsets = draw.ids(5, draw.batch, draw.length), None
    else:
        ids, offsets = draw.ids(5, draw.length), np.sort(draw.ids(draw.length + 1, draw.batch))
        options["include_last_offset"] = draw.flag()
        if options["include_last_offset"]:
            offsets = np.array([0, draw.length // 2, draw.length])
        offsets[0] = 0
    if options["mode"] == "sum":
        options["per_sample_weights"] = draw.maybe(draw.floats(*ids.shape))
    return (ids, draw.floats(5, 4), offsets), options


def _trailing_norm(vectors):
    def make(draw):
        last = draw.pick((6,), (2, 4))
        affine = [draw.maybe(draw.floats(*last)) for _ in range(vectors)]
        return (draw.floats(*draw.shape(*last)), last, *affine), {"eps": draw.pick(1e-12, 1e-5, 0.1)}

    return make


def _channels(draw):
    """Return an input with six channels, and the options that scale and shift them."""
    x = draw.floats(draw.batch, 6, *draw.pick((4,), (draw.length, 4), (2, draw.length, 3)))
    affine = {"weight": draw.maybe(draw.floats(6)), "bias": draw.maybe(draw.floats(6))}
    return x, {**affine, "eps": draw.pick(1e-5, 0.1)}


def _statistics_norm(flag):
    def make(draw):
        x, options = _channels(draw)
        return (x, draw.floats(6), draw.chances(6)), {**options, flag: draw.flag()}

    return make


def _group_norm(draw):
    x, options = _channels(draw)
    return (x, draw.pick(1, 2, 3, 6)), options


def _normalize(draw):
    options = {
        "p": draw.pick(2.0, 1, 3.0, 0.5, math.inf),
        "axis": draw.pick(0, 1, -1),
        "eps": draw.pick(1e-12, 2.0),
    }
    return (draw.floats(draw.batch, 3, draw.length),), options


def _cosine_similarity(draw):
    other = draw.pick((draw.batch, 3, draw.length), (3, draw.length), (3, 1))
    return (draw.floats(draw.batch, 3, draw.length), draw.floats(*other)), {"axis": draw.pick(1, -1)}


def _attention(draw):
    queries, keys = draw.pick((draw.length, draw.length), (draw.length, 5), (3, draw.length))
    batch, heads = draw.pick((draw.batch,), (draw.batch,), ()), draw.pick(4, 4, 2, 1)
    shape = draw.pick((queries, keys), (*batch, 1, 1, keys), (*batch, 4, queries, keys), (queries, 1))
    allowed = draw.chances(*shape) < 0.6
    mask = draw.pick(None, allowed, np.where(allowed, draw.floats(*shape), -np.inf))
    operands = [(4, queries, 8), (heads, keys, 8), (heads, keys, draw.pick(8, 3))]
    options = {
        "is_causal": mask is None and draw.flag(),
        "scale": draw.pick(None, 0.2),
        "enable_gqa": heads != 4,
    }
    return (*[draw.floats(*batch, *operand) for operand in operands], mask), options


def _class_loss(smooths):
    def make(draw):
        rest = draw.pick((), (draw.length,), (draw.length, 2))
        x, target = draw.floats(draw.batch, 5, *rest), draw.ids(5, draw.batch, *rest)
        options = {"weight": draw.maybe(draw.chances(5)), "reduction": draw.pick(*_REDUCTIONS)}
        if smooths:
            options["label_smoothing"] = draw.pick(0.0, 0.3, 1.0)
            if draw.pick(False, False, True):
                return (x, draw.chances(*x.shape)), options
        ignored = draw.pick(-100, 2, 9)
        return (x, np.where(target == 2, ignored, target)), {**options, "ignore_index": ignored}

    return make


def _pair_loss(*weights, chances=False, **choices):
    def make(draw):
        shape = draw.shape(3)
        x = draw.chances(*shape) if chances else draw.floats(*shape)
        options = {name: draw.pick(*values) for name, values in {"reduction": _REDUCTIONS, **choices}.items()}
        return (x, draw.chances(*shape)), options | {
            name: draw.maybe(draw.chances(*shape)) for name in weights
        }

    return make


def _recurrent(gates, *, cell):
    def make(draw):
        batch = draw.pick((draw.batch,), (draw.batch,), ())
        options = {} if cell else {"batch_first": draw.flag(), "reverse": draw.flag()}
        axes = batch if cell else (*batch, draw.length) if options["batch_first"] else (draw.length, *batch)
        hidden = 2 if gates == 4 and not cell and draw.pick(False, False, True) else 3
        if hidden == 2:
            options["w_hr"] = draw.floats(2, 3) / 3
        state = (
            (draw.floats(*batch, hidden), draw.floats(*batch, 3)) if gates == 4 else draw.floats(*batch, 3)
        )
        shapes = [(5,), (hidden,), *draw.pick([(), ()], [(), ()], [])]
        return (
            draw.floats(*axes, 5),
            draw.maybe(state),
            *[draw.floats(gates * 3, *s) / 3 for s in shapes],
        ), options

    return make


_PLAIN = "relu relu6 selu mish silu sigmoid logsigmoid softsign tanhshrink hardsigmoid hardswish"
ACTIVATIONS = {
    **{name: _activation() for name in _PLAIN.split()},
    "gelu": _activation(approximate=("none", "tanh")),
    "elu": _activation(alpha=(1.0, 0.3)),
    "celu": _activation(alpha=(1.0, 0.3)),
    "leaky_relu": _activation(negative_slope=(0.01, -2.0)),
    "softplus": _activation(beta=(1.0, 3.0), threshold=(20.0, 2.0)),
    "hardtanh": _activation(min_val=(-1.0, 0.5), max_val=(1.0, 4.0)),
    "hardshrink": _activation(lambd=(0.5, 3.0)),
    "softshrink": _activation(lambd=(0.5, 3.0)),
    "threshold": _activation(threshold=(0.0, 2.0), value=(-1.0, 5.0)),
}
CALLS = {
    **ACTIVATIONS,
    "glu": _activation(),
    "prelu": _prelu,
    **dict.fromkeys(("softmax", "log_softmax", "softmin"), _softmax),
    "linear": _linear,
    "bilinear": _bilinear,
    "embedding": _embedding,
    "embedding_bag": _embedding_bag,
    "layer_norm": _trailing_norm(2),
    "rms_norm": _trailing_norm(1),
    "batch_norm": _statistics_norm("training"),
    "instance_norm": _statistics_norm("use_input_stats"),
    "group_norm": _group_norm,
    "normalize": _normalize,
    "cosine_similarity": _cosine_similarity,
    "scaled_dot_product_attention": _attention,
    "nll_loss": _class_loss(smooths=False),
    "cross_entropy": _class_loss(smooths=True),
    "mse_loss": _pair_loss("weight"),
    "l1_loss": _pair_loss("weight"),
    "smooth_l1_loss": _pair_loss(beta=(1.0, 0.0, 2.0)),
    "huber_loss": _pair_loss("weight", delta=(1.0, 0.4)),
    "binary_cross_entropy": _pair_loss("weight", chances=True),
    "binary_cross_entropy_with_logits": _pair_loss("weight", "pos_weight"),
    "kl_div": _pair_loss(reduction=(*_REDUCTIONS, "batchmean"), log_target=(False, True)),
    "lstm_cell": _recurrent(4, cell=True),
    "gru_cell": _recurrent(3, cell=True),
    "lstm": _recurrent(4, cell=False),
    "gru": _recurrent(3, cell=False),
}


def draw_call(name, seed, batch=3, length=5):
    """Return positional and keyword arguments, with NumPy arrays."""
    return CALLS[name](Draw(seed, batch, length))


def run_on(backend, name, *args, **options):
    args, options = map_nest(
        lambda leaf: vn.to_backend(leaf, backend) if is_array(leaf) else leaf, (args, options)
    )
    with quiet():
        return getattr(vn.nn, name)(*args, **options)


def check_on(backend, name, *args, **options):
    """Compare both routes with PyTorch in float64."""
    wanted = by_reference(name, *args, **options)
    for route in ROUTES.values():
        with route():
            assert_same(run_on(backend, name, *args, **options), wanted)
