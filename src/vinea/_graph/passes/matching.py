"""What the passes that look for patterns share."""

from typing import Any

from vinea._core import dtypes
from vinea._core.backend import Framework
from vinea._core.wrapper import unwrap
from vinea._graph.graph import Constant, Graph, Value
from vinea._graph.passes.decomposition import kernel_for
from vinea._graph.passes.simplification import produced_by

#: Half precision rounds after each step, so its steps stay as the source has them.
FUSIBLE = frozenset({dtypes.float32, dtypes.float64})


def calls_any(graph: Graph, *names: str) -> bool:
    """Whether `graph` calls one of these ops. A pass that has nothing to find need not rebuild it."""
    return any(node.op.name in names for node in graph.walk())


def number_of(value: Value) -> Any:
    """Return the Python number that `value` always is, or None. A named scalar may be trained."""
    return value.array.item() if isinstance(value, Constant) and value.ndim == 0 and not value.names else None


def beside_number(value: Value, name: str) -> tuple[Value, Any] | None:
    """Return the array and the number that the commutative op `name` made `value` from."""
    for array, other in either_way(produced_by(value, name)):
        if (number := number_of(other)) is not None:
            return array, number
    return None


def either_way(operands: tuple[Any, ...] | None) -> list[tuple[Any, ...]]:
    """Return both orders of two operands, if there are any."""
    return [] if operands is None else [operands, operands[::-1]]


def if_native(result: Any, backend: Framework) -> Value | None:
    """Return the result of a call just made if `backend` has a kernel for it. If not, the call is dead code."""
    value: Value = unwrap(result)
    assert value.node is not None
    return value if kernel_for(value.node.op, value.node.args, backend) else None
