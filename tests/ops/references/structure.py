import operator

import numpy as np

from tests.ops.references import reference

_DEFAULTS = {bool: "bool", int: "int64", float: "float32", complex: "complex64"}
_COMBINERS = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}

reference("true_positions")(np.flatnonzero)
reference("gather")(np.take)
reference("gather_along")(np.take_along_axis)
reference("fill", exact=True)(lambda shape, value, dtype, device: np.full(shape, value, dtype))
reference("iota", exact=True)(lambda size, dtype, device: np.arange(size, dtype=dtype))
reference("zeros", "empty", exact=True)(lambda shape, dtype="float32": np.zeros(shape, dtype))
reference("ones", exact=True)(lambda shape, dtype="float32": np.ones(shape, dtype))
reference("zeros_like", "empty_like", exact=True)(np.zeros_like)
reference("ones_like", exact=True)(np.ones_like)
reference("full_like", exact=True)(np.full_like)
reference("view_dtype", exact=True)(lambda x, dtype: x.copy().view(dtype))
reference("view_as_real")(lambda x: np.stack([x.real, x.imag], -1))
reference("view_as_complex")(lambda x: np.vectorize(complex, otypes=[complex])(x[..., 0], x[..., 1]))
reference("raise_if")(lambda *args: ())
reference("ascending_order")(lambda x, axis: np.argsort(x, axis, kind="stable"))
reference("arg_extreme")(lambda x, axis, largest: x.argmax(axis) if largest else x.argmin(axis))
reference("accumulate")(lambda x, axis, mode: _COMBINERS[mode].accumulate(x, axis, x.dtype))


@reference(exact=True)
def full(shape, value, dtype=None):
    return np.full(shape, value, dtype or _DEFAULTS[type(value)])


@reference(exact=True)
def arange(*args, dtype=None):
    values = np.arange(*args)
    return values.astype(dtype or ("float32" if values.dtype.kind == "f" else "int64"))


@reference()
def slice_axis(x, axis, start, stop, step):
    return np.take(x, np.arange(start, stop, step), axis)


@reference()
def update_slice(x, update, axis, start, step):
    result = x.copy()
    for place, row in enumerate(np.moveaxis(update, axis, 0)):
        np.moveaxis(result, axis, 0)[start + place * step] = row
    return result


@reference()
def pad_constant(x, widths, value):
    return np.pad(x, widths, constant_values=value)


@reference()
def sliding_windows(x, axis, size, step, dilation):
    starts = np.arange(0, x.shape[axis] - (size - 1) * dilation, step)
    return np.stack([np.take(x, starts + place * dilation, axis) for place in range(size)], -1)


@reference()
def as_strided(x, shape, strides, offset=0):
    picked = [x.ravel()[offset + int(np.dot(index, strides))] for index in np.ndindex(shape)]
    return np.array(picked, x.dtype).reshape(shape)


@reference()
def scatter(x, indices, updates, mode):
    result = x.copy()
    for index, row in zip(indices, updates, strict=True):
        result[index] = row if mode == "set" else _COMBINERS[mode](result[index], row)
    return result


@reference()
def argsort(x, axis=-1, descending=False):
    def order(line):
        keyed = [
            ((value != value, value if value == value else 0), place)
            for place, value in enumerate(line.tolist())
        ]
        return [place for _, place in sorted(keyed, key=operator.itemgetter(0), reverse=descending)]

    return np.apply_along_axis(order, axis, x)


@reference()
def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)
