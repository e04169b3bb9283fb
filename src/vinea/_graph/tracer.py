"""The backend that records ops into a graph instead of computing them."""

import contextlib
import linecache
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from types import FrameType
from typing import Any

import numpy as np

from vinea._core import dtypes, routes
from vinea._core.backend import Backend, Framework, NumpyArray, SymbolicBackend
from vinea._core.dtypes import DType, DTypes
from vinea._core.limits import Limit, judged_by
from vinea._core.op import Op, map_results
from vinea._core.parameters import as_plain
from vinea._core.registry import register_array_type
from vinea._core.scope import ACTIVE_TRACES, Scope
from vinea._core.spec import Spec, show_type
from vinea._core.wrapper import Wrapper, unwrap
from vinea._graph.graph import Constant, Graph, Location, Node, Value
from vinea._ops.control_nodes import in_region
from vinea._ops.creation import fill
from vinea._shapes import Symbolic, roots, structural_key
from vinea.errors import TracingError, UnsupportedError

#: Decides how a call enters a graph. It returns the results, or None to record the op as a node.
Policy = Callable[[Op, tuple[Any, ...]], Any]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_BUILDER: ContextVar["Builder | None"] = ContextVar("vinea_builder", default=None)


class Builder:
    """A graph under construction. Inside its `with` block, ops on its values add nodes to it.

    A call that repeats an earlier one gives the earlier results, so a graph has no duplicate nodes.
    Enter a `ShapeEnv` first if any size is symbolic.

    Attributes:
        location: Given to new nodes. If None, they get the line of the user's code that is running.
        capture: Gives the value that stands for a framework's array. If None, that is a constant.
        is_lifted: Whether the graph is only run again op by op, so that a node may hold a Python function.
        source_line: With `location`, an importer's fuller word for errors: `path:12: code`.
    """

    def __init__(self, policy: Policy | None = None, parent: "Builder | None" = None) -> None:
        self.graph = Graph()
        self.parent = parent
        self.policy: Policy | None = policy
        self.location: Location | None = parent.location if parent else None
        self.capture: Callable[[Any], Value] | None = parent.capture if parent else None
        self.is_lifted: bool = parent.is_lifted if parent else False
        self.source_line: str | None = None
        self._visible: set[Graph | None] = {self.graph, *(parent._visible if parent else [None])}
        self._calls: dict[Any, Any] = dict(parent._calls) if parent else {}
        self._constants: dict[Any, Constant] = parent._constants if parent else {}
        self._inferred: dict[Any, Any] = {}
        self._scope = Scope(TRACER)

    def __enter__(self) -> "Builder":
        self._token = _BUILDER.set(self)
        self._scope.__enter__()
        ACTIVE_TRACES.append(self)
        return self

    def __exit__(self, *_error: object) -> None:
        ACTIVE_TRACES.remove(self)
        self._scope.__exit__()
        _BUILDER.reset(self._token)

    def input(self, spec: Spec) -> Value:
        self.graph.inputs.append(Value(Spec(spec.shape, spec.dtype), self.graph))
        return self.graph.inputs[-1]

    def finish(self, outputs: Sequence[Value]) -> Graph:
        self._check_visible(outputs)
        if self.parent is not None and (own := set(self.graph.own_sizes())):
            for value in outputs:
                if any(root.name in own for size in value.shape for root in roots(size)):
                    raise UnsupportedError(
                        f"a branch or loop body returns {show_type(value.shape, value.dtype)}, whose size "
                        "it found in data. Select outside it, or pad the result to a size known outside."
                    )
        return self.graph.finish(outputs)

    def constant(self, array: NumpyArray) -> Constant:
        """Return a constant with a snapshot of `array`. Equal arrays share one."""
        data = array.tobytes()
        key = (array.dtype, array.shape, data)
        if key not in self._constants:
            self._constants[key] = Constant(np.frombuffer(data, array.dtype).reshape(array.shape))
        return self._constants[key]

    def call(self, op: Op, args: tuple[Any, ...], specs: Any = None) -> Any:
        """Add a call with canonical arguments, as the policy says. `specs` are its results', if known."""
        results = None if self.policy is None else self.policy(op, args)
        return self.record(op, args, specs) if results is None else results

    def forget_calls(self) -> None:
        """Give later calls nodes of their own, even if they repeat earlier ones."""
        self._calls.clear()

    def record(self, op: Op, args: tuple[Any, ...], specs: Any = None) -> Any:
        """Add a node, whatever the policy."""
        args = tuple([as_plain(value) for value in args])
        self._check_visible(op.operand_values(args))
        key = (op, call_key(args))
        # A size that depends on data has a name that the rest of an existing graph refers to.
        if key in self._calls and not (op.data_dependent and specs is not None):
            return self._calls[key]
        if specs is None:
            try:
                specs = self._infer(op, op.map_operands(lambda value: value.spec, args))
            except routes.DataDependent:
                return routes.run_body(op, args, TRACER)
        node = Node(op, args, self.location or _caller())
        node.returned = self._calls[key] = map_results(lambda spec: Value(spec, self.graph, node), specs)
        self.graph.nodes.append(node)
        return node.returned

    def _infer(self, op: Op, specs: tuple[Any, ...]) -> Any:
        if op.data_dependent:
            return routes.infer(op, specs)
        key = (op, call_key(specs))
        if key not in self._inferred:
            self._inferred[key] = routes.infer(op, specs)
        return self._inferred[key]

    def _check_visible(self, values: Sequence[Value]) -> None:
        if not all([value.owner in self._visible for value in values]):
            raise _escaped()


class _Tracer(SymbolicBackend):
    name = "traced"

    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        return current_builder().call(op, args)

    def region(self, function: Callable[..., Sequence[Any]], specs: Sequence[Spec]) -> Graph:
        outer = current_builder()
        with in_region(), Builder(outer.policy, outer) as builder:
            return builder.finish(function(*[builder.input(spec) for spec in specs]))

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Value:
        return current_builder().constant(array)

    def capture(self, x: Any, owner: Backend) -> Any:
        capture = current_builder().capture
        return super().capture(x, owner) if capture is None else capture(x)

    def scalar(self, value: Any, dtype: DType, like: Any) -> Any:
        if isinstance(value, Symbolic):
            with Scope(self):
                return unwrap(fill((), value, dtype, None))
        return self.from_numpy(np.array(value, dtypes.TO_NUMPY[dtype]))


TRACER = _Tracer()
register_array_type(Value, TRACER)
register_array_type(Constant, TRACER)


def current_builder() -> Builder:
    builder = _BUILDER.get()
    if builder is None:
        raise _escaped()
    return builder


@contextlib.contextmanager
def noting_limits() -> Iterator[dict[tuple[Limit, DTypes], None]]:
    """Collect what `vn.unsupported` declares of the functions that are traced, with the dtypes of each call."""
    found: dict[tuple[Limit, DTypes], None] = {}

    def note(limit: Limit, used: DTypes, backend: Backend, devices: list[str]) -> None:
        # Inference also runs the bodies of ops, but lowering may not.
        if backend is TRACER:
            found[limit, used] = None
        elif isinstance(backend, Framework):
            limit.require(used, backend, devices)

    with judged_by(note):
        yield found


def user_frame() -> FrameType | None:
    """Return the innermost frame that runs code from outside Vinea."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_filename.startswith((_PACKAGE, "<vinea")):
        frame = frame.f_back
    return frame


def user_line() -> str | None:
    """Return `path:12: code` for the user's line that is running."""
    frame = user_frame()
    if frame is None:
        return None
    path, number = frame.f_code.co_filename, frame.f_lineno
    return f"{path}:{number}: {linecache.getline(path, number).strip()}".removesuffix(": ")


def _caller() -> Location:
    # Only the file's name, since a saved program should not tell where its author keeps things.
    frame = user_frame()
    return Location(
        None if frame is None else f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
    )


def call_key(value: Any) -> Any:
    """Return a hashable key that tells 1 from 1.0 and True, and 0.0 from -0.0, and asks the prover nothing."""
    if isinstance(value, (tuple, list)):
        return tuple([call_key(item) for item in value])
    if isinstance(value, dict):
        return (dict, call_key(list(value.items())))
    if isinstance(value, Wrapper):
        # An array in place of an option, which the op is about to refuse.
        return id(value)
    if isinstance(value, Symbolic):
        return (Symbolic, structural_key(value))
    return (type(value), repr(value)) if isinstance(value, (bool, float, complex)) else value


def _escaped() -> TracingError:
    return TracingError(
        "a traced array was used outside the trace, branch or loop body that made it. "
        "Return it from that function instead of storing it or assigning it to an outer array."
    )
