"""`vn.nn.Module`: its weights, what a call can override, and its state under grad, jit and export."""

import copy
import dataclasses
import pickle
import threading

import numpy as np
import pytest

import vinea as vn
from tests.nn.test_layers import assert_same, values
from vinea import nn

KEY = vn.random.key(0).native
X = values(6, 3)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = [nn.Linear(3, 3), nn.Linear(3, 3, bias=False)]
        self.layers[1].weight = self.layers[0].weight
        self.extras = {"norm": nn.BatchNorm1d(3), "scale": nn.Parameter(vn.full((3,), 2.0))}
        self.drop = nn.Dropout(0.25)
        self.register_buffer("shift", vn.arange(3.0))

    def forward(self, x):
        x = self.layers[1](self.extras["norm"](self.layers[0](x)))
        return self.drop(x * self.extras["scale"] + self.shift)


class Applying(nn.Module):
    """A module around a function of itself and the input."""

    def __init__(self, function, **members):
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.function(self, x)


def moved_mean(model, x, mean):
    """Return what one step should make of the norm's running mean."""
    first = vn.to_numpy(model.params.layers[0])
    return 0.9 * mean + 0.1 * (x @ first.weight.T + first.bias).mean(0)


def test_weights_are_found_by_name_and_tied_ones_count_once():
    model = Net()
    names = ["layers.0.weight", "layers.0.bias", "extras.norm.weight", "extras.norm.bias", "extras.scale"]
    assert isinstance(model.params, vn.Container) and list(model.params.flat()) == names
    assert [name.rpartition(".")[2] for name in model.state.flat()] == [
        *["running_mean", "running_var", "num_batches_tracked", "shift"]
    ]
    assert_same(model.state_dict()["layers.1.weight"], model.params.layers[0].weight)


def test_a_call_overrides_parameters_and_leaves_the_module_alone():
    model, other = Net().eval(), Net().eval()
    before = model(X)
    assert isinstance(before, np.ndarray) and abs(before - other(X)).max() > 0.01
    assert_same(model(X, params=other.params), other(X))
    assert_same(model.apply(other.params.flat(), X), other(X))
    assert_same(
        model(X, params={"extras": {"scale": np.zeros(3, "float32")}}), np.tile(np.arange(3.0), (6, 1))
    )
    assert_same(model(X), before)
    model.params = other.params
    assert_same(model(X), other(X))


def test_a_returned_slice_of_a_parameter_keeps_the_calls_values():
    output = dataclasses.make_dataclass("Output", ["whole", "row"])
    model = Applying(
        lambda self, _: output(self.table, [self.table[0]]), table=nn.Parameter(vn.zeros((2, 2)))
    )
    result = model(vn.ones(1), params=model.params + 1)
    assert (result.whole.tolist(), result.row[0].tolist()) == ([[1, 1], [1, 1]], [1, 1])


def test_an_override_stays_in_its_thread():
    seen = []

    def forward(self, x):
        thread = threading.Thread(target=lambda: seen.append(self.scale.item()))
        thread.start()
        thread.join()
        return self.scale * x

    model = Applying(forward, scale=nn.Parameter(1.0))
    assert (model(vn.ones(()), params={"scale": vn.asarray(5.0)}).item(), seen) == (5, [1])


def test_assignment_changes_a_weight_but_no_earlier_snapshot():
    layer = nn.Linear(2, 2)
    before = layer.params
    layer.weight = np.ones((2, 2), "float32")
    layer.weight[0][1] = 3
    layer.weight *= 2
    assert layer.params.weight.tolist() == [[2, 6], [2, 2]] and abs(before.weight).max() < 1


def test_loading_copies_and_is_all_or_nothing():
    layer, given = nn.Linear(2, 1), {"weight": np.ones((1, 2)), "bias": np.ones(1)}
    layer.load_state_dict(given)
    given["weight"] *= 2
    with pytest.raises(vn.ShapeError, match="'bias' must have shape"):
        layer.load_state_dict({**given, "bias": np.ones(2)})
    assert (layer.weight.tolist(), layer.weight.dtype) == ([[1, 1]], vn.float32)
    layer.load_state_dict({"weight": given["weight"], "other": np.ones(1)}, strict=False)
    assert layer.weight.tolist() == [[2, 2]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_is_independent_and_keeps_its_ties(duplicate):
    model = Net().eval()
    twin, before = duplicate(model), model(X)
    assert_same(twin(X), before)
    assert twin.layers[0].weight is twin.layers[1].weight
    assert abs(twin.init(KEY)(X) - before).max() > 0.01
    assert_same(model(X), before)


def test_a_key_fixes_the_first_weights(backend):
    with vn.use_backend(backend):
        layer = nn.Linear(3, 3, key=KEY)
    assert layer.weight.backend == layer.bias.backend == backend
    wanted = vn.to_numpy(nn.Linear(3, 3).init(KEY).params)
    np.testing.assert_equal(vn.to_numpy(layer.params).flat(), wanted.flat())


def test_each_draw_takes_the_next_row_of_the_split_key():
    model = Applying(lambda self, _: vn.stack([self.next_key() for _ in range(40)]))
    np.testing.assert_array_equal(model(X, key=KEY), vn.random.split(KEY, 40))
    first, second = vn.random.split(KEY)
    wanted = vn.nn.dropout(vn.nn.dropout(X, key=first), key=second)
    assert_same(nn.Sequential(*[nn.Dropout()] * 2)(X, key=KEY), wanted)


def test_a_loop_cannot_draw_from_the_key_outside_it():
    model = Applying(lambda self, x: vn.scan(lambda c, row: (c, self.drop(row)), 0, x)[1], drop=nn.Dropout())
    for call in (lambda: model(X, key=KEY), lambda: vn.export(model, (X,), {"key": KEY})):
        with pytest.raises(vn.TracingError, match="every pass would draw the same"):
            call()


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model(X, params=model.params, key=KEY),
        lambda model: vn.jit(lambda x: model(x, key=KEY))(X),
        lambda model: vn.jit(lambda y: model(X, key=KEY) + y)(X),
        lambda model: vn.export(model, (X,), {"key": KEY}),
    ],
)
def test_statistics_are_never_lost(call):
    model = Net()
    with pytest.raises(vn.TracingError, match="state=state"):
        call(model)
    assert model.state.extras.norm.num_batches_tracked == 0


def test_jit_follows_the_weights_and_the_mode():
    model = Net().eval()
    fast = vn.jit(lambda x: model(x, key=KEY))
    changes = [
        lambda: None,
        lambda: setattr(model, "params", model.params * 2),
        lambda: setattr(model, "state", model.state + 1),
        model.drop.train,
    ]
    for change in changes:
        change()
        assert_same(fast(X), model(X, key=KEY))


def test_under_jax_statistics_are_carried_or_refused():
    import jax

    model = Net()
    wanted = moved_mean(model, X, 0)
    model.to("jax")
    _, state = jax.jit(lambda x, state: model(x, state=state, key=KEY))(X, model.state)
    assert_same(state.extras.norm.running_mean, wanted)
    with pytest.raises(vn.TracingError, match="cannot change its own arrays"):
        jax.jit(lambda x: model(x, key=KEY))(X)
    with pytest.raises(vn.TracingError, match="keep today's for ever"):
        jax.jit(model.eval().apply)(model.params, X)
    with pytest.raises(vn.TracingError, match="keep today's for ever"):
        jax.jit(vn.grad(lambda params: vn.sum(model(X, params=params))))(model.params)


def test_a_users_buffer_is_carried_too():
    def forward(self, x):
        self.seen[0] += x.shape[0]
        return self.seen * 1

    model = Applying(forward)
    model.register_buffer("seen", vn.zeros(2))
    run = vn.export(model, (X,), {"state": model.state}).to("numpy")
    output, state = run(X, state={"seen": np.ones(2, "float32")})
    assert (output.tolist(), state.seen.tolist(), model.seen.tolist()) == ([7, 1], [7, 1], [0, 0])
    assert (model(X).tolist(), model.seen.tolist()) == ([6, 0], [6, 0])


def test_an_empty_batch_leaves_the_statistics_alone():
    norm = nn.BatchNorm1d(3)
    run = vn.export(norm, (X,), {"state": norm.state}, {"input": {0: vn.Dim.AUTO}}).to("numpy")
    assert_same(run(X[:2], state=norm.state)[1].running_mean, 0.1 * X[:2].mean(0))
    assert_same(norm(X[:0], state=norm.state)[1].running_var, np.ones(3))


def test_export_names_the_weights_and_tells_parameters_from_statistics(tmp_path):
    model = Net()
    model(X, key=KEY)
    program = vn.export(model.eval(), (X,), dynamic_shapes=({0: vn.Dim("n")},))
    assert vn.verify(model, program, ["numpy"]).ok
    program.save(tmp_path / "net.vinea")
    moved = vn.load(tmp_path / "net.vinea").to("torch", trainable=True)
    assert moved.state_dict().keys() == model.state_dict().keys()
    assert dict(moved.named_parameters()).keys() == model.params.flat().keys()
    assert_same(moved(X[:2]), model(X[:2]))


def test_a_model_in_training_exports_with_its_key_and_state():
    model = Net()
    run = vn.export(model, (X,), {"key": vn.random.key(1), "state": model.state}).to("numpy")
    assert_same(run(X, key=KEY, state=model.state + 1), model(X, key=KEY, state=model.state + 1))


def test_a_module_moves_between_backends():
    model = Net().eval()
    wanted = model(X)
    for name in ("torch", "paddle", "tensorflow", "numpy"):
        assert {x.backend for x in model.to(name).state_dict().values()} == {name}
        assert_same(model(vn.to_backend(X, name)), wanted)


@pytest.mark.sweep
def test_torch_compiles_a_call_whole():
    import torch

    model, x = Net().to("torch"), torch.from_numpy(X)
    given = {"params": model.params * 2, "state": model.state, "key": vn.random.key(0, backend="torch")}
    compiled = torch.compile(lambda x, given: model(x, **given), fullgraph=True, backend="eager")
    assert_same(compiled(x, given), model(x, **given))


def test_a_sequence_is_indexed_and_printed():
    model = nn.Sequential({"first": nn.Linear(3, 2), "squash": vn.tanh}).append(nn.Softmax(1))
    assert len(model) == 3 and model[0] is model.first and list(model[1:]) == [vn.tanh, model[-1]]
    assert_same(model[:2](X), np.tanh(model.first(X)))
    assert (
        repr(model) == "Sequential(\n  first: Linear(in_features=3, out_features=2)\n  2: Softmax(axis=1)\n)"
    )


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda model: model(X), vn.ArgumentError, "key="),
        (lambda model: model(X, key=3), vn.DTypeError, "vn.random.key"),
        (lambda model: model(X, params={"layers.0.wieght": X}), vn.ArgumentError, "mean 'layers.0.weight'"),
        (lambda model: model(X, params={"extras.scale": X}), vn.ShapeError, "'extras.scale' must have shape"),
        (lambda model: model(X, params={"extras.scale": 1}), vn.DTypeError, "must be an array"),
        (lambda model: model(X, params=[X]), vn.ArgumentError, "Container"),
        (lambda model: model(X, state={}), vn.ArgumentError, "lacks 'extras.norm.running_mean'"),
        (lambda model: setattr(model, "table", [X]), vn.ArgumentError, "register_buffer"),
        (
            lambda model: setattr(model.drop, "parent", model) or model.params,
            vn.ArgumentError,
            "holds itself",
        ),
        (lambda model: nn.Parameter(vn.arange(3)), vn.DTypeError, "floating"),
        (lambda model: nn.Module()(X), vn.UnsupportedError, "forward"),
    ],
)
def test_bad_calls_say_why(call, error, words):
    with pytest.raises(error, match=words):
        call(Net())
