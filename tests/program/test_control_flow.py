import numpy as np
import pytest

import vinea as vn

N = vn.Dim("n", min=0, max=9)
VECTORS = [
    np.array(values, "float32") for values in ([], [-3], [2, -1, 4], [-1, -2, 0.5, -4, 1, 0, 0, 2, -9])
]


def branching(x):
    scale = vn.sum(x)
    return vn.cond(scale > 0, lambda y: {"y": y * scale, "k": 1}, lambda y: {"y": y - 1, "k": 2}, (x,))


def branching_in_numpy(x):
    return {"y": x * x.sum(), "k": 1} if x.sum() > 0 else {"y": x - 1, "k": 2}


def branching_on_size(x):
    return vn.cond(x.shape[0] > 2, lambda: x[:2] + x[2], lambda: x * 2)


def doubling(x):
    def body(count, y):
        count += 1
        return count, y * 2 + 1

    return vn.while_loop(lambda count, y: (vn.sum(vn.abs(y)) < 50) & (count < 6), body, (0, x))


def doubling_in_numpy(x):
    count = 0
    while np.abs(x).sum() < 50 and count < 6:
        count, x = count + 1, x * 2 + 1
    return count, x


def decaying(x, reverse=False):
    weight = vn.sum(x)
    return vn.scan(
        lambda state, item: (state / 2 + item, vn.stack([state, item * weight])), 1.0, x, reverse=reverse
    )


def decaying_in_numpy(x):
    state, rows = 1.0, []
    for item in x:
        rows.append([state, item * x.sum()])
        state = state / 2 + item
    return state, np.reshape(rows, (-1, 2))


def decaying_backwards_in_numpy(x):
    state, rows = decaying_in_numpy(x[::-1])
    return state, rows[::-1]


def summing_by_index(x):
    return vn.while_loop(lambda i, total: i < x.shape[0], lambda i, total: (i + 1, total + x[i]), (0, 0.0))[1]


def positives_in_a_branch(x):
    return vn.cond(vn.any(x > 0), lambda: vn.sum(x[x > 0]), lambda: vn.sum(x))


def around_a_mask(x):
    kept = vn.exp(x)[x > 0]
    return kept * 2 + x[x > 0], vn.arange(kept.shape[0]), kept.shape[0]


PROGRAMS = {
    "cond": (branching, branching_in_numpy),
    "cond on a size": (branching_on_size, lambda x: x[:2] + x[2] if len(x) > 2 else x * 2),
    "while_loop": (doubling, doubling_in_numpy),
    "scan": (decaying, decaying_in_numpy),
    "reverse scan": (lambda x: decaying(x, reverse=True), decaying_backwards_in_numpy),
    "index in a loop": (summing_by_index, np.sum),
    "mask in a branch": (positives_in_a_branch, lambda x: x[x > 0].sum() if (x > 0).any() else x.sum()),
    "mask": (
        around_a_mask,
        lambda x: (np.exp(x[x > 0]) * 2 + x[x > 0], np.arange((x > 0).sum()), (x > 0).sum()),
    ),
}


def assert_nests_close(found, wanted):
    if isinstance(wanted, (dict, tuple)):
        assert len(found) == len(wanted)
        for key in wanted if isinstance(wanted, dict) else range(len(wanted)):
            assert_nests_close(found[key], wanted[key])
    else:
        assert np.shape(vn.to_numpy(found)) == np.shape(wanted)
        np.testing.assert_allclose(vn.to_numpy(found), wanted, rtol=1e-5)


@pytest.mark.parametrize("name", PROGRAMS)
def test_eager_and_exported(name, any_backend, tmp_path):
    function, reference = PROGRAMS[name]
    vn.export(function, (VECTORS[2],), dynamic_shapes=({0: N},)).save(tmp_path / "flow.vinea")
    run = vn.load(tmp_path / "flow.vinea").to(any_backend)
    for x in VECTORS:
        assert_nests_close(run(x), reference(x))
    for x in VECTORS[0], VECTORS[2]:
        assert_nests_close(vn.portable(function)(vn.to_backend(x, any_backend)), reference(x))


@pytest.mark.parametrize("name", ["cond", "while_loop", "scan", "index in a loop"])
@pytest.mark.parametrize("framework", ["jax", "tensorflow"])
def test_under_the_users_compiler(name, framework):
    compiler = __import__(framework).jit if framework == "jax" else __import__(framework).function
    function, reference = PROGRAMS[name]
    lowered = vn.export(function, (VECTORS[2],)).to(framework)
    for compiled in compiler(vn.portable(function)), compiler(lambda x: lowered(x)):
        for x in VECTORS[2], -VECTORS[2]:
            assert_nests_close(compiled(vn.to_backend(x, framework)), reference(x))


def test_a_branch_not_taken_raises_nothing(backend):
    def lookup(x, i):
        return vn.cond(i < 3, lambda: x[i], lambda: -1.0)

    run = vn.export(lookup, (VECTORS[2], np.array(0))).to(backend)
    assert vn.to_numpy(run(VECTORS[2], np.array(7))) == -1
    with pytest.raises(IndexError, match="index -7 is out of range"):
        run(VECTORS[2], np.array(-7))


def test_check_on_sizes_is_a_fact_and_is_kept(backend):
    def largest_positive(x):
        kept = x[x > 0]
        vn.check(kept.shape[0] >= 2, "two must be positive")
        return kept[1] if kept.shape[0] > 0 else kept

    program = vn.export(largest_positive, (VECTORS[2],), dynamic_shapes=({0: N},))
    assert len(program.checks) == 1
    run = program.to(backend)
    assert vn.to_numpy(run(VECTORS[2])) == 4
    with pytest.raises(vn.InputError, match="two must be positive"):
        run(VECTORS[1])


def test_check_on_values(backend):
    def root(x):
        vn.check(x >= 0, "no negatives")
        return vn.sqrt(x)

    run = vn.export(root, (VECTORS[2],)).to(backend)
    assert_nests_close(run(VECTORS[2] ** 2), np.abs(VECTORS[2]))
    for call in run, vn.portable(root):
        with pytest.raises(vn.InputError, match="no negatives"):
            call(vn.to_backend(VECTORS[2], backend))


def test_python_if_on_a_traced_value_points_to_cond():
    with pytest.raises(vn.TracingError, match=r"vn\.cond"):
        vn.export(lambda x: x if vn.sum(x) > 0 else -x, (VECTORS[2],))
    with pytest.raises(vn.ConstraintError, match=r"vn\.check"):
        vn.export(lambda x: x if x[x > 0].shape[0] > 1 else -x, (VECTORS[2],))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: vn.cond(x[0] > 0, lambda: x, lambda: x[1:]), vn.ShapeError),
        (lambda x: vn.cond(x[0] > 0, lambda: x, lambda: x > 0), vn.DTypeError),
        (lambda x: vn.cond(x[0] > 0, lambda: {"a": x, "b": x}, lambda: {"b": x, "c": x}), vn.ShapeError),
        (lambda x: vn.cond(x > 0, lambda: x, lambda: x), vn.ShapeError),
        (lambda x: vn.cond(x[0], lambda: x, lambda: x), vn.DTypeError),
        (lambda x: vn.while_loop(lambda y: y[0] > 0, lambda y: y[1:], x), vn.ShapeError),
        (lambda x: vn.scan(lambda c, r: (c, r), 0, (x, x[1:])), vn.ShapeError),
    ],
)
def test_control_flow_that_changes_a_type_is_refused(function, error):
    with pytest.raises(error):
        vn.export(function, (VECTORS[2],))


def test_a_value_cannot_escape_its_branch():
    def leaking(x):
        def branch():
            x[0] = 1.0
            return x

        vn.cond(x[1] > 0, branch, lambda: x)
        return x + 1

    with pytest.raises(vn.TracingError, match="outside the trace, branch or loop"):
        vn.export(leaking, (VECTORS[2],))
