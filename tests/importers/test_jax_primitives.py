"""The primitives at their edges and in their general forms, against JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import vinea as vn
from tests.importers.jax_agreement import assert_agrees, assert_same, normal
from tests.support.backends import activated

EDGES = np.array([0, -0.0, 0.5, -0.5, 1.5, -2.5, 7, 3e9, -3e9, np.inf, -np.inf, np.nan], np.float32)
SMALL = np.array([0, 1, -1, 7, -7, 3, 31, 32, 127, -128])
STARTS = np.array([[0, 1], [4, 0], [-1, 2], [2, 9], [1, 1], [1, 1]], np.int32)
MODES = ("clip", "fill")


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def integers(x, y):
    shifts = (lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic)
    return [f(x, y) for f in (lax.div, lax.rem, *shifts)], lax.clz(x), lax.population_count(x), x**3


def floats(x, y):
    casts = [x.astype(dtype) for dtype in ("int32", "uint8", "int8", "bool")]
    signs = jnp.signbit(jnp.where(x == x, lax.sign(x), 0))
    return casts, signs, lax.rem(x, y), lax.round(x), lax.max(x, y), lax.reduce_precision(x * 1.1, 5, 3)


def gathers(x, starts):
    numbers = lax.GatherDimensionNumbers((0, 2), (2,), (2, 0))
    whole = [lax.gather(x, starts, numbers, (2, 3, 1), mode=mode) for mode in MODES]
    batched = jax.vmap(lambda row, start: lax.dynamic_slice(row, start, (2, 2)))(x, starts[:5])
    return (
        whole,
        batched,
        x[starts[:, 0], :, starts[:, 1]],
        jnp.take(starts, starts[:, 1], 0),
        x[:, 9],
        x[::-2],
    )


def scatters(x, starts):
    numbers = lax.ScatterDimensionNumbers((0, 2), (2,), (2, 0))
    updates = jnp.arange(36.0, dtype=x.dtype).reshape(2, 6, 3) / 9 - 2
    kinds = (lax.scatter, lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_max)
    whole = [f(x, starts, updates, numbers, mode=mode) for f in kinds for mode in MODES]
    batched = jax.vmap(lambda row, start: row.at[start[0]].add(1.0))(x, starts[:5])
    patched = lax.dynamic_update_slice(x, updates[:, :2], (starts[1, 0], starts[2, 0], starts[0, 1]))
    return whole, batched, patched, x.at[7].set(1), x.at[1:3].set(0), x.at[:, ::2].subtract(2)


def products(x, y):
    small = (x * 40).astype("int8")
    return (
        lax.dot_general(x, y, (((0, 3), (2, 1)), ((2,), (0,)))),
        lax.dot_general(x[0, 0], y[0, 0], (((), ()), ((), ()))),
        lax.dot_general(small, small, (((3,), (3,)), ((0,), (0,))), preferred_element_type="int32"),
        (x > 1) @ (x[0, 0].T > 1),
    )


def convolutions(x, w):
    def convolve(x, w, padding, numbers, strides=(1, 1), **options):
        return lax.conv_general_dilated(x, w, strides, padding, dimension_numbers=numbers, **options)

    last = ("NHWC", "HWIO", "NHWC")
    return (
        convolve(x, w, "SAME", last, (2, 3)),
        convolve(x, w[:, :, :2], [(-1, 2), (0, -1)], last, feature_group_count=2, rhs_dilation=(2, 1)),
        convolve(x, w, [(1, 1), (2, 0)], ("NWHC", "HWIO", "CHNW"), lhs_dilation=(2, 3)),
        convolve(x, w, "VALID", last, batch_group_count=2),
        convolve(x.transpose(0, 3, 1, 2), w, "SAME", ("NCHW", "HWIO", "NCHW")),
    )


def windows(x):
    def largest(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME")

    padding = ((0, 0), (2, -1), (1, 1), (0, 0))
    return (
        largest(x),
        jax.grad(lambda x: (largest(x) ** 2).sum())(x),
        lax.reduce_window(x, 0.0, lax.add, (1, 1, 2, 3), (1, 1, 1, 2), ((0, 0), (0, 0), (3, 0), (1, 2))),
        lax.reduce_window(
            x, jnp.inf, lax.min, (2, 2, 2, 1), (1, 1, 2, 1), padding, (1, 2, 1, 1), (1, 1, 2, 1)
        ),
        lax.reduce_window(x, 1.0, lax.mul, (1, 2, 2, 1), (1, 1, 1, 1), "SAME"),
        lax.reduce_window((x * 9).astype("int32"), 0, lax.add, (1, 2, 2, 1), (1, 1, 1, 1), "SAME"),
    )


def orders(x):
    ties = jnp.round(x)
    both = lax.reduce((x, ties), (-jnp.inf, 0.0), lambda a, b: (jnp.maximum(a[0], b[0]), a[1] + b[1]), (0, 2))
    return (
        lax.sort((ties, -ties[::-1], x), 1, num_keys=2),
        lax.top_k(ties, 3),
        lax.cumlogsumexp(x, 1, reverse=True),
        lax.associative_scan(jnp.add, x),
        jnp.bitwise_xor.reduce(ties.astype("int32"), 1),
        lax.pad(x, x[0, 0, 0], ((1, -1, 1), (-1, 2, 0), (0, 0, 2))),
        x.view("int8"),
        both,
    )


def loops(x):
    def doubled(v):
        return lax.while_loop(lambda c: c[0] < 9, lambda c: (c[0] * 2, c[1] + 1), (abs(v) + 0.1, 0))

    def step(carry, row):
        return jnp.tanh(carry + row * x[0]), {"sum": carry.sum()}

    return (
        doubled(x[0, 0]),
        jax.vmap(doubled)(x[0]),
        lax.scan(jax.checkpoint(step), x[1], x, reverse=True),
        lax.map(lambda i: lax.switch(i, [jnp.sin, jnp.cos, jnp.exp], x), jnp.arange(-1, 4)),
        lax.fori_loop(0, 3, lambda i, total: total + x[i], x[0]),
        lax.cond(x.sum() > 0, lambda: x, lambda: -x),
    )


def matrices(a, b):
    flags = {"left_side": False, "lower": True, "transpose_a": True, "conjugate_a": True}
    bands = a.real[0, 0].at[0].set(0), a.real[0, 1] + 5, a.real[0, 2].at[-1].set(0)
    packed = lax.linalg.lu(b[:, :2])
    return (
        lax.linalg.triangular_solve(a, b, **flags),
        jnp.linalg.cholesky(-a.real @ a.real.mT),
        packed,
        lax.linalg.lu_pivots_to_permutation(packed[1], 2),
        lax.linalg.eigh(a, lower=False, symmetrize_input=False)[1],
        lax.linalg.tridiagonal_solve(*bands, b.real[0]),
        jnp.fft.irfftn(a, (3, 5), (1, 2)),
    )


CASES = {
    "int8": (integers, *pairs(SMALL.astype(np.int8))),
    "int32": (integers, *pairs(np.array([*SMALL, -(2**31)], np.int32))),
    "uint8": (integers, *pairs(SMALL.astype(np.uint8))),
    "floats": (floats, *pairs(EDGES)),
    "gathers": (gathers, normal(5, 4, 3), STARTS),
    "scatters": (scatters, normal(5, 4, 3), STARTS),
    "products": (products, normal(2, 3, 4, 5), normal(4, 5, 2, 6)),
    "convolutions": (convolutions, normal(2, 7, 6, 4), normal(3, 2, 4, 6)),
    "windows": (windows, normal(2, 7, 6, 4)),
    "orders": (orders, normal(3, 6, 4)),
    "loops": (loops, normal(3, 4)),
    "matrices": (
        matrices,
        normal(2, 3, 3) + 1j * normal(2, 3, 3)[::-1],
        normal(2, 3, 3).swapaxes(1, 2) * (1 + 2j),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_on_numpy(name):
    assert_agrees(*CASES[name])


@pytest.mark.sweep
@pytest.mark.parametrize("name", CASES)
def test_on_the_frameworks(name):
    assert_agrees(*CASES[name], backends=["torch", "jax", "tensorflow", "paddle"])


def mixed(x, counts):
    return x * 2, counts / 3, counts.sum(), jnp.argmax(x), x.astype("float16") + 1.5, x[counts]


def test_promotion_follows_the_64_bit_switch():
    args = normal(4).astype(np.float64), np.array([1, -2, 9])
    narrow = assert_agrees(mixed, *args).to("numpy")(*args)
    with activated("jax"):
        wide = assert_agrees(mixed, *args).to("numpy")(*args)
    assert [str(x.dtype) for x in narrow[:4]] == ["float32", "float32", "int32", "int32"]
    assert [str(x.dtype) for x in wide[:4]] == ["float64", "float64", "int64", "int64"]


@pytest.mark.parametrize(
    ("function", "composite"),
    [
        (jax.nn.relu, "relu"),
        (jax.nn.gelu, "gelu"),
        (lambda x: jax.nn.gelu(x, approximate=False), "gelu"),
        (lambda x: jax.nn.softmax(x, 0), "softmax"),
        (jax.nn.log_softmax, "log_softmax"),
    ],
)
def test_activations_become_composites(function, composite):
    program = assert_agrees(function, normal(3, 3))
    assert [node.op.name for node in program._contents.graph.nodes] == [composite]


def test_a_function_is_not_taken_for_an_activation_by_its_name():
    @jax.jit
    def silu(x):
        return x * lax.logistic(x * 2)

    assert_agrees(lambda x: (silu(x), jax.nn.softmax(x, where=x > -1)), normal(3, 3))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x + jax.random.normal(jax.random.key(0), (3,)), "random"),
        (lambda x: jax.pure_callback(np.sin, x, x), "'pure_callback'.*back into Python"),
        (lambda x: x.at[jnp.array([0])].apply(jnp.sin), "'scatter'"),
        (lambda x: x.astype(jnp.float8_e4m3fn), "float8_e4m3fn"),
    ],
)
def test_a_refusal_names_the_primitive_and_the_line(function, words):
    with pytest.raises(vn.UnsupportedError, match=rf"(?s){words}.*test_jax_primitives\.py:\d+: \(lambda x"):
        vn.export(function, (normal(3),), source="jax")


def test_a_branch_on_values_is_refused_with_its_line():
    with pytest.raises(vn.TracingError, match=r"(?s)test_jax_primitives\.py.*lax\.cond"):
        vn.export(lambda x: x if x[0] > 0 else -x, (normal(3),), source="jax")


def gradient_of(function, x):
    run = vn.export(function, (x,), source="jax").to("numpy")
    return vn.grad(lambda x: vn.sum(run(x) ** 2))(x)


def test_gradients_are_jaxs():
    def function(x):
        kept = (
            jax.vmap(jax.nn.softplus)(x) * lax.stop_gradient(x) + jax.vmap(jax.nn.relu)(x) + lax.rem(x, 0.7)
        )
        return jax.nn.softmax(kept)[::-1].at[jnp.array([0, 0, 9])].add(x)

    x = normal(3, 4)
    assert_same(gradient_of(function, x), jax.jit(jax.grad(lambda x: (function(x) ** 2).sum()))(x))


def test_gradients_pass_through_a_solve():
    def function(x):
        return jnp.linalg.solve(x, x[:, :2] ** 2)

    x = normal(4, 4) + 3 * np.eye(4, dtype=np.float32)
    assert_same(gradient_of(function, x), jax.jit(jax.grad(lambda x: (function(x) ** 2).sum()))(x))


def with_jvp(function):
    custom = jax.custom_jvp(function)
    custom.defjvps(lambda g, y, x: g)
    return custom


def with_vjp(function):
    custom = jax.custom_vjp(function)
    custom.defvjp(lambda x: (function(x), None), lambda _, g: (-g,))
    return custom


@pytest.mark.parametrize(
    "function",
    [
        with_jvp(lambda x: jnp.round(x)),
        with_jvp(jax.nn.relu),
        with_jvp(jax.nn.relu.fun),
        with_vjp(lambda x: x),
    ],
)
def test_a_custom_gradient_is_never_replaced(function):
    assert_agrees(function, normal(3))
    with pytest.raises(vn.UnsupportedError, match=r"jax\.custom_[jv][jv]p"):
        gradient_of(function, normal(3))
