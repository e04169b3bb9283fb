"""`vn.export`: trace a model, and accept it only if it is right at every size that its dims allow."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import NumpyArray
from vinea._core.dispatch import adopt
from vinea._core.dtypes import DTypes
from vinea._core.limits import Limit
from vinea._core.spec import Spec
from vinea._core.wrapper import unwrap, wrap
from vinea._graph.graph import Graph
from vinea._graph.passes.dead_code import remove_dead_code
from vinea._graph.printing import as_text
from vinea._graph.tracer import TRACER, Builder, noting_limits, user_line
from vinea._importers.source import Source, opened, source_for, without_cache_objects
from vinea._ops.conversion import to_numpy
from vinea._program.contents import Contents
from vinea._program.dynamic_shapes import Shapes, read_dynamic_shapes, write_dynamic_shapes
from vinea._program.program import Program
from vinea._program.refusal import refusal
from vinea._program.signature import Signature
from vinea._program.templates import is_array, make_template
from vinea._shapes import (
    Dim,
    Guard,
    InputShapes,
    ShapeEnv,
    Size,
    describe_fix,
    structural_key,
    substitute,
    suggest,
)
from vinea.errors import ArgumentError, ConstraintError, InputError, VineaError

# A fix can lead the trace down another branch, with conditions of its own.
_MOST_FIXES = 8


def export(
    model: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    *,
    source: str | None = None,
) -> Program:
    """Trace a model into a `Program` that runs on any backend.

    Args:
        model: A function written with Vinea, a `vn.nn.Module`, a `torch.nn.Module`, a Flax, Equinox or Keras
            model, an `ExportedProgram`, or the path of a `.pt2` file. Loading that may run pickle, so it
            must be one that you trust.
        args: Example positional arguments. A `vn.Spec` may stand for an array. Numbers, strings and
            None are fixed at these values.
        kwargs: Example keyword arguments.
        dynamic_shapes: Mirrors the arguments, as a tuple by position or a dict by name, with
            `{axis: dim}` or None for each array.
        source: "torch" or "jax" for a plain function that is written in PyTorch or JAX.

    Raises:
        ConstraintError: If the trace does not hold at some declared size. Its `suggested` dims export.

    >>> n = vn.Dim("n", max=64)
    >>> program = vn.export(lambda x: x[1:] - x[:-1], (np.zeros(5),), dynamic_shapes=({0: n},))
    >>> program.to("numpy")(np.array([1.0, 4.0, 9.0]))
    array([3., 5.])
    """
    model = opened(model)
    args, kwargs = example_arguments(model, args, kwargs)
    return export_source(source_for(model, args, kwargs, source), args, kwargs, dynamic_shapes)


def example_arguments(model: Any, args: Any, kwargs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the example as a tuple and a dict. An `ExportedProgram` brings its own."""
    if is_array(args):
        args = (args,)
    if not isinstance(args, (tuple, list)) or not isinstance(kwargs or {}, Mapping):
        raise ArgumentError("args must be a tuple of example arguments, and kwargs a dict of them or None")
    if not args and not kwargs and type(model).__name__ == "ExportedProgram" and model.example_inputs:
        args, kwargs = model.example_inputs
    return without_cache_objects(model, tuple(args), dict(kwargs or {}))


def export_source(
    source: Source,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    dynamic_shapes: Any,
    tentative: Collection[str] = (),
    checks: Sequence[Guard] = (),
) -> Program:
    """Export a source. The dims named in `tentative` may narrow, and `checks` are made on each call."""
    signature, found = Signature.of(source.signature(), args, kwargs)
    examples = [None if isinstance(leaf, Spec) else np.array(to_numpy(leaf)) for _, leaf in found]
    specs = [
        leaf if array is None else Spec(array.shape, array.dtype)
        for (_, leaf), array in zip(found, examples, strict=True)
    ]
    own = source.dynamic_shapes() if dynamic_shapes is None else None
    shapes, automatic = read_dynamic_shapes(own or dynamic_shapes, signature, specs, source.as_size)
    exporter = _Exporter(source, signature, specs, checks)
    trace = exporter.trace(shapes)
    if own:
        # The caller promised nothing about these dims, so they may narrow.
        automatic = list(trace.inputs.dims)
    automatic += [dim for dim in trace.inputs.dims if dim.name in tentative]
    if trace.env.violations:
        fixed, fix = exporter.search(trace, automatic)
        if fixed is None or not fix.keys() <= {dim.name for dim in automatic}:
            suggested = (
                None
                if fixed is None
                else write_dynamic_shapes(fixed.shapes, signature, specs, dynamic_shapes)
            )
            raise refusal(trace.env.violations, describe_fix(fix, trace.inputs.dims), suggested)
        trace = fixed
    ranges = tuple(map(_range_of, examples))
    contents = Contents(
        source.name,
        trace.graph,
        signature,
        trace.results,
        tuple(map(_without_folders, trace.env.checks)),
        trace.env.examples,
        ranges,
        tuple(examples),
        trace.limits,
        tuple(source.state()),
    )
    remove_dead_code(contents.graph, contents.sizes_needed())
    return Program(contents)


@dataclass(frozen=True)
class _Trace:
    shapes: Shapes
    inputs: InputShapes
    env: ShapeEnv
    graph: Graph
    results: Any
    limits: tuple[tuple[Limit, DTypes], ...]


@dataclass(frozen=True)
class _Exporter:
    source: Source
    signature: Signature
    specs: Sequence[Spec]
    checks: Sequence[Guard]

    def trace(self, shapes: Shapes) -> _Trace:
        names = [as_text(name) for name in self.signature.input_names()]
        inputs = InputShapes(list(zip(names, shapes, strict=True)))
        builder = Builder()
        env = ShapeEnv(
            self._example_sizes(names, shapes),
            lambda: _locate(builder),
            facts=inputs.facts,
            reserved=[dim.name for dim in inputs.dims],
        )
        with env, builder, noting_limits() as limits:
            for check in self.checks:
                env.assume(check.condition, check.reason)
            arrays = [
                wrap(builder.input(Spec(shape, spec.dtype)))
                for shape, spec in zip(shapes, self.specs, strict=True)
            ]
            found: list[tuple[str, Any]] = []
            results = make_template(self.source.trace(*self.signature.unflatten(arrays)), "", found)
            graph = builder.finish([adopt(unwrap(array), TRACER, None) for _, array in found])
        return _Trace(shapes, inputs, env, graph, results, tuple(limits))

    def search(self, trace: _Trace, automatic: Sequence[Dim]) -> tuple[_Trace | None, dict[str, Size]]:
        """Narrow the dims until the trace holds. Return that trace, and what became of each dim that changed."""
        dims = trace.inputs.dims
        narrowed: dict[str, Size] = {dim.name: dim for dim in dims}
        last = {dim.name for dim in automatic}
        for _ in range(_MOST_FIXES):
            # Later dims are rewritten in terms of earlier ones, so the automatic ones go last.
            order = sorted(trace.inputs.dims, key=lambda dim: dim.name in last)
            step = suggest(order, trace.env.examples, [guard.condition for guard in trace.env.violations])
            if not step:
                break
            narrowed = {name: substitute(size, step) for name, size in narrowed.items()}
            try:
                trace = self.trace(
                    [tuple(substitute(size, step) for size in shape) for shape in trace.shapes]
                )
            except VineaError:
                break
            if not trace.env.violations:
                changed = [
                    dim.name for dim in dims if structural_key(narrowed[dim.name]) != structural_key(dim)
                ]
                return trace, {name: narrowed[name] for name in changed}
        return None, {}

    def _example_sizes(self, names: Sequence[str], shapes: Shapes) -> dict[str, int]:
        """Solve the dims from the examples whose sizes are numbers. A spec may have none."""
        known = [
            place
            for place, spec in enumerate(self.specs)
            if all(isinstance(size, int) for size in spec.shape)
        ]
        try:
            declared = InputShapes([(names[place], shapes[place]) for place in known])
        except ConstraintError:
            return {}
        try:
            return declared.solve([self.specs[place].shape for place in known])  # type: ignore[misc]
        except InputError as error:
            raise ConstraintError(f"the example does not fit dynamic_shapes: {error}") from None


def _locate(builder: Builder) -> str | None:
    """Return the user's line that is being traced: the importer's word for it, or the running frame's."""
    if builder.location is not None:
        return builder.source_line or builder.location.line
    return user_line()


def _without_folders(check: Guard) -> Guard:
    path, separator, rest = (check.location or "").partition(".py:")
    location = path.replace("\\", "/").rpartition("/")[2] + separator + rest
    return Guard(check.condition, check.reason, location or None)


def _range_of(example: NumpyArray | None) -> tuple[float, float] | None:
    if example is None or dtypes.FROM_NUMPY[example.dtype] in dtypes.COMPLEX:
        return None
    values = example.astype(np.float64)
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if finite.size else None
