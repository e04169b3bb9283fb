"""The signatures of NumPy's functions. Before NumPy 2.4, those written in C do not tell theirs."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

_WRITTEN_IN_C: dict[Callable[..., Any], Callable[..., None]] = {
    np.arange: lambda start_or_stop, /, stop=None, step=1, *, dtype=None, device=None, like=None: None,
    np.array: lambda object, dtype=None, *, copy=True, order="K", subok=False, ndmin=0, like=None: None,
    np.asanyarray: lambda a, dtype=None, order=None, *, device=None, copy=None, like=None: None,
    np.asarray: lambda a, dtype=None, order=None, *, device=None, copy=None, like=None: None,
    np.ascontiguousarray: lambda a, dtype=None, *, like=None: None,
    np.bincount: lambda x, /, weights=None, minlength=0: None,
    np.can_cast: lambda from_, to, casting="safe": None,
    np.concatenate: lambda arrays, /, axis=0, out=None, *, dtype=None, casting="same_kind": None,
    np.copyto: lambda dst, src, casting="same_kind", where=True: None,
    np.dot: lambda a, b, out=None: None,
    np.empty: lambda shape, dtype=None, order="C", *, device=None, like=None: None,
    np.empty_like: lambda prototype, /, dtype=None, order="K", subok=True, shape=None, *, device=None: None,
    np.inner: lambda a, b, /: None,
    np.lexsort: lambda keys, axis=-1: None,
    np.putmask: lambda a, /, mask, values: None,
    np.ravel_multi_index: lambda multi_index, dims, mode="raise", order="C": None,
    np.result_type: lambda *arrays_and_dtypes: None,
    np.unravel_index: lambda indices, shape, order="C": None,
    np.vdot: lambda a, b, /: None,
    np.where: lambda condition, x=None, y=None, /: None,
    np.zeros: lambda shape, dtype=None, order="C", *, device=None, like=None: None,
}


@functools.cache
def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:
        return inspect.signature(_WRITTEN_IN_C[function])
