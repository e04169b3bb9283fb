"""Reads the weights, and finds them by the source's names."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from safetensors import safe_open

from vinea._backends.standalone.arrays import DType, Model, from_numpy, numpy_dtype


class Weights:
    """The weights of one module, by their names within it."""

    def __init__(self, arrays: Mapping[str, Any], prefix: str = "") -> None:
        self.arrays = arrays
        self.prefix = prefix

    def __getitem__(self, name: str) -> Any:
        return self.arrays[self.prefix + name]

    def within(self, *path: str | int) -> "Weights":
        """Return the weights of a submodule."""
        return Weights(self.arrays, self.prefix + "".join([f"{part}." for part in path]))


def load_model(function: Callable[..., Any], path: str | os.PathLike[str]) -> Any:
    """Return a model that calls `function` with the weights in a safetensors file.

    The file's metadata has the `roles` of the weights that are not trained, the further names of those that
    are `tied`, and the complex128 ones, which are stored as `pairs`.
    """
    weights = {}
    with safe_open(os.fspath(path), framework="numpy") as file:
        notes = json.loads(file.metadata()["weights"])
        for name in notes["order"]:
            if file.get_slice(name).get_dtype() == "BF16":
                numpy_dtype(DType.bfloat16)  # This teaches NumPy the name.
            array = file.get_tensor(name)
            weights[name] = from_numpy(array.view(np.complex128)[..., 0] if name in notes["pairs"] else array)
    return Model(function, weights, notes["roles"], notes["tied"])
