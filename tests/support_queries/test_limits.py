"""`vn.unsupported`."""

import numpy as np
import pytest

import vinea as vn
from tests.support_queries.helpers import ALL, COMPLEX, INTEGERS, dtypes_that_run

unsupported = vn.function_unsupported_dtypes


@vn.unsupported(dtypes="bfloat16")
def first_byte(x):
    return vn.asarray(memoryview(vn.to_numpy(x)).cast("B")[0])


@vn.unsupported(dtypes="integral", backend="torch")
@vn.unsupported(dtypes=[vn.complex64, np.complex128])
def doubled(x):
    return x + x


def caller(x):
    return vn.exp(doubled(x))


def test_a_body_that_reads_memory():
    assert unsupported(first_byte) == unsupported(first_byte, recurse=False) == ("bfloat16",)
    assert unsupported(lambda x: first_byte(vn.sort(x))) == ("bfloat16", *COMPLEX)


@pytest.mark.parametrize(("backend", "missing"), [("numpy", COMPLEX), ("torch", INTEGERS + COMPLEX)])
def test_callers_inherit_a_limit(backend, missing):
    assert (
        unsupported(doubled, backend=backend, recurse=False)
        == unsupported(caller, backend=backend)
        == missing
    )
    assert vn.function_supported_dtypes(caller, backend=backend) == dtypes_that_run(caller, backend)
    assert unsupported(caller, backend=backend, recurse=False) == ()
    assert unsupported(lambda x: doubled(vn.astype(x != 0, "float32")), backend=backend) == ()


def test_a_call_that_breaks_a_limit_is_refused():
    with pytest.raises(
        vn.UnsupportedError, match="doubled is declared unsupported for int64 on torch"
    ) as caught:
        caller(vn.asarray([1], backend="torch"))
    assert isinstance(caught.value, vn.DTypeError)
    assert doubled(np.array([1])).tolist() == [2]


def test_limits_on_methods_and_ops():
    class Layer:
        @vn.unsupported(dtypes="bool")
        def __call__(self, x):
            return x

    assert unsupported(Layer()) == unsupported(Layer(), recurse=False) == ("bool",)
    assert unsupported(vn.unsupported(dtypes="bool")(vn.sort)) == ("bool", *COMPLEX)
    assert unsupported(vn.sort) == COMPLEX


def test_a_limit_on_a_device():
    limited = vn.unsupported(devices="gpu", dtypes="float16")(lambda x: x)
    found = vn.function_unsupported_devices_and_dtypes(lambda x: limited(x), backend="torch")
    assert found == {"cpu": (), "gpu": ("float16",)}
    gpu_only = vn.unsupported(devices="cpu")(lambda x: x)
    assert vn.function_supported_devices(lambda x: gpu_only(x), backend="torch") == ("gpu",)
    with pytest.raises(vn.UnsupportedError, match="on the cpu with numpy"):
        gpu_only(np.ones(1))


@pytest.mark.parametrize(
    ("versions", "inside", "outside"),
    [
        ("<2.4", ["2.3.1+cpu", "2.3.0rc1", "2.3.0.dev20240101+cu121"], ["2.4", "2.10.0", "2.4.0+cpu"]),
        (">=2.4", ["2.10", "2.5.0a0+git1234", "2.4.0+cpu"], ["2.4.0rc1"]),
        ("==2.4.0+cpu", ["2.4.0+cpu"], ["2.4.0", "2.4.0+cu121"]),
        ("==2.3.*, !=2.3.1", ["2.3.0", "2.3.2rc1"], ["2.3.1+cpu", "2.30"]),
    ],
)
def test_versions(versions, inside, outside):
    limited = vn.unsupported(backend="numpy", versions=versions)(lambda x: x)
    for version in (*inside, *outside):
        assert unsupported(lambda x: limited(x), version=version) == (ALL if version in inside else ())


def test_the_installed_version_binds_calls_but_not_questions_about_another():
    limited = vn.unsupported(backend="numpy", versions=">=2")(lambda x: vn.asarray(x.tolist()))
    with pytest.raises(vn.UnsupportedError, match=rf"numpy >=2 \(this is {np.__version__}\)"):
        limited(vn.ones(1))
    assert unsupported(limited) == ALL and unsupported(limited, version="1.26") == ()


def test_a_limit_on_gradients_refuses_no_call():
    limited = vn.unsupported(dtypes="float64", gradients=True)(lambda x: x * x)
    assert unsupported(limited) == () and limited(np.ones(1)).tolist() == [1]
    for function, recurse in [(limited, False), (lambda x: limited(x), True)]:
        found = vn.function_unsupported_gradients(function, backend="torch", recurse=recurse)
        assert found == ("bool", *INTEGERS, "float64")
    assert "float64" in vn.function_unsupported_gradients(vn.export(limited, np.ones(1)), backend="torch")


@pytest.mark.parametrize("function", [caller, vn.op(caller)])
def test_a_program_inherits_limits(function):
    program = vn.export(function, np.arange(2))
    assert vn.function_supported_dtypes(program) == ("int64",)
    assert vn.function_supported_dtypes(program, backend="torch") == ()
    for same in (program, program.decompose()):
        with pytest.raises(vn.UnsupportedError, match="doubled is declared unsupported"):
            same.to("torch")


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, vn.ArgumentError, "say what is unsupported"),
        ({"dtypes": "ints"}, vn.DTypeError, "'integral'"),
        ({"devices": "tpu"}, vn.ArgumentError, "not a device"),
        ({"backend": "pytorch"}, vn.BackendError, "no backend named"),
        ({"versions": "<2"}, vn.ArgumentError, "name it with backend="),
        ({"backend": "torch", "versions": "2.4 and below"}, vn.ArgumentError, "PEP 440"),
    ],
)
def test_bad_declarations(options, error, words):
    with pytest.raises(error, match=words):
        vn.unsupported(**options)
