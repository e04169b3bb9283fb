"""Programs that are called inside another trace."""

import numpy as np
import pytest

import vinea as vn

N = vn.Dim("n", max=8)
WEIGHT = np.array([2.0, 3.0], "float32")


def source(x):
    vn.check(x.shape[0] % 4 != 3, "no three")
    rows = x.reshape(-1, 2) * WEIGHT
    total, running = vn.scan(lambda total, row: (total + row, total), vn.zeros(2), rows)
    (grown,) = vn.while_loop(lambda y: vn.sum(y) < 100, lambda y: (y * 2 + 1,), (total,))
    large = x[x > 1]
    vn.check(large.shape[0] > 0, "something is large")
    first = vn.cond(x[0] > 0, lambda: large[0], lambda: -large[0])
    ends = vn.cond(x.shape[0] > 2, lambda: x[:3], lambda: x)
    return {"arrays": [running, grown, first, ends, large / large.shape[0]], "count": large.shape[0]}


@pytest.fixture(scope="module")
def program():
    return vn.export(source, (np.arange(6, dtype="float32"),), dynamic_shapes=({0: 2 * N},))


def assert_as_source(run, backend="numpy"):
    for x in (np.array([1, 2], "float32"), np.arange(8, dtype="float32")):
        found, wanted = run(vn.to_backend(x, backend)), source(vn.asarray(x))
        assert found["count"] == wanted["count"]
        for mine, theirs in zip(*vn.to_numpy([found["arrays"], wanted["arrays"]]), strict=True):
            np.testing.assert_allclose(mine, theirs, rtol=1e-6, strict=True)


def test_a_program_runs_as_it_is_and_under_jit(program):
    assert_as_source(program)
    assert_as_source(vn.jit(program), "torch")


def test_a_lowered_program_is_exported_again_with_other_dims(program, backend, tmp_path):
    run, shapes = program.to(backend), ({0: 2 * vn.Dim("m", max=4)},)
    vn.export(lambda x: run(x), (np.ones(4, "float32"),), dynamic_shapes=shapes).save(tmp_path / "p.vinea")
    assert_as_source(vn.load(tmp_path / "p.vinea").to("numpy"))


def test_its_dims_dtypes_and_checks_still_hold(program):
    with pytest.raises(vn.ConstraintError, match="m"):
        vn.export(program, (np.ones(4, "float32"),), dynamic_shapes=({0: 2 * vn.Dim("m", max=9)},))
    with pytest.raises(vn.InputError, match="at most 8"):
        vn.jit(program)(np.ones(18, "float32"))
    with pytest.raises(vn.InputError, match="takes float32"):
        vn.jit(program)(np.ones(4))
    with pytest.raises(vn.InputError, match="something is large"):
        vn.jit(program)(np.ones(4, "float32"))


@pytest.mark.parametrize("name", ["numpy", "jax"])
def test_weights_may_be_traced_and_are_the_current_ones(name):
    run, x = vn.export(lambda x: x * WEIGHT, (WEIGHT,)).to(name), vn.to_backend(WEIGHT, name)
    doubled = {key: value * 2 for key, value in run.params.items()}
    assert vn.jit(run.apply)(doubled, x).tolist() == [8, 18]
    assert vn.jit(lambda params: run.apply(params, x))(doubled).tolist() == [8, 18]
    jitted = vn.jit(lambda x: run(x))
    assert jitted(x).tolist() == [4, 9]
    run.params = doubled
    assert jitted(x).tolist() == [8, 18]


def test_gradients_reach_the_inputs_and_the_weights():
    program = vn.export(lambda x: vn.sum(x * x * WEIGHT), (WEIGHT,))
    x = vn.to_backend(WEIGHT, "torch")
    for run in (program, program.to("numpy"), program.to("torch")):
        assert vn.grad(run)(x).tolist() == vn.jit(vn.grad(run))(x).tolist() == [8, 18]
    run = program.to("numpy")
    assert [x.tolist() for x in vn.grad(run.apply)(run.params, WEIGHT).values()] == [[4, 9]]


def test_a_gradient_passes_through_its_control_flow(program):
    def total(run):
        return vn.grad(lambda x: sum(vn.sum(y) for y in run(x)["arrays"]))(np.arange(4, dtype="float32"))

    np.testing.assert_allclose(total(program), total(source), rtol=1e-6)
