"""A lowered program for the frameworks that have no class of model: NumPy and JAX."""

from collections.abc import Mapping
from typing import Any

from vinea._core.backend import Runnable
from vinea._core.nest import by_path
from vinea.errors import InputError


class FunctionalModel:
    """A callable with its weights in `params`, and a pure `apply` that takes them as an argument."""

    def __init__(self, runnable: Runnable) -> None:
        self._runnable = runnable
        has_state = runnable.trainable or runnable.frozen or runnable.buffers
        names = runnable.trainable if has_state else runnable.weights
        self.params: dict[str, Any] = {
            name: array for name, array in runnable.weights.items() if name in names
        }
        self._names = frozenset(self.params)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.apply(self.params, *args, **kwargs)

    def apply(self, params: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """Run with other values for `params`, which must have the same names, shapes and dtypes."""
        return self._runnable.call(self._weights(params), args, kwargs)

    def _vinea_weights(self) -> dict[str, Any]:
        return dict(zip(self._runnable.weights, self._weights(self.params), strict=True))

    def _weights(self, params: Mapping[str, Any]) -> list[Any]:
        if not isinstance(params, Mapping):
            raise InputError(f"params must be a mapping like `.params`, not a {type(params).__name__}")
        if params.keys() != self._names:
            params = by_path(params)  # A Container nests dotted names.
        if params.keys() != self._names:
            missing, extra = sorted(self._names - params.keys()), sorted(params.keys() - self._names)
            raise InputError(f"params must have the names of `.params`; missing: {missing}, unknown: {extra}")
        weights = []
        for name, original in self._runnable.weights.items():
            array = params.get(name, original)
            weights.append(array if array is original else _checked(name, array, original))
        return weights


def _checked(name: str, array: Any, original: Any) -> Any:
    is_array = hasattr(array, "shape") and hasattr(array, "dtype")
    # A vn.Array has Vinea's dtype, which has the same name.
    has_dtype = is_array and (array.dtype is original.dtype or str(array.dtype) == str(original.dtype))
    if not has_dtype or array.shape != original.shape:
        found = f"{array.dtype}{list(array.shape)}" if is_array else f"a {type(array).__name__}"
        raise InputError(f"params[{name!r}] must be {original.dtype}{list(original.shape)}, but is {found}")
    return array
