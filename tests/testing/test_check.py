"""`check` in this process: what it catches, what it lets pass, and the script that it prints."""

import doctest

import numpy as np
import pytest
from hypothesis import strategies as st

import vinea as vn
from tests.testing import planted
from vinea import testing
from vinea._ops.gradients import stop_gradient
from vinea.testing import CheckError, arrays, check
from vinea.testing._examples import explore

n = vn.Dim("n", max=6)
ROWS = arrays(shape=(n, 3))


def failure_of(*args, backends="torch", **options):
    """Return the failure, having seen that its script fails in the same way."""
    with pytest.raises(CheckError) as caught:
        check(*args, backends=backends, **options)
    failure = caught.value.report.rows[0].failure
    assert failure.script in str(caught.value)
    with pytest.raises(CheckError) as again:
        exec(failure.script, {})
    repeated = again.value.report.rows[0].failure
    assert (repeated.kind, repeated.way) == (failure.kind, failure.way)
    return failure


def test_a_sound_function_passes_in_every_way(backend):
    (row,) = check(planted.sound, arrays(shape=(2, 3)), backends=[backend], examples=3).rows
    ways = ["array", "native", "strided", "nest", "traced", "grad", *["gradients"] * (backend != "numpy")]
    assert (row.examples, row.ways, row.skipped) == (3, dict.fromkeys(ways, 3), {})


@pytest.mark.parametrize(
    ("function", "kind", "way"),
    [
        (planted.wrong_value, "value", "array"),
        (planted.wrong_dtype, "dtype", "array"),
        (planted.wrong_shape, "shape", "array"),
        (planted.wrong_error, "error", "array"),
        (planted.wrong_gradient, "gradient", "gradients"),
        (planted.wrong_when_strided, "value", "strided"),
        (planted.wrong_when_traced, "value", "traced"),
        (planted.ignores_out, "structure", "out"),
        (lambda x: x[::-1], "error", "native"),
    ],
)
def test_a_planted_fault_is_caught(function, kind, way):
    failure = failure_of(function, ROWS)
    assert (failure.kind, failure.way) == (kind, way)


def test_a_wrong_gradient_is_caught_by_another_frameworks_autodiff():
    x = np.array([1, 2], "float32")
    failure = failure_of(planted.wrong_gradient, x, reference="jax")
    assert failure.message.startswith("the gradient of args.0 is")
    assert check(lambda x: x * x, x + 1j, backends="torch", reference="jax").rows[0].ways["gradients"] == 1


def test_a_wrong_custom_vjp_is_caught_on_numpy():
    square = vn.custom_vjp(lambda x: x * x)
    square.defvjp(lambda x: (x * x, x), lambda x, gradient: (gradient * x,))
    with pytest.raises(CheckError, match="the gradient of args"):
        check(square, np.array([1, 2], "float32"), backends="numpy")
    square.defvjp(lambda x: (x * x, x), lambda x, gradient: (gradient * 2 * x,))
    assert check(square, np.array([1, 2], "float32"), backends="numpy").rows[0].ways["grad"] == 1


def test_a_failure_is_shrunk():
    script = failure_of(planted.wrong_value, arrays(shape=(n,))).script
    assert 'np.array([1.015625], "float32")' in script and len(script.splitlines()) < 15


def test_a_script_holds_local_functions_and_what_they_use():
    offset, table = 0.5, np.array([1, np.nan], "bfloat16")

    @vn.portable
    def local(x, scale=offset):
        return planted.wrong_value(x * scale) + table[0]

    _, second = (lambda x: x, lambda x: local(x) + offset)
    assert (
        "offset = 0.5"
        in failure_of(second, np.full(300, 3, "float32") + np.arange(300, dtype="float32")).script
    )


@pytest.mark.parametrize(
    ("op", "route"), [(planted.wrong_kernel, "primary"), (planted.wrong_body, "compositional")]
)
def test_a_fault_on_one_route_is_caught(op, route):
    assert failure_of(op, ROWS, st.integers(1, 4), examples=2).route == route


def test_each_route_gets_its_share_and_no_example_is_thrown_away():
    given = arrays(["float32", "float64", "int32"], (n, 2))
    (row,) = check(planted.sound_routes, given, st.integers(1, 4), backends="torch", examples=12).rows
    assert row.routes == {"primary": 6, "compositional": 6}
    assert row.examples == row.ways["array"] == row.ways["out"] == 12


def test_a_route_that_the_inputs_cannot_reach_is_reported():
    report = check(planted.sound_routes, ROWS, backends="torch", examples=2)
    assert "primary 0, compositional 2" in str(report)


@pytest.mark.parametrize("op", [vn.nn.softmax, vn.linalg.svd, vn.linalg.eig, vn.astype])
def test_an_op_is_checked_on_its_own_samples(op):
    assert check(op, backends="torch", examples=4).rows[0].ways["traced"] >= 3


def test_a_method_has_the_same_weights_on_each_side():
    report = check(planted.Layer, ROWS, init=(3, st.integers(1, 3)), backends="torch", examples=3)
    assert report.rows[0].ways["gradients"] == report.rows[0].ways["traced"] == 3
    failure = failure_of(planted.Layer, ROWS, init={"inputs": 3, "outputs": 2}, method="frozen_on_torch")
    assert failure.message.startswith("the gradient of weights.weight")


def test_a_method_of_arrays_and_a_program_are_checked():
    assert (
        "native"
        not in check(vn.Array.sum, ROWS, kwargs={"axis": 0}, backends="torch", examples=2).rows[0].ways
    )
    program = vn.export(planted.sound, (np.ones((2, 3), "float32"),), dynamic_shapes=({0: n},))
    assert check(program, backends="torch").rows[0].examples > 1


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (vn.abs, [0, 1]),
        (vn.max, [2, 2]),
        (lambda x: x * stop_gradient(x), [1, 2]),
        (lambda x: vn.astype(vn.astype(x, "float16"), "float32"), [1, 2]),
        (
            vn.portable(lambda x: x[0] + x[1] + x[2] if planted.only_on("torch", x) else x[0] + x[2] + x[1]),
            [1e3, 1e-3, -1e3],
        ),
    ],
)
def test_kinks_and_rounding_are_no_faults(function, x):
    assert check(function, np.array(x, "float32"), backends="torch", ways=["array", "gradients"]).ok


def test_the_tolerance_goes_by_dtype_and_can_be_set():
    assert check(planted.wrong_value, np.array([4], "float16"), backends="torch", ways="array").ok
    assert check(
        planted.wrong_value, np.array([4.0]), backends="torch", ways="array", tolerance={"float64": 0.01}
    ).ok
    assert failure_of(planted.wrong_value, np.array([4e5])).kind == "value"


def test_errors_must_agree_and_something_must_be_compared():
    assert check(vn.matmul, np.ones(2), np.ones(3), backends="torch").rows[0].errors
    for args in [(vn.matmul, arrays(shape=(2,)), arrays(shape=(3,))), (vn.matmul, np.ones(2))]:
        with pytest.raises(CheckError, match="nothing compared: both sides raise"):
            check(*args, backends="numpy", examples=2)


def test_what_is_declared_unsupported_is_skipped():
    @vn.unsupported(dtypes="float16", backend="torch")
    def limited(x):
        return vn.exp(x)

    (row,) = check(limited, arrays(["float16", "float32"], (2,)), backends="torch", ways="array").rows
    assert row.ways["array"] and "declared unsupported" in next(iter(row.skipped))


def test_strategies_keep_their_limits_and_share_dims_and_dtypes():
    seen = []
    narrow = arrays(["bfloat16", "float32", "uint8"], (n, 2 * n + 1), min_value=0.1, max_value=1.1)
    other = arrays(["bfloat16", "float32", "uint8"], (n,), special=True)
    explore(st.tuples(narrow, other), seen.append, 60, 0)
    for x, y in seen:
        assert x.dtype == y.dtype and x.shape == (len(y), 2 * len(y) + 1) and len(y) <= 6
        assert 0.1 <= float(x.min()) <= float(x.max()) <= 1.1
    assert len({x.dtype for x, _ in seen}) == 3 and any(np.isnan(y.astype(float)).any() for _, y in seen)


@pytest.mark.parametrize(
    "call",
    [
        lambda: check(3),
        lambda: check(vn.exp, backends=[]),
        lambda: check(vn.exp, backends=["jacks"]),
        lambda: check(vn.exp, backends=["jax == 0.4"]),
        lambda: check(vn.exp, backends=["jax --index-url=x"]),
        lambda: check(vn.exp, ways=["sideways"]),
        lambda: check(vn.exp, examples=0),
        lambda: check(vn.exp, tolerance=-1),
        lambda: check(vn.exp, init=()),
        lambda: check(planted.Layer, method="missing"),
        lambda: arrays(shape=(-1,)),
        lambda: arrays(min_value=2, max_value=1),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(vn.ArgumentError):
        call()


def test_the_docstrings_are_true():
    runner = doctest.DocTestRunner()
    for function in (testing.check, testing.arrays):
        (test,) = doctest.DocTestFinder().find(function, globs={"vn": vn, "np": np})
        assert not runner.run(test).failed


@pytest.mark.parametrize(
    ("fn", "inputs"),
    [
        (vn.hypot, (np.array([3e30, 3.0], np.float32), np.array([4e30, 4.0], np.float32))),
        (vn.nn.embedding, (np.array([0, 1]), np.ones((2, 3), np.float32), 1)),
    ],
    ids=["a huge loss", "a padding row"],
)
def test_differences_raise_no_false_alarm(fn, inputs):
    assert check(fn, *inputs, backends=["torch"], ways=["gradients"]).ok
