"""The passes for an artefact that is built with symbolic sizes. Those of `Program.to` do not reach it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.dtypes import DType
from vinea._core.op import Op, op_of
from vinea._core.scalars import scalar_dtype
from vinea._core.spec import Spec
from vinea._core.text import printable
from vinea._core.wrapper import wrap
from vinea._graph.graph import Graph, Location, Node, Value
from vinea._graph.passes.batch_norm_folding import fold_batch_norms
from vinea._graph.passes.channels_last import move_channels_last
from vinea._graph.passes.constant_folding import fold_constants
from vinea._graph.passes.decomposition import decompose, routing_policy
from vinea._graph.passes.ownership import copy_shared_outputs
from vinea._graph.passes.simplification import simplify
from vinea._graph.rewriting import rewrite
from vinea._graph.tracer import TRACER
from vinea._ops import creation, shaping
from vinea._ops.casting import cast
from vinea._program.contents import Contents
from vinea._program.lowering import judging_limits, require_dtypes
from vinea._program.optimization import Pass, run_passes
from vinea._program.templates import Slot
from vinea._program.writing.artefact import named_results
from vinea._shapes import Symbolic, SymBool, SymFloat
from vinea._shapes.floats import FLOAT_OPERATORS
from vinea._shapes.spelling import indicator
from vinea.errors import DTypeError, UnsupportedError

_SIZED_BY_DATA = "the size of its result depends on values, as with nonzero, unique or indexing by a mask"


def staged_graph(contents: Contents, name: str, routing: Framework, *, keep_weights: bool) -> Graph:
    """Return a graph that `routing` has kernels for, whose outputs are those of `named_results`.

    Args:
        name: The format's, for refusals.
        keep_weights: Leave the source's weights as they are, and do not fold them.
    """
    results = [leaf for _, leaf in named_results(contents)]
    if not results:
        raise UnsupportedError(f"{name} cannot hold a program that returns no array and no size")
    passes: list[Pass] = [partial(_with_outputs, results=results), *_passes(name, routing, keep_weights)]
    try:
        with judging_limits(contents, routing, ["cpu"]):
            graph = run_passes(contents, *passes)
        require_dtypes(graph, routing)
    except DTypeError as error:
        raise UnsupportedError(f"{name} cannot hold this program: {error}") from None
    return graph


def refusal(name: str, op: Op, location: Location, reason: str) -> UnsupportedError:
    place = "".join([f" {word} {text}" for word, text in zip(("at", "in"), location, strict=False) if text])
    return UnsupportedError(printable(f"{name} cannot compute {op.name}{place}: {reason}"))


def _passes(name: str, routing: Framework, keep_weights: bool) -> Iterator[Pass]:
    fold = partial(fold_constants, keep_parameters=keep_weights)
    resolve = partial(_resolve, name=name, routing=routing)
    yield fold
    # Only to refuse by the name that the user wrote, before the ops are taken apart.
    yield partial(_after_trying, rewriting=resolve)
    yield partial(decompose, keep=lambda op: op.name == "batch_norm" or bool(routing.kernels.of(op)))
    yield from (simplify, fold)
    if not keep_weights:
        yield fold_batch_norms
    # A backend that does not compile prefers that layout only for its eager kernels.
    if routing.prefers_channels_last and routing.compiles:
        yield move_channels_last
    yield from (fold, resolve, simplify, fold, partial(_plain_fills, routing=routing), resolve)
    if not routing.compiles:
        yield copy_shared_outputs


def _after_trying(graph: Graph, rewriting: Pass) -> Graph:
    rewriting(graph)
    return graph


def _with_outputs(graph: Graph, results: Sequence[Slot | Symbolic]) -> Graph:
    """Return a copy whose outputs are `results`, with a 0-d array for each size."""
    graph = rewrite(graph)

    def output(result: Slot | Symbolic) -> Value:
        if isinstance(result, Slot):
            return graph.outputs[result.index]
        dtype: Any = scalar_dtype(result)
        node = Node(op_of(creation.fill), ((), result, dtype, None), Location())
        node.returned = value = Value(Spec((), dtype), graph, node)
        graph.nodes.append(node)
        return value

    return graph.finish([output(result) for result in results])


class _Lacking(Exception):
    """A primitive has no kernel. The text says why."""


def _resolve(graph: Graph, name: str, routing: Framework) -> Graph:
    """Choose each node's kernel, or refuse the op that leads to a primitive without one."""
    route, reached = routing_policy(routing), []

    def policy(op: Op, args: tuple[Any, ...]) -> Any:
        if op.is_primitive and not routing.kernels.of(op):
            raise _Lacking(_SIZED_BY_DATA if op.data_dependent else f"it lacks {op.name}")
        try:
            return route(op, args)
        except (DTypeError, UnsupportedError) as error:
            if not op.is_primitive:
                raise
            raise _Lacking(f"it lacks {op.name} for these dtypes and sizes") from error

    try:
        return rewrite(graph, lambda node, _args: reached.append(node), policy)
    except _Lacking as reason:
        raise refusal(name, reached[-1].op, reached[-1].location, str(reason)) from None


def _plain_fills(graph: Graph, routing: Framework) -> Graph:
    """Leave `fill` one job: to turn a size into a 0-d int64 array. Floats of sizes are computed by ops."""

    def rule(node: Node, args: tuple[Any, ...]) -> Any:
        if node.op.name != "fill":
            return None
        shape, value, dtype, _ = args
        return shaping.stretched(_scalar(value, dtype, _widest_float(routing)), shape)

    return rewrite(graph, rule)


def _scalar(value: Any, dtype: DType, working: DType) -> Any:
    if isinstance(value, SymFloat):
        operands = [_scalar(arg, working, working) for arg in value.args]
        return cast(operands[0] if value.kind == "float" else FLOAT_OPERATORS[value.kind](*operands), dtype)
    if isinstance(value, Symbolic):
        size = indicator(value) if isinstance(value, SymBool) else value
        return cast(creation.fill((), size, dtypes.int64, None), dtype)
    with np.errstate(over="ignore"):
        return wrap(TRACER.scalar(value, dtype, None))


def _widest_float(routing: Framework) -> DType:
    try:
        return routing.narrow(dtypes.float64)
    except DTypeError:
        return dtypes.float32
