"""Corners of the Array API standard where a framework's own answer is another."""

import cmath
import math

import pytest

import vinea as vn


def test_an_empty_axis_of_a_mask_fits_any_size(backend):
    x, mask = vn.asarray([[1.0, 2.0]], backend=backend), vn.zeros((1, 0), dtype="bool")
    assert x[mask].shape == (0,)
    x[mask] = 5
    assert x.tolist() == [[1, 2]]


def test_floor_divide_with_an_infinity_is_the_floor_of_the_quotient(backend):
    x1, x2 = (vn.asarray(x, backend=backend) for x in ([math.inf, -1, 1], [-2, math.inf, 0.1]))
    assert str((x1 // x2).tolist()) == "[-inf, -0.0, 9.0]"


@pytest.mark.parametrize(
    ("function", "value", "expected"),
    [
        (vn.sign, complex(-0.0, -0.0), 0j),
        (vn.expm1, complex(-0.0, 0), 0j),
        (vn.tanh, complex(math.inf, 2), 1 + 0j),
        (vn.acos, 1 + 0j, complex(0, -0.0)),
    ],
)
def test_signs_of_complex_zeros(function, value, expected, backend):
    assert str(function(vn.asarray(value, backend=backend)).item()) == str(expected)


def test_a_float_too_large_for_the_default_dtype_warns_and_for_a_chosen_one_raises():
    with pytest.warns(RuntimeWarning, match="overflows float32"):
        assert vn.asarray([1.0, -1e300]).tolist() == [1, -math.inf]
    with pytest.raises(OverflowError):
        vn.asarray(1e300, dtype="float32")
    with pytest.raises(vn.DTypeError):
        vn.ones(2) * 1e300


def test_complex_logarithms_of_parts_whose_squares_leave_the_range(backend):
    values = [1e200 + 1e200j, -1e-300 + 2e-300j, 3 - 1e160j, 2 + 1j]
    x = vn.asarray(values, dtype="complex128", backend=backend)
    assert vn.log(x).tolist() == pytest.approx([cmath.log(value) for value in values], rel=1e-14)
    assert vn.log1p(x).tolist() == pytest.approx([cmath.log(1 + value) for value in values], rel=1e-14)
