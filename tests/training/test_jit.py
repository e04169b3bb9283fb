import collections
import dataclasses
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import vinea as vn
from vinea._core.registry import get_backend
from vinea._program.jit import KEPT_TRACES

X = np.array([1.0, 2.0, 3.0], "float32")
SCALE = 2.0


def counted(function):
    """Return the jitted function, and a list with an item for each time that it is traced."""
    traces = []

    def counting(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return vn.jit(counting), traces


def values(nest):
    return np.asarray(vn.to_numpy(nest)).tolist()


def test_nests_go_in_and_out_and_one_trace_serves(any_backend):
    run, traces = counted(lambda c, *, more: {"sum": c + more[0], "rest": (None, "text", c.a[c.a > 1])})
    x = vn.to_backend(X, any_backend)
    for other in (X, X + 1):
        found = run(vn.Container(a=x), more=[other])
        assert type(found["sum"].a) is type(x) and values(found["sum"].a) == values(X + other)
        assert found["rest"][:2] == (None, "text") and values(found["rest"][2]) == [2, 3]
    assert len(traces) == 1


def test_arrays_come_back_wrapped_and_writes_reach_the_caller():
    @vn.jit
    def overwrite(x, y):
        x[0] = 9
        return y + 0

    mine, plain = vn.asarray(X), X.copy()
    assert overwrite(mine, vn.asarray(X)).tolist() == [1, 2, 3] and mine.tolist() == [9, 2, 3]
    twice = vn.asarray(X)
    assert overwrite(twice, twice).tolist() == [9, 2, 3]
    assert type(overwrite(plain, plain)) is np.ndarray and plain[0] == 1


def test_each_signature_has_its_own_trace():
    run, traces = counted(lambda x, k: (x * k, k))
    ints = np.arange(2, dtype="int8")
    calls = [(ints, 1), (ints, 1.0), (ints, True), (X, 0.0), (X, -0.0), (X, np.nan), (X[:2], 0.0), (X, 1)]
    for x, k in calls * 2:
        product, same = run(x, k)
        assert repr(same) == repr(k) and repr(product) == repr(vn.multiply(x, k))
    assert len(traces) == len(calls)


def test_the_cache_forgets_what_was_used_longest_ago():
    run, traces = counted(lambda x, k: x + k)
    for k in range(KEPT_TRACES + 1):
        run(X, 0), run(X, k)
    assert len(traces) == KEPT_TRACES + 1
    assert values(run(X, 1)) == [2, 3, 4] and len(traces) == KEPT_TRACES + 2


def test_threads_share_one_trace_for_each_shape():
    (run, traces), start = counted(lambda x: vn.sum(x)), threading.Barrier(4)

    def work(_):
        start.wait()
        return [float(run(np.ones(size))) for size in (1, 2, 3)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[1, 2, 3]] * 4
    assert len(traces) == 3


def test_dataclasses_methods_and_sizes_from_data():
    @dataclasses.dataclass
    class Batch:
        x: object
        limit: int

        @vn.jit
        def above(self):
            kept = self.x[self.x > self.limit]
            return Batch(kept, kept.shape[0])

    assert [(values(b.x), b.limit) for b in (Batch(X, 1).above(), Batch(X - 1, 1).above())] == [
        ([2, 3], 2),
        ([2], 1),
    ]


class Settings:
    shift = 0.0

    def __init__(self):
        self.table, self.log = {"rows": [0.0]}, []

    def shifted(self, x):
        return x + self.shift + self.table["rows"][0]


def test_no_change_around_the_function_leaves_it_stale(monkeypatch):
    weight, wrapped, settings, gain = np.ones(3), vn.zeros(3), Settings(), 1.0

    def function(x):
        return settings.shifted(x * (weight * gain) * SCALE) + wrapped

    run, traces = counted(function)

    def assert_current(retraces=1):
        before = len(traces)
        assert values(run(X)) == values(run(X)) == values(function(X))
        assert len(traces) == before + retraces

    assert_current()
    gain = 3.0
    assert_current()
    weight[1] = 5
    assert_current()
    wrapped[0] = 7
    assert_current()
    monkeypatch.setitem(globals(), "SCALE", 4.0)
    assert_current()
    monkeypatch.setattr(Settings, "shift", 1.0)
    assert_current()
    settings.shift = 2.0
    assert_current()
    settings.table["rows"][0] = 6.0
    assert_current()
    settings.log.append("never read")
    assert_current(retraces=0)
    gain = 4.0
    with pytest.warns(RuntimeWarning, match="'gain' changed"):
        assert_current()


def test_changes_behind_operators_and_other_collections_are_seen():
    class Table:
        def __getitem__(self, key):
            return self.hidden[key]

    table, queue, look_up = Table(), collections.deque([1]), (plain := {"a": 1}).get
    table.hidden = collections.UserDict(a=1)
    run = vn.jit(lambda x: x[0] * table["a"] * queue[0] * look_up("a"))
    found = [float(run(X))]
    for holder, key in ((table.hidden, "a"), (queue, 0), (plain, "a")):
        holder[key] = 2
        found.append(float(run(X)))
    assert found == [1, 2, 4, 8]


def test_an_object_that_is_passed_is_watched_too():
    run, options = vn.jit(lambda x, options: x * options.gain), types.SimpleNamespace(gain=1)
    assert values(run(X, options)) == [1, 2, 3]
    options.gain = 2
    assert values(run(X, options)) == [2, 4, 6]


@pytest.mark.parametrize("name", ["torch", "tensorflow", "paddle"])
def test_a_captured_tensor_that_is_written_to_is_seen(name):
    x, weight = vn.to_backend([X, X], name, copy=True)
    if name == "tensorflow":
        import tensorflow as tf

        weight = tf.Variable(weight)
    run = vn.jit(lambda x: x * weight)
    run(x)
    weight.assign(weight * 2) if name == "tensorflow" else weight.data.add_(x)
    assert values(run(x)) == [2, 8, 18]


@pytest.mark.parametrize("name", ["torch", "jax", "tensorflow", "paddle"])
def test_the_frameworks_autodiff_reaches_arguments_and_captured_arrays(name):
    held = {}
    cube, scaled = vn.jit(lambda x: vn.sum(x**3)), vn.jit(lambda x: vn.sum(x * held["weight"]))
    x = held["weight"] = vn.to_backend(X, name)
    cube(x), scaled(x)

    def loss(first, second):
        held["weight"] = second
        return cube(first) + scaled(x)

    assert values(get_backend(name).gradients(loss, vn.to_backend([X, X], name))) == [[3, 12, 27], [1, 2, 3]]


def compilers(name):
    if name == "jax":
        import jax

        return [jax.jit, lambda f: lambda x: jax.vmap(f)(x[None])[0]]
    if name == "tensorflow":
        import tensorflow as tf

        return [tf.function]
    import torch

    return [lambda f: lambda x: torch.vmap(f)(x[None])[0], torch.compile(fullgraph=True, backend="eager")]


@pytest.mark.parametrize("name", ["torch", "jax", "tensorflow"])
def test_the_frameworks_compilers_leave_nothing_in_the_cache(name):
    run, x = vn.jit(lambda x: x * 2 + 1), vn.to_backend(X, name)
    for _ in range(2):
        for transform in compilers(name):
            assert values(transform(lambda y: run(y) + run(x))(x)) == [6, 10, 14]
        assert values(run(x)) == [3, 5, 7]


def test_it_is_part_of_an_export_another_jit_and_a_query():
    inner = vn.jit(lambda x: vn.exp(x[1:] * 0))
    assert values(vn.jit(lambda x: inner(x) + inner(X))(X)) == [2, 2]
    program = vn.export(inner, (X,), dynamic_shapes={"x": {0: vn.Dim("n")}})
    assert values(program.to("numpy")(X[:2])) == [1]
    assert "exp" in [step.op for step in vn.explain(inner, X)]


def test_an_optimiser_is_traced_once_and_counts_on(any_backend):
    optimizer = vn.optim.SGD(vn.optim.linear_decay(1.0, 4))
    (update, traces), params = counted(optimizer.update), vn.to_backend(X, any_backend)
    state, grads = optimizer.init(params), vn.ones_like(params)
    for _ in range(3):
        params, state = update(params, grads, state)
    assert values(params) == values(X - 2.25) and len(traces) == 1


def test_refusals():
    state = types.SimpleNamespace(total=X)

    def accumulate(x):
        state.total = state.total + x

    with pytest.raises(vn.TracingError, match="assigned an array to 'total'"):
        vn.jit(accumulate)(X)
    assert state.total is X
    with pytest.raises(vn.TracingError, match=r"vn\.cond"):
        vn.jit(lambda x: x if x[0] > 0 else -x)(X)
    with pytest.raises(vn.UnsupportedError, match="SimpleNamespace"):
        vn.jit(lambda x: types.SimpleNamespace(x=x))(X)
    with pytest.raises(vn.IndexingError):
        vn.jit(vn.take)(X, np.array([3]))
    with pytest.raises(vn.ArgumentError, match="takes a function"):
        vn.jit(X)


def test_a_module_that_changes_is_seen():
    model, x = vn.nn.Sequential(vn.nn.Linear(3, 2), vn.nn.BatchNorm1d(2)).eval(), np.stack([X, -X])
    for run in (vn.jit(model), vn.jit(lambda x: model(x))):
        run(x)
        model.params = model.params * 2
        model[0].bias[0] += 1
        np.testing.assert_allclose(run(x), model(x), rtol=1e-5)
    carry = vn.jit(lambda x, state: model(x, state=state)[1])
    assert int(carry(x, model.state)["1.num_batches_tracked"]) == 0
    model.train()
    assert int(carry(x, model.state)["1.num_batches_tracked"]) == 1


def test_vineas_gradient_goes_inside_outside_and_into_a_closure(backend):
    x, cube = vn.to_backend(X, backend), vn.jit(lambda x: vn.sum(x**3))
    cube(x)
    assert values(vn.grad(cube)(x)) == values(vn.jit(vn.grad(cube))(x)) == [3, 12, 27]
    assert values(vn.grad(lambda w: vn.jit(lambda x: vn.sum(x * w))(x))(x)) == [1, 2, 3]
