"""The part of Vinea that random programs use, in plain NumPy and PyTorch. It imports nothing of Vinea.

Floats are computed in 64 bits and rounded once. Each result that a backend may round differently is
noted in `RUN.roundings`, from which the comparison takes its tolerance.
"""

import functools
import warnings
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import scipy.special

#: The error allowed on the scale of the largest value on the way. float32's is that of `vn.verify`.
TOLERANCE = {"float64": 1e-12, "float32": 5e-5, "float16": 8e-3, "bfloat16": 6e-2}
#: With `everything`, both branches of a condition on data run, and every loop body, as in a trace.
RUN = SimpleNamespace(roundings=[], everything=False)


@functools.cache
def name_of(dtype):
    return dtype.name


def kind(dtype):
    return "f" if dtype == ml_dtypes.bfloat16 else dtype.kind


def _promoted(first, second):
    floats = [dtype for dtype in (first, second) if kind(dtype) == "f"]
    if len(floats) == 2 and first != second and first.itemsize == second.itemsize:
        return np.dtype("float32")
    if floats:
        return max(floats, key=lambda dtype: dtype.itemsize)
    if (dtype := np.promote_types(first, second)).kind == "f":
        raise TypeError("uint64 beside a signed integer")
    return dtype


def _is_array(value):
    return isinstance(value, (np.ndarray, np.generic))


def result_type(*operands):
    dtype = functools.reduce(_promoted, [x.dtype for x in operands if _is_array(x)])
    if kind(dtype) != "f" and any(type(x) is float for x in operands):
        return np.dtype("float32")
    return np.dtype("int64") if kind(dtype) == "b" and any(type(x) is int for x in operands) else dtype


def _rounded(value, dtype, exact):
    """Small multiples of 1/16 add and multiply exactly, in any order."""
    value = np.asarray(value)
    result = value.astype(dtype)
    if kind(dtype) == "f" and not (exact and (result == value).all() and not (value * 16 % 1).any()):
        RUN.roundings.append((TOLERANCE[name_of(dtype)], float(np.abs(value).max(initial=0))))
    return result


def _widened(value, dtype):
    if _is_array(value) or type(value) in (int, float):
        return (
            _rounded(value, dtype, True).astype("float64") if kind(dtype) == "f" else np.array(value, dtype)
        )
    return value


def _lifted(function, operands, *, exact=True, floats=False, keeps=True):
    """Return `function` with its first arguments promoted. Without `keeps`, it gives indices or bools."""

    def run(*args, **options):
        dtype = result_type(*args[:operands])
        dtype = np.dtype("float32") if floats and kind(dtype) != "f" else dtype
        value = function(*[_widened(x, dtype) for x in args[:operands]], *args[operands:], **options)
        return _rounded(value, dtype, exact) if keeps and kind(dtype) == "f" else np.asarray(value)

    return run


def _by_torch(name, exact=False):
    def run(*args, **options):
        import torch

        dtype = result_type(*[x for x in args if _is_array(x)])
        args = [torch.tensor(np.array(x, "float64")) if _is_array(x) else x for x in args]
        options = {"dim" if key == "axis" else key: value for key, value in options.items()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            return _rounded(getattr(torch.nn.functional, name)(*args, **options).numpy(), dtype, exact)

    return run


def _astype(x, dtype):
    dtype = np.dtype(dtype)
    if kind(x.dtype) == "f" and kind(dtype) in "iu":
        limits, wide = np.iinfo(dtype), x.astype("float64")
        if ((wide < limits.min) | (wide > limits.max)).any():
            raise ValueError("the cast is not defined")
    return _rounded(x.astype("float64") if "f" in (kind(x.dtype), kind(dtype)) else x, dtype, True)


def _joined(function):
    def run(arrays, axis):
        return function([_astype(x, result_type(*arrays)) for x in arrays], axis=axis)

    return run


def _nonempty(function):
    def run(x, axis=None, keepdims=False):
        np.max(x, axis=axis)
        return function(x, axis=axis, keepdims=keepdims)

    return run


def _logsumexp(x, **options):
    return np.log(np.sum(np.exp(x), **options))


def _top_k(x, k):
    if k > x.shape[-1]:
        raise ValueError("k is too large")
    order = np.argsort(-x.astype("float64"), axis=-1, stable=True)[..., :k]
    return np.take_along_axis(x, order, -1), order


class _At:
    def __init__(self, x, index=None):
        self.x, self.index = x, index

    def __getitem__(self, index):
        return _At(self.x, index)

    def _update(self, ufunc, value):
        result = np.array(_widened(self.x, self.x.dtype))
        ufunc.at(result, self.index, _widened(value, self.x.dtype))
        return _rounded(result, self.x.dtype, True)

    add = functools.partialmethod(_update, np.add)
    max = functools.partialmethod(_update, np.maximum)


def _cond(pred, if_true, if_false):
    if RUN.everything and _is_array(pred) and if_true().shape != if_false().shape:
        raise ValueError("the branches give different shapes")
    return if_true() if pred else if_false()


def _same_shape(new, old):
    if new.shape != old.shape:
        raise ValueError("a loop changes a shape")
    return new


def _while_loop(condition, body, carry):
    carry = [np.asarray(value) for value in carry]
    if RUN.everything:
        _same_shape(body(*carry)[1], carry[1])
    while condition(*carry):
        carry = body(*carry)
    return carry


def _scan(step, carry, xs, reverse=False):
    order = -1 if reverse else 1
    if not len(xs):
        after, y = step(carry, np.zeros(xs.shape[1:], xs.dtype))
        return _same_shape(carry, after), np.zeros((0, *y.shape), y.dtype)
    ys = []
    for x in xs[::order]:
        after, y = step(carry, x)
        carry = _same_shape(after, carry)
        ys.append(y)
    return carry, np.stack(ys[::order])


def _spectrum(x, axis):
    bins = np.fft.rfft(x, axis=axis)
    return np.stack([bins.real, bins.imag], -1)


def _each(names, make):
    return {name: make(name) for name in names.split()}


def _from_numpy(names, operands, **options):
    return _each(names, lambda name: _lifted(getattr(np, name), operands, **options))


vn = SimpleNamespace(
    **_each(
        "asarray reshape permute_dims moveaxis expand_dims squeeze flip roll tile repeat broadcast_to "
        "take_along_axis tril triu pad zeros_like ones_like zeros full arange eye nonzero any all "
        "count_nonzero array_split logical_and logical_or logical_xor logical_not",
        lambda name: getattr(np, name),
    ),
    **_from_numpy("abs negative square sign floor ceil round sum prod max min cumulative_sum diff sort", 1),
    **_from_numpy("add subtract multiply maximum minimum floor_divide remainder matmul tensordot", 2),
    **_from_numpy("bitwise_and bitwise_or bitwise_xor", 2),
    **_from_numpy("sin cos tanh atan asinh exp log1p sqrt", 1, exact=False, floats=True),
    **_from_numpy("divide hypot logaddexp", 2, exact=False, floats=True),
    **_from_numpy("less less_equal greater equal not_equal searchsorted isin", 2, keeps=False),
    **_from_numpy("argmax argmin", 1, keeps=False),
    **_each(
        "mean var median", lambda name: _lifted(_nonempty(getattr(np, name)), 1, exact=False, floats=True)
    ),
    erf=_lifted(scipy.special.erf, 1, exact=False, floats=True),
    logsumexp=_lifted(_nonempty(_logsumexp), 1, exact=False, floats=True),
    clip=_lifted(np.clip, 3),
    argsort=_lifted(functools.partial(np.argsort, stable=True), 1, keeps=False),
    unique_values=_lifted(np.unique, 1),
    where=lambda mask, *sides: _lifted(lambda a, b: np.where(mask, a, b), 2)(*sides),
    einsum=lambda text, *arrays: _lifted(functools.partial(np.einsum, text), len(arrays))(*arrays),
    concat=_joined(np.concatenate),
    stack=_joined(np.stack),
    astype=_astype,
    # np.take skips its check of the indices if the result is empty.
    take=lambda x, indices, axis: x[(*[slice(None)] * (axis % x.ndim), indices)],
    top_k=_top_k,
    at=_At,
    cond=_cond,
    while_loop=_while_loop,
    scan=_scan,
    # Programs only ever call the two together.
    view_as_real=lambda pairs: pairs,
    fft=SimpleNamespace(rfft=_lifted(_spectrum, 1, exact=False)),
    nn=SimpleNamespace(
        **_each("relu relu6 max_pool1d max_pool2d pixel_shuffle", functools.partial(_by_torch, exact=True)),
        **_each(
            "gelu silu sigmoid softplus elu leaky_relu hardswish softmax log_softmax linear conv1d conv2d "
            "conv_transpose1d conv_transpose2d avg_pool1d avg_pool2d adaptive_avg_pool1d adaptive_avg_pool2d "
            "adaptive_max_pool1d adaptive_max_pool2d batch_norm layer_norm group_norm rms_norm interpolate "
            "scaled_dot_product_attention",
            _by_torch,
        ),
    ),
)
