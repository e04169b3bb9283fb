"""Code written with Vinea inside a caller's own `tf.function`."""

import math

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import vinea as vn
from tests.support.processes import run_python

FRESH = """
import numpy as np
import tensorflow as tf
import vinea as vn

def steps(x, xp):
    a = xp.zeros((3, 4), dtype="float32")
    a[1:] = x[:2]
    a[xp.asarray([0, 2]), xp.asarray([1, 3])] = xp.asarray([7.0, 8.0], dtype="float32")
    a[x > 9] = -1
    a += xp.arange(4, dtype="float32")
    a[0][1] = 5
    return a[xp.asarray([2, 0, 1])] * x[::-1]

portable = vn.portable(lambda x: steps(x, vn))

def direct(x):
    with vn.use_backend("tensorflow"):
        y = vn.at(steps(vn.asarray(x), vn))[0].add(0)
    return vn.reshape(vn.add(y.native, vn.zeros_like(x)), (3, 4))

x = np.arange(12, dtype="float32").reshape(3, 4)
wanted = steps(x, np)
nudges = np.eye(12, dtype="float32").reshape(12, 3, 4) / 4
slopes = [2 * (steps(x + 0.5 + nudge, np) - steps(x + 0.5 - nudge, np)).sum() for nudge in nudges]
for code, jit in [(portable, False), (portable, True), (direct, False), (direct, True)]:
    function = tf.function(code, jit_compile=jit)
    for _ in range(2):
        np.testing.assert_array_equal(function(tf.constant(x)), wanted)
        vn.cos(tf.ones(3, tf.float64)), vn.arange(3) + 1
    assert function.experimental_get_tracing_count() == 1
    variable = tf.Variable(x + 0.5)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(function(variable))
    np.testing.assert_allclose(np.ravel(tape.gradient(total, variable)), slopes)
"""


def test_creating_indexing_and_assigning_in_a_fresh_process(tmp_path, monkeypatch):
    # In a file, so that AutoGraph finds the source. Strict conversion turns its warnings into errors.
    script = tmp_path / "fresh.py"
    script.write_text(FRESH)
    monkeypatch.setenv("AUTOGRAPH_STRICT_CONVERSION", "1")
    run_python("import runpy, sys; runpy.run_path(sys.argv[1])", script)


def with_unknown_sizes(code, x):
    spec = tf.TensorSpec([None] * x.ndim, x.dtype)
    return tf.function(vn.portable(code), input_signature=[spec])(x)


@pytest.mark.parametrize(
    "code",
    [
        lambda a: vn.where(a > 2, vn.exp(a) / 2, a // 2),
        lambda a: a - vn.max(a, axis=-1, keepdims=True),
        lambda a: vn.mean(a, axis=0) @ a.mT,
        lambda a: vn.sum(vn.reshape(a, (-1, 2)), axis=0),
        lambda a: vn.concat([a, vn.flip(a)]),
    ],
)
def test_ops_that_need_no_sizes_work_without_them(code):
    x = np.arange(6, dtype="float32").reshape(2, 3)
    assert_allclose(with_unknown_sizes(code, x), vn.portable(code)(x), rtol=1e-6)


@pytest.mark.parametrize(
    "code",
    [
        lambda a: a[1:],
        lambda a: a[-1],
        lambda a: vn.zeros(a.shape),
        lambda a: vn.var(a),
        lambda a: a * len(a),
        lambda a: a if a.shape[0] == a.shape[1] else -a,
        lambda a: vn.squeeze(a, 0),
        lambda a: a + a.shape[0],
    ],
)
def test_ops_that_need_sizes_say_so(code):
    with pytest.raises(vn.VineaError, match=r"(?i)unknown"):
        with_unknown_sizes(code, np.ones((2, 3), "float32"))


def test_an_error_keeps_its_class_under_autograph():
    def code(x):
        return vn.add(x, x[1:])

    with pytest.raises(vn.ShapeError, match="do not broadcast"):
        tf.function(code)(tf.ones(3))


def test_a_program_runs_inside_a_function(monkeypatch):
    monkeypatch.setenv("AUTOGRAPH_STRICT_CONVERSION", "1")
    table = np.array([1.0, 2.0, 4.0], "float32")
    run = vn.export(lambda index: vn.asarray(table)[index] * 2, (np.array([0, 1]),)).to("tensorflow")
    index = tf.constant([2, 0], tf.int64)
    assert_array_equal([tf.function(run)(index), tf.function(run.__call__)(index)], [[8, 2]] * 2)
    with pytest.raises(IndexError, match="index 3"):
        run(index + 1)


@pytest.mark.parametrize("jit", [False, True])
def test_an_index_out_of_range_reads_nan_and_writes_nothing(jit):
    @vn.portable
    def code(x, index):
        y = x + 0
        y[index] = 9
        return x[index], vn.take_along_axis(x[None], index[None])[0], y, vn.astype(x, "int32")[index][0]

    read, along, written, whole = tf.function(code, jit_compile=jit)(
        tf.constant([1.0, 2.0, 3.0]), tf.constant([-1, 3, -4, 2**32], tf.int64)
    )
    assert_array_equal([read, along], [[3, math.nan, math.nan, math.nan]] * 2)
    assert written.numpy().tolist() == [1, 2, 9] and whole == 3


def test_the_graph_optimiser_changes_no_answer():
    @vn.portable
    def code(a):
        return a * 0, a * vn.zeros_like(a), ~(a < 1), (a + 1e9) - 1e9, a / 3, a + 0.0, vn.max(vn.log(a[3:]))

    x = np.array([math.nan, -math.inf, -0.0, 5.0, -1.0], "float32")
    with np.errstate(all="ignore"):
        wanted = code(x)
    for mine, theirs in zip(tf.function(code)(tf.constant(x)), wanted, strict=True):
        assert_array_equal(mine, theirs)
        assert_array_equal(np.signbit(mine)[theirs == 0], np.signbit(theirs)[theirs == 0])
