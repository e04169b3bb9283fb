"""What export and verification need from a model, whatever it is written in."""

import inspect
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from vinea._core.backend import NumpyArray
from vinea._core.nest import map_nest
from vinea._core.registry import backend_of, get_backend
from vinea._core.wrapper import unwrap, wrap
from vinea._graph.graph import Constant, Location
from vinea._modules.module import Module
from vinea._ops.conversion import to_numpy
from vinea._ops.portable import use_backend
from vinea._shapes import Size
from vinea.errors import ArgumentError, TracingError, UnsupportedError, VineaError

_FRAMEWORKS = {"torch": "PyTorch", "jax": "JAX"}


class Step(NamedTuple):
    """One array that a model holds or computes.

    Attributes:
        key: Stands for it among the `operands` of later steps.
        operator: What made it, or None for an input or a weight.
        value: What it is in the model's own dtypes.
        exact: What it is when everything is computed in float64.
        name: A weight's name.
    """

    key: object
    operator: str | None
    location: Location
    operands: tuple[object, ...]
    value: NumpyArray
    exact: NumpyArray
    name: str | None = None


class Source(ABC):
    """A model with its example arguments."""

    #: Names the program.
    name: str
    #: The backend of the framework that it runs on.
    backend = "numpy"

    @abstractmethod
    def signature(self) -> inspect.Signature | None:
        """Return the parameters that the model is called with, if they are known."""

    @abstractmethod
    def trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Call Vinea's ops on traced `vn.Array` arguments, and return the nested results.

        It runs inside a `ShapeEnv` and a `Builder`, and again for each set of dims that export tries.
        """

    @abstractmethod
    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run the model itself on NumPy arrays, and return NumPy arrays nested as `trace` nests them."""

    def replay(self, args: tuple[Any, ...], kwargs: dict[str, Any], visit: Callable[[Step], None]) -> Any:
        """Run the model's own operators on NumPy arrays, and show `visit` each array as it is made.

        Return the steps' keys, nested as the results, or NotImplemented if the operators are Vinea's.
        """
        return NotImplemented

    def state(self) -> list[Constant]:
        """Return the model's named weights, in its own order, those that no trace used included."""
        return []

    def dynamic_shapes(self) -> Any:
        """Return the dims that the model declares itself, for a caller who gives none."""
        return None

    def as_size(self, dim: Any) -> Size | Any:
        """Translate a dim of the source's own framework. Anything else comes back as it is."""
        return dim


class VineaSource(Source):
    """A function written with Vinea."""

    def __init__(self, function: Callable[..., Any], may_be: Sequence[str] = ()) -> None:
        self._function = function
        self._may_be = may_be
        self.name = getattr(function, "__name__", type(function).__name__)

    def signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self._function)
        except ValueError:
            return None

    def trace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return self._function(*args, **kwargs)
        except (TypeError, AttributeError) as error:
            if isinstance(error, VineaError) or not self._may_be or "Array" not in str(error):
                raise
            hints = [
                f"If it is written in {_FRAMEWORKS[name]}, pass source={name!r}." for name in self._may_be
            ]
            raise TracingError(
                f"{self.name} was given vn.Array values, and raised {type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]}\n{' '.join(hints)}"
            ) from error

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args, kwargs = map_nest(lambda leaf: wrap(unwrap(leaf)) if backend_of(leaf) else leaf, (args, kwargs))
        with use_backend("numpy"), get_backend("numpy").quiet():
            return to_numpy(self._function(*args, **kwargs))


def without_cache_objects(
    model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return an example in which each of Hugging Face's caches is a plain nest of arrays."""
    if "transformers.cache_utils" not in sys.modules or "torch" not in sys.modules:
        return args, kwargs
    from vinea._importers.torch.caches import plain_example

    return plain_example(model, args, kwargs)


def is_archive(model: Any) -> bool:
    return isinstance(model, (str, os.PathLike)) and os.fsdecode(model).lower().endswith(".pt2")


def opened(model: Any) -> Any:
    """Return the `ExportedProgram` in a `.pt2` file that `model` names. Any other model comes back as it is."""
    if not is_archive(model):
        return model
    get_backend("torch")
    from vinea._importers.torch.archives import load_archive

    return load_archive(os.fsdecode(model))


def source_for(
    model: Any, args: tuple[Any, ...], kwargs: dict[str, Any], source: str | None = None
) -> Source:
    """Return the source for `model`. `source` names the framework that a plain function is written in."""
    if source not in (None, "vinea", "torch", "jax"):
        raise ArgumentError(
            f"source must be 'torch', 'jax', or None for a module or a Vinea function, not {source!r}"
        )
    model = opened(model)
    if isinstance(model, type):
        raise ArgumentError(f"{model.__name__} is a class; the model must be an instance of it")
    if _keras_backend(model, source) == "jax" or source == "jax" or _is_jax_module(model):
        get_backend("jax")
        from vinea._importers.jax import JaxSource

        return JaxSource(model)
    torch = sys.modules.get("torch")
    if source == "torch" or (torch and isinstance(model, (torch.nn.Module, torch.export.ExportedProgram))):
        get_backend("torch")
        from vinea._importers.torch import TorchSource

        found: Source = TorchSource(model, args, kwargs)
        return found
    if isinstance(model, Module):
        from vinea._importers.modules import ModuleSource

        return ModuleSource(model)
    if not callable(model):
        raise ArgumentError(
            f"the model must be a function or a torch.nn.Module, or a .pt2 file's path, not {type(model).__name__}"
        )
    loaded = [name for name in _FRAMEWORKS if source is None and name in sys.modules]
    return VineaSource(model, may_be=loaded)


def is_instance(value: Any, library: str, name: str) -> bool:
    """Say whether `value` is of a library's class, without importing the library."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def _is_jax_module(model: Any) -> bool:
    return any(is_instance(model, library, "Module") for library in ("flax.linen", "flax.nnx", "equinox"))


def _keras_backend(model: Any, source: str | None) -> str | None:
    """Return the framework that a Keras model computes with, or None for any other model."""
    if not is_instance(model, "keras", "Layer"):
        return None
    backend: str = sys.modules["keras"].backend.backend()
    if backend not in _FRAMEWORKS or source not in (None, backend):
        raise UnsupportedError(
            f"Keras is running on {backend}. A Keras model is exported through JAX or PyTorch: set "
            f"KERAS_BACKEND={source if source in _FRAMEWORKS else 'jax'} before Keras is imported"
        )
    if not model.built:
        raise UnsupportedError("the Keras model has no weights yet; call it once first")
    return backend
