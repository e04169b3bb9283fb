"""What samples do not reach: high ranks, long sums, gradients, and sizes that are unknown in a graph."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import vinea as vn
from tests.ops.runner import cases, check_results, is_array
from vinea._core.op import OPS
from vinea._core.registry import get_backend
from vinea._ops.reductions import accumulate

RUNNERS = {"eager": lambda code: code, "graph": tf.function, "xla": tf.function(jit_compile=True)}


def draw(*shape):
    return np.random.default_rng(0).uniform(0.5, 1.5, shape)


@vn.portable
def at_high_rank(a, b):
    mixed = vn.where(a > b, a * b, b - a)
    alternate = tuple(range(0, a.ndim, 2))
    turned = vn.permute_dims(mixed, (*alternate[::-1], *range(1, a.ndim, 2)))
    return [
        vn.flip(turned, axis=alternate)[..., ::2],
        vn.sum(mixed, axis=alternate),
        vn.max(mixed, axis=alternate, keepdims=True),
        vn.argmin(vn.broadcast_to(a, mixed.shape), axis=2) * 1.0,
        accumulate(vn.sort(vn.concat([a, a * a], axis=2), axis=2), 2, "add"),
        vn.take(mixed, vn.asarray([1, 1, 0]), axis=3),
        vn.broadcast_to(a, (*a.shape[:-2], 2, 2)) @ vn.broadcast_to(b, (*b.shape[:-2], 2, 2)),
    ]


def check_values_and_gradient(code, runner, *arrays):
    """Compare with NumPy's values, and with its central difference along one direction."""
    variables = [tf.Variable(array) for array in arrays]

    def run():
        with tf.GradientTape() as tape:
            results = code(*variables)
            total = sum(tf.reduce_sum(tf.sin(tf.cast(result, tf.float64))) for result in results)
        return results, tape.gradient(total, variables)

    results, gradients = RUNNERS[runner](run)()
    for found, wanted in zip(results, code(*arrays), strict=True):
        assert_allclose(found, wanted, rtol=1e-12)
    steps = [draw(*array.shape[::-1]).T * 1e-7 for array in arrays]
    ends = [code(*[x + sign * step for x, step in zip(arrays, steps, strict=True)]) for sign in (1, -1)]
    change = sum((np.sin(high) - np.sin(low)).sum() for high, low in zip(*ends, strict=True)) / 2
    predicted = sum(np.sum(item * step) for item, step in zip(gradients, steps, strict=True))
    assert_allclose(predicted, change, rtol=1e-5)


@pytest.mark.parametrize(("rank", "runner"), [(6, "eager"), (8, "graph"), (14, "eager"), (10, "xla")])
def test_high_ranks(rank, runner):
    a, b = draw(*[2, 1] * (rank // 2)), draw(*[1, 2] * (rank // 2)) + 0.01
    check_values_and_gradient(at_high_rank, runner, a, b)


@vn.portable
def scans_and_writes(a, b):
    index = vn.asarray([2, 0, 2, 2, 1])
    writes = [getattr(vn.at(a)[index], mode)(b) for mode in ("set", "add", "multiply", "min", "max")]
    scans = [accumulate(a, 0, mode) for mode in ("add", "multiply", "min", "max")]
    return [*writes, *scans, vn.prod(a), a % (b + 7), b**a, vn.abs(vn.astype(b, "complex128") + 1j)]


@pytest.mark.parametrize("runner", RUNNERS)
def test_gradients_reach_variables(runner):
    a, b = np.array([1.2, 0.0, 0.9, 1e-3, 2.0]), draw(5)
    check_values_and_gradient(lambda a, b: scans_and_writes(a + 0, b), runner, a + 0.01, b)
    check_values_and_gradient(lambda a: [accumulate(a, 0, "multiply")], runner, np.array([2.0, 0, 3, 0, 5]))


@pytest.mark.parametrize("runner", RUNNERS)
def test_long_sums_do_not_drift(runner):
    count = 2**21

    def code(x):
        wide, tall = vn.reshape(x, (2, -1)), vn.reshape(x, (-1, 2))
        halves = [vn.sum(wide, axis=1)[0], vn.sum(tall, axis=0)[0]]
        return [
            vn.sum(x),
            vn.mean(x) * count,
            vn.mean(wide, axis=1)[0] * count,
            *[2 * half for half in halves],
        ]

    assert_allclose(RUNNERS[runner](code)(tf.fill([count], 0.1)), count / 10, rtol=4e-6)


def with_attributes(function, attributes):
    return lambda *tensors: function(*tensors, *attributes)


@pytest.mark.parametrize(
    "name", ["accumulate", "ascending_order", "gather", "gather_along", "matmul", "scatter", "slice_axis"]
)
def test_kernels_work_with_unknown_sizes(name):
    op = OPS[name]
    (kernel,) = get_backend("tensorflow").kernels.of(op)
    for case in cases(op, every=True):
        if case.dtype is not vn.float32 or case.sample.error:
            continue
        args = case.draw()[0]
        arrays = [value for value in args if is_array(value)]
        function = tf.function(with_attributes(kernel.function, args[len(arrays) :]), autograph=False)
        graph = function.get_concrete_function(*[tf.TensorSpec([None] * x.ndim, x.dtype) for x in arrays])
        check_results(case, graph(*map(tf.constant, arrays)), "tensorflow")
