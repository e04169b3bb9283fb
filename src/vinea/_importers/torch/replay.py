"""Runs a captured graph with PyTorch's own operators, in its own dtypes and in float64 side by side."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx.node import map_aggregate

from vinea._core.backend import NumpyArray
from vinea._core.registry import get_backend
from vinea._core.spec import Spec
from vinea._importers.source import Step
from vinea._importers.torch.calling import Call, as_numpy, filled
from vinea._importers.torch.capture import Capture, capture
from vinea._importers.torch.locations import location_of, own_name

Visit = Callable[[Step], None]


def of_call(call: Call, visit: Visit) -> Any:
    """Capture at the call's own sizes, so that the graph takes the branches that the model does there."""
    specs = [Spec(array.shape, array.dtype) for array in call.arrays]
    captured = capture(call, specs, [{}] * len(specs), oblivious=False)
    return of_capture(captured, call.arrays, call.model.device, visit)


def of_capture(captured: Capture, arrays: Sequence[NumpyArray], device: Any, visit: Visit) -> Any:
    program = captured.program
    own, exact = torch.fx.Interpreter(program.graph_module), _InFloat64(program.graph_module)
    specs = dict(
        zip(program.graph.find_nodes(op="placeholder"), program.graph_signature.input_specs, strict=True)
    )
    held, given = program.state_dict | program.constants, iter(arrays)

    def first_value(node: Any) -> Any:
        if not isinstance(node.meta.get("val"), torch.Tensor):
            return node.meta.get("val")
        if specs[node].kind is InputKind.USER_INPUT:
            return get_backend("torch").from_numpy(next(given), copy=True).to(device)
        return held[specs[node].target].detach()

    with torch.no_grad():
        for node in program.graph.nodes:
            if node.op == "placeholder":
                own.env[node] = first_value(node)
                exact.env[node] = map_aggregate(own.env[node], _copied_wide)
            elif node.op != "output":
                own.env[node], exact.env[node] = own.run_node(node), exact.run_node(node)
            if isinstance(own.env.get(node), torch.Tensor) and node.users:
                name = specs[node].target if node in specs else None
                visit(_step(node, own.env[node], exact.env[node], name and own_name(name)))
            for finished in own.user_to_last_uses.get(node, ()):
                del own.env[finished], exact.env[finished]
    outputs = zip(program.graph.output_node().args[0], program.graph_signature.output_specs, strict=True)
    return filled(captured.results, [node for node, spec in outputs if spec.kind is OutputKind.USER_OUTPUT])


def _step(node: Any, value: Any, exact: Any, name: str | None) -> Step:
    # One of an operator's several results counts as that operator's.
    maker = node.args[0] if node.target is operator.getitem else node
    location, operands = location_of(maker)[0], tuple(maker.all_input_nodes)
    called = (location.operator or maker.name) if maker.op == "call_function" else None
    return Step(node, called, location, operands, as_numpy(value), as_numpy(exact), name)


class _InFloat64(torch.fx.Interpreter):  # type: ignore[misc]
    """Widens every float that an operator is given, makes or is asked for."""

    def run_node(self, node: Any) -> Any:
        return map_aggregate(super().run_node(node), _wide)

    def get_attr(self, target: Any, args: Any, kwargs: Any) -> Any:
        found = super().get_attr(target, args, kwargs)
        is_body = isinstance(found, torch.fx.GraphModule)
        return (lambda *operands: _InFloat64(found).run(*operands)) if is_body else found

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        return target(*map_aggregate(args, _wide), **map_aggregate(kwargs, _wide))


def _wide(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(_wide(value.dtype))
    if isinstance(value, torch.dtype) and (value.is_floating_point or value.is_complex):
        return torch.complex128 if value.is_complex else torch.float64
    return value


def _copied_wide(value: Any) -> Any:
    return value.to(_wide(value.dtype), copy=True) if isinstance(value, torch.Tensor) else value
