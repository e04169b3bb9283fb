"""Code that runs, and arrays that are read, after `params=`, `state=` or an attribute has changed."""

import copy
import dataclasses
import functools
import pickle
import types

import numpy as np
import pytest

import vinea as vn
from tests.nn.test_module import Applying
from vinea import nn

X, W = np.array([1.0, 2.0, 3.0], "float32"), np.array([5.0, -1.0, 0.5], "float32")


def weighted(function):
    return Applying(function, weight=nn.Parameter(vn.ones(3)))


def feedback(self, x):
    """The identity, whose gradient is multiplied by the module's weight."""
    passing = vn.custom_vjp(lambda y: y)
    passing.defvjp(lambda y: (y, None), lambda _, gradient: (gradient * self.weight,))
    return passing(x)


def in_a_loop(self, x):
    return vn.scan(lambda y, _: (feedback(self, y), None), x, None, length=1)[0]


@pytest.mark.parametrize("forward", [feedback, in_a_loop])
def test_a_custom_backward_reads_the_calls_weights(forward):
    model = weighted(forward)
    slope = vn.grad(lambda x, weight: vn.sum(model(x, params={"weight": weight})))
    for found in (
        slope(X, W),
        vn.jit(slope)(X, W),
        vn.jit(lambda x: slope(x, W))(X),
        vn.vjp(lambda x, weight: model(x, params={"weight": weight}), X, W)[1](np.ones(3))[0],
        vn.export(weighted(lambda self, x: vn.grad(lambda y: vn.sum(forward(self, y)))(x)), (X,))
        .with_weights({"weight": W})
        .to("numpy")(X),
    ):
        assert found.tolist() == W.tolist()
    assert vn.grad(lambda weight: vn.sum(slope(X, weight) * X))(W).tolist() == X.tolist()


def test_a_traced_op_cannot_read_a_weight_that_the_call_replaces():
    model = weighted(lambda _, x: scaled(x))

    @vn.op
    def scaled(x):
        return x * model.weight

    assert model(X, params={"weight": W}).tolist() == (X * W).tolist()
    assert vn.jit(model)(X).tolist() == X.tolist()
    for call in (lambda: vn.jit(model.apply)({"weight": W}, X), lambda: vn.export(model, (X,))):
        with pytest.raises(vn.TracingError, match="pass the weight to the op"):
            call()


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    held: object


@pytest.mark.parametrize("holder", [Slotted, lambda held: types.SimpleNamespace(held=held)])
def test_a_returned_object_keeps_the_calls_weights(holder):
    model = weighted(lambda self, _: holder([holder(self.weight), self.weight[1:]]))

    def loss(params):
        inner, rest = model(X, params=params).held
        return vn.sum(inner.held**2) + vn.sum(rest)

    assert vn.grad(loss)({"weight": W})["weight"].tolist() == [10, -1, 2]


@pytest.mark.parametrize(
    "forward",
    [
        lambda self, x: lambda: x * self.weight,
        lambda self, x: (x * self.weight for _ in range(2)),
        lambda self, _: functools.partial(vn.multiply, self.weight),
        lambda self, _: types.SimpleNamespace(later=self.forward),
    ],
)
def test_a_result_that_would_read_the_weights_later_is_refused(forward):
    with pytest.raises(vn.UnsupportedError, match="after the call"):
        weighted(forward)(X, params={"weight": W})


def delayed():
    def forward(self, x):
        whole, part = self.last, self.last[:1]
        self.before = self.last
        self.last = x
        self.last[0] += 10
        return whole + part + self.before

    model = Applying(forward)
    model.register_buffer("last", W)
    model.register_buffer("before", 0 * W)
    return model


def test_assigning_to_a_buffer_leaves_what_was_read_from_it():
    model = delayed()
    carried = [run(X, state=model.state) for run in (model, vn.jit(model))]
    for output, state in (*carried, (model(X), model.state)):
        assert output.tolist() == (2 * W + W[0]).tolist()
        assert (state.last.tolist(), state.before.tolist()) == ([11, 2, 3], W.tolist())


def test_a_buffer_is_an_attribute_like_any_other():
    model = Applying(lambda self, x: self.register_buffer("total", self.total + x))
    model.register_buffer("total", W)
    assert model(X, state=model.state)[1].total.tolist() == (W + X).tolist()
    assert copy.deepcopy(model).total.tolist() == model.total.tolist() == W.tolist()
    plain = nn.Identity()
    plain.register_buffer("table", X)
    assert pickle.loads(pickle.dumps(plain)).table.tolist() == X.tolist()
    del plain.table
    model.total = None
    assert not hasattr(plain, "table") and model.total is None and len(model.state) == 0


def test_a_jitted_layer_is_trained_and_switched():
    model = nn.Sequential(vn.jit(nn.Linear(3, 1, bias=False)), vn.jit(nn.Dropout())).eval()
    model.again = vn.jit(model)
    assert list(model.state_dict()) == ["0.weight"]
    slope = vn.grad(lambda params: vn.sum(model(X, params=params)))(model.params)
    assert slope["0.weight"].tolist() == [X.tolist()]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: setattr(delayed(), "last", 0), vn.DTypeError, "must be an array"),
        (lambda: setattr(nn.Linear(1, 1), "bias", 0.0), vn.DTypeError, "must be an array"),
        (lambda: setattr(nn.Identity(), "tied", delayed().last), vn.ArgumentError, "register_buffer"),
        (lambda: delayed().register_buffer("training", X), vn.ArgumentError, "cannot name a buffer"),
        (lambda: delayed().load_state_dict("file", strict=False), vn.ArgumentError, "not str"),
        (lambda: nn.Parameter(delayed().state), vn.DTypeError, "one array"),
        (lambda: nn.BatchNorm1d(1)([[1.0]]), vn.DTypeError, "not list"),
        (lambda: nn.LSTM(3, 1)(X[None], (None, None)), vn.DTypeError, "'hx' must be an array"),
        (lambda: nn.MultiheadAttention(3, 1)(X[None], None, None), vn.DTypeError, "'key' must be an array"),
    ],
)
def test_bad_calls_say_why(call, error, words):
    with pytest.raises(error, match=words):
        call()
