"""Mends the kernels for Paddle 3.0, whose operators take fewer dtypes and do not expect empty tensors."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import paddle
from numpy import broadcast_shapes
from paddle import _C_ops as native

from vinea._backends.paddle.backend import BACKEND
from vinea._backends.paddle.elementwise import equal, unit_signs
from vinea._backends.paddle.integers import left_shift
from vinea._backends.paddle.tensors import (
    IS_3_0,
    Tensor,
    aligned,
    by_parts,
    constant,
    positions,
    select,
    shaped,
)
from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.op import OPS, Op, op_of
from vinea._ops import products, reductions, reinterpreting, special
from vinea._ops.linalg import primitives

Function = Callable[..., Tensor]

_INTEGERS = {2: paddle.int16, 4: paddle.int32, 8: paddle.int64}
# These need an LU or a singular value decomposition, which this version has for real numbers only.
_REAL_ONLY = (
    primitives.lu_factors,
    primitives.general_solution,
    primitives.log_determinant,
    primitives.singular_factors,
)


def _binary(function: Function, x1: Tensor, x2: Tensor) -> Tensor:
    return function(*aligned(x1, x2)) if 0 in x2.shape else function(x1, x2)


def _matmul(function: Function, x1: Tensor, x2: Tensor) -> Tensor:
    left, right = tuple(x1.shape), tuple(x2.shape)
    if 0 not in left + right:
        return function(x1, x2)
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise ValueError("the sizes do not fit")
    columns = right[-1:] if len(right) > 1 else ()
    return constant(0, x1, (*broadcast_shapes(left[:-2], right[:-2]), *left[-2:-1], *columns))


def _accumulate(function: Function, x: Tensor, axis: int, mode: str) -> Tensor:
    if x.is_complex() and mode == "add" and 0 not in x.shape:
        return by_parts(lambda part: function(part, axis, mode), x)
    return function(x, axis, mode)


def _digamma(function: Function, x: Tensor) -> Tensor:
    pole = native.multiply(unit_signs(x), constant(-math.inf, x))
    return select(equal(x, constant(0, x)), pole, function(x))


def _reinterpret(function: Function, x: Tensor, dtype: DType) -> Tensor:
    """A view with larger items ends the process, so their bytes are joined by arithmetic."""
    if dtype.itemsize <= x.element_size() or 0 in x.shape:
        return function(x, dtype)
    shape = [*x.shape[:-1], x.shape[-1] * x.element_size() // dtype.itemsize]
    if dtype is dtypes.complex128:
        return native.as_complex(shaped(_reinterpret(function, x, dtypes.float64), [*shape, 2]))
    digits = native.cast(shaped(function(x, dtypes.uint8), [-1, dtype.itemsize]), paddle.int64)
    joined = native.sum(left_shift(digits, positions(dtype.itemsize, x.place) * 8), [1], paddle.int64, False)
    return function(shaped(native.cast(joined, _INTEGERS[dtype.itemsize]), shape), dtype)


def _wrap(op: Op, mended: Function) -> None:
    """Have each kernel of `op` called through `mended`, which takes it as its first argument."""

    def through(function: Function) -> Function:
        def run(*args: Any) -> Tensor:
            return mended(function, *args)

        return run

    kernels = BACKEND.kernels.declared(op)
    BACKEND.kernels.replace(
        op, [dataclasses.replace(item, function=through(item.function)) for item in kernels]
    )


def _keep_complex_for_later_versions(op: Op) -> None:
    kernels = BACKEND.kernels.declared(op)
    later = [dataclasses.replace(item, versions=">=3.1") for item in kernels]
    real = [dataclasses.replace(item, dtypes=item.dtypes - dtypes.COMPLEX) for item in kernels]
    BACKEND.kernels.replace(op, [*later, *real])


# On every version, so that a query about this one is answered truly.
for _function in _REAL_ONLY:
    _keep_complex_for_later_versions(op_of(_function))

if IS_3_0:
    for _op in OPS.values():
        if _op.elementwise and len(_op.operands) == len(_op.parameters) == 2:
            _wrap(_op, _binary)
    _wrap(op_of(products.matmul), _matmul)
    _wrap(op_of(reductions.accumulate), _accumulate)
    _wrap(op_of(special.digamma), _digamma)
    _wrap(op_of(reinterpreting.reinterpret), _reinterpret)
