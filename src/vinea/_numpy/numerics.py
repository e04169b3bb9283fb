"""NumPy's elementwise functions that are no ufuncs, and its differences and integrals."""

import math
from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axes, as_int
from vinea._numpy.operands import Array, Operand, converted, uncovered, write_out
from vinea._numpy.table import covers, if_present
from vinea._numpy.ufuncs import floating
from vinea._ops.casting import cast
from vinea._ops.complex_numbers import make_complex
from vinea._ops.rules import require_shape
from vinea._ops.shaping import flat
from vinea._ops.stable_functions import sinc
from vinea._shapes import require
from vinea.errors import ArgumentError

covers(np.real, views=True)(lambda val: val.real)
covers(np.imag, views=True)(lambda val: val.imag)
covers(np.isreal)(lambda x: x.imag == 0)
covers(np.iscomplex)(lambda x: x.imag != 0)


@covers(np.isposinf)
def isposinf(x: Array) -> Any:
    return vn.isinf(x) & (x > 0)


@covers(np.isneginf)
def isneginf(x: Array) -> Any:
    return vn.isinf(x) & (x < 0)


@covers(np.fix)
def fix(x: Array) -> Any:
    return vn.trunc(x)


@covers(np.angle)
def angle(z: Array, deg: bool = False) -> Any:
    z = floating(z)
    radians = vn.atan2(z.imag, z.real)
    return radians * (180 / math.pi) if deg else radians


@covers(np.round, np.around)
def around(a: Array, decimals: int = 0) -> Any:
    scale = 10 ** abs(as_int(decimals))
    if decimals == 0 or (decimals > 0 and a.dtype in dtypes.INTEGRAL):
        return vn.round(a)
    if a.dtype in dtypes.COMPLEX:
        return make_complex(around(a.real, decimals), around(a.imag, decimals))
    if a.dtype in dtypes.INTEGRAL:
        whole, rest = a // scale, a % scale
        return (whole + ((rest > scale // 2) | ((rest == scale // 2) & (whole % 2 == 1)))) * scale
    wide = cast(a, dtypes.promote(a.dtype, dtypes.float32))
    return cast(vn.round(wide * scale) / scale if decimals > 0 else vn.round(wide / scale) * scale, a.dtype)


def verdict(x: Any) -> Any:
    """Return a Python bool, as NumPy does, unless the value is not known until a program runs."""
    return bool(x) if x._backend.is_concrete(x.native) else x


@covers(np.array_equal)
def array_equal(a1: Array, a2: Array, equal_nan: bool = False) -> Any:
    if a1.shape != a2.shape:
        return False
    return verdict(vn.all((a1 == a2) | (vn.isnan(a1) & vn.isnan(a2)) if equal_nan else a1 == a2))


@covers(np.isclose)
def isclose(a: Operand, b: Operand, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return vn.isclose(a, b, rtol, atol, equal_nan)


@covers(np.allclose)
def allclose(a: Operand, b: Operand, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return verdict(vn.allclose(a, b, rtol, atol, equal_nan))


@covers(np.nan_to_num, views=True)
def nan_to_num(x: Array, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = vn.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    return result if copy else write_out([result], [x])[0]


covers(np.sinc)(lambda x: sinc(x))


@covers(np.interp)
def interp(x: Operand, xp: Array, fp: Array, left: Any = None, right: Any = None, period: Any = None) -> Any:
    return vn.interp(x, xp, fp, left, right, period)


@covers(np.diff)
def diff(a: Array, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None) -> Any:
    return vn.diff(a, axis=axis, n=n, prepend=prepend, append=append)


@covers(np.ediff1d)
def ediff1d(ary: Array, to_end: Array = None, to_begin: Array = None) -> Any:
    parts = (to_begin, vn.diff(flat(ary)), to_end)
    return vn.concat(
        [converted(part, ary.dtype, "same_kind") for part in parts if part is not None], axis=None
    )


@covers(*if_present("trapezoid", "trapz"))
def trapezoid(y: Array, x: Array = None, dx: Operand = 1.0, axis: int = -1) -> Any:
    if x is not None:
        dx = vn.diff(x) if x.ndim == 1 else vn.moveaxis(vn.diff(x, axis=axis), axis, -1)
    y = vn.moveaxis(y, axis, -1)
    y = cast(y, dtypes.floating_of(vn.result_type(y, dx)))
    return vn.sum(dx * (y[..., 1:] + y[..., :-1]) / 2, axis=-1)


@covers(np.gradient)
def gradient(f: Array, *spacings: Operand, axis: Any = None) -> Any:
    axes = as_axes(axis, f.ndim)
    if len(spacings) <= 1 and all([getattr(spacing, "ndim", 0) == 0 for spacing in spacings]):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise ArgumentError(f"{len(spacings)} spacings do not fit {len(axes)} axes")
    slopes = [
        vn.moveaxis(_slope(vn.moveaxis(floating(f), place, -1), spacing), -1, place)
        for place, spacing in zip(axes, spacings, strict=True)
    ]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slope(f: Any, spacing: Any) -> Any:
    """Differentiate along the last axis: centred inside, and one-sided at the ends."""
    require(f.shape[-1] >= 2, lambda: "a gradient needs at least two elements along each axis")
    if getattr(spacing, "ndim", 0) == 0:
        sides = vn.diff(f) / spacing
        inside = (f[..., 2:] - f[..., :-2]) / (2 * spacing)
    else:
        require_shape("the coordinates", spacing, f.shape[-1:])
        gaps = vn.diff(cast(spacing, vn.result_type(spacing, dtypes.real_of(f.dtype))))
        sides = vn.diff(f) / gaps
        inside = (sides[..., :-1] * gaps[1:] + sides[..., 1:] * gaps[:-1]) / (gaps[1:] + gaps[:-1])
    return cast(vn.concat([sides[..., :1], inside, sides[..., -1:]], axis=-1), f.dtype)


@covers(np.unwrap)
def unwrap(p: Array, discont: Any = None, axis: int = -1, period: Any = 2 * math.pi) -> Any:
    if p.dtype not in dtypes.FLOATING and isinstance(period, int):
        raise uncovered("unwrap of integers by an integer period")
    p = vn.moveaxis(floating(p), axis, -1)
    steps, half = vn.diff(p), period / 2
    wrapped = (steps + half) % period - half
    wrapped = vn.where((wrapped == -half) & (steps > 0), half, wrapped)
    fixes = vn.where(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    return vn.moveaxis(p + vn.cumulative_sum(fixes, axis=-1, include_initial=True), -1, axis)
