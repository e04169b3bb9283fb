"""Follows a function's calls through the routes of a target.

In a rehearsal the arrays have no values, and nothing is computed. A function that needs values is run
for real instead. Either way, routes are chosen by the code that dispatch chooses them with.
"""

import contextlib
import enum
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from vinea._core import dtypes, routes
from vinea._core.backend import Backend, Framework, NumpyArray, SymbolicBackend
from vinea._core.dtypes import DType, DTypes
from vinea._core.kernel import Kernel
from vinea._core.limits import Limit, judged_by
from vinea._core.op import Op, map_results
from vinea._core.region import Region
from vinea._core.registry import register_array_type
from vinea._core.scope import ACTIVE_TRACES, Scope
from vinea._core.spec import Spec
from vinea._graph.tracer import call_key
from vinea._program.support.steps import COMPOSITIONAL, Step, step_of
from vinea._program.support.target import Target
from vinea._shapes import ShapeEnv, current_env
from vinea.errors import ArgumentError, TracingError

_MOST_CALLS = 50_000
_MOST_REMEMBERED = 20_000
_INFERRED: dict[Any, Any] = {}


class Flow(enum.IntEnum):
    """What the framework's autodiff would carry from the arguments to an array."""

    NOTHING = 0
    GRADIENT = 1
    #: It depends on them through a kernel that autodiff does not pass.
    BROKEN = 2


def flow_through(op: Op, kernel: Kernel, flows: Sequence[Flow], dtype: DType) -> Flow:
    """Return the flow of a result of `dtype`, given those of the operands."""
    flow = max(flows, default=Flow.NOTHING)
    if not flow or dtype not in dtypes.FLOATING or op.name == "stop_gradient":
        return Flow.NOTHING
    return flow if kernel.differentiable else Flow.BROKEN


class NotTaken(ArgumentError):
    """The call does not take the route that was asked about."""


class Endless(ArgumentError):
    """The function goes on calling ops."""


class StandIn(Spec):
    """An array in a rehearsal."""

    __slots__ = ("flow",)

    def __init__(self, shape: Sequence[Any], dtype: DType, flow: Flow = Flow.NOTHING) -> None:
        super().__init__(shape, dtype)
        self.flow = flow


class Watch:
    """One watched call of a function.

    Args:
        subject: The op that `route` steers, where the function itself calls it.
        lifts_limits: Let calls pass that `vn.unsupported` rules out.
        explains: Keep the `steps`, and let the function run for as long as it likes.
    """

    def __init__(
        self,
        target: Target,
        subject: Op | None = None,
        route: str | None = None,
        *,
        lifts_limits: bool = False,
        explains: bool = False,
    ) -> None:
        self.target = target
        self.steps: list[Step] = []
        #: Whether a function on the way is declared to lose gradients.
        self.loses_gradients = False
        self._subject, self._route = subject, route
        self._lifts_limits, self._explains = lifts_limits, explains
        self._depth = self._calls = 0
        # Real arrays have no room for a flow. Each is kept, so that its id stays its own.
        self._flows: dict[int, tuple[Any, Flow]] = {}

    @contextlib.contextmanager
    def rehearsing(self) -> Iterator[None]:
        ACTIVE_TRACES.append(token := _WATCH.set(self))
        try:
            with ShapeEnv(), Scope(REHEARSAL), judged_by(self._judge):
                yield
        finally:
            ACTIVE_TRACES.remove(token)
            _WATCH.reset(token)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        def router(op: Op, dtype: DType, backend: Framework) -> routes.Route:
            return lambda *args: self.call(op, dtype, args, backend)

        with routes.routed_by(router), judged_by(self._judge):
            yield

    def flow_of(self, x: Any) -> Flow:
        return x.flow if isinstance(x, StandIn) else self._flows.get(id(x), (x, Flow.NOTHING))[1]

    def with_flow(self, x: Any, flow: Flow) -> Any:
        """Return a real array, having noted its flow."""
        if not self._explains:
            self._flows[id(x)] = (x, flow)
        return x

    def rehearse(self, op: Op, args: tuple[Any, ...]) -> Any:
        dtype = routes.dtype_of_call(op, args, REHEARSAL)
        self._count()
        if op.is_primitive or op.user_key is not None or self._explains or self._steers(op):
            return self.call(op, dtype, args, REHEARSAL)
        key = (_key_of(op, args), *[x.flow for x in op.operand_values(args)])
        if key in self.target.memo:
            return self.target.memo[key]
        results = self.call(op, dtype, args, REHEARSAL)
        # A size that depends on data belongs to one rehearsal.
        if not getattr(current_env(), "data_dependent", None) and len(self.target.memo) < _MOST_REMEMBERED:
            self.target.memo[key] = results
        return results

    def call(self, op: Op, dtype: DType, args: tuple[Any, ...], backend: Backend) -> Any:
        routing = self._routing(backend)
        if backend is not REHEARSAL:
            self._count()
        specs = args if backend is REHEARSAL else routes.specs_of(op, args, backend)
        kernel = self._choose(op, routes.candidates(op, dtype, routing), specs, args, backend)
        if self._explains:
            self.steps.append(step_of(op, specs, dtype, kernel, routing, self._depth, in_graph=False))
        self._depth += 1
        try:
            if kernel is None:
                return routes.run_body(op, args, backend)
            if isinstance(backend, Framework):
                return self._run(op, dtype, kernel, args, backend)
            return self._infer(op, kernel, args)
        finally:
            self._depth -= 1

    def _choose(
        self, op: Op, kernels: list[Kernel], specs: Sequence[Any], args: Sequence[Any], backend: Backend
    ) -> Kernel | None:
        route = self._route if self._steers(op) else None
        if not op.is_primitive and (route == COMPOSITIONAL or routes.bodies_forced()):
            kernels = []
        asks = not op.is_primitive and any([kernel.when is not None for kernel in kernels])
        if asks and (op.user_key is not None or _key_of(op, specs) not in _INFERRED):
            # As in dispatch, a predicate sees only arguments that the op takes.
            routes.check_arguments(op, op.map_operands(_plain, specs))
        kernel = routes.choose(op, kernels, specs, values=True)
        if kernel and backend is not REHEARSAL and not routes.takes_values(op, kernel, args, backend):
            kernel = None
        if route is not None and (kernel is None) != (route == COMPOSITIONAL):
            raise NotTaken(f"this call does not take the {route} route")
        return kernel

    def _infer(self, op: Op, kernel: Kernel, args: tuple[Any, ...]) -> Any:
        inner = [spec for value in args if isinstance(value, Region) for spec in value.result_specs]
        flows = [self.flow_of(x) for x in (*op.operand_values(args), *inner)]

        def stand_in(spec: Spec) -> StandIn:
            dtype = self.target.routing.narrow(spec.dtype)
            return StandIn(spec.shape, dtype, flow_through(op, kernel, flows, dtype))

        return map_results(stand_in, routes.infer(op, args) if op.is_primitive else _inferred(op, args))

    def _run(self, op: Op, dtype: DType, kernel: Kernel, args: tuple[Any, ...], backend: Framework) -> Any:
        flows = [self.flow_of(x) for x in op.operand_values(args)]
        installed = routes.candidates(op, dtype, backend)
        # A kernel for another version or device cannot run here, so the usual route stands in for it.
        is_usable = kernel in installed and kernel.runs_on([routes.device_of_call(op, args, backend)])
        with (
            routes.routed_by(None),
            contextlib.nullcontext() if is_usable else judged_by(lambda *_call: None),
        ):
            results = routes.route_through(op, dtype, [kernel] if is_usable else installed, backend)(*args)
        return map_results(
            lambda x: self.with_flow(x, flow_through(op, kernel, flows, backend.dtype_of(x))), results
        )

    def _judge(self, limit: Limit, used: DTypes, backend: Backend, devices: list[str]) -> None:
        if backend is REHEARSAL or isinstance(backend, Framework):
            routing = self._routing(backend)
            devices = [self.target.device] if routing is self.target.routing else devices
            self.loses_gradients |= limit.gradients and limit.matches(used, routing, devices)
            if not self._lifts_limits:
                limit.require(used, routing, devices)

    def _routing(self, backend: Backend) -> Framework:
        """A function may move its arrays to another framework than the target's."""
        is_other = isinstance(backend, Framework) and backend is not self.target.framework
        return backend if is_other and isinstance(backend, Framework) else self.target.routing

    def _steers(self, op: Op) -> bool:
        return (
            self._route is not None and self._depth == 0 and op.name == getattr(self._subject, "name", None)
        )

    def _count(self) -> None:
        self._calls += self._depth == 0
        if self._calls > _MOST_CALLS and not self._explains:
            raise Endless(
                f"the function had not finished after {_MOST_CALLS} ops; "
                "pass example= arguments on which it ends sooner in every dtype, or recurse=False"
            )


class _Rehearsal(SymbolicBackend):
    """Has the dtypes and the routes of the target that is being watched, and no values."""

    @property
    def name(self) -> str:  # type: ignore[override]
        return _current().target.framework.name

    @property
    def always_has_float64(self) -> bool:  # type: ignore[override]
        return _current().target.framework.always_has_float64

    def narrow(self, dtype: DType) -> DType:
        return _current().target.framework.narrow(dtype)

    def device_of(self, x: Any) -> str:
        return "cpu" if _current().target.device == "cpu" else "gpu:0"

    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        return _current().rehearse(op, args)

    def region(self, function: Callable[..., Sequence[Any]], specs: Sequence[Spec]) -> Region:
        flows = [Flow.GRADIENT if spec.dtype in dtypes.FLOATING else Flow.NOTHING for spec in specs]
        return Region(
            function(*[StandIn(x.shape, x.dtype, flow) for x, flow in zip(specs, flows, strict=True)])
        )

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Spec:
        return StandIn(array.shape, _current().target.received(dtypes.as_dtype(array.dtype)))

    def scalar(self, value: Any, dtype: DType, like: Any) -> Spec:
        return StandIn((), self.narrow(dtype))


_WATCH: ContextVar[Watch | None] = ContextVar("vinea_watch", default=None)
REHEARSAL = _Rehearsal()
register_array_type(StandIn, REHEARSAL)


def _current() -> Watch:
    watch = _WATCH.get()
    if watch is None:
        raise TracingError(
            "this array has no values: a function stored it while a support query was calling that function. "
            "Call the function for real before asking, so that what it caches is real, or pass recurse=False"
        )
    return watch


def _inferred(op: Op, args: Sequence[Any]) -> Any:
    """Return the specs of a composite's results, which are the same on every target."""
    if op.user_key is not None or not all(
        [isinstance(size, int) for x in op.operand_values(args) for size in x.shape]
    ):
        return routes.infer(op, op.map_operands(_plain, args))
    if (key := _key_of(op, args)) not in _INFERRED:
        if len(_INFERRED) > _MOST_REMEMBERED:
            _INFERRED.clear()
        _INFERRED[key] = routes.infer(op, op.map_operands(_plain, args))
    return _INFERRED[key]


def _key_of(op: Op, args: Sequence[Any]) -> Any:
    return op, call_key(op.map_operands(lambda x: (x.shape, x.dtype), args))


def _plain(spec: Spec) -> Spec:
    return Spec(spec.shape, spec.dtype)
