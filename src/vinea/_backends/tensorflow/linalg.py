"""Linear algebra.

The factorisations stay outside XLA, which has no `eig` and computes the others by different algorithms.
"""

import math
from typing import Any

import tensorflow as tf

from vinea._backends.tensorflow.backend import kernel
from vinea._backends.tensorflow.helpers import (
    Size,
    Tensor,
    constant,
    is_known,
    reshape,
    select,
    sizes,
    stretched,
)
from vinea._ops.linalg import primitives

raw = tf.raw_ops
Tensors = tuple[Tensor, ...]


def _identities(x: Tensor, size: Size) -> Tensor:
    return stretched(tf.eye(size, dtype=x.dtype), [*sizes(x)[:-2], size, size])


def _for_each(flags: Tensor) -> Tensor:
    return reshape(flags, [*sizes(flags), 1, 1])


@kernel(primitives.cholesky_factor, compilable=False)
def cholesky_factor(x: Tensor) -> Tensor:
    factor = raw.Cholesky(input=x)
    if not x.dtype.is_complex:
        return factor
    # A complex matrix that fails is filled with zeros.
    failed = tf.reduce_any(tf.linalg.diag_part(factor) == 0, -1)
    return select(_for_each(failed), constant(math.nan, x), factor)


@kernel(primitives.lu_factors, compilable=False)
def lu_factors(x: Tensor) -> Tensors:
    """Eliminate column by column. TensorFlow's own op refuses singular and oblong matrices, and has no gradient."""
    *batch, height, width = sizes(x)
    is_fixed = isinstance(height, int) and isinstance(width, int)
    inner = min(height, width) if is_fixed else tf.minimum(height, width)
    if any([is_known(size, 0) for size in sizes(x)]):
        return (
            _identities(x, height),
            tf.zeros([*batch, height, inner], x.dtype),
            tf.zeros([*batch, inner, width], x.dtype),
        )
    rows, columns = tf.range(height), tf.range(width)

    def eliminate(step: Tensor, packed: Tensor, order: Tensor) -> Tensors:
        column = tf.gather(packed, step, axis=2)
        magnitudes = tf.abs(tf.math.real(column)) + tf.abs(tf.math.imag(column))
        best = tf.argmax(tf.where(rows >= step, magnitudes, -1), 1, tf.int32)[:, None]
        exchange = tf.where(rows == step, best, tf.where(rows == best, step, rows))
        packed, order, column = [tf.gather(part, exchange, batch_dims=1) for part in (packed, order, column)]
        pivot = tf.gather(column, step, axis=1)[:, None]
        factors = (column / tf.where(pivot == 0, tf.ones_like(pivot), pivot))[:, :, None]
        rest = packed - factors * tf.gather(packed, step, axis=1)[:, None]
        below = (rows > step)[:, None]
        packed = tf.where(
            below & (columns > step), rest, tf.where(below & (columns == step), factors, packed)
        )
        return step + 1, tf.ensure_shape(packed, start[1].shape), tf.ensure_shape(order, start[2].shape)

    count = math.prod(batch)
    start = (tf.constant(0), reshape(x, [count, height, width]), tf.tile(rows[None], [count, 1]))
    _, packed, order = tf.while_loop(
        lambda step, *_: step < inner, eliminate, start, maximum_iterations=inner
    )
    permutation = tf.cast(order[:, None, :] == rows[:, None], x.dtype)
    identity = tf.eye(height, inner, dtype=x.dtype)
    lower = tf.where(rows[:, None] > columns[:inner], packed[:, :, :inner], identity)
    upper = tf.linalg.band_part(packed[:, :inner], 0, -1)
    return tuple([reshape(part, [*batch, *sizes(part)[1:]]) for part in (permutation, lower, upper)])


@kernel(primitives.qr_factors, when=lambda x, complete: not complete, compilable=False)
def qr_factors(x: Tensor, complete: bool) -> Tensors:
    if complete and x.shape[-1] == 0:
        return _identities(x, sizes(x)[-2]), x
    return tuple(raw.Qr(input=x, full_matrices=complete))


def _completes_one_at_most(x: Any, mode: str) -> Any:
    rows, columns = x.shape[-2:]
    return mode != "complete" or (rows <= columns + 1) & (columns <= rows + 1)


@kernel(primitives.singular_factors, when=_completes_one_at_most, compilable=False)
def singular_factors(x: Tensor, mode: str) -> Tensors:
    values, left, right = raw.Svd(input=x, compute_uv=mode != "values", full_matrices=mode == "complete")
    values = tf.math.real(values)
    return (values,) if mode == "values" else (values, left, _adjoint(right))


# The vectors that complete a basis are not unique, so they have no derivative.
kernel(primitives.qr_factors, compilable=False, differentiable=False)(qr_factors)
kernel(primitives.singular_factors, compilable=False, differentiable=False)(singular_factors)


def _adjoint(x: Tensor) -> Tensor:
    *batch, rows, columns = sizes(x)
    return reshape(tf.linalg.adjoint(reshape(x, [math.prod(batch), rows, columns])), [*batch, columns, rows])


@kernel(primitives.hermitian_spectrum, compilable=False)
def hermitian_spectrum(x: Tensor, vectors: bool) -> Tensors:
    values, columns = raw.SelfAdjointEigV2(input=x, compute_v=vectors)
    return (tf.math.real(values), columns) if vectors else (tf.math.real(values),)


@kernel(primitives.general_spectrum, compilable=False)
def general_spectrum(x: Tensor, vectors: bool) -> Tensors:
    dtype = tf.complex128 if x.dtype.real_dtype == tf.float64 else tf.complex64
    values, columns = raw.Eig(input=x, Tout=dtype, compute_v=vectors)
    return (values, columns) if vectors else (values,)


@kernel(primitives.general_solution, compilable=False)
def general_solution(x1: Tensor, x2: Tensor) -> Tensors:
    # A zero pivot would stop the whole graph. The determinant comes from the same elimination, and finds it first.
    # Only the solver takes a denormal pivot for zero, as a comparison does.
    flushed = tf.stop_gradient(select(raw.Equal(x=x1, y=constant(0, x1)), constant(0, x1), x1))
    singular = tf.math.real(raw.LogMatrixDeterminant(input=flushed)[1]) == -math.inf
    failed = _for_each(singular)
    matrices = select(failed, tf.eye(sizes(x1)[-1], dtype=x1.dtype), x1)
    try:
        solution = raw.MatrixSolve(matrix=matrices, rhs=x2)
    except tf.errors.InvalidArgumentError as error:
        # The two can still disagree where elimination overflows. It does not say on which matrix.
        if "not invertible" not in error.message:
            raise
        return stretched(constant(math.nan, x2), sizes(x2)), tf.ones_like(singular)
    return select(failed, constant(math.nan, x2), solution), singular


@kernel(primitives.triangular_solution)
def triangular_solution(x1: Tensor, x2: Tensor, upper: bool) -> Tensor:
    *batch, size, count = sizes(x2)
    matrices, columns = (
        reshape(x1, [math.prod(batch), size, size]),
        reshape(x2, [math.prod(batch), size, count]),
    )
    return reshape(raw.MatrixTriangularSolve(matrix=matrices, rhs=columns, lower=not upper), sizes(x2))


@kernel(primitives.determinant, compilable=False)
def determinant(x: Tensor) -> Tensor:
    """TensorFlow's own also goes by the logarithm, which loses digits in single precision."""
    sign, logarithm = _wide_log_determinant(x)
    return tf.cast(sign * tf.cast(tf.exp(logarithm), sign.dtype), x.dtype)


@kernel(primitives.log_determinant, compilable=False)
def log_determinant(x: Tensor) -> Tensors:
    sign, logarithm = _wide_log_determinant(x)
    return tf.cast(sign, x.dtype), tf.cast(logarithm, x.dtype.real_dtype)


def _wide_log_determinant(x: Tensor) -> Tensors:
    if not x.dtype.is_complex:
        sign, logarithm = raw.LogMatrixDeterminant(input=tf.cast(x, tf.float64))
        return tf.stop_gradient(sign), logarithm
    x = tf.cast(x, tf.complex128)
    # The sign comes from a complex division that squares each pivot, so extreme rows are scaled first.
    *batch, size, _ = sizes(x)
    x = reshape(x, [math.prod(batch), size, size])
    peaks = tf.reduce_max(tf.abs(tf.stop_gradient(x)), 2)
    scales = tf.where(peaks > 2.0**500, constant(2.0**-600, peaks), tf.ones_like(peaks))
    scales = tf.where(peaks < 2.0**-500, constant(2.0**600, peaks), scales)
    sign, logarithm = raw.LogMatrixDeterminant(input=x * tf.cast(scales, x.dtype)[:, :, None])
    # TensorFlow attaches the sign's gradient to the imaginary part of the logarithm, which is zero.
    angle = tf.math.imag(logarithm)
    sign = tf.stop_gradient(sign) * tf.complex(tf.cos(angle), tf.sin(angle))
    logarithm = tf.math.real(logarithm) - tf.reduce_sum(tf.math.log(scales), 1)
    return reshape(sign, batch), reshape(logarithm, batch)
