"""Paddle's arrays, its layer, and what importing it does to the process."""

import copy
import json
import operator
import os

import ml_dtypes
import numpy as np
import pytest

import vinea as vn
from tests.support.processes import run_python
from vinea._core.backend import Runnable
from vinea._core.registry import get_backend


@pytest.fixture
def paddle():
    get_backend("paddle")
    import paddle

    return paddle


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_wide_unsigned_integers_are_refused(dtype):
    small = vn.asarray([1], dtype="uint8", backend="paddle")
    for attempt in (
        lambda: vn.to_backend(np.ones(2, dtype), "paddle"),
        lambda: vn.asarray([1], dtype=dtype, backend="paddle"),
        lambda: vn.astype(small, dtype),
        lambda: vn.zeros_like(small, dtype=dtype),
        lambda: small + np.ones(1, dtype),
    ):
        with pytest.raises(vn.DTypeError, match=f"paddle cannot store {dtype}"):
            attempt()


@pytest.mark.parametrize(("reduce", "wanted"), [(vn.sum, 300), (vn.prod, 20_000)])
def test_a_total_of_uint8_asks_for_a_dtype(reduce, wanted):
    x = vn.asarray([200, 100], dtype="uint8", backend="paddle")
    with pytest.raises(vn.DTypeError, match='dtype="int64"'):
        reduce(x)
    with pytest.raises(vn.DTypeError, match='dtype="int64"'):
        vn.export(reduce, (vn.to_numpy(x),)).to("paddle")
    assert reduce(x, dtype="int64").item() == wanted


def test_bfloat16_goes_in_and_out(paddle):
    values = np.array([[1.5, -3e38], [np.inf, 2e-30]], ml_dtypes.bfloat16)
    tensor = vn.to_backend(values, "paddle")
    assert tensor.dtype == paddle.bfloat16
    np.testing.assert_array_equal(vn.to_numpy(tensor[:, 1]), values[:, 1], strict=True)


def awkward_layouts():
    values = np.arange(12, dtype="float32").reshape(3, 4)
    unaligned = np.frombuffer(bytearray(b"\0" + values.tobytes()), "float32", offset=1)
    frozen = np.frombuffer(values.tobytes(), "float32")
    return [values.T, values[::-1, ::2], np.broadcast_to(values[0], (2, 4)), unaligned, frozen]


@pytest.mark.parametrize("values", awkward_layouts())
def test_memory_that_cannot_be_shared_is_copied(values):
    back = vn.to_numpy(vn.to_backend(values, "paddle"))
    np.testing.assert_array_equal(back, values, strict=True)
    assert not np.shares_memory(back, values)
    with pytest.raises(vn.BackendError, match="copy=False"):
        vn.to_backend(values, "paddle", copy=False)


@pytest.mark.parametrize("shape", [(), (2, 3)])
@pytest.mark.parametrize("dtype", ["bool", "bfloat16", "complex128"])
def test_copy_decides_whether_memory_is_shared(shape, dtype):
    values = np.ones(shape, dtype)
    shared = vn.to_backend(values, "paddle", copy=False)
    assert np.shares_memory(vn.to_backend(shared, "numpy", copy=False), values)
    assert not np.shares_memory(vn.to_backend(shared, "numpy", copy=True), values)
    assert not np.shares_memory(vn.to_numpy(vn.to_backend(values, "paddle", copy=True)), values)


def test_shared_memory_outlives_its_source():
    values = vn.to_numpy(vn.to_backend(np.arange(1e6), "paddle"))
    computed = vn.to_numpy(vn.negative(vn.to_backend(np.arange(1e6), "paddle")))
    vn.ones_like(vn.to_backend(np.zeros(10**6), "paddle"))
    np.testing.assert_array_equal(values, np.arange(1e6))
    np.testing.assert_array_equal(computed, -values)


def test_a_callers_view_stays_a_view(paddle):
    whole = paddle.zeros([2, 4])
    view = whole[:, ::2]
    vn.to_numpy(view), vn.sum(view), vn.view_dtype(view, "int8"), vn.reshape(view, (4,))
    whole[0, 0] = 5
    assert view[0, 0].item() == 5


def test_results_ignore_the_default_dtype(paddle):
    paddle.set_default_dtype("float64")
    try:
        x = vn.asarray([1, 2], backend="paddle")
        results = [x / 2, vn.mean(x), vn.exp(x), x * 0.5, vn.asarray([0.5], backend="paddle")]
        with vn.use_backend("paddle"):
            results += [vn.zeros(2), vn.arange(0.0, 2.0)]
    finally:
        paddle.set_default_dtype("float32")
    assert {result.dtype for result in results} == {vn.float32}


def test_ten_axes_are_refused():
    x = vn.asarray([1.0], backend="paddle")
    for attempt in (
        lambda: vn.to_backend(np.ones((1,) * 10), "paddle"),
        lambda: vn.reshape(x, (1,) * 10),
        lambda: vn.broadcast_to(x, (1,) * 10),
    ):
        with pytest.raises(vn.UnsupportedError, match="at most 9 axes"):
            attempt()


def test_an_absent_device_is_refused():
    with pytest.raises(vn.BackendError, match="no device 'gpu:99'"):
        vn.asarray([1], backend="paddle", device="gpu:99")


@pytest.mark.parametrize("values", [3, [3], [[1, 2], [3, 4]]], ids=str)
def test_a_tensors_operators_take_a_vinea_array(values):
    names = "add sub mul truediv floordiv mod pow eq ne lt le gt ge and_ or_ xor lshift rshift"
    values = np.array(values)
    tensor = vn.to_backend(values, "paddle")
    for name in names.split() + ["matmul"] * (values.ndim > 0):
        function = getattr(operator, name)
        result = function(tensor, vn.asarray(tensor) + 1)
        assert isinstance(result, vn.Array) and result.backend == "paddle", name
        np.testing.assert_allclose(result.tolist(), function(values, values + 1), rtol=1e-6, err_msg=name)
    assert (tensor == tensor).all() and tensor in {tensor}


def test_an_operator_on_a_tensor_keeps_its_gradient(paddle):
    x = paddle.to_tensor([3.0], stop_gradient=False)
    (x * vn.asarray(x) / vn.asarray([2.0])).native.backward()
    assert x.grad.tolist() == [3.0]


@pytest.fixture
def layer(paddle):
    def call(weights, args, kwargs):
        scale, shift = weights
        return args[0] * scale + shift + kwargs.get("self", 0)

    weights = {"blocks.0.weight": paddle.full([2], 2.0), "train.forward": paddle.ones([2])}
    runnable = Runnable(call, weights, frozenset({"blocks.0.weight"}), {"head.weight": "blocks.0.weight"})
    return get_backend("paddle").wrap_program(runnable)


def test_a_layer_holds_weights_under_their_names(paddle, layer):
    state = layer.state_dict()
    assert isinstance(layer, paddle.nn.Layer)
    assert set(state) == {"blocks.0.weight", "head.weight", "train.forward"}
    assert state["head.weight"] is state["blocks.0.weight"] is layer.head.weight
    assert [name for name, _ in layer.named_parameters()] == ["blocks.0.weight"]
    assert [name for name, _ in layer.named_buffers()] == ["train.forward"]


def test_a_layer_trains_and_reads_its_current_weights(paddle, layer):
    x, twin = paddle.ones([2]), copy.deepcopy(layer)
    optimizer = paddle.optimizer.SGD(0.5, parameters=layer.parameters())
    layer(x).sum().backward()
    optimizer.step()
    assert (layer(x).tolist(), twin(x).tolist()) == ([2.5, 2.5], [3, 3])
    twin.set_state_dict(layer.state_dict())
    assert twin(x).tolist() == [2.5, 2.5]
    getattr(layer.blocks, "0").weight = paddle.create_parameter(
        [2], "float32", default_initializer=paddle.nn.initializer.Constant(7)
    )
    with pytest.raises(vn.InputError, match="one tied weight"):
        layer(x)
    layer.head.weight = getattr(layer.blocks, "0").weight
    assert layer(x).tolist() == [8, 8]


def test_a_layer_refuses_weights_of_another_dtype(paddle, layer):
    layer.to(dtype="float64")
    with pytest.raises(vn.InputError, match="export it again"):
        layer(paddle.ones([2]))


_THREADS = """
    def threads():
        import ctypes, paddle
        library = os.path.join(os.path.dirname(paddle.__file__), "libs", "libmklml_intel.so")
        # Only Paddle's builds with MKL can be asked.
        return ctypes.CDLL(library).MKL_Get_Max_Threads() if os.path.exists(library) else None
"""


def environment(**settings):
    left_out = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "CUSTOM_DEVICE_ROOT")
    return {name: value for name, value in os.environ.items() if name not in left_out} | settings


def uses_the_cores(threads):
    # MKL leaves out the second thread of each core.
    return threads is None or (
        threads >= len(os.sched_getaffinity(0)) / 2 and (threads > 1 or os.cpu_count() == 1)
    )


@pytest.mark.parametrize("count", [None, "2"])
def test_importing_leaves_the_process_as_it_was(count):
    source = """
    import contextlib, io, json, logging, os, signal
    import vinea as vn
    received = []
    signal.signal(signal.SIGTERM, lambda *_: received.append(True))
    with contextlib.redirect_stderr(io.StringIO()) as printed:
        vn.asarray([1], backend="paddle")
    signal.raise_signal(signal.SIGTERM)
    state = [received, printed.getvalue(), len(logging.root.handlers), logging.root.level]
    print(json.dumps([state, os.environ.get("OMP_NUM_THREADS"), threads()]))
    """
    settings = {} if count is None else {"OMP_NUM_THREADS": count}
    state, variable, threads = json.loads(run_python(_THREADS + source, env=environment(**settings)))
    assert (state, variable) == ([[True], "", 0, 30], count)
    assert uses_the_cores(threads) if count is None else threads in (None, min(2, os.cpu_count()))


@pytest.mark.parametrize("limited", [False, True])
def test_a_program_uses_the_cores_unless_the_user_said_otherwise(limited):
    source = """
    import json, os, numpy, paddle
    import vinea as vn
    vn.export(vn.exp, (numpy.ones(2, "float32"),)).to("paddle")
    print(json.dumps(threads()))
    """
    settings = {"OMP_NUM_THREADS": "1"} if limited else {}
    threads = json.loads(run_python(_THREADS + source, env=environment(**settings)))
    assert threads in (None, 1) if limited else uses_the_cores(threads)
