"""What a call of a module puts in place while it runs: arrays for its weights, and a supply of keys."""

from typing import Any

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
    """

    def __init__(
        self, values: dict[int, Any], carried: tuple[int, ...] = (), key: Any = None, compiled: bool = False
    ) -> None:
        self.values = values
        self.carried = carried
        self.compiled = compiled
        self.keys = None if key is None else KeySupply(key)


#: The calls in progress, the innermost first.
CALLS: Local[tuple[Call, ...]] = Local("vinea_module_calls", ())


@portable
def _keys_from(key: Any, start: int) -> Any:
    return threefry(key, arange(start, start + _BATCH, dtype=int32))


def _place() -> tuple[Any, int]:
    return current_builder() if creation_backend() is TRACER else None, CONTROL_DEPTH.get()
