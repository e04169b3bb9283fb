import numpy as np
import pytest

import vinea as vn
from tests.support.layouts import layouts, values


class Foreign:
    """An array of a library that Vinea does not know."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def consume(backend, x):
    """Read `x` with the framework's own function."""
    if backend == "tensorflow":
        import tensorflow as tf

        return tf.experimental.dlpack.from_dlpack(x.__dlpack__())
    module = __import__(backend)
    return (module.numpy if backend == "jax" else module).from_dlpack(x)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_every_framework_reads_every_layout(backend, dtype):
    for name, array in layouts(dtype).items():
        result = consume(backend, vn.asarray(array))
        # Computing is what ends the process on a bad buffer.
        np.testing.assert_array_equal(vn.to_numpy(result + result), array + array, err_msg=name, strict=True)


def test_every_layout_is_read_from_a_foreign_array(backend):
    for name, array in layouts("float32").items():
        if name != "field":
            result = vn.namespace(backend).from_dlpack(Foreign(array))
            assert result.backend == backend
            np.testing.assert_array_equal(vn.to_numpy(result + result), array + array, err_msg=name)


def test_export_shares_unless_asked_to_copy(backend):
    x = vn.asarray(values("int32"), backend=backend)
    assert x.__dlpack_device__() == (1, 0)
    for copy in (None, False, True):
        result = np.from_dlpack(x, copy=copy)
        assert result.tolist() == x.tolist()
        assert np.shares_memory(result, vn.to_numpy(x)) == (not copy)
        for version, name in [(None, '"dltensor"'), ((0, 8), '"dltensor"'), ((2, 0), "dltensor_versioned")]:
            assert name in repr(x.__dlpack__(max_version=version, dl_device=(1, 0), copy=copy))
    assert np.from_dlpack(x).flags.writeable == (backend not in ("jax", "tensorflow"))


def test_bfloat16_is_exported(backend):
    import torch

    x = vn.asarray([1.5, -2.0], dtype="bfloat16", backend=backend)
    for result in (torch.from_dlpack(x), torch.from_dlpack(x.__dlpack__())):
        assert result.dtype == torch.bfloat16
        assert result.tolist() == [1.5, -2.0]


def test_lazy_conjugates_and_gradients_are_resolved():
    import torch

    z = torch.tensor([1 + 2j], requires_grad=True)
    assert np.from_dlpack(vn.asarray(z.conj())).tolist() == [1 - 2j]
    assert np.from_dlpack(vn.asarray(z.conj().imag)).tolist() == [-2]
    with pytest.raises(BufferError, match="copy=False"):
        vn.asarray(z.conj()).__dlpack__(copy=False)


def test_errors_are_the_standards(backend):
    xp = vn.namespace(backend)
    x = xp.ones(2)
    with pytest.raises(AttributeError, match="list has no __dlpack__"):
        xp.from_dlpack([1, 2])
    with pytest.raises(BufferError, match="to_device"):
        x.__dlpack__(dl_device=(4, 0))
    with pytest.raises(vn.ArgumentError, match="stream"):
        x.__dlpack__(stream=1)
    with pytest.raises(BufferError, match="negative strides"):
        vn.asarray(np.arange(3)[::-1]).__dlpack__(copy=False)
    if backend != "numpy":
        with pytest.raises(BufferError, match="copy=False") as caught:
            xp.from_dlpack(Foreign(np.arange(3)[::-1]), copy=False)
        assert isinstance(caught.value, ValueError)


def test_a_traced_array_is_not_exported():
    with pytest.raises(BufferError, match="traced"):
        vn.export(np.from_dlpack, (np.ones(2),))


def test_the_rank_limit_is_real(backend):
    xp = vn.namespace(backend)
    most = xp.__array_namespace_info__().capabilities()["max dimensions"]
    assert (xp.ones((1,) * most) + 1).ndim == most
