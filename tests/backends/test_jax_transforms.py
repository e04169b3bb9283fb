"""Vinea inside the user's own `jax.jit`, `jax.grad` and `jax.vmap`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vinea as vn
from tests.support.processes import run_python
from vinea._ops.gathering import gather, scatter

FRESH_JIT = """
import sys, warnings
import jax, numpy as np
import vinea as vn

warnings.simplefilter("error")
jax.config.update("jax_enable_x64", sys.argv[1] == "on")

def edit(xp, x, rows):
    a = xp.zeros((3, 4), dtype="float32")
    a[:, ::2] = x[::-1, 1:3]
    a += xp.arange(4)
    a[0][1] = 5
    a[rows, xp.asarray([3, -4])] = x[rows, 0]
    a[a > 9] = -1
    a[1:] += a[xp.asarray([0, 0])]
    return a, xp.argmax(a)

traces = []

@jax.jit
@vn.portable
def compiled(x, rows):
    traces.append(1)
    return edit(vn, x, rows)

x, rows = np.arange(12, dtype="float32").reshape(3, 4), np.array([2, -3])
for shift in (0, 1):
    values, position = compiled(x + shift, rows)
    wanted = edit(np, x + shift, rows)
    assert isinstance(values, jax.Array) and values.dtype == "float32"
    assert (values.tolist(), position.tolist()) == (wanted[0].tolist(), wanted[1])
    vn.exp(values), vn.sum(x), vn.zeros(2, dtype="int8")
print(len(traces), position.dtype)
"""


@pytest.mark.parametrize(("switch", "integer"), [("on", "int64"), ("off", "int32")])
def test_creating_indexing_and_assigning_compile_once_in_a_fresh_process(switch, integer):
    assert run_python(FRESH_JIT, switch).split() == ["1", integer]


@vn.portable
def pick(x, index):
    return x[index]


def test_an_index_out_of_range_raises_where_values_can_be_read():
    x, index = jnp.arange(5.0), jnp.array([1, 7])
    with pytest.raises(IndexError, match="index 7"):
        pick(x, index)
    with pytest.raises(IndexError, match="index 7"):
        jax.grad(lambda x: pick(x, index).sum())(x)


def test_an_index_out_of_range_reads_nan_under_jit():
    x, index = jnp.arange(5.0), jnp.array([1, 7, -1, -6])
    np.testing.assert_array_equal(jax.jit(pick)(x, index), [1, np.nan, 4, np.nan])
    np.testing.assert_array_equal(jax.jit(vn.take_along_axis)(x, index), [1, np.nan, 4, np.nan])
    assert jax.jit(pick)(jnp.arange(1, 6), index).tolist() == [2, 0, 5, 0]


def test_an_index_out_of_range_is_not_cut_to_32_bits():
    with jax.enable_x64(True):
        x, index = jnp.ones(3), jnp.array([2**32, -1])
        assert np.isnan(gather(x, index, 0)).all()
        for mode in ("set", "add"):
            assert scatter(x, index, jnp.full(2, 9.0), mode).tolist() == [1, 1, 1]


def test_a_mask_selects_under_grad_and_is_refused_under_jit():
    positives = vn.portable(lambda x: vn.sum(x[x > 0] ** 2))
    x = jnp.array([-1.0, 3.0])
    assert jax.grad(positives)(x).tolist() == [0, 6]
    for transformed, argument in [(jax.jit(positives), x), (jax.vmap(positives), x[None])]:
        with pytest.raises(vn.TracingError, match="depends on the values"):
            transformed(argument)


def test_python_can_branch_under_grad_but_not_under_jit():
    branching = vn.portable(lambda x: x * 3 if x > 0 else -x)
    assert jax.grad(branching)(2.0) == 3
    with pytest.raises(vn.TracingError, match=r"vn\.where"):
        jax.jit(branching)(2.0)


def test_an_array_is_a_pytree():
    x = vn.asarray(jnp.array([1.0, 2.0]))
    gradient = jax.jit(jax.grad(lambda a: vn.sum(a * a).native))(x)
    assert isinstance(gradient, vn.Array)
    assert gradient.tolist() == [2, 4]
    assert jax.vmap(lambda a: a + 1)(x).tolist() == [2, 3]
    placeholder = object()
    assert jax.tree.leaves(jax.tree.map(lambda _: placeholder, x)) == [placeholder]


def test_vmap_reads_and_writes_each_row():
    @vn.portable
    def shuffle(row, index):
        result = vn.zeros(3)
        result[index] = vn.sort(row)[1:] // 2
        return result

    rows, indices = jnp.array([[8.0, 2, 5], [1, 9, 7]]), jnp.array([[2, 0], [1, 1]])
    assert jax.vmap(shuffle)(rows, indices).tolist() == [[4, 0, 2], [0, 4, 0]]


def _assigned(x):
    y = x * 1
    y[vn.asarray([0, 2, 0])] = x[1:]
    y[1:2] = x[:1]
    return y


_REPEATED = np.array([1, 0, 1, 1])
_SMOOTH = {
    "assignment": _assigned,
    "scattered product": lambda x: scatter(x[:2], vn.asarray(_REPEATED), x, "multiply"),
    "division": lambda x: x[::-1] / x[0] + x % x[1] + x // 0.45,
    "extremes": lambda x: vn.max(x) * vn.clip(x, 0.5, 2) + vn.sort(x, descending=True),
    "totals": lambda x: vn.prod(x) + vn.mean(x) * (x @ x) + vn.nextafter(x, 0) + vn.lgamma(x),
}


@pytest.mark.parametrize("name", _SMOOTH)
def test_gradients_match_finite_differences_on_numpy(name):
    x, step = np.array([0.3, 1.1, 2.5, 1.7]), 1e-6
    total = vn.portable(lambda x: vn.sum(_SMOOTH[name](x) ** 2))
    wanted = [(total(x + step * unit) - total(x - step * unit)) / (2 * step) for unit in np.eye(4)]
    with jax.enable_x64(True):
        np.testing.assert_allclose(jax.jit(jax.grad(total))(x), wanted, rtol=1e-6)
