"""Gradients of one fixed loss on a function's results: by autodiff, or by differences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vinea._autodiff.transforms import grad
from vinea._core import dtypes
from vinea._core.backend import Framework, NumpyArray
from vinea._core.nest import map_nest
from vinea._core.wrapper import unwrap, wrap
from vinea._ops import complex_numbers, reductions
from vinea._ops.casting import cast
from vinea._ops.conversion import to_backend, to_numpy
from vinea._ops.gradients import stop_gradient
from vinea._program.templates import is_array, named_leaves
from vinea.testing._calls import is_floating, widened

#: Takes a `vn.Array` for each of a call's arrays, and returns the call's results.
Function = Callable[[Sequence[Any]], Any]

#: How closely the differences at two steps, forwards and backwards, must agree for a slope to be known.
AGREEMENT = 1e-3
_STEPS = (1e-5, -1e-5, 7e-7, -7e-7)
_FINEST_SLOPE = 0.1
_MOST_ELEMENTS = 12


def by_autodiff(
    function: Function,
    arrays: dict[str, NumpyArray],
    framework: Framework,
    on_results: Callable[[Any], None],
    *,
    native: bool,
) -> dict[str, NumpyArray]:
    """Return the gradient of each real floating array, and of each part of a complex one.

    With `native` the framework's own autodiff takes them, and otherwise `vn.grad`.
    """
    parts = _real_parts(arrays)

    def place(array: NumpyArray) -> Any:
        return to_backend(array, framework.name, copy=True)

    def loss(*varying: Any) -> Any:
        results = function(
            _joined(arrays, dict(zip(parts, map(wrap, map(unwrap, varying)), strict=True)), place)
        )
        on_results(results if native else map_nest(lambda x: stop_gradient(x) if is_array(x) else x, results))
        return _loss(results, framework).native

    placed = [place(part) for part in parts.values()]
    found = framework.gradients(loss, placed) if native else grad(loss, tuple(range(len(placed))))(*placed)
    return {
        name: np.zeros_like(part) if gradient is None else np.array(to_numpy(gradient))
        for (name, part), gradient in zip(parts.items(), found, strict=True)
    }


def by_differences(
    function: Function, arrays: dict[str, NumpyArray], framework: Framework
) -> dict[str, NumpyArray]:
    """Estimate some elements of the gradients in float64. The others, and those at a kink, are NaN."""
    parts = {name: widened(part) for name, part in _real_parts(arrays).items()}

    def place(array: NumpyArray) -> Any:
        return to_backend(array, framework.name, copy=True)

    def loss() -> float:
        results = function(_joined(arrays, {name: wrap(place(part)) for name, part in parts.items()}, place))
        return float(_loss(results, framework))

    centre, found = loss(), {}
    for name, part in parts.items():
        found[name] = np.full(part.shape, np.nan)
        for at in np.random.default_rng(0).permutation(part.size)[:_MOST_ELEMENTS]:
            value, slopes = part.flat[at], []
            for step in _STEPS:
                part.flat[at] = value + step * max(abs(value), 1)
                slopes.append((loss() - centre) / (part.flat[at] - value))
            part.flat[at] = value
            # Beside a huge loss, a step is lost in rounding and every slope reads 0.
            is_seen = np.spacing(abs(centre)) <= _FINEST_SLOPE * abs(_STEPS[-1]) * max(abs(value), 1)
            if is_seen and np.ptp(slopes) <= AGREEMENT * np.abs(slopes).max() < np.inf:
                found[name].flat[at] = (slopes[0] + slopes[1]) / 2
    return found


def _real_parts(arrays: dict[str, NumpyArray]) -> dict[str, NumpyArray]:
    """Frameworks differ on what a complex gradient is, but not on those of its two parts."""
    parts: dict[str, NumpyArray] = {}
    for name, array in arrays.items():
        if array.dtype.kind == "c":
            parts |= {f"{name} (real)": np.array(array.real), f"{name} (imag)": np.array(array.imag)}
        elif is_floating(array):
            parts[name] = array
    return parts


def _joined(arrays: dict[str, NumpyArray], parts: dict[str, Any], place: Callable[[Any], Any]) -> list[Any]:
    def whole(name: str, array: NumpyArray) -> Any:
        if array.dtype.kind == "c":
            return complex_numbers.make_complex(parts[f"{name} (real)"], parts[f"{name} (imag)"])
        return parts[name] if name in parts else wrap(place(array))

    return [whole(name, array) for name, array in arrays.items()]


def _loss(results: Any, framework: Framework) -> Any:
    """Weigh each element differently: a plain sum has no gradient through a softmax or a sort."""
    generator = np.random.default_rng(0)
    total = wrap(framework.from_numpy(np.zeros((), np.float32)))
    for _, leaf in named_leaves(results):
        result = wrap(unwrap(leaf)) if is_array(leaf) else None
        if result is None or result.dtype not in dtypes.FLOATING:
            continue
        is_complex = result.dtype in dtypes.COMPLEX
        for part in (complex_numbers.real(result), complex_numbers.imag(result)) if is_complex else [result]:
            weights = np.asarray(generator.uniform(0.5, 2, part.shape), np.float32)
            total = total + reductions.sum(cast(part, dtypes.promote(part.dtype, dtypes.float32)) * weights)
    return total
