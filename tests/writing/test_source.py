"""The format `source`: its calling convention, checks, control flow and weights."""

import collections
import math

import ml_dtypes
import numpy as np
import pytest

import vinea as vn
from tests.writing.written import assert_agrees, run_without_vinea, swept_but, written

N = vn.Dim("n", max=9)
Pair = collections.namedtuple("Pair", ["low", "high"])


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, "f")


def test_arguments_and_results_are_nested_as_in_the_source(tmp_path):
    def function(batch, mode, scale, *, shift):
        x, y = batch["x"], batch["rest"][0]
        return {"pair": Pair(x * scale, y + shift), 3: [x.shape[0] * 2, None, mode, -math.inf], "same": (x,)}

    x, y, one = floats(3), floats(2), np.float32(1)
    dims = {"batch": {"x": {0: N}, "rest": [None, None]}}
    program = vn.export(
        function, ({"x": x, "rest": [y, 7]}, "fast", one), {"shift": one}, dynamic_shapes=dims
    )
    model, x = written(program, "numpy", tmp_path), floats(5)
    found = model({"rest": (y, 7), "x": x}, scale=np.float32(2), shift=one)
    assert list(found) == ["pair", 3, "same"] and found[3] == [10, None, "fast", -math.inf]
    assert_agrees(found["pair"].low, 2 * x)
    assert_agrees(found["pair"].high, y + 1)
    assert type(found["same"]) is tuple and not np.shares_memory(found["same"][0], x)
    with pytest.raises(ValueError, match="mode is fixed at 'fast'"):
        model({"x": x, "rest": [y, 7]}, "slow", one, shift=one)
    with pytest.raises(ValueError, match=r"batch\['rest'\]\[1\] is fixed at 7"):
        model({"x": x, "rest": [y, 8]}, "fast", one, shift=one)
    with pytest.raises(ValueError, match="batch must have the items"):
        model({"x": x}, "fast", one, shift=one)


def test_derived_dims_are_solved_and_checked(tmp_path):
    m, k = vn.Dim("m", min=0), vn.Dim("k")
    dims = ({0: 2 * N + 1}, {0: N + m}, {0: k * k})
    program = vn.export(
        lambda x, y, z: (x[1::2] + y[: x.shape[0] // 2], z + 1),
        (floats(7), floats(5), floats(9)),
        dynamic_shapes=dims,
    )
    model = written(program, "numpy", tmp_path)
    for n, rest, side in [(1, 0, 1), (9, 4, 7)]:
        x, y, z = floats(2 * n + 1), floats(n + rest), floats(side * side)
        assert_agrees(model(x, y, z)[0], x[1::2] + y[:n])
    for sizes, message in [
        ((6, 5, 9), r"x has shape \(6,\), but must have \(5,\)"),
        ((21, 10, 9), "n is at most 9"),
        ((7, 2, 9), "m is at least 0"),
        ((7, 5, 10), r"z has shape \(10,\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            model(*map(floats, sizes))
    for x, message in [(np.zeros(7), "x is float64"), (floats(7, 1), "rank 1"), ([1.0], "not a list")]:
        with pytest.raises(ValueError, match=message):
            model(x, floats(5), floats(9))


@swept_but("numpy", "torch", "x32", "tensorflow", "paddle")
def test_control_flow_and_checks_on_values(any_backend, tmp_path):
    def function(x, ids):
        picked = vn.take(x, ids, axis=0)
        flipped = vn.cond(vn.sum(x) > 0, lambda: x * 2, lambda: -x)
        grown = vn.while_loop(lambda v: vn.sum(v) < 50, lambda v: v * 2, vn.abs(x) + 1)
        last, running = vn.scan(lambda total, row: (total + row, total + row), vn.zeros(()), picked)
        return flipped, grown, last, running

    dims = ({0: N}, {0: vn.Dim("count", min=0)})
    model = written(
        vn.export(function, (floats(3), np.array([0, 1])), dynamic_shapes=dims), any_backend, tmp_path
    )
    for x, ids in [
        (floats(4), np.array([3, -1, 0])),
        (-floats(4), np.array([2, 2, 1])),
        (floats(4), np.arange(0)),
    ]:
        grown = np.abs(x) + 1
        while grown.sum() < 50:
            grown = grown * 2
        wanted = (x * 2 if x.sum() > 0 else -x, grown, np.asarray(x[ids].sum()), np.cumsum(x[ids]))
        for found, expected in zip(model(x, ids), wanted, strict=True):
            assert_agrees(found, expected)
    with pytest.raises(IndexError, match="index 4 is out of range"):
        model(floats(4), np.array([0, 4, 1]))


@swept_but("numpy", "tensorflow")
def test_sizes_from_data_and_a_check_inside_a_branch(any_backend, tmp_path):
    def function(x, place):
        kept = x[x > 0]
        return kept, kept.shape[0], vn.max(kept), vn.cond(place > 0, lambda: x[place], lambda: x[0])

    model = written(vn.export(function, (np.abs(floats(3)), np.array(1))), any_backend, tmp_path)
    x = np.array([2, -1, 3], "f")
    kept, count, peak, picked = vn.to_numpy(model(x, np.array(-7)))
    assert (kept.tolist(), count, peak, picked) == ([2, 3], 2, 3, 2)
    with pytest.raises(IndexError, match="index 7"):
        model(x, np.array(7))
    with pytest.raises(ValueError, match="the model needs"):
        model(-np.abs(x), np.array(1))


@pytest.mark.parametrize(
    "dtype",
    [ml_dtypes.bfloat16, *[pytest.param(x, marks=pytest.mark.sweep) for x in (np.complex128, np.bool_)]],
)
def test_constants_keep_their_dtypes(dtype, backend, tmp_path):
    table = (np.arange(6).reshape(2, 3) * (1 + 1j if dtype is np.complex128 else 1)).astype(dtype).T
    x = np.ones((3, 2), dtype)
    found = vn.to_numpy(written(vn.export(lambda x: vn.concat([x, table]), (x,)), backend, tmp_path)(x))
    assert found.dtype == dtype and found.tobytes() == np.concatenate([x, table]).tobytes()


def test_a_users_op_is_written_as_its_body(tmp_path):
    @vn.op
    def doubled(x):
        return x * 2

    vn.kernel(doubled, backend="numpy")(lambda x: np.add(x, x))
    x = floats(3)
    assert_agrees(written(vn.export(doubled, (x,)), "numpy", tmp_path)(x), 2 * x)


def test_the_package_runs_without_vinea(tmp_path):
    table = floats(3, 4)
    program = vn.export(
        lambda x: {"y": vn.nn.softmax(x @ table, -1)}, (floats(2, 3),), dynamic_shapes=({0: N},)
    )
    program.write(tmp_path / "small", format="source", backend="numpy")
    ((found, refused),) = run_without_vinea(
        "numpy", [(tmp_path / "small", [{"x": floats(n, 3)} for n in (9, 10)])]
    )
    exponentials = np.exp(floats(9, 3) @ table)
    assert_agrees(found["y"], exponentials / exponentials.sum(-1, keepdims=True))
    assert "n is at most 9" in str(refused)
