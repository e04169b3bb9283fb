"""`Worker`: a backend in another process, and perhaps another Python environment."""

import atexit
import math
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from vinea import errors
from vinea._core.nest import leaves
from vinea._core.spec import show_type
from vinea._ops.conversion import to_numpy
from vinea._program.program import Program
from vinea._program.support import answers
from vinea._program.templates import is_array
from vinea.errors import ArgumentError, BackendError, VineaError
from vinea.testing._code import Code, code_of
from vinea.testing._environments import NEEDED, Environment
from vinea.testing._process import INSIDE_WORKER, Ended, Process
from vinea.testing._session import QUERIES
from vinea.testing._wire import pack, unpack

DEFAULT_SECONDS = 120.0
_STARTING_SECONDS = 600.0
_SHARED: dict[tuple[str, float], "Worker"] = {}


class WorkerError(VineaError, RuntimeError):
    """A worker crashed or hung, or the function that it ran raised an error that is not Vinea's.

    Attributes:
        kind: "crash", "hang" or "error". After the first two, the next call starts the worker again.
    """

    __module__ = "vinea.testing"

    def __init__(self, message: str, *, kind: str = "error") -> None:
        super().__init__(message)
        self.kind = kind


class Worker:
    """A backend in a process of its own. It starts when it is first used, and never outlives this one.

    Args:
        environment: Requirements, of which the first names the backend, as in "jax==0.4.38 numpy==1.26.4";
            or the path of an interpreter or of its environment.
        backend: The backend's name, for an interpreter that has several frameworks.
        timeout: The seconds after which a call counts as hanging.
        env: Environment variables for the worker, such as JAX_ENABLE_X64.
    """

    __module__ = "vinea.testing"

    def __init__(
        self,
        environment: str | os.PathLike[str],
        backend: str | None = None,
        *,
        timeout: float = DEFAULT_SECONDS,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(environment, (str, os.PathLike)):
            raise ArgumentError(f"a worker is named by requirements or by a path, not by {environment!r}")
        if not isinstance(timeout, (int, float)) or not 0 < timeout < math.inf:
            raise ArgumentError(f"timeout must be a positive number of seconds, not {timeout!r}")
        name = environment if isinstance(environment, str) else os.path.abspath(environment)
        self._environment = Environment(name, backend)
        self._options = {"backend": backend, "timeout": timeout, "env": dict(env or {})}
        self._timeout, self._variables = timeout, dict(env or {})
        self._process: Process | None = None
        self._known: dict[str, Any] = {}
        self._lock = threading.RLock()
        self._folders: list[tempfile.TemporaryDirectory[str]] = []

    @property
    def backend(self) -> str:
        """The backend's name."""
        return self._environment.backend or str(self._facts["backend"])

    @property
    def version(self) -> str:
        """The version of the worker's framework."""
        return str(self._facts["version"])

    def call(self, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a function or a program on the worker's backend. Arrays come back as NumPy's."""
        try:
            return self._request("call", self._prepare(fn), to_numpy(args), to_numpy(kwargs))
        except WorkerError as error:
            given = [show_type(x.shape, x.dtype) if is_array(x) else repr(x) for x in leaves((args, kwargs))]
            call = f"{getattr(fn, '__name__', 'the function')}({', '.join(given)})"
            raise WorkerError(f"in {call}, {error}", kind=error.kind) from None

    def query(self, query: Callable[..., Any], fn: Any, /, **options: Any) -> Any:
        """Answer a support query, such as `vn.function_supported_dtypes`, for the worker's own version."""
        if QUERIES.get(getattr(query, "__name__", "")) is not query:
            raise ArgumentError(f"query must be one of vn.{', vn.'.join(QUERIES)}")
        return _answer(self._request("query", query.__name__, self._prepare(fn), to_numpy(options)))

    def close(self) -> None:
        """End the process. Using the worker again starts another."""
        if self._process is not None:
            self._process.close()
        self._process = None

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        changed = {key: value for key, value in self._options.items() if value and value != DEFAULT_SECONDS}
        return f"Worker({self._environment.name!r}{''.join(f', {key}={value!r}' for key, value in changed.items())})"

    @property
    def _facts(self) -> dict[str, Any]:
        with self._lock:
            if not self._known:
                self._started()
        return self._known

    def _prepare(self, fn: Any) -> Code:
        if isinstance(fn, Code):
            return fn
        if not isinstance(fn, Program):
            return code_of(fn)
        self._folders.append(tempfile.TemporaryDirectory(prefix="vinea-"))
        fn.save(path := os.path.join(self._folders[-1].name, "program.vinea"))
        return Code(("import vinea as vn",), f"vn.load({path!r})", {})

    def _request(self, action: str, *arguments: Any) -> Any:
        """Call a method of the worker's `Session`."""
        request = pack([action, *arguments])
        with self._lock:
            try:
                reply = unpack(self._started().exchange(request, self._timeout))
            except Ended as ended:
                raise WorkerError(f"the worker {self._environment.name!r} {ended}", kind=ended.kind) from None
        if "error" not in reply:
            return reply["value"]
        error = reply["error"]
        if error["kind"] in errors.__all__:
            raise getattr(errors, error["kind"])(error["message"])
        raise WorkerError(f"the worker {self._environment.name!r} raised {error['type']}: {error['message']}")

    def _started(self) -> Process:
        if self._process is not None and self._process.is_running:
            return self._process
        if INSIDE_WORKER in os.environ:
            raise ArgumentError(
                "a worker cannot start another. It imports the module that defines the function, "
                'so put the call of check in a function, or under `if __name__ == "__main__":`'
            )
        self.close()
        python, name = self._environment.python(), self._environment.name
        try:
            process = Process(python, self._environment.backend, self._variables)
            weakref.finalize(self, process.close)
            self._known = unpack(process.exchange(None, _STARTING_SECONDS))["value"]
        except (Ended, OSError) as problem:
            raise BackendError(
                f"the worker {name!r} did not start: {'it ' * isinstance(problem, Ended)}{problem}\n"
                f"A worker needs Python 3.11 or later, its framework, and {', '.join(NEEDED)}."
            ) from None
        self._process = process
        return process


def shared_worker(name: str, timeout: float = DEFAULT_SECONDS) -> Worker:
    """Return the one worker of this name, so that many checks start it once."""
    if (name, timeout) not in _SHARED:
        _SHARED[name, timeout] = Worker(name, timeout=timeout)
    return _SHARED[name, timeout]


@atexit.register
def close_shared() -> None:
    while _SHARED:
        _SHARED.popitem()[1].close()


def _answer(data: Any) -> Any:
    if isinstance(data, str):
        return data
    kind, items, unmeasured = data
    parts = {key: _answer(item) for key, item in items.items()} if isinstance(items, dict) else items
    answer = getattr(answers, kind)(parts)
    answer.unmeasured = unmeasured
    return answer
