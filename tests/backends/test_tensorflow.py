"""TensorFlow's arrays, its compiled functions and its module."""

import operator
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_array_equal

import vinea as vn
from vinea._backends.tensorflow import BACKEND, compiler
from vinea._core.backend import Runnable


def placed(values, offset):
    """Return a copy of `values` that starts `offset` bytes past a 64-byte boundary."""
    memory = np.zeros(values.nbytes + 128, np.uint8)
    start = -memory.ctypes.data % 64 + offset
    array = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


@pytest.mark.parametrize("dtype", [np.float32, np.bool_, np.uint64, np.complex64, ml_dtypes.bfloat16])
def test_memory_is_shared_only_when_asked(dtype):
    array = placed(np.ones((4, 1, 8), dtype), 0)
    own, shared = vn.to_backend(array, "tensorflow"), vn.to_backend(array, "tensorflow", copy=False)
    copied = vn.asarray(shared, copy=True)
    array[...] = 0
    assert vn.to_numpy(own).all() and vn.to_numpy(copied).all()
    assert not vn.to_numpy(shared).any()
    assert vn.to_numpy(shared).dtype == dtype and not vn.to_numpy(own).flags.writeable


def test_unsafe_memory_is_copied_or_refused():
    values = np.arange(32, dtype=np.float32)
    for array in (placed(values, 4), placed(values, 0)[::-1]):
        assert_array_equal(vn.to_backend(array, "tensorflow") + 1, array + 1)
        with pytest.raises(vn.BackendError, match="copy=False"):
            vn.to_backend(array, "tensorflow", copy=False)


def test_other_kinds_of_tensor_are_refused():
    kinds = {
        "to_tensor": tf.ragged.constant([[1.0], []]),
        "to_dense": tf.sparse.from_dense([1.0, 0.0]),
        "string": tf.constant(["text"]),
    }
    for remedy, tensor in kinds.items():
        for call in (vn.exp, vn.asarray, vn.to_numpy):
            with pytest.raises(vn.DTypeError, match=remedy):
                call(tensor)
    with pytest.raises(vn.BackendError, match="gpu:7"):
        vn.zeros_like(tf.zeros(2), device="gpu:7")


def test_what_was_read_from_a_variable_stays_as_it_was():
    variable = tf.Variable([1.0, 2.0])
    read = [vn.to_numpy(variable), vn.asarray(variable, copy=True), vn.sum(variable, axis=())]
    variable.assign_add([1.0, 1.0])
    variable.scatter_update(tf.IndexedSlices([9.0], [0]))
    assert [np.asarray(values).tolist() for values in read] == [[1, 2]] * 3


@pytest.mark.parametrize("kind", [tf.constant, tf.Variable])
@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "eq", "and_"]
)
def test_a_tensor_on_the_left_follows_vinea(kind, name):
    apply = getattr(operator, name)
    right = np.array([100, 3], np.int32)
    for left in (np.array([100, 2], np.int8), np.array([7, 3], np.int32), np.array([True, False])):
        found, wanted = (
            apply(kind(left), vn.asarray(right, backend="tensorflow")),
            apply(vn.asarray(left), right),
        )
        assert (found.backend, found.dtype) == ("tensorflow", wanted.dtype)
        np.testing.assert_allclose(found.tolist(), wanted.tolist(), rtol=1e-6)


def test_tensorflow_functions_take_an_array_with_its_gradient():
    variable = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        tripled = vn.asarray(variable) * 3
        total = tf.reduce_sum(tf.square(tripled)) + tf.convert_to_tensor(tf.ones(2) * tripled)[0]
    assert tape.gradient(total, variable).numpy().tolist() == [21, 36]


def test_an_array_is_an_argument_and_a_result_of_a_function():
    @tf.function
    def step(state):
        raised = state["a"] + 1
        raised[0] = 10
        return {"a": raised}

    for start in (1, 5):
        result = step({"a": vn.asarray([start, start], backend="tensorflow")})["a"]
        assert isinstance(result, vn.Array) and result.tolist() == [10, start + 1]
    assert step.experimental_get_tracing_count() == 1
    variable = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        result = step({"a": vn.asarray(variable) * 3})["a"]
    assert tape.gradient(result.native, variable).numpy().tolist() == [0, 3]


def test_a_write_to_an_argument_of_a_function_is_not_lost_silently():
    @tf.function
    def clear(a):
        a[0] = 0

    with pytest.raises(ValueError, match="should not modify"):
        clear(vn.asarray([1, 2], backend="tensorflow"))


def scaled(traces):
    def function(size, x, weight):
        traces.append(size)
        return (tf.reshape(x, [size]) * weight, x)

    return function


@pytest.mark.parametrize("hints", [frozenset(), frozenset({"convolve"})])
def test_compiled_code_is_traced_once_for_each_size_and_has_gradients(hints):
    traces = []
    compiled = BACKEND.compile(scaled(traces), 1, hints)
    weight = tf.Variable(2.0)
    for size in (2, 3, 2):
        assert compiled(size, tf.ones([size, 1]), weight)[0].numpy().tolist() == [2] * size
    assert traces == [2, 3]

    def gradient(x):
        with tf.GradientTape() as tape:
            total = tf.reduce_sum(compiled(3, x, weight)[0])
        return tape.gradient(total, weight)

    assert gradient(tf.ones([3, 1])) == tf.function(gradient)(tf.ones([3, 1])) == 3
    with ThreadPoolExecutor(4) as pool:
        totals = pool.map(lambda size: np.sum(compiled(size, tf.ones([size, 1]), weight)[0]), [4, 4, 2, 4])
    assert list(totals) == [8, 8, 4, 8]


def test_later_shapes_run_op_by_op_until_they_recur_and_graphs_are_limited(monkeypatch):
    monkeypatch.setattr(compiler, "FIRST_SHAPES", 1)
    monkeypatch.setattr(compiler, "MOST_SHAPES", 2)
    graphs = []

    def doubled(size, x):
        graphs.extend([] if tf.executing_eagerly() else [size])
        return (tf.reshape(x, [size]) * 2,)

    compiled = BACKEND.compile(doubled, 1, frozenset())
    for size in [1, 2, 3, 4, 3, 2, 3, 3, 2, 2, 2, 1]:
        assert compiled(size, tf.ones([size, 1]))[0].numpy().tolist() == [2] * size
    assert graphs == [1, 3]


def test_a_program_that_runs_op_by_op_checks_indices_and_has_gradients(monkeypatch):
    monkeypatch.setattr(compiler, "FIRST_SHAPES", 0)
    monkeypatch.setattr(compiler, "MOST_SHAPES", 0)

    def picked(x, rows):
        return vn.take(x, rows, axis=0) * 3 + vn.nn.embedding(rows, x)

    run = vn.export(picked, (np.ones((3, 1), "float32"), np.array([0, 1]))).to("tensorflow")
    x = tf.Variable([[1.0], [2.0], [3.0]])
    with tf.GradientTape() as tape:
        result = run(x, tf.constant([2, 2], tf.int64))
    assert_array_equal(result, [[12], [12]])
    assert_array_equal(tf.convert_to_tensor(tape.gradient(result, x)), [[0], [0], [8]])
    for wrong in (3, -4):
        with pytest.raises(IndexError, match=f"index {wrong} is out of range"):
            run(x, tf.constant([0, wrong], tf.int64))


def test_batches_of_products_agree_op_by_op(monkeypatch):
    def attended(x, shared):
        return vn.nn.scaled_dot_product_attention(x, x, x) @ shared

    generator = np.random.default_rng(0)
    inputs = [generator.normal(size=shape).astype("float32") for shape in ((2, 3, 5, 4), (3, 4, 2))]
    program = vn.export(attended, tuple(inputs))
    monkeypatch.setattr(compiler, "FIRST_SHAPES", 0)
    np.testing.assert_allclose(program.to("tensorflow")(*inputs), attended(*inputs), atol=1e-5)


@pytest.mark.parametrize("nested", [False, True])
def test_compiled_code_does_without_xla_where_it_lacks_an_op(nested):
    compiled = BACKEND.compile(lambda x: (tf.math.real(tf.linalg.eigvals(x)),), 0, frozenset())
    call = tf.function(lambda x: compiled(x), autograph=False) if nested else compiled
    assert sorted(call(tf.linalg.diag([3.0, 2.0]))[0].numpy()) == [2, 3]


def test_a_module_has_the_trainable_weights_as_variables():
    weights = {"layer 0.weight": tf.constant(2.0), "frozen": tf.constant(5.0)}
    runnable = Runnable(
        lambda weights, args, kwargs: weights[0] * args[0] + weights[1] * kwargs["self"],
        weights,
        frozenset({"layer 0.weight"}),
        {"tied": "layer 0.weight"},
    )
    module = BACKEND.wrap_program(runnable)
    assert isinstance(module, tf.Module) and len(module.trainable_variables) == 1
    assert module.params["tied"] is module.params["layer 0.weight"]
    module.params["tied"].assign(3.0)
    with tf.GradientTape() as tape:
        result = module(tf.constant(4.0), self=1.0)
    assert result == 17 and tape.gradient(result, module.trainable_variables)[0] == 4
