"""The table of rows.

A row receives the primitive's operands as `vn.Array`, and by keyword those parameters that it names, with Vinea's
sizes and a `Body` for each jaxpr. It may also name `result_dtype`, which is that of the first result, and `equation`.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from vinea.errors import UnsupportedError

Function = TypeVar("Function", bound=Callable[..., Any])

# These say where and how to compute, and not what.
_HINTS = frozenset(
    {"sharding", "out_sharding", "precision", "accuracy", "weak_type", "algorithm", "implementation"}
)


class Body(NamedTuple):
    """A jaxpr inside an equation."""

    jaxpr: Any
    run: Callable[[Sequence[Any], bool], list[Any]]

    def __call__(self, *arrays: Any) -> list[Any]:
        return self.run(arrays, False)

    def mapped(self, *arrays: Any) -> list[Any]:
        """Apply a function of scalars to each element."""
        return self.run(arrays, True)


class Row(NamedTuple):
    function: Callable[..., Any]
    names: frozenset[str]
    #: The parameters that cannot change its results, or None for all that it does not name.
    ignored: frozenset[str] | None
    is_elementwise: bool
    takes_keys: bool

    def options(self, primitive: str, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return the parameters that the row takes. One that is set and that nobody knows is refused."""
        for key, value in params.items():
            is_known = self.ignored is None or key in self.names or key in self.ignored
            if not is_known and value is not None and value is not False:
                raise UnsupportedError(
                    f"the JAX primitive {primitive!r} has no conversion with {key}={value}"
                )
        return {key: value for key, value in params.items() if key in self.names}


_ROWS: dict[str, Row] = {}


def row(
    primitives: str, *, ignoring: str | None = "", elementwise: bool = False, keys: bool = False
) -> Callable[[Function], Function]:
    """Register a function for the primitives that are named, with spaces between.

    With `keys`, an operand may be a random key, which it receives as None and only passes on.
    """

    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        names = frozenset(item.name for item in parameters if item.kind is item.KEYWORD_ONLY)
        ignored = None if ignoring is None else _HINTS | set(ignoring.split())
        for name in primitives.split():
            assert name not in _ROWS, f"{name} has two rows"
            _ROWS[name] = Row(function, names, ignored, elementwise, keys)
        return function

    return register


def rows(table: Mapping[str, Callable[..., Any]], *, ignoring: str = "", elementwise: bool = False) -> None:
    for primitives, function in table.items():
        row(primitives, ignoring=ignoring, elementwise=elementwise)(function)


def find_row(primitive: str) -> Row | None:
    return _ROWS.get(primitive.replace("-", "_"))
