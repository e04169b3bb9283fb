"""`vn.Container`: a nested mapping that ops and operators map over."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from vinea._core import dtypes
from vinea._core.nest import by_path, leaves, map_nest, map_together
from vinea._core.registry import backend_of
from vinea._core.spec import Spec, show_type
from vinea._core.text import printable
from vinea._core.tree import Tree
from vinea._core.wrapper import unwrap
from vinea._ops.conversion import to_backend
from vinea._ops.operators import OPS, Method, Operators, is_operand
from vinea.errors import DTypeError


def _forward(name: str) -> Method:
    return lambda self, other: OPS[name](self, other) if _is_mapped(other) else NotImplemented


def _both_ways(name: str) -> tuple[Method, Method]:
    return _forward(name), lambda self, other: OPS[name](other, self) if _is_mapped(other) else NotImplemented


def _is_mapped(value: Any) -> bool:
    return isinstance(value, Mapping) or is_operand(value)


def _is_plain(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        [isinstance(leaf, Spec) or backend_of(unwrap(leaf)) is None for leaf in leaves(value)]
    )


class Container(Tree):
    """A nested mapping of arrays, with attribute and path access. Every op and operator maps over it.

    It is made as a dict is. Mappings inside it become Containers, and a key with dots is a path.

    >>> params = vn.Container({"layer.weight": np.ones((3, 2)), "layer.bias": np.zeros(3)})
    >>> params
    Container
    └─ layer
       ├─ weight: float64[3, 2]
       └─ bias: float64[3]
    >>> (vn.exp(params) + 1).layer.bias
    array([2., 2., 2.])
    """

    __slots__ = ()
    __module__ = "vinea"
    # So that NumPy leaves `array + container` to the reflected method.
    __array_ufunc__ = None

    def map(self, function: Callable[..., Any], *others: Mapping[str, Any]) -> Self:
        """Return a Container of `function(leaf, *other_leaves)`. The others must have the same paths."""
        trees = [self, *[other if isinstance(other, Tree) else type(self)(other) for other in others]]
        mapped: Self = map_together(lambda _, *found: self._owned(function(*found)), trees, "the Containers")
        return mapped

    def flat(self) -> dict[str, Any]:
        """Return a dict of the leaves by their dotted paths."""
        return by_path(self)

    def copy(self) -> Self:
        """Return a Container with the same leaves, whose keys can change at any depth while these stay."""
        copied: Self = map_nest(lambda leaf: leaf, self)
        return copied

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, each array under its path. If that fails, an old file stays whole."""
        from vinea._program.file.weights import write_weights

        write_weights(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, backend: str = "numpy") -> Self:
        """Read any safetensors file, as arrays of `backend`.

        Raises:
            FormatError: If the file is damaged or of another kind.
        """
        from vinea._program.file.weights import read_weights

        return cls(to_backend(read_weights(path), backend, copy=True))

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("pow")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("bitwise_left_shift")
    __rshift__, __rrshift__ = _both_ways("bitwise_right_shift")

    __lt__ = _forward("less")
    __le__ = _forward("less_equal")
    __gt__ = _forward("greater")
    __ge__ = _forward("greater_equal")
    __hash__ = None  # type: ignore[assignment]

    __neg__ = Operators.__neg__
    __pos__ = Operators.__pos__
    __abs__ = Operators.__abs__
    __invert__ = Operators.__invert__

    def __eq__(self, other: object) -> Any:
        """Map `equal`. Two mappings without any array compare as dicts do."""
        if _is_plain(self) and _is_plain(other):
            return self._items == type(self)(other)._items
        return OPS["equal"](self, other) if _is_mapped(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        if _is_plain(self) and _is_plain(other):
            return not self == other
        return OPS["not_equal"](self, other) if _is_mapped(other) else NotImplemented

    def __bool__(self) -> bool:
        """Whether it has any key. A comparison's result refuses, since `if a == b` would always hold."""
        found = [unwrap(leaf) for leaf in leaves(self) if leaf is not None]
        if found and all([(owner := backend_of(x)) and owner.dtype_of(x) is dtypes.bool_ for x in found]):
            raise DTypeError(
                "a Container of boolean arrays is neither true nor false; "
                "use all(vn.all(container).flat().values()), or len(container)"
            )
        return len(self) > 0

    def __repr__(self) -> str:
        return "\n".join(["Container", *_branches(self, "")]) if len(self) else "Container()"


def _branches(nest: Any, indent: str) -> Iterator[str]:
    items = list(nest.items() if isinstance(nest, Mapping) else enumerate(nest))
    for place, (key, item) in enumerate(items, 1):
        fork, trunk = ("└─ ", "   ") if place == len(items) else ("├─ ", "│  ")
        label = indent + fork + printable(str(key))
        if _has_branches(item):
            yield label
            yield from _branches(item, indent + trunk)
        else:
            yield f"{label}: {_describe(item)}"


def _has_branches(item: Any) -> bool:
    if isinstance(item, (tuple, list)):
        return any([_has_branches(part) or backend_of(unwrap(part)) is not None for part in item])
    return isinstance(item, Mapping) and len(item) > 0


def _describe(leaf: Any) -> str:
    bare = unwrap(leaf)
    owner = backend_of(bare)
    return printable(repr(leaf)) if owner is None else show_type(owner.shape_of(bare), owner.dtype_of(bare))
