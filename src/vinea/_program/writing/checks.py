"""A program's checks on its inputs in words, by kind, for a format to list those that it cannot carry."""

from vinea._core.text import printable
from vinea._graph.graph import Graph, Node
from vinea._graph.printing import as_text
from vinea._program.contents import Contents
from vinea._shapes import Dim, Symbolic


def range_checks(contents: Contents) -> list[str]:
    """Return each dim's range, unless every size is in it."""
    return [describe_range(dim) for dim in contents.input_shapes.dims if dim.min or dim.max is not None]


def describe_range(dim: Dim) -> str:
    name = as_text(dim.name)
    return f"{name} >= {dim.min}" if dim.max is None else f"{dim.min} <= {name} <= {dim.max}"


def axis_checks(contents: Contents) -> list[str]:
    """Return what ties the dynamic axes together: those that repeat a dim, and those derived from dims."""
    seen: set[str] = set()
    checks = []
    for name, shape in contents.input_shapes.shapes:
        for axis, size in enumerate(shape):
            if isinstance(size, Dim) and size.name not in seen:
                seen.add(size.name)
            elif isinstance(size, Symbolic):
                checks.append(printable(f"axis {axis} of {name} has size {size}"))
    return checks


def condition_checks(contents: Contents) -> list[str]:
    """Return the conditions on sizes that export could not prove."""
    return [printable(str(check.condition)) for check in contents.checks]


def value_checks(graph: Graph) -> list[str]:
    """Return the checks on data in a graph whose composites have been decomposed."""
    return [describe_value_check(node) for node in graph.walk() if node.op.name == "raise_if"]


def describe_value_check(node: Node) -> str:
    return printable("never: " + "".join("..." if part is None else str(part) for part in node.args[3]))
