"""A graph as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from vinea._core import dtypes
from vinea._core.spec import show_type
from vinea._graph.graph import Constant, Graph, Node, Value

_WIDEST_CODE = 88


def as_text(text: str) -> str:
    """Quote text from a model or a file unless it is a plain dotted name, so that it cannot pose as anything."""
    return text if text and text.isascii() and all(c.isalnum() or c in "_.:-/" for c in text) else repr(text)


class Printer:
    """Names values `%0`, `%1` and so on, inputs by their own names, and weights `@name`."""

    def __init__(self, names: dict[Value, str]) -> None:
        self._names = {value: as_text(name) for value, name in names.items()}
        self._count = 0

    def name(self, value: Value) -> str:
        if value not in self._names:
            self._names[value] = self._new_name(value)
        return self._names[value]

    def declaration(self, value: Value) -> str:
        return f"{self.name(value)}: {show_type(value.shape, value.dtype)}"

    def lines(self, graph: Graph, indent: str) -> Iterator[str]:
        for node in graph.nodes:
            yield from self._node(node, indent)

    def argument(self, value: Any) -> str:
        if isinstance(value, Value):
            return self.name(value)
        if isinstance(value, tuple):
            return "(" + ", ".join(map(self.argument, value)) + (",)" if len(value) == 1 else ")")
        if isinstance(value, list):
            return "[" + ", ".join(map(self.argument, value)) + "]"
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{key!r}: {self.argument(item)}" for key, item in value.items()) + "}"
        return repr(value) if isinstance(value, str) else str(value)

    def _new_name(self, value: Value) -> str:
        if isinstance(value, Constant):
            if value.names:
                return f"@{as_text(value.names[0])}"
            if value.ndim == 0:
                return str(
                    value.array.astype("float32") if value.dtype is dtypes.bfloat16 else value.array[()]
                )
        self._count += 1
        return f"{'@' if isinstance(value, Constant) else '%'}{self._count - 1}"

    def _node(self, node: Node, indent: str) -> Iterator[str]:
        arguments, regions = [], []
        for parameter, value in zip(node.op.parameters, node.args, strict=True):
            default = node.op.signature.parameters[parameter.name].default
            if isinstance(value, Graph):
                regions.append((parameter.name, value))
            elif parameter.operand:
                arguments.append(self.argument(value))
            elif value is not None and not (type(value) is type(default) and value == default):
                arguments.append(f"{parameter.name}={self.argument(value)}")
        results = ", ".join(map(self.declaration, node.results))
        code = f"{indent}{results}{' = ' if results else ''}{node.op.name}({', '.join(arguments)})"
        origin = node.location.module or node.location.line
        yield f"{code:<{_WIDEST_CODE}}  # {as_text(origin)}" if origin else code
        for name, region in regions:
            yield f"{indent}  {name}({', '.join(map(self.declaration, region.inputs))}):"
            yield from self.lines(region, indent + "    ")
            yield f"{indent}    return {', '.join(map(self.name, region.outputs))}"
