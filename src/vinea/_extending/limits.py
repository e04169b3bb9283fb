"""`vn.unsupported`: declares where a function does not work."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from vinea._core.backend import Framework
from vinea._core.dispatch import common_backend
from vinea._core.dtypes import DType
from vinea._core.entry import unconverted
from vinea._core.limits import Limit, as_device_kinds, as_dtypes, as_versions, current_judge, items_of
from vinea._core.nest import leaves
from vinea._core.registry import backend_of, check_backend_name, creation_backend
from vinea._core.wrapper import unwrap
from vinea.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])


def unsupported(
    *,
    dtypes: Any = None,
    devices: Any = None,
    backend: Any = None,
    versions: str | None = None,
    gradients: bool = False,
) -> Callable[[Function], Function]:
    """Declare a limit that does not follow from the ops that a function calls.

    The limit holds wherever all the given options match; stack the decorator for several limits. The
    queries report it, callers inherit it, and a call that breaks it raises UnsupportedError.

    Args:
        dtypes: A dtype, a group such as "integral", or several. It matches if any array argument has one.
        devices: "cpu", "gpu" or both.
        backend: A backend's name, or several.
        versions: A PEP 440 specifier for that backend's framework, such as "<2.4".
        gradients: The function runs there, but the framework's autodiff does not pass through it.

    >>> @vn.unsupported(dtypes="bfloat16")
    ... def raw_bytes(x):
    ...     return vn.asarray(bytes(memoryview(vn.to_numpy(x))))
    >>> vn.function_unsupported_dtypes(raw_bytes)
    ('bfloat16',)
    """
    backends = None if backend is None else frozenset(map(check_backend_name, items_of(backend)))
    if versions is not None and (backends is None or len(backends) != 1):
        raise ArgumentError("versions are those of one framework; name it with backend=")
    if dtypes is None and devices is None and backends is None and not gradients:
        raise ArgumentError("say what is unsupported: give dtypes, devices, backend or gradients=True")
    options = (
        None if dtypes is None else as_dtypes(dtypes),
        None if devices is None else as_device_kinds(devices),
        backends,
        None if versions is None else as_versions(versions),
    )

    def decorate(function: Function) -> Function:
        if not callable(function) or inspect.isclass(function):
            raise ArgumentError(
                f"vn.unsupported decorates a function or a method, such as __call__, not {function!r}"
            )
        limit = Limit(name_of(function), *options, bool(gradients))

        @functools.wraps(function, updated=("__dict__",) if inspect.isfunction(function) else ())
        def limited(*args: Any, **kwargs: Any) -> Any:
            _enforce(limit, leaves((args, kwargs)))
            return function(*args, **kwargs)

        # With the function, since other decorators copy a function's attributes to their own wrappers.
        marked: Any = limited
        marked._vinea_limit = (limit, limited)
        # Dynamo keeps its graphs with the code object.
        marked.__code__ = marked.__code__.replace()
        return cast(Function, unconverted(limited))

    return decorate


def own_limits(function: Any) -> list[Limit]:
    """Return the limits declared on `function` itself, under any decorators. An op's body is not the op."""
    found: dict[Limit, None] = {}

    def note(layer: Any) -> bool:
        if isinstance(mark := getattr(layer, "_vinea_limit", None), tuple):
            found[mark[0]] = None
        return getattr(getattr(layer, "op", None), "entry", None) is layer

    note(inspect.unwrap(function, stop=note))
    return list(found)


def without_limits(function: Any) -> Any:
    """Return what the outermost `vn.unsupported` decorators were put on."""
    while hasattr(function, "_vinea_limit") and function._vinea_limit[1] is function:
        function = function.__wrapped__
    return function


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _enforce(limit: Limit, arguments: list[Any]) -> None:
    paired = [(backend_of(unwrap(value)), unwrap(value)) for value in arguments]
    owned = [(owner, x) for owner, x in paired if owner is not None]
    named = [value for value in arguments if isinstance(value, DType)]
    used = frozenset([owner.dtype_of(x) for owner, x in owned] + named)
    backend = common_backend([x for _, x in owned]) or creation_backend()
    placed = [] if limit.devices is None else [x for owner, x in owned if owner is backend]
    devices = [backend.device_of(x) for x in placed] or ["cpu"]
    if (judge := current_judge()) is not None:
        judge(limit, used, backend, devices)
    elif isinstance(backend, Framework):
        limit.require(used, backend, devices)
