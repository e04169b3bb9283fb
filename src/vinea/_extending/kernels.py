"""`vn.kernel`: gives an op a kernel on one backend."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from vinea._core.backend import Framework
from vinea._core.dtypes import FLOATING
from vinea._core.kernel import Kernel
from vinea._core.limits import as_device_kinds, as_dtypes, as_versions
from vinea._core.nest import leaves
from vinea._core.op import OPS, Op, map_results, op_of
from vinea._core.registry import check_backend_name, when_loaded
from vinea._extending.limits import name_of
from vinea._ops.gradients import refuse_gradient
from vinea.errors import ArgumentError

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    op: Callable[..., Any] | str,
    /,
    backend: str,
    *,
    dtypes: Any = None,
    devices: Any = None,
    versions: str | None = None,
    when: Callable[..., Any] | None = None,
    differentiable: bool = True,
    compilable: bool = True,
) -> Callable[[Function], Function]:
    """Register a function on one framework's arrays that computes `op`, within the limits given.

    It receives all the op's arguments, and must return what the body would. Outside its limits an earlier
    kernel runs, or the body. The framework is not imported until something uses it.

    Args:
        op: A function from `vn.op`, one of Vinea's ops, or the name of one of those.
        backend: The backend's name.
        dtypes: A dtype, a group such as "real floating", or several.
        devices: "cpu", "gpu" or both.
        versions: A PEP 440 specifier for the framework, such as ">=2.5".
        when: A predicate on the op's arguments, with a `vn.Spec` for each array. It makes the op partial mixed.
        differentiable: Whether the framework's own autodiff passes through the kernel. If not, a
            gradient that reaches it is an error.
        compilable: Whether a lowered program may hand it to the framework's compiler.

    >>> @vn.op
    ... def log_sum(x, y):
    ...     return vn.log(vn.exp(x) + vn.exp(y))
    >>> _ = vn.kernel(log_sum, "numpy", dtypes=["float32", "float64"])(np.logaddexp)
    >>> vn.function_type(log_sum)
    'mixed'
    """
    target = _op_meant(op)
    check_backend_name(backend)
    allowed = target.dtypes if dtypes is None else as_dtypes(dtypes) & target.dtypes
    if not allowed:
        raise ArgumentError(f"{target.name} takes none of the dtypes {dtypes!r}")
    limits: dict[str, Any] = {
        "when": None if when is None else _by_position(when, target, "the predicate"),
        "versions": None if versions is None else as_versions(versions),
        "devices": None if devices is None else as_device_kinds(devices),
        "compilable": compilable,
        "differentiable": differentiable,
    }

    def decorate(function: Function) -> Function:
        run = _by_position(function, target, "the kernel")
        run = _giving_arrays(run) if backend == "numpy" else run

        def register(framework: Framework) -> None:
            guarded = run if differentiable else _refusing_gradients(run, target, framework)
            added = Kernel(guarded, allowed, {}, validates=False, origin=function, **limits)
            kept = [old for old in framework.kernels.declared(target) if not _redefines(function, old.origin)]
            framework.kernels.replace(target, [added, *kept])

        when_loaded(backend, register)
        return function

    return decorate


def _op_meant(given: Any) -> Op:
    found = OPS.get(given) if isinstance(given, str) else getattr(given, "op", None)
    if not isinstance(found, Op):
        raise ArgumentError(f"{given!r} is not an op; decorate a function of your own with @vn.op first")
    return found


def _by_position(function: Any, op: Op, what: str) -> Callable[..., Any]:
    """Return `function` in the form that routes call: with every argument by position."""
    if not callable(function):
        raise ArgumentError(f"{what} of {op.name} must be a function, not {function!r}")
    names = [parameter.name for parameter in op.parameters]
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # A built-in may not tell.
        return function  # type: ignore[no-any-return]
    if _binds(lambda: signature.bind(*names)):
        return function  # type: ignore[no-any-return]
    if _binds(lambda: op.call(signature.bind, names)):
        return lambda *args: op.call(function, args)
    raise ArgumentError(
        f"{what} {name_of(function)} must take the arguments of {op.name}: {', '.join(names) or 'none'}"
    )


def _binds(attempt: Callable[[], Any]) -> bool:
    try:
        attempt()
    except TypeError:
        return False
    return True


def _giving_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's functions return a scalar where the other frameworks' return an array with no axes."""
    return lambda *args: map_results(np.asarray, function(*args))


def _refusing_gradients(function: Callable[..., Any], op: Op, framework: Framework) -> Callable[..., Any]:
    """Have a gradient that reaches the kernel raise, where the framework might take it for zero."""
    if not framework.has_gradients:
        return function
    refuse = framework.kernels.of(op_of(refuse_gradient))[0].function
    reason = f"the {framework.name} kernel of {op.name} was registered with differentiable=False"

    def is_floating(x: Any) -> bool:
        return framework.owns(x) and framework.dtype_of(x) in FLOATING

    def run(*args: Any) -> Any:
        sources = [x for x in leaves(args) if is_floating(x)]
        return map_results(
            lambda x: refuse(x, sources, reason) if sources and is_floating(x) else x, function(*args)
        )

    return run


def _redefines(new: Any, old: Any) -> bool:
    """Whether `new` is `old` defined again, as when a notebook's cell is edited and run."""
    if not (inspect.isfunction(new) and inspect.isfunction(old)) or new.__name__ in ("<lambda>", "_"):
        return False
    same_name = (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__)
    # The functions that one factory makes have one name and one code object.
    return same_name and new.__code__ is not old.__code__
