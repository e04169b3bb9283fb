"""`vn.jit`: compiles a function once for each signature that it is called with."""

import functools
import itertools
import threading
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

from vinea._core import routes
from vinea._core.backend import Framework, SymbolicBackend
from vinea._core.dispatch import common_backend
from vinea._core.entry import unconverted
from vinea._core.scope import compiling, current_scope
from vinea._core.tracking import recording_tapes
from vinea._ops.portable import portable
from vinea._program.jit.compiled import Compiled, can_compile
from vinea._program.jit.nests import Call
from vinea._program.jit.surroundings import Snapshots, Surroundings
from vinea.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])

#: How many traces a function keeps.
KEPT_TRACES = 32
# Of them, those for one signature: enough for a model that goes between training and evaluation.
_KEPT_VARIANTS = 2
_RETRACES_BEFORE_WARNING = 8


def jit(function: Function) -> Function:
    """Trace a function written with Vinea, optimise it, and compile it on the backend of its arguments.

    It is traced again for other shapes, dtypes or Python values, and when a variable or an attribute
    that it reads has changed. Its side effects happen only while it is traced.

    >>> @vn.jit
    ... def normalize(x, axis):
    ...     return x / vn.sum(x, axis=axis, keepdims=True)
    >>> normalize(np.array([1.0, 3.0]), 0)
    array([0.25, 0.75])
    """
    if not callable(function) or isinstance(function, type):
        raise ArgumentError(f"jit takes a function, not {function!r}")
    plain = portable(function)
    if compiling():
        return plain
    cache = _Cache(function)

    @functools.wraps(function, updated=())
    def jitted(*args: Any, **kwargs: Any) -> Any:
        if not compiling() and not _is_watched():
            call = Call(args, kwargs)
            compiled = cache.find(call)
            if compiled is not None:
                return compiled(call)
        return plain(*args, **kwargs)

    # Dynamo keeps its graphs with the code object.
    own: Any = jitted
    own.__code__ = own.__code__.replace(co_name=jitted.__name__)
    return cast(Function, unconverted(jitted))


def _is_watched() -> bool:
    """Whether a trace, a gradient or a query is in progress, which must see each op."""
    scope = current_scope()
    is_traced = scope is not None and isinstance(scope.backend, SymbolicBackend)
    return is_traced or routes.is_steered() or bool(recording_tapes())


class _Cache:
    """The traces of one function. Only adding one takes the lock."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._traces: dict[Any, tuple[Compiled, ...]] = {}
        self._lock = threading.RLock()
        self._clock = itertools.count()
        self._snapshots = Snapshots()
        self._retraces = 0

    def find(self, call: Call) -> Compiled | None:
        """Return the trace for this call, or None if the function must run as it is written."""
        if call.key is None:
            return None
        try:
            compiled = self._current(call)
        except TypeError:  # A framework's symbolic size has no hash.
            return None
        if compiled is None:
            with self._lock:
                compiled = self._current(call) or self._add(call)
        if compiled is None or not compiled.suits(call):
            return None
        compiled.last_used = next(self._clock)
        return compiled

    def _current(self, call: Call) -> Compiled | None:
        for compiled in self._traces.get(call.key, ()):
            if compiled.surroundings.changed() is None:
                return compiled
        return None

    def _add(self, call: Call) -> Compiled | None:
        backend = common_backend(call.arrays)
        if not isinstance(backend, Framework) or not can_compile(call, backend):
            return None
        surroundings = Surroundings(self._function, call.roots(), self._snapshots)
        if surroundings.is_tracked():
            return None
        earlier = self._traces.get(call.key, ())
        if earlier:
            self._note_retrace(earlier[0].surroundings.changed())
        compiled = Compiled(self._function, call, backend, surroundings)
        compiled.last_used = next(self._clock)
        self._traces[call.key] = (compiled, *earlier[: _KEPT_VARIANTS - 1])
        while sum(map(len, self._traces.values())) > KEPT_TRACES:
            del self._traces[min(self._traces, key=self._last_use)]
        return compiled

    def _last_use(self, key: Any) -> int:
        return max(compiled.last_used for compiled in self._traces[key])

    def _note_retrace(self, cause: str | None) -> None:
        self._retraces += 1
        if self._retraces == _RETRACES_BEFORE_WARNING:
            warnings.warn(
                f"vn.jit has compiled this function again {self._retraces} times, now because {cause!r} "
                "changed. Pass what changes as an argument, in arrays.",
                RuntimeWarning,
                stacklevel=5,
            )
