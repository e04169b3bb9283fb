import itertools

import numpy as np
import pytest

import vinea as vn

NAMES = [str(dtype) for dtype in vn.DType]
FLOATS = ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]


def promoted(first, second):
    """NumPy's table, which is the standard's within a kind, with the stated rules between kinds."""
    pair = {first, second}
    floats = [name for name in FLOATS if name in pair]
    if len(floats) == 1:
        return floats[0]
    if "bfloat16" in pair:
        return "float32" if "float16" in pair else floats[-1]
    name = np.promote_types(first, second).name
    return None if name == "float64" and not floats else name


@pytest.mark.parametrize("shape", [(), (1,)])
def test_table_does_not_depend_on_rank(shape):
    for first, second in itertools.product(NAMES, NAMES):
        x, y = vn.ones((2,), dtype=first), vn.ones(shape, dtype=second)
        if promoted(first, second) is None:
            with pytest.raises(vn.DTypeError, match="uint64"):
                x * y
        else:
            assert str((x * y).dtype) == promoted(first, second)


def test_a_zero_dimensional_array_widens(any_backend):
    xp = vn.namespace(any_backend)
    total = xp.asarray([100], dtype="int8") + xp.asarray(100, dtype="int32")
    assert (total.dtype, total.tolist()) == (vn.int32, [200])


@pytest.mark.parametrize(
    ("dtype", "scalar", "result"),
    [
        ("int8", 3, "int8"),
        ("int8", True, "int8"),
        ("int8", 0.5, "float32"),
        ("bool", 3, "int64"),
        ("float16", 0.5, "float16"),
        ("bfloat16", 3, "bfloat16"),
        ("float32", np.float64(0.5), "float32"),
        ("float32", 1j, "complex64"),
        ("float64", 1j, "complex128"),
        ("int8", np.int16(3), "int16"),
        ("float16", np.float32(3), "float32"),
    ],
)
def test_scalars(dtype, scalar, result, backend):
    x = vn.namespace(backend).ones(2, dtype=dtype)
    for product in x * scalar, scalar * x:
        assert (str(product.dtype), product.tolist()) == (result, [scalar] * 2)


@pytest.mark.parametrize(
    ("dtype", "scalar"), [("int8", 128), ("uint8", -1), ("float16", 1e5), ("float32", 1e39)]
)
def test_a_scalar_that_does_not_fit_is_refused(dtype, scalar, backend):
    with pytest.raises(vn.DTypeError, match=f"does not fit {dtype}"):
        vn.namespace(backend).ones(2, dtype=dtype) + scalar
    with pytest.raises(vn.DTypeError, match=f"does not fit {dtype}"):
        vn.asarray([0, scalar], dtype=dtype, backend=backend)


def test_a_float_function_of_integers_gives_float32(any_backend):
    x = vn.asarray([1, 4], backend=any_backend)
    for result, values in (vn.sqrt(x), [1, 2]), (x / x, [1, 1]), (vn.mean(x), 2.5):
        assert (result.dtype, result.tolist()) == (vn.float32, values)


def test_defaults(backend):
    found = [str(vn.asarray(value, backend=backend).dtype) for value in (True, 1, 1.0, 1j, [], [1, 2.0])]
    assert found == ["bool", "int64", "float32", "complex64", "float32", "float32"]
