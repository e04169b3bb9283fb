"""Dynamic dims in JAX functions: right at every size, or refused."""

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import vinea as vn
from tests.importers.jax_agreement import assert_agrees, assert_same, normal

n, m = vn.Dim("n"), vn.Dim("m", max=16)


def export(function, dim=n):
    return vn.export(function, (normal(6, 3),), dynamic_shapes=({0: dim},), source="jax")


def test_sizes_as_shapes_and_values():
    table = normal(16)

    def function(x):
        rows, columns = x.shape
        return (
            x.mean(0) / jnp.sqrt(rows),
            jnp.concatenate([x[1:], x[::2], x[-1:]]).reshape(-1),
            x.at[-1].set(0) + jnp.asarray(table)[:columns],
            jnp.tril(x @ x.T),
            lax.scan(lambda total, row: (total + row, total), x[0], x),
            lax.conv(x[None, None], jnp.ones((1, 1, 3, 3)), (2, 2), "SAME"),
            jnp.sort(x, 0),
            jnp.where(rows == jnp.arange(8), 1, 0),
        )

    assert_agrees(function, normal(6, 3), dynamic_shapes=({0: n, 1: m},), others=[(normal(1, 16),)])


def test_convert_verifies_a_function_that_returns_a_size():
    shapes = ({0: n},)
    run = vn.convert(
        lambda x: (-x, 2 * x.shape[0]), normal(3), to="numpy", dynamic_shapes=shapes, source="jax"
    )
    assert run.report.ok
    assert run(normal(5))[1] == 10


def test_a_slice_stays_a_slice():
    program = export(lambda x: x[1:] + x[0] + x[-1])
    assert "gather" not in {node.op.name for node in program._contents.graph.nodes}


def test_dims_that_start_at_zero_or_are_derived():
    k = vn.Dim("k", min=0)
    assert_agrees(
        lambda x, y: (jnp.concatenate([x, x]) * y[1:], x.sum()),
        normal(3),
        normal(7),
        dynamic_shapes=({0: k}, {0: 2 * k + 1}),
        others=[(normal(0), normal(1)), (normal(1), normal(3))],
    )


@pytest.mark.parametrize(
    "test",
    [
        lambda x: x.shape[0] == 1,
        lambda x: x.shape[0] != 6,
        lambda x: x.shape == (4, 3),
        lambda x: x.shape[0] % 2,
        lambda x: x.shape[0] > 8,
        lambda x: x.shape[0] == 2.0,
        lambda x: x.shape[0] in (2, 3),
        lambda x: x.shape[0] in {2, 3},
        lambda x: len(x) == 2,
    ],
)
def test_a_branch_on_a_size_is_not_frozen(test):
    def function(x):
        return x + 1 if test(x) else x

    with pytest.raises(vn.ConstraintError, match=r"test_jax_sizes\.py:\d+: (lambda x|return x)") as caught:
        export(function)
    program = vn.export(function, (normal(6, 3),), dynamic_shapes=caught.value.suggested, source="jax")
    assert_same(program.to("numpy")(normal(6, 3)), function(normal(6, 3)))


def test_a_branch_that_the_range_decides_is_followed():
    def function(x):
        return x if x.shape[0] == 1 or x.shape[0] > 20 else -x

    shapes = ({0: vn.Dim("n", min=2, max=20)},)
    assert_agrees(function, normal(6), dynamic_shapes=shapes, others=[(normal(2),)])


def test_dims_that_must_be_equal_are_suggested():
    with pytest.raises(vn.ConstraintError, match="Fix") as caught:
        vn.export(lambda x, y: x @ y, (normal(4), normal(4)), dynamic_shapes=({0: n}, {0: m}), source="jax")
    first, second = caught.value.suggested
    assert str(first[0]) == str(second[0])


def test_jax_is_left_as_it_was():
    with pytest.raises(ZeroDivisionError):
        export(lambda x: 1 / 0)
    (size,) = jax.export.symbolic_shape("size")
    assert "__bool__" not in vars(type(size))
    assert type(size).__eq__.__module__.startswith("jax.")


def test_a_comparison_of_shapes_that_is_jaxs_result_is_a_branch():
    def function(x):
        return jnp.array_equal(x[:, 0] * 0, jnp.zeros(3))

    with pytest.raises(vn.ConstraintError, match="n != 3"):
        export(function)
    assert not export(function, vn.Dim("n", min=4)).to("numpy")(normal(4, 3))


def test_extremes_of_no_elements():
    def function(x):
        return x.max(0, initial=-1), x.astype(int).min(0, initial=7), jax.nn.logsumexp(x, 0)

    shapes = ({0: vn.Dim("n", min=0)},)
    assert_agrees(function, normal(4, 3), dynamic_shapes=shapes, others=[(normal(0, 3),)])
