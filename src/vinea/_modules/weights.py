"""A module's arrays. Each reads as whatever the call in progress has put in its place."""

from collections.abc import Callable, Mapping
from typing import Any

from vinea._core import dtypes
from vinea._core.backend import SymbolicBackend
from vinea._core.registry import backend_of, creation_backend
from vinea._core.tracking import recording_tapes
from vinea._core.wrapper import View, unwrap
from vinea._modules.calls import CALLS, Call
from vinea._ops.array import Array
from vinea._ops.conversion import asarray
from vinea.errors import DTypeError, TracingError

#: Draws a weight's first values, given a key and a dtype.
Initializer = Callable[[Any, dtypes.DType], Any]


class Weight(Array):
    """A parameter or a buffer.

    Every read and write of an array goes through `_payload`, so no way of reaching a weight, in a
    list or a closure or through a slice, misses what a call has put in its place.
    """

    __slots__ = ("_initializer", "_own")

    def __init__(self, data: Any) -> None:
        if isinstance(data, Mapping):
            raise DTypeError(
                "a weight is one array, not a mapping; make one of each leaf, and hold them in a dict"
            )
        self._own = asarray(data).native
        self._view = None
        self._initializer: Initializer | None = None

    @property
    def _payload(self) -> Any:
        for call in CALLS.get():
            if id(self) in call.values:
                return call.values[id(self)]
        return self._unreplaced()

    @_payload.setter
    def _payload(self, payload: Any) -> None:
        if (call := self._carrier()) is not None:
            call.values[id(self)] = payload
            return
        require_lasting(payload)
        self._own = asarray(payload, backend=self.backend).native

    def _carrier(self) -> Call | None:
        """Return the call in progress that returns this weight's new values, if there is one."""
        for call in CALLS.get():
            if id(self) in call.carried:
                return call
        return None

    def _unreplaced(self) -> Any:
        return self._own

    def __deepcopy__(self, memo: Any) -> "Weight":
        copied = type(self)(super().__deepcopy__(memo))
        copied._initializer = self._initializer
        return copied

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), Array(self._own), self._initializer)


class Parameter(Weight):
    """A `vn.Array` that is trained. Assign it to an attribute of a `Module`, or to two to tie them.

    Assignment to it, as in `layer.bias[...] = 0`, changes the module.
    """

    __slots__ = ()
    __module__ = "vinea.nn"

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        if self.dtype not in dtypes.FLOATING:
            raise DTypeError(
                f"a parameter must be floating, not {self.dtype}; use register_buffer for this array"
            )


class Buffer(Weight):
    """An array of a module's that is not trained."""

    __slots__ = ()


class Registered(Buffer):
    """A user's buffer. As with any attribute, assigning to it leaves alone what was read from it before."""

    __slots__ = ()

    def _read(self) -> Any:
        """Return what the attribute gives. A call that carries it cannot put another object in the module."""
        call = self._carrier()
        if call is None:
            return self
        if id(self) not in call.handles:
            call.handles[id(self)] = Array(self.native, View(self, lambda whole: whole, lambda _, part: part))
        return call.handles[id(self)]

    def _assigned(self, payload: Any) -> "Registered":
        """Return the buffer that the module is to hold once its attribute has been given this array."""
        call = self._carrier()
        if call is not None and id(self) in call.handles:
            handle = call.handles.pop(id(self))
            handle._payload, handle._view = handle.native, None
        buffer = Registered(self._own) if call is None else self
        buffer._payload = payload
        return buffer


class Statistic(Buffer):
    """A buffer that training changes."""

    __slots__ = ()

    def _unreplaced(self) -> Any:
        if any([call.compiled for call in CALLS.get()]):
            raise TracingError(
                "the compiled function takes the module's params but not its running statistics, so it would "
                "keep today's for ever. Make them an argument too: output, state = model(x, params=params, state=state)"
            )
        return self._own


def require_lasting(value: Any) -> None:
    """Refuse to store in a module what is computed under a transformation, or for other weights than its own."""
    backend = backend_of(unwrap(value))
    assert backend is not None
    is_traced = isinstance(creation_backend(), SymbolicBackend) or not backend.is_concrete(unwrap(value))
    if is_traced or recording_tapes() or any([call.values for call in CALLS.get()]):
        raise TracingError(
            "a module cannot change its own arrays in a call with params=, or under grad, jit or export. "
            "Carry running statistics through the call, as in output, state = model(x, state=state), "
            "starting from model.state; or call model.eval() first."
        )


def _restored(kind: type[Weight], array: Array, initializer: Initializer | None) -> Weight:
    weight = kind(array)
    weight._initializer = initializer
    return weight
