"""Compares a call of a `vn.nn` function with PyTorch's."""

import numpy as np

import vinea as vn
from tests.ops.references import reference_for
from tests.ops.runner import is_array, quiet
from vinea._core.nest import leaves, map_nest
from vinea._core.op import op_of


def by_reference(name, *args, **kwargs):
    """Return PyTorch's results in float64, but in float32 where its rounding chooses a pixel."""
    picks_pixels = name == "interpolate" and kwargs.get("mode", "nearest").startswith("nearest")

    def widen(value):
        return value.astype("float64") if is_array(value) and value.dtype.kind == "f" else value

    reference = reference_for(op_of(getattr(vn.nn, name)).name)
    return reference.function(*(args if picks_pixels else map_nest(widen, args)), **kwargs)


def on_backend(backend, name, *args, **kwargs):
    placed = [vn.to_backend(value, backend) if is_array(value) else value for value in args]
    with quiet():
        return getattr(vn.nn, name)(*placed, **kwargs)


def assert_same(results, wanted):
    """Allow a fifth of what a whole converted model may be off by."""
    for mine, theirs in zip(leaves(results), leaves(wanted), strict=True):
        mine, theirs = vn.to_numpy(mine), np.asarray(theirs)
        assert mine.shape == theirs.shape
        if theirs.dtype.kind == "f":
            largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
            np.testing.assert_allclose(mine, theirs, rtol=0, atol=1e-5 * largest)
        else:
            np.testing.assert_array_equal(mine, theirs)


def check_call(backend, name, *args, **kwargs):
    assert_same(on_backend(backend, name, *args, **kwargs), by_reference(name, *args, **kwargs))
