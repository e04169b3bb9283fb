"""The queries: which dtypes and devices a function takes, before it is run."""

from collections.abc import Callable
from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.dtypes import DType
from vinea._core.limits import DEVICE_KINDS, as_version, kind_of
from vinea._core.nest import leaves
from vinea._core.registry import backend_of, creation_backend, get_backend
from vinea._core.wrapper import unwrap
from vinea._program.export import export
from vinea._program.lowered import lowered_of
from vinea._program.program import Program
from vinea._program.support.answers import ByDevice, ByRoute, Names, in_order
from vinea._program.support.examples import split_example
from vinea._program.support.programs import ProgramSubject
from vinea._program.support.steps import COMPOSITIONAL, PRIMARY
from vinea._program.support.subjects import FunctionSubject, Subject, Support, is_torch_module
from vinea._program.support.target import target_for, unmeasured
from vinea._program.support.watching import REHEARSAL
from vinea.errors import ArgumentError

#: Makes an answer from the support on each device that was asked about.
Form = Callable[[dict[str, Support]], Any]

_ROUTES = ("any", PRIMARY, COMPOSITIONAL)


def function_supported_dtypes(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return the names of the dtypes in which `fn` runs, on the CPU or on the example's device.

    For an op that is partial mixed on the backend, the answer is a dict with one such tuple for
    "primary" and one for "compositional". Every answer has `unmeasured`, which says what it takes from
    declarations that were never run.

    Args:
        fn: An op, a method, a function or callable object written with Vinea, or a program.
        backend: By default that of the example's arrays, or else the one that arrays are created on.
        version: A version of the framework, if not the one installed.
        recurse: Whether to follow the ops that `fn` really calls. If not, only its own declarations count.
        route: "any", "primary" (kernels) or "compositional" (the body), for a plain tuple.
        example: A tuple of arguments, or a dict of them by name. Its floating arrays take each dtype in
            turn, or if it has none, those with the dtype of the first. By default simple ones are tried.

    >>> vn.function_supported_dtypes(lambda x: vn.sort(x << 1))[:5]
    ('bool', 'int8', 'int16', 'int32', 'int64')
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(lambda found: in_order(_only(found).runs, DType))


def function_unsupported_dtypes(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return the names of the dtypes in which `fn` does not run. See `function_supported_dtypes` for the options.

    >>> vn.function_unsupported_dtypes(vn.sort)
    ('complex64', 'complex128')
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(lambda found: in_order(dtypes.ALL - _only(found).runs, DType))


def function_supported_devices(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return those of "cpu" and "gpu" on which `fn` runs in some dtype, whether or not this machine has them.

    See `function_supported_dtypes` for the options.

    >>> vn.function_supported_devices(vn.exp, backend="numpy")
    ('cpu',)
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(
        lambda found: Names([device for device, item in found.items() if item.runs]), every_device=True
    )


def function_unsupported_devices(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return the devices on which `fn` runs in no dtype. See `function_supported_dtypes` for the options.

    >>> vn.function_unsupported_devices(vn.exp, backend="numpy")
    ('gpu',)
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(
        lambda found: Names([device for device, item in found.items() if not item.runs]), every_device=True
    )


def function_supported_devices_and_dtypes(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return a dict from each device on which `fn` runs to the dtypes in which it does.

    See `function_supported_dtypes` for the options.

    >>> vn.function_supported_devices_and_dtypes(vn.view_as_real, backend="numpy")
    {'cpu': ('complex64', 'complex128')}
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(_supported_by_device, every_device=True)


def function_unsupported_devices_and_dtypes(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return a dict from "cpu" and "gpu" to the dtypes in which `fn` does not run there.

    See `function_supported_dtypes` for the options.

    >>> vn.function_unsupported_devices_and_dtypes(vn.exp, backend="numpy")["cpu"]
    ()
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(_unsupported_by_device, every_device=True)


def function_unsupported_gradients(
    fn: Any,
    *,
    backend: str | None = None,
    version: str | None = None,
    recurse: bool = True,
    route: str | None = None,
    example: Any = None,
) -> Any:
    """Return the dtypes in which the framework's own autodiff does not carry a gradient through `fn`.

    They include the dtypes that are not floating, and those in which it does not run. NumPy has no
    autodiff. See `function_supported_dtypes` for the options.

    >>> "float32" in vn.function_unsupported_gradients(vn.exp, backend="numpy")
    True
    """
    query = _Query(fn, backend, version, recurse, route, example)
    return query.answer(lambda found: in_order(dtypes.ALL - _only(found).gradients, DType))


def function_type(fn: Any, *, backend: str | None = None, version: str | None = None) -> str:
    """Say how a backend computes `fn`.

    "primary" is a primitive, "compositional" has only a body, "mixed" has a kernel in place of its body,
    and "partial mixed" has a kernel under a predicate. What is not an op is compositional.

    >>> vn.function_type(vn.exp), vn.function_type(vn.nn.linear)
    ('primary', 'partial mixed')
    """
    framework, version = place_of(fn, backend, None)[0], None if version is None else as_version(version)
    if isinstance(fn, Program) or lowered_of(fn) is not None:
        return COMPOSITIONAL
    return FunctionSubject(fn).function_type(framework, version)


def subject_of(fn: Any, example: Any = None) -> Subject:
    if isinstance(fn, Program):
        return ProgramSubject(fn._contents)
    if (lowered := lowered_of(fn)) is not None:
        return ProgramSubject(lowered.contents, lowered)
    if not is_torch_module(fn):
        return FunctionSubject(fn, example)
    if example is None:
        raise ArgumentError("a torch.nn.Module is asked about as its exported program; pass example=(...)")
    return ProgramSubject(export(fn, *split_example(example))._contents)


def place_of(fn: Any, backend: str | None, example: Any) -> tuple[Framework, str]:
    """Return the framework that a question is about, and the kind of device that its arrays are on."""
    lowered = lowered_of(fn)
    held = [unwrap(leaf) for leaf in leaves((example, getattr(fn, "__self__", None)))]
    owned = [(owner, x) for x in held if isinstance(owner := backend_of(x), Framework) and owner.priority > 0]
    if backend is not None or lowered is not None:
        framework = get_backend(lowered.backend if backend is None and lowered else backend)  # type: ignore[arg-type]
    elif owned:
        framework = owned[0][0]
    else:
        ambient = creation_backend()
        framework = get_backend(
            ambient.name if isinstance(ambient, Framework) or ambient is REHEARSAL else "numpy"
        )
    devices = [framework.device_of(x) for owner, x in owned if owner is framework]
    devices += [lowered.device] if lowered and lowered.device else []
    return framework, "gpu" if "gpu" in map(kind_of, devices) else "cpu"


class _Query:
    def __init__(
        self,
        fn: Any,
        backend: str | None,
        version: str | None,
        recurse: bool,
        route: str | None,
        example: Any,
    ) -> None:
        if route is not None and route not in _ROUTES:
            raise ArgumentError(
                f"route must be None or one of {', '.join(map(repr, _ROUTES))}, not {route!r}"
            )
        self._framework, self._device = place_of(fn, backend, example)
        self._version = None if version is None else as_version(version)
        self._subject = subject_of(fn, example)
        self._recurse, self._route = bool(recurse), route

    def answer(self, form: Form, *, every_device: bool = False) -> Any:
        devices = DEVICE_KINDS if every_device else (self._device,)
        targets = {device: target_for(self._framework, self._version, device) for device in devices}

        def by_route(route: str) -> Any:
            found = {
                device: self._subject.support(item, route, self._recurse) for device, item in targets.items()
            }
            return self._noted(form(found), devices)

        if (
            self._route is None
            and self._subject.function_type(self._framework, self._version) == "partial mixed"
        ):
            return self._noted(
                ByRoute({route: by_route(route) for route in (PRIMARY, COMPOSITIONAL)}), devices
            )
        return by_route(self._route or "any")

    def _noted(self, answer: Any, devices: tuple[str, ...]) -> Any:
        answer.unmeasured = unmeasured(self._framework, self._version, devices)
        for device, names in answer.items() if isinstance(answer, ByDevice) else ():
            self._noted(names, (device,))
        return answer


def _only(found: dict[str, Support]) -> Support:
    (support,) = found.values()
    return support


def _supported_by_device(found: dict[str, Support]) -> ByDevice:
    return ByDevice({device: in_order(item.runs, DType) for device, item in found.items() if item.runs})


def _unsupported_by_device(found: dict[str, Support]) -> ByDevice:
    return ByDevice({device: in_order(dtypes.ALL - item.runs, DType) for device, item in found.items()})
