"""What a call of a module puts in place while it runs: arrays for its weights, and a supply of keys."""

from collections.abc import Callable
from typing import Any, NoReturn

from vinea._core.backend import SymbolicBackend
from vinea._core.dtypes import int32
from vinea._core.local import CONTROL_DEPTH, Local
from vinea._core.registry import creation_backend
from vinea._graph.tracer import TRACER, current_builder
from vinea._ops.creation import arange
from vinea._ops.portable import portable
from vinea._ops.random.keys import require_key, threefry
from vinea.errors import TracingError

# The generator's cost for a few keys is that of its steps, so it makes this many at a time.
_BATCH = 16


class KeySupply:
    """Hands out the rows of `split(key, n)` in turn."""

    def __init__(self, key: Any) -> None:
        require_key(key)
        self._key = key
        self._used = 0
        self._place = _place()

    def next(self) -> Any:
        if _place() != self._place:
            raise TracingError(
                "a module draws from the key of a call that began outside this branch, loop or jitted function, "
                "so every pass would draw the same. Split a key outside, and pass each part in as key=."
            )
        if self._used % _BATCH == 0:
            self._batch = _keys_from(self._key, self._used)
        self._used += 1
        return self._batch[(self._used - 1) % _BATCH]


class Call:
    """One call that was given `params`, `state` or `key`.

    Attributes:
        values: The bare arrays that stand in for weights, by the weights' ids.
        carried: The ids of the buffers whose new values the call returns.
        compiled: Whether a framework's compiler is tracing the call, and will not notice a changed module.
        handles: What reading a carried buffer's attribute has given since it was last assigned, by the buffer's id.
    """

    def __init__(
        self, values: dict[int, Any], carried: tuple[int, ...] = (), key: Any = None, compiled: bool = False
    ) -> None:
        self.values = values
        self.carried = carried
        self.compiled = compiled
        self.keys = None if key is None else KeySupply(key)
        self.handles: dict[int, Any] = {}

    def frozen(self) -> "Call":
        """Return its arrays as they are now. It carries nothing, since no caller would get the new values."""
        call = Call(type(self.values)(self.values), compiled=self.compiled)
        call.keys = self.keys
        return call


#: The calls in progress, the innermost first.
CALLS: Local[tuple[Call, ...]] = Local("vinea_module_calls", ())


def with_present_weights(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that, whenever it runs, reads the arrays that now stand in for weights."""
    calls = tuple([call.frozen() for call in CALLS.get()])

    def resumed(*args: Any) -> Any:
        with CALLS.holding(calls):
            return function(*args)

    return resumed


class _Withheld(dict[int, Any]):
    def __getitem__(self, _identity: int) -> NoReturn:
        raise TracingError(
            "the body of an op reads a module's weight. A graph runs that body later, and would use the "
            "module's own values; pass the weight to the op as an argument"
        )


def without_stand_ins(body: Callable[[], Any]) -> Any:
    """Run an op's body. In a trace, refuse it if it reads a weight that something stands in for."""
    if not CALLS.get() or not isinstance(creation_backend(), SymbolicBackend):
        return body()
    with CALLS.holding(tuple([Call(_Withheld(call.values)) for call in CALLS.get()])):
        return body()


@portable
def _keys_from(key: Any, start: int) -> Any:
    return threefry(key, arange(start, start + _BATCH, dtype=int32))


def _place() -> tuple[Any, int]:
    return current_builder() if creation_backend() is TRACER else None, CONTROL_DEPTH.get()
