"""The routes of an op on a backend: a kernel, a kernel by way of another dtype, or the op's body."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Backend, Framework, NumpyArray, SymbolicBackend
from vinea._core.dtypes import DType
from vinea._core.kernel import Kernel
from vinea._core.limits import judged_by
from vinea._core.op import Op, map_operand, map_results
from vinea._core.region import Region
from vinea._core.registry import register_array_type
from vinea._core.scope import ACTIVE_TRACES, Scope, compiling
from vinea._core.spec import Spec, UnknownSize
from vinea._core.tracking import Tracker
from vinea._core.wrapper import unwrap, wrap
from vinea._shapes import ShapeEnv, current_env, proved
from vinea.errors import ConstraintError, DTypeError, TracingError, UnsupportedError, VineaError

Route = Callable[..., Any]
Router = Callable[[Op, DType, Framework], Route]

_REMEMBERED_SIGNATURES = 256
WIDE = frozenset({dtypes.int64, dtypes.uint64, dtypes.float64, dtypes.complex128})
_BODIES_FORCED = ContextVar("vinea_bodies_forced", default=False)
_ROUTER: ContextVar[Router | None] = ContextVar("vinea_router", default=None)


@contextlib.contextmanager
def force_bodies() -> Iterator[None]:
    """Run composite ops by their bodies even where a kernel exists, so that tests reach both routes."""
    token = _BODIES_FORCED.set(True)
    try:
        yield
    finally:
        _BODIES_FORCED.reset(token)


def bodies_forced() -> bool:
    return not compiling() and _BODIES_FORCED.get()


def is_steered() -> bool:
    """Whether calls are being watched, or kept from their usual routes."""
    return _BODIES_FORCED.get() or _ROUTER.get() is not None


@contextlib.contextmanager
def routed_by(router: Router | None) -> Iterator[None]:
    """Let `router` make the route of each eager call, in order to watch or steer them. None ends that."""
    # As in a trace, calls then bypass the cache of routes: they neither read it nor fill it.
    ACTIVE_TRACES.append(token := _ROUTER.set(router))
    try:
        yield
    finally:
        ACTIVE_TRACES.remove(token)
        _ROUTER.reset(token)


def route(op: Op, dtype: DType, backend: Backend) -> Route:
    """Return the function that computes `op` for operands promoted to `dtype` and canonical attributes."""
    if isinstance(backend, (SymbolicBackend, Tracker)):
        return lambda *args: backend.apply(op, args)
    assert isinstance(backend, Framework)
    router = None if compiling() else _ROUTER.get()
    if router is not None:
        return router(op, dtype, backend)
    run = route_through(op, dtype, candidates(op, dtype, backend), backend)
    if compiling() or backend.bypasses is None or backend.kernels.overridden:
        return run
    bypass = backend.bypasses.of(op, dtype)
    return run if bypass is None else _bypassing(bypass, run)


def _bypassing(bypass: Route, usual: Route) -> Route:
    def run(*args: Any) -> Any:
        try:
            result = None if _BODIES_FORCED.get() else bypass(*args)
        except Exception:  # The usual route says what is wrong.
            result = None
        return usual(*args) if result is None else result

    return run


def route_through(op: Op, dtype: DType, kernels: Sequence[Kernel], backend: Framework) -> Route:
    """Return the route that takes the first of `kernels` that applies, or else the body."""
    anywhere = all([kernel.devices is None for kernel in kernels])
    run = (_direct_route if anywhere else _by_device)(op, dtype, kernels, backend)
    return run if backend.always_has_float64 or dtype not in WIDE else _switched(op, dtype, run, backend)


def _switched(op: Op, dtype: DType, run: Route, backend: Framework) -> Route:
    """Look at JAX's 64-bit switch on each call: routes and arrays both outlive its being turned off."""

    def narrowed(x: Any) -> Any:
        return backend.from_numpy(backend.to_numpy(x)) if backend.dtype_of(x) is dtype else x

    return lambda *args: run(*(args if backend.narrow(dtype) is dtype else op.map_operands(narrowed, args)))


def _by_device(op: Op, dtype: DType, kernels: Sequence[Kernel], backend: Framework) -> Route:
    """Look at the device on each call: the key that routes are cached by does not hold it."""
    by_device: dict[str, Route] = {}

    def run(*args: Any) -> Any:
        device = device_of_call(op, args, backend)
        if device not in by_device:
            fitting = [kernel for kernel in kernels if kernel.runs_on([device])]
            if op.is_primitive and not fitting:
                raise UnsupportedError(f"{backend.name} cannot compute {op.name} for {dtype} on {device}")
            by_device[device] = _direct_route(op, dtype, fitting, backend)
        return by_device[device](*args)

    return run


def device_of_call(op: Op, args: Sequence[Any], backend: Framework) -> str:
    operands = op.operand_values(args)
    if operands:
        return backend.device_of(operands[0])
    return (op.device_position is not None and args[op.device_position]) or "cpu"


def _direct_route(op: Op, dtype: DType, kernels: Sequence[Kernel], backend: Framework) -> Route:
    if not kernels:
        return lambda *args: run_body(op, args, backend)
    first = kernels[0]
    if op.is_primitive and first.validates and first.when is None and dtype in first.dtypes:
        return _explaining(op, first, backend)
    return _choosing(op, dtype, kernels, backend)


def candidates(op: Op, dtype: DType, backend: Framework) -> list[Kernel]:
    """Return the kernels that take `dtype`. A primitive must have one."""
    backend.narrow(dtype)
    kernels = backend.kernels.candidates(op, dtype)
    if op.is_primitive and not kernels:
        raise DTypeError(f"{backend.name} cannot compute {op.name} for {dtype}; convert with astype first")
    return kernels


def choose(op: Op, kernels: Sequence[Kernel], specs: Sequence[Any], *, values: bool = False) -> Kernel | None:
    """Return the first kernel whose predicate is sure to hold, or None for the body.

    A kernel with `when_values` counts only with `values`, by which the caller undertakes to see to that.
    """
    for kernel in kernels:
        if kernel.when_values is not None and not values:
            continue
        try:
            if kernel.when is None or proved(kernel.when(*specs)):
                return kernel
        except ConstraintError:
            continue
    if op.is_primitive:
        raise UnsupportedError(f"this backend has no kernel for {op.name} with these arguments")
    return None


def takes_values(op: Op, kernel: Kernel, args: Sequence[Any], backend: Backend) -> bool:
    """Whether the kernel's predicate on values, if it has one, is seen to hold."""
    if kernel.when_values is None:
        return True
    return all([backend.is_concrete(x) for x in op.operand_values(args)]) and kernel.when_values(*args)


def run_body(op: Op, args: Sequence[Any], backend: Backend) -> Any:
    """Run a composite's body on bare operands, and return bare results."""
    operands = op.operand_values(args)
    half = _half_dtype(op, args, backend) if op.widens_half else None
    if half is not None:
        args = with_dtype(op, args, dtypes.float32, backend)
    device = None if op.device_position is None else args[op.device_position]
    with Scope(backend, operands[0] if operands else None, device), backend.quiet():
        results = map_results(unwrap, op.call(op.function, op.map_operands(wrap, args)))
    return results if half is None else _round_back(results, half, backend)


def run_via(op: Op, args: Sequence[Any], dtype: DType, kernel: Kernel, backend: Backend, run: Route) -> Any:
    """Compute `op` with `run` in the kernel's stand-in for `dtype`, and cast the results back."""
    results = run(*with_dtype(op, args, kernel.via[dtype], backend))
    if not op.is_primitive:
        return _round_back(results, dtype, backend)
    wanted = infer(op, specs_of(op, args, backend))
    if isinstance(results, tuple):
        return tuple([cast(item, spec.dtype, backend) for item, spec in zip(results, wanted, strict=True)])
    return cast(results, wanted.dtype, backend)


def with_dtype(op: Op, args: Sequence[Any], dtype: DType, backend: Backend) -> tuple[Any, ...]:
    """Return the arguments with the promoted operands cast to `dtype`."""
    changed = list(args)
    for parameter in op.operands:
        if parameter.operand is not None and parameter.operand.accepts is None:
            value = args[parameter.position]
            changed[parameter.position] = map_operand(lambda x: cast(x, dtype, backend), parameter, value)
    if op.dtype_position is not None:
        changed[op.dtype_position] = dtype
    return tuple(changed)


def dtype_of_call(op: Op, args: Sequence[Any], backend: Backend) -> DType:
    """Return the dtype that kernels are chosen by, for arguments that dispatch has prepared."""
    if op.dtype_position is not None:
        return args[op.dtype_position]  # type: ignore[no-any-return]
    kept = None
    for parameter in op.operands:
        value = args[parameter.position]
        value = (value[0] if value else None) if isinstance(value, tuple) else value
        if value is not None and parameter.operand is not None:
            if parameter.operand.accepts is None:
                return backend.dtype_of(value)
            kept = kept or backend.dtype_of(value)
    return kept or dtypes.float32


def cast(x: Any, dtype: DType, backend: Backend) -> Any:
    if backend.dtype_of(x) is backend.narrow(dtype):
        return x
    return _cast_entry(x, dtype)


def register_cast(entry: Callable[[Any, DType], Any]) -> None:
    """Name the op that promotion converts with. It is declared with the other ops, a layer further on."""
    global _cast_entry
    _cast_entry = entry


_cast_entry: Callable[[Any, DType], Any]


def specs_of(op: Op, args: Sequence[Any], backend: Backend) -> tuple[Any, ...]:
    """Return the arguments with a `Spec` in place of each operand."""
    return op.map_operands(lambda x: Spec(_known_shape(x, backend), backend.dtype_of(x)), args)


def infer(op: Op, specs: Sequence[Any]) -> Any:
    """Return the specs of the results, or raise what a real call would: by the rule, or through the body."""
    return op.call(op.function, specs) if op.is_primitive else run_body(op, specs, ABSTRACT)


class DataDependent(Exception):
    """Inference met a size that depends on values."""


class DryRun(ShapeEnv):
    """Inside it, inference gives a size that depends on values a name, and goes on."""


class _AbstractBackend(SymbolicBackend):
    """Computes shapes and dtypes alone. Its arrays are specs."""

    name = "abstract"

    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        if op.data_dependent and not isinstance(current_env(), DryRun):
            raise DataDependent
        return infer(op, args)

    def region(self, function: Callable[..., Sequence[Any]], specs: Sequence[Spec]) -> Region:
        with Scope(self):
            return Region(function(*specs))

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Spec:
        return Spec(array.shape, array.dtype)

    def capture(self, x: Any, owner: Backend) -> Spec:
        return Spec(owner.shape_of(x), owner.dtype_of(x))

    def scalar(self, value: Any, dtype: DType, like: Any) -> Spec:
        return Spec((), dtype)


ABSTRACT = _AbstractBackend()
register_array_type(Spec, ABSTRACT)


def _explaining(op: Op, kernel: Kernel, backend: Framework) -> Route:
    """Call the kernel at once. Only if it fails, ask the shape rule for an error that says why."""
    function = kernel.function

    def run(*args: Any) -> Any:
        try:
            return function(*args)
        except Exception:
            raise_if_refused(op, args, backend)
            raise

    # For a caller that explains failures itself, and so saves a frame.
    run.unexplained = function  # type: ignore[attr-defined]
    return run


def raise_if_refused(op: Op, args: Sequence[Any], backend: Backend) -> None:
    """Raise the shape rule's error in place of a kernel's, if the rule has one."""
    try:
        infer(op, specs_of(op, args, backend))
    except UnsupportedError:
        pass
    except VineaError as error:
        raise error from None


def _choosing(op: Op, dtype: DType, kernels: Sequence[Kernel], backend: Framework) -> Route:
    """Check the arguments and choose a kernel, once for each set of shapes and attributes."""
    chosen: dict[Any, Kernel | None] = {}
    positions = [parameter.position for parameter in op.operands]
    signature_of = backend.signature_of

    def decide(args: Sequence[Any]) -> Kernel | None:
        try:
            specs = specs_of(op, args, backend)
        except UnsupportedError:
            # Some sizes are unknown. A kernel that checks for itself needs none, and a body may not.
            sure = [kernel for kernel in kernels if kernel.validates and kernel.when is None]
            if op.is_primitive and not sure:
                raise
            return sure[0] if sure else None
        # Dynamo is too slow to trace a whole body just to check it, and PyTorch's kernels check their own.
        if not op.data_dependent and (op.is_primitive or not compiling()):
            check_arguments(op, specs)
        return choose(op, kernels, specs, values=True)

    def remembered(args: Sequence[Any]) -> Kernel | None:
        # With the types, since an attribute of 1.0 or True is equal to one of 1.
        parts = [*args, *map(type, args)]
        try:
            for position in positions:
                x = args[position]
                if x is not None:
                    parts[position] = tuple(map(signature_of, x)) if type(x) is tuple else signature_of(x)
            key = tuple(parts)
            return chosen[key]
        except KeyError:
            pass
        except (TypeError, ValueError, RuntimeError):  # A list among the attributes, or no plain shape.
            return decide(args)
        if len(chosen) >= _REMEMBERED_SIGNATURES:
            chosen.clear()
        kernel = chosen[key] = decide(args)
        return kernel

    def run(*args: Any) -> Any:
        if compiling():
            kernel = decide(args)
        else:
            kernel = None if not op.is_primitive and _BODIES_FORCED.get() else remembered(args)
        if kernel is None or (kernel.when_values is not None and not takes_values(op, kernel, args, backend)):
            return run_body(op, args, backend)
        if dtype in kernel.dtypes:
            results = kernel.function(*args)
        else:
            results = run_via(op, args, dtype, kernel, backend, kernel.function)
        return results if op.result_class is None else op.result_class(*results)

    return run


def check_arguments(op: Op, specs: Sequence[Any]) -> None:
    """Raise what the shape rule or the body would, as far as that shows without values."""
    if op.is_primitive:
        infer(op, specs)
        return
    try:
        # The limits that a body meets do not bind a kernel.
        with judged_by(lambda *_call: None):
            infer(op, specs)
    except (DataDependent, TracingError):
        pass
    except (TypeError, AttributeError) as error:
        # A user's body may reach for the framework's own array, which a spec is not.
        if op.user_key is None or isinstance(error, VineaError):
            raise


def _known_shape(x: Any, backend: Backend) -> tuple[Any, ...]:
    shape = backend.shape_of(x)
    for size in shape:
        if isinstance(size, UnknownSize):
            size.refuse()
    return shape


def _half_dtype(op: Op, args: Sequence[Any], backend: Backend) -> DType | None:
    dtype = dtype_of_call(op, args, backend)
    return dtype if dtype in dtypes.HALF else None


def _round_back(results: Any, half: DType, backend: Backend) -> Any:
    return map_results(
        lambda x: cast(x, half, backend) if backend.dtype_of(x) is dtypes.float32 else x, results
    )
