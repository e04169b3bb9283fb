"""`vn.nn.Module`."""

import inspect
import textwrap
from collections.abc import Mapping
from types import FunctionType
from typing import Any, ClassVar, Self

import numpy as np

from vinea._core.backend import Framework
from vinea._core.entry import unconverted
from vinea._core.nest import join, leaves, map_nest
from vinea._core.registry import backend_of
from vinea._core.scope import compiling
from vinea._core.text import printable
from vinea._core.tracking import owner_of, untracked
from vinea._core.wrapper import unwrap, wrap
from vinea._modules.calls import CALLS, Call
from vinea._modules.members import distinct, fitted, matched, named_items
from vinea._modules.results import settled
from vinea._modules.weights import Buffer, Parameter, Registered, Weight, require_lasting
from vinea._ops.container import Container
from vinea._ops.conversion import asarray, to_numpy
from vinea._ops.portable import portable
from vinea._ops.random.keys import split
from vinea.errors import ArgumentError, UnsupportedError

_OPTIONS = ("params", "state", "key")


class Module:
    """A layer or a model. A subclass assigns its layers and `Parameter`s to attributes, and defines `forward`.

    They may also be in lists and dicts. Call it as `model(x, params=None, state=None, key=None)`:
    `params` stands in for some or all of its parameters, and `key` serves its dropout. With `state` in
    place of its buffers, the result is the pair `(output, new_state)`. A `forward` that has a parameter
    of one of these names receives that argument instead.

    >>> class Scaled(vn.nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.scale = vn.nn.Parameter(vn.ones(2))
    ...
    ...     def forward(self, x):
    ...         return self.scale * x
    >>> model = Scaled()
    >>> model(vn.ones(2), params=3 * model.params).tolist()
    [3.0, 3.0]
    """

    __module__ = "vinea.nn"

    #: Whether dropout is active and norms use the batch's statistics. `train` and `eval` set it.
    training = True
    #: The keywords that a call takes for itself, since `forward` has no parameter for them.
    _options: ClassVar[tuple[str, ...]] = _OPTIONS

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        taken = inspect.signature(cls.forward).parameters
        cls._options = tuple([name for name in _OPTIONS if name not in taken])

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output. Arrays arrive as `vn.Array`, as under `vn.portable`. Call the module, not this."""
        raise UnsupportedError(f"{type(self).__name__} does not define forward")

    @unconverted
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _call(self, *args, **kwargs)

    def apply(self, params: Mapping[str, Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the module with these parameters, as a converted model's `apply` does."""
        if "params" not in self._options:
            raise ArgumentError(f"{type(self).__name__}.forward takes params itself; rename that parameter")
        return self(*args, params=params, **kwargs)

    @property
    def params(self) -> Container:
        """A Container of the parameters, under PyTorch's names. Assign one to change some or all of them.

        A tied parameter is there once, under its first name.
        """
        return self._snapshot(Parameter)

    @params.setter
    def params(self, given: Mapping[str, Any]) -> None:
        _store(matched("params", given, self._weights(Parameter), complete=False))

    @property
    def state(self) -> Container:
        """A Container of the buffers, such as running statistics. Assign one to change some or all of them."""
        return self._snapshot(Buffer)

    @state.setter
    def state(self, given: Mapping[str, Any]) -> None:
        _store(matched("state", given, self._weights(Buffer), complete=False))

    def register_buffer(self, name: str, array: Any) -> None:
        """Make an attribute of an array that is moved, saved and exported with the module, but not trained."""
        if not isinstance(name, str) or not name or "." in name or hasattr(type(self), name):
            raise ArgumentError(
                f"{name!r} cannot name a buffer: it must be text without dots, and not the class's"
            )
        present = self._registered().get(name)
        if array is None or (present is not None and present._carrier() is not None):
            setattr(self, name, array)
            return
        buffer = Registered(array)
        if present is not None:
            require_lasting(buffer._own)
        vars(self).pop(name, None)
        super().__setattr__("_buffers", {**self._registered(), name: buffer})

    def state_dict(self) -> dict[str, Any]:
        """Return every parameter and buffer under each of its dotted names, as PyTorch does."""
        return {name: wrap(item.native) for name, item in self._members().items() if isinstance(item, Weight)}

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> None:
        """Copy in the arrays of any framework, keeping each weight's backend and dtype. All are loaded, or none.

        Without `strict`, names that only one side has are passed over.
        """
        weights = {name: item for name, item in self._members().items() if isinstance(item, Weight)}
        if not strict and isinstance(state_dict, Mapping):
            state_dict = {name: array for name, array in named_items(state_dict) if name in weights}
        pairs = matched("state_dict", state_dict, weights, complete=strict)
        _store([(weight, _copied_like(weight, array)) for weight, array in pairs])

    def init(self, key: Any) -> Self:
        """Start every built-in layer again from `key`, and return the module. Other arrays stay as they are."""
        weights = [weight for weight in self._weights(Weight).values() if weight._initializer is not None]
        drawn = [
            weight._initializer(asarray(own, backend=weight.backend, device=weight.device), weight.dtype)
            for weight, own in zip(weights, split(asarray(key), len(weights)), strict=True)
        ]
        _store(list(zip(weights, drawn, strict=True)))
        return self

    def to(self, backend: str, *, device: str | None = None) -> Self:
        """Move the parameters and buffers to a backend, in place, and return the module."""
        weights = self._weights(Weight).values()
        _store([(weight, asarray(weight, backend=backend, device=device, copy=True)) for weight in weights])
        return self

    def train(self, mode: bool = True) -> Self:
        """Set `training` on the module and all that it holds, and return it."""
        if not isinstance(mode, bool):
            raise ArgumentError(f"mode must be True or False, not {mode!r}")
        self.training = mode
        for child in self._children().values():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch off dropout, have norms use their running statistics, and return the module."""
        return self.train(False)

    def next_key(self) -> Any:
        """Return a new key from the `key=` of the call in progress. It is for a `forward` that draws."""
        for call in CALLS.get():
            if call.keys is not None:
                return call.keys.next()
        raise ArgumentError(
            f"{type(self).__name__} draws random numbers; call the model with key=, a new vn.random key "
            "for each step, or call model.eval() first"
        )

    def __getattr__(self, name: str) -> Any:
        if name in self._registered():
            return self._registered()[name]._read()
        if hasattr(type(self), name):
            # A property failed, and its own error says why.
            return super().__getattribute__(name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __delattr__(self, name: str) -> None:
        if name in self._registered():
            super().__setattr__("_buffers", {key: x for key, x in self._registered().items() if key != name})
        else:
            super().__delattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        present = self._registered().get(name, vars(self).get(name))
        takes_its_place = value is None or (isinstance(value, (Weight, Module)) and not _is_loose(value))
        if isinstance(present, Weight) and not (takes_its_place and present._carrier() is None):
            self._assign(name, present, fitted(name, value, present))
        elif name in ("params", "state") or not any([_is_loose(leaf) for leaf in leaves(value)]):
            if name in self._registered():
                delattr(self, name)
            super().__setattr__(name, value)
        else:
            raise ArgumentError(
                f"{type(self).__name__}.{name} would hold an array that is neither trained, moved nor saved; "
                f"assign vn.nn.Parameter(array), or use self.register_buffer({name!r}, array)"
            )

    def __repr__(self) -> str:
        parts = [f"{printable(name)}: {child!r}" for name, child in self._children().items()]
        if parts:
            return f"{type(self).__name__}(\n{textwrap.indent(chr(10).join(parts), '  ')}\n)"
        for name, parameter in inspect.signature(type(self)).parameters.items():
            value = vars(self).get(name, parameter.default)
            if isinstance(value, (int, float, str, tuple)) and value != parameter.default:
                parts.append(f"{name}={value!r}")
        return f"{type(self).__name__}({', '.join(parts)})"

    def _assign(self, name: str, weight: Weight, payload: Any) -> None:
        if not isinstance(weight, Registered):
            weight._payload = payload
        elif (buffer := weight._assigned(payload)) is not weight:
            super().__setattr__("_buffers", {**self._registered(), name: buffer})

    def _registered(self) -> dict[str, Registered]:
        """Return the user's buffers. They are held apart, so that `__getattr__` sees each read."""
        return vars(self).get("_buffers", {})  # type: ignore[no-any-return]

    def _held(self) -> list[tuple[str, Any]]:
        """Return the leaves of the attributes by name. A module that only `vn.jit` or the like holds is among them."""
        found = named_items({name: item for name, item in vars(self).items() if name != "_buffers"})
        for place, (name, item) in enumerate(found):
            while isinstance(item, FunctionType) and hasattr(item, "__wrapped__"):
                item = item.__wrapped__
                if item is not self and not any([item is other for _, other in found]):
                    found[place] = (name, item)
        return [*found, *self._registered().items()]

    def _children(self) -> dict[str, "Module"]:
        return {name: item for name, item in self._held() if isinstance(item, Module)}

    def _members(self, path: str = "", around: tuple["Module", ...] = ()) -> dict[str, Any]:
        """Return the modules and weights at any depth, under each of their dotted names."""
        if any([self is outer for outer in around]):
            raise ArgumentError(f"the module holds itself, as {path!r}; keep a weakref to a parent instead")
        found = {}
        for name, item in self._held():
            if isinstance(item, (Module, Weight)):
                found[join(path, name)] = item
            if isinstance(item, Module):
                found.update(item._members(join(path, name), (*around, self)))
        return found

    def _weights(self, kind: type[Weight]) -> dict[str, Any]:
        return distinct(self._members(), kind)

    def _snapshot(self, kind: type[Weight]) -> Container:
        return Container({name: wrap(weight.native) for name, weight in self._weights(kind).items()})


@portable
def _call(module: Module, /, *args: Any, **kwargs: Any) -> Any:
    params, state, key = (kwargs.pop(name, None) if name in module._options else None for name in _OPTIONS)
    if params is None and state is None and key is None:
        return module.forward(*args, **kwargs)
    pairs = [] if params is None else matched("params", params, module._weights(Parameter), complete=False)
    buffers = {} if state is None else module._weights(Buffer)
    compiled = any([_is_compiled(array) for _, array in pairs])
    pairs += [] if state is None else matched("state", state, buffers, complete=True)
    values = {id(weight): array for weight, array in pairs}
    call = Call(values, tuple([id(buffer) for buffer in buffers.values()]), key, compiled)
    with CALLS.holding((call, *CALLS.get())):
        output = settled(module.forward(*args, **kwargs))
    if state is None:
        return output
    # In the form that it came in, so that a loop can carry it.
    carried = [wrap(values[id(buffers[name])]) for name, _ in reversed(named_items(state))]
    return output, map_nest(lambda _: carried.pop(), state)


def _is_compiled(array: Any) -> bool:
    backend = owner_of(array).base
    # Dynamo checks for itself that what it read has not changed.
    return isinstance(backend, Framework) and not compiling() and not backend.is_concrete(untracked(array))


def _is_loose(leaf: Any) -> bool:
    """Whether it is an array that only `register_buffer` may make an attribute of."""
    if isinstance(leaf, (Weight, np.generic)):
        return isinstance(leaf, Registered)
    return backend_of(unwrap(leaf)) is not None


def _copied_like(weight: Weight, array: Any) -> Any:
    # A copy without gradients, since the source's optimiser writes to its arrays in place.
    values = np.array(to_numpy(array))
    return asarray(values, dtype=weight.dtype, backend=weight.backend, device=weight.device)


def _store(pairs: list[tuple[Weight, Any]]) -> None:
    for _, array in pairs:
        require_lasting(array)
    for weight, array in pairs:
        weight._own = unwrap(array)
