import copy
import operator
import pickle
import sys

import numpy as np
import pytest

import vinea as vn
from tests.ops.runner import op_names
from vinea._core.nest import leaves, map_nest
from vinea._core.op import OPS
from vinea.testing import CheckError, Worker, arrays, check

A, B = np.array([[4.0, 1.0], [1.0, 3.0]], "float32"), np.array([[2.0, 0.0], [0.0, 5.0]], "float32")


def pair(backend="numpy"):
    return vn.to_backend(vn.Container(a=A, deep={"b": B}), backend)


def plain(container):
    assert type(container) is vn.Container
    return {path: None if x is None else x.tolist() for path, x in vn.to_numpy(container).flat().items()}


def both(function):
    return {"a": function(A).tolist(), "deep.b": function(B).tolist()}


def test_attributes_keys_and_paths_reach_the_same_items():
    tree = vn.Container({"x.w": 1, "x": {"b": 2}, "layers": [{"w": 3}], 0: 4}, items=5)
    assert tree.x.w == tree["x.w"] == tree["x", "w"] == tree["x"]["w"] == 1
    assert (tree.layers[0].w, tree["layers.0.w"], tree[0], tree["items"]) == (3, 3, 4, 5)
    assert "x.b" in tree and "x.c" not in tree and None not in tree and tree.get("x.w.z") is None
    tree["new.deep.leaf"], tree.x.b, tree["layers.0.w"] = 6, {"c": 7}, 8
    tree.setdefault("more", {})["z"] = 9
    del tree["x.w"], tree.items
    assert tree.flat() == {"x.b.c": 7, "layers.0.w": 8, "0": 4, "new.deep.leaf": 6, "more.z": 9}


def test_without_arrays_it_compares_as_a_dict():
    tree = vn.Container(a={"b": None}, c="text", d=vn.Spec((2,), "int8"))
    assert (tree == tree.flat()) is True and (tree != tree.copy()) is False
    assert (tree == {**tree, "a": {"z": None}}) is False and (tree != {}) is True


def test_copies_have_their_own_keys():
    tree = pair()
    for made in (vn.Container, vn.Container.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))):
        other = made(tree)
        assert plain(other) == plain(tree)
        other.deep.b = None
        assert tree.deep.b is B


def test_it_prints_as_a_tree_of_shapes_and_keys_stay_text():
    tree = vn.Container({"a": {"w": A, "none": {}}, "rows": [vn.zeros(3), None], "\x1b\n": (1, "x")})
    assert str(tree).splitlines() == [
        "Container",
        "├─ a",
        "│  ├─ w: float32[2, 2]",
        "│  └─ none: Container()",
        "├─ rows",
        "│  ├─ 0: float32[3]",
        "│  └─ 1: None",
        "└─ \\x1b\\n: (1, 'x')",
    ]


def test_ops_and_operators_map_with_an_array_on_either_side(backend):
    tree, x = pair(backend), vn.to_backend(A, backend)
    assert type(vn.negative(tree).deep.b) is type(x)
    for function in (operator.add, operator.sub, operator.mul, operator.matmul, operator.lt, operator.eq):
        assert plain(function(tree, x)) == both(lambda leaf: function(leaf, A))  # noqa: B023
        for left in (x, vn.asarray(x)):
            assert plain(function(left, tree)) == both(lambda leaf: function(A, leaf))  # noqa: B023


@pytest.mark.parametrize("name", "truediv floordiv mod pow and or xor lshift rshift ne le gt ge".split())  # noqa: SIM905
def test_each_other_operator(name):
    function, x = getattr(operator, f"__{name}__"), np.array([1, 2], "int32")
    assert function(vn.Container(x=x), 2).x.tolist() == function(x, 2).tolist()
    assert function(2, vn.Container(x=x)).x.tolist() == function(2, x).tolist()


def test_sequences_options_several_results_and_out():
    tree, reordered = pair(), {"deep.b": A, "a": B}
    assert plain(tree - reordered) == {"a": (A - B).tolist(), "deep.b": (B - A).tolist()}
    assert plain(abs(-tree)) == plain(vn.to_device(tree, "cpu")) == plain(tree.map(np.abs)) == both(np.abs)
    assert plain(vn.concat([tree, A])) == both(lambda x: np.concatenate([x, A]))
    assert plain(vn.sum(tree, axis=tree.map(lambda _: 0))) == both(lambda x: x.sum(0))
    assert plain(vn.linalg.slogdet(tree).sign) == {"a": 1, "deep.b": 1}
    assert plain(vn.broadcast_arrays(tree, A[None])[0]) == both(lambda x: x[None])
    assert plain(vn.exp(vn.Container(x=[None, np.zeros(())]))) == {"x.0": None, "x.1": 1}
    out = vn.asarray(vn.Container(a=[[0.0] * 2] * 2, deep={"b": B}))
    assert vn.add(tree, 1, out=out) is out and plain(out) == both(lambda x: x + 1)


@pytest.mark.parametrize("options", [{}, {"copy": False}, {"device": "cpu"}])
def test_astype_maps(options):
    found = vn.astype(pair(), "float64", **options)
    assert plain(found) == plain(pair()) and found.a.dtype == found.deep.b.dtype == np.float64
    out = vn.asarray(0 * found)
    assert vn.astype(pair(), "float64", out=out, **options) is out and plain(out) == plain(found)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_dropout_of_channels_maps(rank):
    function, key = getattr(vn.nn, f"dropout{rank}d"), vn.random.key(0)
    x = np.ones((2, 4, *[2] * rank))
    assert function(vn.Container(x=x), key=key).x.tolist() == function(x, key=key).tolist()


def test_a_users_op_maps_too():
    @vn.op
    def mapped_twice(x, factor=2):
        return x * factor

    assert plain(mapped_twice(pair(), factor=3)) == both(lambda x: x * 3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in op_names() if OPS[name].operands and OPS[name].samples])
def test_every_op_maps(name):
    entry = OPS[name].entry
    sample = next(sample for sample in OPS[name].samples if sample.error is None)
    dtype = next(d for d in (vn.float32, vn.complex64, vn.int64, *vn.DType) if d in OPS[name].dtypes)
    args, kwargs = sample.draw(dtype, 0)
    trees = map_nest(lambda x: vn.Container(x=x) if isinstance(x, np.ndarray) else x, args)
    found, wanted = (leaves(vn.to_numpy(entry(*given, **kwargs))) for given in (trees, args))
    assert [x.shape for x in found] == [x.shape for x in wanted]
    if not name.startswith("empty"):
        np.testing.assert_equal(found, wanted)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: pair() + {"a": A, "deep.c": B}, vn.ShapeError, "first has 'deep.b'.* other has 'deep.c'"),
        (lambda: pair() + {"a": A, "deep": B}, vn.ShapeError, "at 'deep'.* a leaf"),
        (lambda: pair() * {"a": A, "deep.b": np.ones(3)}, vn.ShapeError, r"at 'deep.b', multiply\(float32"),
        (lambda: vn.unstack(vn.Container(a=A, b=A[:1])), vn.ShapeError, "2 results at 'a' and 1 at 'b'"),
        (lambda: vn.exp(vn.Container(name="text")), vn.DTypeError, "at 'name'"),
        (lambda: vn.exp(pair(), out=vn.zeros(2)), vn.DTypeError, "out must be a Container"),
        (lambda: bool(pair() == pair()), vn.DTypeError, "neither true nor false"),
        (lambda: vn.Container({"a": 1, "a.b": 2}), vn.ArgumentError, "is a leaf"),
        (lambda: vn.Container({"a.b": 1, "a": {"b": 2}}), vn.ArgumentError, "'a.b' is given twice"),
        (lambda: vn.Container({"a..b": 1}), vn.ArgumentError, "key is a name"),
        (lambda: vn.Container(A[0]), vn.ArgumentError, "from a mapping"),
        (lambda: setattr(pair(), "keys", 1), vn.ArgumentError, r"container\['keys'\]"),
        (lambda: pair()["deep.c"], KeyError, "'c' is not in deep"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def total(tree):
    return vn.sum(tree.a * tree.deep.b)


def test_jax_takes_it_as_a_pytree():
    import jax

    assert plain(jax.jit(jax.grad(total))(pair("jax"))) == {"a": B.tolist(), "deep.b": A.tolist()}
    assert jax.tree.structure(vn.Container(a=1, b=2)) == jax.tree.structure(vn.Container(b=2, a=1))


def test_pytorch_takes_it_as_a_pytree():
    import torch

    assert plain(torch.func.grad(total)(pair("torch"))) == {"a": B.tolist(), "deep.b": A.tolist()}


@pytest.mark.sweep
def test_pytorch_compiles_it():
    import torch

    run = torch.compile(lambda tree: vn.add(tree, tree) * tree.deep.b, fullgraph=True, backend="eager")
    assert plain(run(pair("torch"))) == both(lambda x: 2 * x * B)
    optimizer, tree = vn.optim.SGD(0.5), pair("torch")
    update = torch.compile(optimizer.update, fullgraph=True, backend="eager")
    assert plain(update(tree, tree, optimizer.init(tree))[0]) == both(lambda x: x / 2)


def test_tensorflow_takes_it_as_a_nest():
    import tensorflow as tf

    @tf.function
    def gradient(tree):
        with tf.GradientTape() as tape:
            tape.watch(tree)
            result = total(tree + 0)
        return tape.gradient(result, tree)

    assert plain(gradient(pair("tensorflow"))) == {"a": B.tolist(), "deep.b": A.tolist()}


def test_it_passes_through_control_flow_export_and_a_file(tmp_path):
    def function(tree):
        return vn.cond(tree.a[0, 0] > 0, lambda t: t * 2, lambda t: t, (tree,))

    vn.export(function, (pair(),), dynamic_shapes=({"a": {0: vn.Dim("n")}},)).save(tmp_path / "p.vinea")
    run = vn.load(tmp_path / "p.vinea").to("numpy")
    found = run({"deep": {"b": B}, "a": A[:1]})
    assert plain(found) == {"a": (2 * A[:1]).tolist(), "deep.b": (2 * B).tolist()}


def test_check_takes_containers_and_has_a_way_for_them():
    tree = vn.Container(a=arrays(shape=(2,)), deep={"b": arrays(shape=(2,))})
    assert check(total, tree, backends=["torch"], examples=2).rows[0].ways["gradients"] == 2
    assert check(vn.add, A, B, backends=["numpy"]).rows[0].ways["container"] == 1
    with pytest.raises(CheckError, match="does not return a Container"):
        check(lambda x: vn.zeros(1), A, backends=["numpy"], ways=["container"])
    with pytest.raises(CheckError, match=r"vn\.Container\(\{'a': np\.array"):
        check(lambda c: c.a + (c.a.backend == "torch"), pair(), backends=["torch"], ways=["array"])


def test_a_worker_takes_and_returns_containers():
    with Worker(sys.executable, "numpy") as worker:
        assert plain(worker.call(vn.negative, pair())) == both(np.negative)
