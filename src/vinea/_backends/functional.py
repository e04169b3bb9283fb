"""A lowered program for the frameworks that have no class of model: NumPy and JAX."""

from collections.abc import Mapping
from typing import Any

from vinea._core.backend import Runnable
from vinea.errors import InputError


class FunctionalModel:
    """A callable with its weights in `params`, and a pure `apply` that takes them as an argument."""

    def __init__(self, runnable: Runnable) -> None:
        self._runnable = runnable
        names = runnable.trainable or runnable.frozen or runnable.weights
        self.params: dict[str, Any] = {
            name: array for name, array in runnable.weights.items() if name in names
        }
        self._names = frozenset(self.params)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.apply(self.params, *args, **kwargs)

    def apply(self, params: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """Run with other values for `params`, which must have the same names, shapes and dtypes."""
        if params.keys() != self._names:
            missing, extra = sorted(self._names - params.keys()), sorted(params.keys() - self._names)
            raise InputError(f"params must have the names of `.params`; missing: {missing}, unknown: {extra}")
        weights = []
        for name, original in self._runnable.weights.items():
            array = params.get(name, original)
            if array is not original and (array.shape != original.shape or array.dtype != original.dtype):
                raise InputError(
                    f"params[{name!r}] must be {original.dtype}{list(original.shape)}, "
                    f"but is {array.dtype}{list(array.shape)}"
                )
            weights.append(array)
        return self._runnable.call(weights, args, kwargs)
