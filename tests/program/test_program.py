import collections
import concurrent.futures
import dataclasses

import numpy as np
import pytest

import vinea as vn

N = vn.Dim("n", max=8)
TABLE = np.arange(12, dtype="float32").reshape(6, 2)
IDS, SCALE = np.array([5, 0, 2]), np.ones(4, "float32")
Pair = collections.namedtuple("Pair", "total count")


@dataclasses.dataclass
class Extras:
    first: object
    nothing: object = None


def lookup(ids, scale, *, options, factor=2):
    rows = vn.take(vn.asarray(TABLE), ids, axis=0) * scale[1:, None] * factor + options["shift"]
    return {"rows": rows, "pair": Pair(vn.sum(rows), ids.shape[0] + 1), "extras": [Extras(rows[0]), "text"]}


@pytest.fixture(scope="module")
def program():
    kwargs = {"options": {"shift": np.ones((), "float32"), "mode": "add"}, "factor": 2}
    return vn.export(lookup, (IDS, SCALE), kwargs, dynamic_shapes={"ids": {0: N}, "scale": {0: N + 1}})


def options(mode="add"):
    return {"shift": np.float32(3), "mode": mode}


@pytest.mark.parametrize("optimize", [True, False])
def test_nests_come_back_as_the_sources(program, any_backend, optimize):
    run = program.to(any_backend, optimize=optimize)
    result = run(vn.to_backend(np.array([1]), any_backend), options=options(), scale=SCALE[:2])
    assert type(result["rows"]) is type(vn.to_backend(SCALE, any_backend))
    result = vn.to_numpy(result)
    assert result["rows"].tolist() == [[7, 9]]
    assert (result["pair"].total, result["pair"].count) == (16, 2)
    assert result["extras"][0]["first"].tolist() == [7, 9] and result["extras"][1] == "text"
    assert isinstance(run(vn.asarray(IDS, backend=any_backend), SCALE, options=options())["rows"], vn.Array)


def test_each_backend_gets_its_own_kind_of_model(program):
    import paddle
    import tensorflow as tf
    import torch

    assert isinstance(program.to("torch"), torch.nn.Module)
    assert isinstance(program.to("tensorflow"), tf.Module)
    assert isinstance(program.to("paddle"), paddle.nn.Layer)
    for name in "numpy", "jax":
        run = program.to(name)
        doubled = {key: value * 2 for key, value in run.params.items()}
        assert vn.to_numpy(run.apply(doubled, IDS, SCALE, options=options())["rows"])[0].tolist() == [43, 47]


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((IDS, SCALE[:3]), {}, r"scale has 3 on axis 0, but n \+ 1 = 4, since ids has n = 3"),
        ((np.zeros(9, "int64"), np.ones(10, "float32")), {}, "ids has 9 on axis 0, but n is at most 8"),
        ((IDS[None], SCALE), {}, "ids has"),
        ((IDS, SCALE.astype("float16")), {}, "scale is float16, but the program takes float32"),
        ((IDS, [1.0] * 4), {}, "scale must be an array of float32, not a list"),
        ((IDS,), {}, "'scale' is missing"),
        ((IDS, SCALE, SCALE), {}, "3 arguments were given by position"),
        ((IDS, SCALE), {"factor": 3}, "'factor' was fixed at 2"),
        ((IDS, SCALE), {"other": 3}, "'other' is not an argument"),
        ((IDS, SCALE), {"options": options("subtract")}, "'options.mode' was fixed at 'add'"),
        ((IDS, SCALE), {"options": {}}, "'options' must be a dict with the keys"),
    ],
)
def test_bad_calls(program, backend, args, kwargs, message):
    with pytest.raises(vn.InputError, match=message):
        program.to(backend)(*args, **{"options": options(), **kwargs})


@pytest.mark.parametrize("index", [6, -7, 2**31 - 1])
def test_an_index_out_of_range_raises(program, any_backend, index):
    with pytest.raises(IndexError, match=f"index {index} is out of range for axis 0, which has size 6"):
        program.to(any_backend)(np.array([0, index, 1]), SCALE, options=options())


@pytest.mark.parametrize("any_backend", ["x32"], indirect=True)
def test_jax_without_64_bits_refuses_what_does_not_fit(program, any_backend):
    with pytest.raises(vn.InputError, match="JAX_ENABLE_X64"):
        program.to("jax")(np.array([0, 2**32, 1]), SCALE, options=options())
    for function in (
        (lambda x: x + 2**40),
        (lambda x: vn.astype(x, "float64")),
        (lambda x: vn.view_dtype(x, "int8")),
    ):
        with pytest.raises(vn.DTypeError, match="JAX_ENABLE_X64"):
            vn.export(function, (IDS,)).to("jax")


def test_a_program_keeps_its_own_weights(backend):
    weight = np.ones(3, "float32")
    run = vn.export(lambda x: (x, weight, x * weight, x * weight), (weight * 2,)).to(backend)
    weight[:] = 9
    given = np.full(3, 2, "float32")
    results = [vn.to_numpy(result) for result in run(given)]
    for place, result in enumerate(results):
        assert result.tolist() == [1 if place == 1 else 2] * 3
        if result.flags.writeable:
            result[:] = -1
    assert given.tolist() == [2] * 3
    assert vn.to_numpy(run(given)[1]).tolist() == [1] * 3


def test_calls_from_several_threads(program, backend):
    run = program.to(backend) if backend != "jax" else program.to("numpy")

    def total(count):
        return vn.to_numpy(
            run(np.ones(count, "int64"), np.ones(count + 1, "float32"), options=options())["pair"].total
        )

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, [1, 2, 3] * 8)) == [16, 32, 48] * 8


def test_printing():
    def scaled(x, unused):
        vn.exp(x)
        return (x[1:] + 1) * (x[1:] + 1)

    lines = str(vn.export(scaled, (SCALE, 3), dynamic_shapes=({0: N + 1}, None))).splitlines()
    assert [line.partition("#")[0].strip() for line in lines] == [
        "program scaled(x: float32[n + 1]):",
        "dim 1 <= n <= 8",
        "%0: float32[n] = slice_axis(x, axis=0, start=1, stop=n + 1, step=1)",
        "%1: float32[n] = add(%0, 1.0)",
        "%2: float32[n] = multiply(%1, %1)",
        "return %2",
    ]
    assert "# test_program.py:" in lines[2]


def test_decompose_leaves_primitives_alone(program):
    decomposed = program.decompose()
    assert all(node.op.is_primitive for node in decomposed._contents.graph.walk())
    assert (
        decomposed.to("numpy")(IDS, SCALE, options=options())["rows"].tolist()
        == (TABLE[IDS] * 2 + 3).tolist()
    )


@pytest.mark.parametrize(
    ("dynamic_shapes", "error", "message"),
    [
        (({0: N},), vn.ArgumentError, "an entry for each"),
        ({"z": {0: N}}, vn.ArgumentError, "must mirror the arguments"),
        (({1: N}, None), vn.ArgumentError, "axis 1 of x, which has 1 axes"),
        (({0: "n"}, None), vn.ArgumentError, "must be a vn.Dim"),
        (({0: N}, {0: N}), vn.ConstraintError, "the example does not fit"),
        (({0: N}, {0: vn.Dim("n", max=9)}), vn.ConstraintError, "n"),
        (({0: N + vn.Dim("m")}, None), vn.ConstraintError, "m|n"),
    ],
)
def test_bad_dynamic_shapes(dynamic_shapes, error, message):
    with pytest.raises(error, match=message):
        vn.export(lambda x, y: (x, y), (IDS, SCALE), dynamic_shapes=dynamic_shapes)


def test_auto_dims_are_as_wide_as_the_program_allows():
    def function(x, y, z):
        return vn.reshape(x, (-1, 2)), x + y[1:], z @ TABLE

    free = {0: vn.Dim.AUTO}
    program = vn.export(
        function, (SCALE, np.ones(5, "float32"), TABLE.T), dynamic_shapes=(free, free, {0: N, 1: vn.Dim.AUTO})
    )
    assert [str(spec.shape) for spec in program.inputs.values()][:2] == ["(2 * k,)", "(2 * k + 1,)"]
    assert program.inputs["z"] == vn.Spec((N, 6), "float32")
    assert (program.dims["k"].min, program.dims["k"].max) == (1, None)


def test_specs_as_examples():
    program = vn.export(lambda x: x[::2] * 2, (vn.Spec((2 * N,), "int32"),))
    assert program.outputs == vn.Spec((N,), "int32")
    assert program.to("numpy")(np.arange(4, dtype="int32")).tolist() == [0, 4]
    with pytest.raises(vn.ConstraintError, match="no example sizes"):
        vn.export(lambda x: x if x.shape[0] > 3 else -x, (vn.Spec((N,), "int32"),))
