"""`vn.explain`."""

import numpy as np
import pytest

import vinea as vn

VALUES = np.array([[1.0, 2.0]], "float32")


def step_for(name, explanation):
    (step,) = [step for step in explanation if step.op == name]
    return step


def test_pytorchs_unpooling_kernel_runs_on_distinct_indices():
    distinct = vn.explain(vn.nn.max_unpool1d, VALUES, np.array([[3, 0]]), 2, backend="torch")
    assert [(step.route, step.kernel) for step in distinct] == [
        ("primary", "torch.nn.functional.max_unpool1d")
    ]
    assert "max_unpool1d(float32[1, 2], int64[1, 2]): kernel torch.nn.functional.max_unpool1d" in str(
        distinct
    )
    equal = vn.explain(
        vn.nn.max_unpool1d, *vn.to_backend((VALUES, np.array([[3, 3]])), "torch"), kernel_size=2
    )
    assert (equal.backend, equal[0].route, equal[0].kernel) == ("torch", "compositional", None)
    assert "checks the values" in equal[0].reason
    assert step_for("scatter", equal).depth == 1


@pytest.mark.parametrize(("stride", "route"), [(2, "primary"), (1, "compositional")])
def test_a_graph_takes_that_kernel_after_windows_that_do_not_overlap(stride, route):
    def round_trip(x):
        return vn.nn.max_unpool1d(*vn.nn.max_pool1d(x, 2, stride, return_indices=True), 2, stride)

    x = np.ones((3, 8), "float32")
    program = vn.export(round_trip, (x,), dynamic_shapes=({0: vn.Dim("n")},))
    for explanation in (vn.explain(program, backend="torch"), vn.explain(program.to("torch"), x)):
        step = step_for("max_unpool1d", explanation)
        assert (step.route, step.operands[0][:10]) == (route, "float32[n,")
        assert "the graph" in step.reason


def test_each_reason():
    @vn.op
    def add_up(x, y):
        return x + y

    def reason(*shapes, dtypes=("float32", "float32")):
        return vn.explain(add_up, *map(np.ones, shapes or (2, 2), dtypes))[0].reason

    assert reason() == "numpy has no kernel for it"
    vn.kernel(add_up, "numpy", versions="<2")(np.add)
    assert f"needs numpy <2, not {np.__version__}" in reason()
    vn.kernel(add_up, "numpy", devices="gpu")(np.add)
    assert "is only for the gpu" in reason()
    vn.kernel(add_up, "numpy", dtypes="float32", when=lambda x, y: x.size > 1)(np.add)
    assert reason() == "its predicate holds"
    assert "predicate that does not hold" in reason(1, 1)
    assert "takes only float32" in reason(dtypes=("int8", "int8"))
    assert "differ in dtype" in reason(dtypes=("float32", "float64"))
    assert "by way of float32" in vn.explain(vn.nn.softmax, np.ones(2, "float16"), 0)[0].reason


def test_specs_are_explained_without_computing():
    huge = vn.Spec((10**6, 10**6), "float32")
    steps = vn.explain(lambda x: vn.nn.linear(x, x) + 1, huge, backend="torch")
    assert [(step.op, step.route) for step in steps] == [("linear", "primary"), ("add", "primary")]


def test_explaining_leaves_nothing_behind():
    seen = vn.explain(lambda x: vn.cond(x[0, 0] > 0, vn.sin, vn.cos, (x,)), VALUES)
    count = len(seen)
    assert "sin" in seen and "cos" not in seen
    with pytest.raises(vn.ShapeError):
        vn.explain(vn.matmul, VALUES, VALUES)
    vn.sin(VALUES)
    assert len(seen) == count and len(vn.explain(vn.sin, VALUES)) == 1
    assert "no op" in str(vn.explain(np.sin, VALUES))
    with pytest.raises(vn.ArgumentError, match="takes a function"):
        vn.explain("sin", VALUES)
