"""Hypothesis strategies for arrays. Hypothesis is imported late, so that a worker can do without it."""

import math
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dtypes import ALL, DType, DTypes
from vinea._core.limits import as_dtypes
from vinea._shapes import Dim, SymInt, evaluate, roots
from vinea.errors import ArgumentError, BackendError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Draw = Callable[[Any], Any]

#: The order in which dtypes are tried, and towards whose start a failure shrinks.
PREFERRED = tuple(dict.fromkeys([dtypes.float32, dtypes.int32, dtypes.complex64, dtypes.bool_, *DType]))
_SPAN, _MOST_AXES, _USUAL_LIMIT = 5, 3, 4
# Beyond this many elements, Hypothesis draws a seed and not each value.
_MOST_DRAWN = 64
# Values lie on a grid, whose points shrink to round numbers and tie often.
_GRID = 64
_DESCRIPTIONS: dict[int, "Description"] = {}


@dataclass(frozen=True)
class Description:
    """What `arrays` was asked for."""

    dtypes: DTypes
    shape: tuple[Any, ...] | None
    low: float
    high: float
    special: bool

    def draw_type(self, draw: Draw, usable: DTypes = ALL) -> tuple[tuple[int, ...], DType]:
        """Draw a shape and a dtype. What is drawn under one key is the same throughout an example."""
        st = strategies()
        choices = [dtype for dtype in PREFERRED if dtype in (self.dtypes & usable or self.dtypes)]
        dtype = draw(st.shared(_kept(("dtype", *choices), st.sampled_from(choices)), key=("vinea", *choices)))
        if self.shape is None:
            shapes = st.lists(st.integers(1, _SPAN), max_size=_MOST_AXES).map(tuple)
            return draw(st.shared(_kept("shape", shapes), key="vinea shape")), dtype
        sizes = {dim.name: _draw_size(draw, dim) for size in self.shape for dim in roots(size)}
        return tuple(evaluate(size, sizes) for size in self.shape), dtype

    def draw_values(self, draw: Draw, shape: tuple[int, ...], dtype: DType) -> NumpyArray:
        count = math.prod(shape) * (2 if dtype in dtypes.COMPLEX else 1)
        if dtype in dtypes.FLOATING:
            values = self._floats(draw, count, dtypes.real_of(dtype))
            values = values.view(np.complex128) if dtype in dtypes.COMPLEX else values
        else:
            least, most = (0, 1) if dtype is dtypes.bool_ else dtypes.INTEGER_RANGE[dtype]
            low, high = max(math.ceil(self.low), least), min(math.floor(self.high), most)
            if low > high:
                raise ArgumentError(f"{dtype} has no values from {self.low} to {self.high}")
            values = _integers(draw, count, low, high, [least, most] * self.special, dtypes.TO_NUMPY[dtype])
        return values.astype(dtypes.TO_NUMPY[dtype]).reshape(shape)

    def _floats(self, draw: Draw, count: int, dtype: DType) -> NumpyArray:
        step = (
            2.0 ** math.floor(math.log2((self.high - self.low) / (8 * _GRID))) if self.high > self.low else 1
        )
        low, high = math.floor(self.low / step), math.ceil(self.high / step)
        extras = [math.nan, math.inf, -math.inf, -0.0] * self.special
        values = _integers(draw, count, low, high, extras, np.dtype(np.float64)) * step
        # Rounding to the dtype must not cross a limit.
        stored, limits = dtypes.TO_NUMPY[dtype], []
        for limit, other in ((self.low, math.inf), (self.high, -math.inf)):
            near = np.array(limit, stored)
            crosses = float(near) < limit if other > 0 else float(near) > limit
            limits.append(float(np.nextafter(near, np.array(other, stored)) if crosses else near))
        is_outside = np.isfinite(values) & ((values < limits[0]) | (values > limits[1]))
        return np.where(is_outside, np.clip(values, limits[0], limits[1]), values)


def arrays(
    dtype: Any = "float32",
    shape: Any = None,
    *,
    min_value: float | None = None,
    max_value: float | None = None,
    special: bool = False,
) -> "SearchStrategy[NumpyArray]":
    """Return a Hypothesis strategy for NumPy arrays, which `check` moves to each backend.

    Within one example, arrays that are given the same dtypes get the same one, a `vn.Dim` has one
    size, and arrays that are given no shape get the same one.

    Args:
        dtype: A dtype, a group such as "real floating", or several.
        shape: A tuple of integers, dims and expressions of dims. By default, up to three short axes.
        min_value: The least value, by default -4 or the dtype's least.
        max_value: The greatest value, by default 4.
        special: Whether NaN, infinities and -0.0 are drawn too, or an integer dtype's extremes.

    >>> from vinea.testing import arrays, check
    >>> n = vn.Dim("n")
    >>> check(vn.matmul, arrays(shape=(2, n)), arrays(shape=(n, 3)), backends=["numpy"]).ok
    True
    """
    sizes = (shape,) if isinstance(shape, (int, SymInt)) else shape
    if sizes is not None and not (
        isinstance(sizes, (tuple, list))
        and all(isinstance(size, SymInt) or (type(size) is int and size >= 0) for size in sizes)
    ):
        raise ArgumentError(f"shape must be a tuple of sizes and dims, not {shape!r}")
    given = [limit for limit in (min_value, max_value) if limit is not None]
    if not all(
        isinstance(limit, (int, float)) and math.isfinite(limit) for limit in given
    ) or given != sorted(given):
        raise ArgumentError(
            f"min_value and max_value must be finite and in order, not {min_value!r} and {max_value!r}"
        )
    low = min(-_USUAL_LIMIT, (max_value or 0) - _USUAL_LIMIT) if min_value is None else min_value
    high = max(_USUAL_LIMIT, low + _USUAL_LIMIT) if max_value is None else max_value
    described = Description(
        as_dtypes(dtype), None if sizes is None else tuple(sizes), low, high, bool(special)
    )

    def array(draw: Draw) -> NumpyArray:
        return described.draw_values(draw, *described.draw_type(draw))

    strategy: SearchStrategy[NumpyArray] = composite(array)
    _DESCRIPTIONS[id(strategy)] = described
    weakref.finalize(strategy, _DESCRIPTIONS.pop, id(strategy), None)
    return strategy


def description_of(value: Any) -> Description | None:
    return _DESCRIPTIONS.get(id(value))


def is_strategy(value: Any) -> bool:
    module = sys.modules.get("hypothesis.strategies")
    return module is not None and isinstance(value, module.SearchStrategy)


def strategies() -> Any:
    try:
        from hypothesis import strategies as module
    except ImportError:
        raise BackendError(
            "drawing inputs needs Hypothesis. Install it with: pip install hypothesis"
        ) from None
    return module


def composite(function: Callable[[Draw], Any]) -> Any:
    return strategies().composite(function)()


_KEPT: dict[Any, Any] = {}


def _kept(key: Any, strategy: Any) -> Any:
    """Hypothesis shares a draw only between uses of one strategy."""
    return _KEPT.setdefault(key, strategy)


def _draw_size(draw: Draw, dim: Dim) -> int:
    st, key = strategies(), ("vinea", dim.name, dim.min, dim.max)
    most = dim.min + _SPAN if dim.max is None else dim.max
    near = st.integers(dim.min, min(most, dim.min + _SPAN))
    # A faraway limit is worth an occasional visit, but most examples should be cheap.
    sizes = (
        near if most <= dim.min + _SPAN else st.one_of(near, st.integers(dim.min, min(most, dim.min + 256)))
    )
    return int(draw(st.shared(_kept(key, sizes), key=key)))


def _integers(draw: Draw, count: int, low: int, high: int, extras: list[Any], dtype: Any) -> NumpyArray:
    st = strategies()
    element = st.one_of(st.integers(low, high), st.sampled_from(extras)) if extras else st.integers(low, high)
    if count <= _MOST_DRAWN:
        return np.array([draw(element) for _ in range(count)], dtype)
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    values = generator.integers(low, high, count, np.int64 if low < 0 else np.uint64, endpoint=True).astype(
        dtype
    )
    values[generator.integers(0, count, 4)] = [draw(element) for _ in range(4)]
    return values
