"""Turns a program into the native model of one backend."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import (
    Backend,
    Framework,
    Runnable,
)
from vinea._core.dispatch import native_order
from vinea._core.dtypes import DTypes
from vinea._core.limits import Limit, judged_by
from vinea._core.memory import heap_trimmed, release_pages
from vinea._core.nest import leaves
from vinea._core.registry import backend_of
from vinea._core.scalars import scalar_dtype
from vinea._core.spec import UnknownSize
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._graph.graph import Constant, Graph, Node, Value
from vinea._graph.passes.decomposition import kernel_for
from vinea._graph.printing import as_text
from vinea._graph.tracer import TRACER
from vinea._program.codegen import Writer
from vinea._program.contents import Contents
from vinea._program.lowered import Lowered
from vinea._program.optimization import prepare
from vinea._program.replay import Replay
from vinea._program.shortcuts import Run, choose_shortcuts, either
from vinea._program.templates import fill_template
from vinea._program.uploading import upload, upload_weights
from vinea._shapes import Dim, roots
from vinea.errors import BackendError, DTypeError, InputError, UnsupportedError


class Code(NamedTuple):
    """A program as a function of one backend's arrays.

    Attributes:
        run: Takes the dims, the weights and the inputs. It returns the outputs, then the sizes `from_data`.
        graph: What `run` was written from.
        state: Those of the weights that are the source's, and stay as they were for training.
    """

    run: Callable[..., tuple[Any, ...]]
    graph: Graph
    weights: list[Constant]
    state: list[Constant]
    from_data: list[str]


def generate(
    contents: Contents,
    backend: Framework,
    device: str | None,
    *,
    trainable: bool,
    optimize: bool,
    around: Callable[[Node, Callable[..., Any]], Callable[..., Any]] | None = None,
) -> Code:
    """Prepare and write a program. With `around`, which wraps each outermost node's function, nothing is compiled."""
    # With no device named, the inputs may be on any.
    devices = backend.devices() if device is None else (device,)
    routing = backend.routed_for(devices)
    graph, _ = runnable_graph(contents, routing, devices, optimize=optimize, trainable=trainable)
    state = [value for value in contents.constants() if trainable and value.names]
    constants = list(dict.fromkeys([*state, *graph.constants()]))
    weights = [value for value in constants if value.ndim > 0 or value.names]
    literals: dict[Value, Any] = {
        value: upload(value, backend, device) for value in constants if value.ndim == 0 and not value.names
    }
    dims = [dim.name for dim in contents.input_shapes.dims]
    from_data = sorted({root.name for leaf in leaves(contents.results) for root in roots(leaf)} - set(dims))
    leading = [value.shape[0] for value in graph.inputs if value.ndim]
    batch = (
        next((size for size in leading if isinstance(size, Dim)), None) if optimize and not around else None
    )

    def write(stand_ins: Mapping[Node, Callable[..., Any]]) -> Run:
        if around is not None:
            routing.compiles = False
            stand_ins = {
                **stand_ins,
                **{node: around(node, stand_ins.get(node) or _kernel(node, routing)) for node in graph.nodes},
            }
        writer = Writer(routing, device, literals, contents.checks, stand_ins, batch)
        finish = backend.row_major if optimize else None
        return writer.build(graph, contents.input_shapes.dims, weights, from_data, finish)

    with contents.environment():
        run = write({})
        if optimize and (shortcuts := choose_shortcuts(graph, routing)):
            run = either(run, write(shortcuts), backend, len(dims))
    return Code(run, graph, weights, state, from_data)


def _kernel(node: Node, backend: Framework) -> Callable[..., Any]:
    kernel = kernel_for(node.op, node.args, backend)
    assert kernel is not None, f"{node.op.name} has no kernel in a prepared graph"
    return kernel.function


@heap_trimmed()
def lower(
    contents: Contents, backend: Framework, device: str | None, *, trainable: bool, optimize: bool
) -> Any:
    code = generate(contents, backend, device, trainable=trainable, optimize=optimize)
    weights, state = code.weights, code.state
    names = weight_names(weights)
    runnable = Runnable(
        _Caller(contents, backend, device, code),
        dict(zip(names, upload_weights(weights, contents, backend, device, trainable), strict=True)),
        frozenset(value.names[0] for value in state if value.trainable),
        {alias: value.names[0] for value in weights for alias in value.names[1:]},
        frozenset(name for name, value in zip(names, weights, strict=True) if trainable and not value.names),
        frozenset(value.names[0] for value in state if value.frozen),
        frozenset(value.names[0] for value in state if not value.trainable and not value.frozen),
    )
    model = backend.wrap_program(runnable)
    model._vinea_lowered = Lowered(contents, backend.name, device, trainable)
    # Checking and copying the weights has read them all, and the model may never read some again.
    release_pages([value.array for value in contents.constants()])
    return model


@contextlib.contextmanager
def judging_limits(contents: Contents, backend: Framework, devices: Sequence[str]) -> Iterator[list[Limit]]:
    """Raise what `vn.unsupported` rules out, in the block's passes too. Yield the limits on gradients."""
    on_gradients: list[Limit] = []

    def judge(limit: Limit, used: DTypes, owner: Backend, own_devices: list[str]) -> None:
        if isinstance(owner, Framework):  # NumPy, as it folds constants.
            limit.require(used, owner, own_devices)
        elif owner is TRACER and limit.matches(used, backend, devices):
            limit.require(used, backend, devices)
            on_gradients.append(limit)

    for limit, used in contents.limits:
        judge(limit, used, TRACER, [])
    with judged_by(judge):
        yield on_gradients


def runnable_graph(
    contents: Contents, backend: Framework, devices: Sequence[str], *, optimize: bool, trainable: bool
) -> tuple[Graph, list[Limit]]:
    """Return the graph that `backend` would run and the limits on its gradients, or raise why it cannot."""
    with judging_limits(contents, backend, devices) as on_gradients:
        graph = prepare(contents, backend, optimize=optimize, trainable=trainable)
    require_dtypes(graph, backend)
    return graph, on_gradients


def require_dtypes(graph: Graph, backend: Framework) -> None:
    """Raise if `backend` cannot hold one of the graph's values."""
    for value in (
        *graph.inputs,
        *graph.constants(),
        *(value for node in graph.walk() for value in node.results),
    ):
        backend.narrow(value.dtype)
    for node in graph.walk():
        if node.op.name == "view_dtype" and backend.narrow(node.args[0].dtype) is not node.args[0].dtype:
            raise DTypeError(
                f"this program reads the bytes of {node.args[0].dtype}, so it needs JAX_ENABLE_X64=1"
            )


def weight_names(weights: Sequence[Constant]) -> list[str]:
    taken = {name.partition(".")[0] for value in weights for name in value.names}
    spare = (name for number in itertools.count() if (name := f"constant{number}") not in taken)
    return [value.names[0] if value.names else next(spare) for value in weights]


def _index_dtype(backend: Framework) -> dtypes.DType | None:
    return backend.narrow(dtypes.int64) if dtypes.int64 in backend.dtypes else None


class _Caller:
    """Checks a call's arguments, runs the generated code and nests its results."""

    def __init__(
        self,
        contents: Contents,
        backend: Framework,
        device: str | None,
        code: Code,
    ) -> None:
        # Not the contents, whose graph would keep the unfolded weights alive.
        self._signature = contents.signature
        self._shapes = contents.input_shapes
        self._results = contents.results
        self._inputs = [
            (as_text(name), value.dtype)
            for name, value in zip(contents.input_names, contents.graph.inputs, strict=True)
        ]
        self._dims = [dim.name for dim in self._shapes.dims]
        self._backend = backend
        self._index_dtype = _index_dtype(backend)
        self._device = device
        self._run = code.run
        self._from_data = code.from_data
        self._replay = Replay(contents, code.graph, code.weights)

    def __deepcopy__(self, _memo: Any) -> "_Caller":
        # It holds no weights, and a copy of its backend would own no array.
        return self

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError(
            "a lowered program holds generated code, and cannot be pickled; "
            "save or pickle the vn.Program, and the weights if they have changed"
        )

    def __call__(self, weights: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        backend = self._backend
        if _index_dtype(backend) is not self._index_dtype:
            raise BackendError(
                "JAX_ENABLE_X64 has changed since this program was lowered; call Program.to again"
            )
        given = self._signature.flatten(args, kwargs)
        if wrapped := [x.native for x in (*given, *weights) if isinstance(x, Wrapper)]:
            # A trace or a gradient must see each op.
            if not all([isinstance(backend_of(x), Framework) for x in wrapped]):
                return self._replay(weights, args, kwargs)
            weights = [unwrap(x) for x in weights]
        arrays = [
            self._input(unwrap(value), *declared) for value, declared in zip(given, self._inputs, strict=True)
        ]
        shapes = [backend.shape_of(array) for array in arrays]
        if any([isinstance(size, UnknownSize) for shape in shapes for size in shape]):
            raise UnsupportedError(
                "a program needs the sizes of its inputs; trace the calling code with full shapes"
            )
        sizes = self._shapes.solve(shapes)
        with backend.quiet():
            outputs = self._run(*[sizes[name] for name in self._dims], *weights, *arrays)
        if self._from_data:
            split = len(outputs) - len(self._from_data)
            outputs, sizes = (
                outputs[:split],
                {**sizes, **dict(zip(self._from_data, outputs[split:], strict=True))},
            )
        if any([isinstance(value, Wrapper) for value in given]):
            outputs = tuple([wrap(array) for array in outputs])
        return fill_template(self._results, outputs, sizes)

    def _input(self, value: Any, name: str, dtype: dtypes.DType) -> Any:
        backend, owner = self._backend, backend_of(value)
        if owner is None and isinstance(value, np.float64):
            return self._input(np.asarray(value), name, dtype)
        if owner is None:
            kind = "a Python scalar" if scalar_dtype(value) else f"a {type(value).__name__}"
            raise InputError(f"{name} must be an array of {dtype}, not {kind}")
        if owner is not backend and owner.priority > 0:
            raise BackendError(
                f"{name} is an array of {owner.name}, but the program runs on {backend.name}; "
                f"move it with vn.to_backend(x, {backend.name!r})"
            )
        found = owner.dtype_of(value)
        if found is not dtype and found is not backend.narrow(dtype):
            raise InputError(f"{name} is {found}, but the program takes {dtype}; convert it with astype")
        if owner is backend and backend.is_plain(value):
            return value
        try:
            return backend.from_numpy(native_order(value), self._device)
        except DTypeError as error:
            raise InputError(f"{name} cannot be held: {error}") from None
