"""Shortcuts: quicker stand-ins for kernels, for calls of a lowered program that nothing follows."""

from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any, TypeVar

from vinea._core.dtypes import DType, DTypes, float32, float64
from vinea._core.op import Op, op_of

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Shortcut:
    """Takes a kernel's arguments and gives its results, but may read values and write in place.

    It needs no gradient, and runs only where `Framework.allows_shortcuts` agrees.

    Attributes:
        dtypes: Those of the result that it serves.
        overwrites: The position of the operand whose memory it may use. It is chosen only where that
            operand has the result's shape and dtype, and nothing reads it afterwards.
    """

    function: Callable[..., Any]
    dtypes: DTypes
    overwrites: int | None


class ShortcutTable:
    """The shortcuts of one backend. For each node, the first that applies is used."""

    def __init__(self) -> None:
        self._shortcuts: dict[str, list[Shortcut]] = defaultdict(list)

    def register(
        self,
        function: Callable[..., Any],
        *,
        dtypes: DTypes = frozenset({float32, float64}),
        overwrites: int | None = None,
    ) -> Callable[[Function], Function]:
        """Return a decorator that registers a shortcut for the op `function`."""

        def decorate(shortcut: Function) -> Function:
            self._shortcuts[op_of(function).key].append(Shortcut(shortcut, dtypes, overwrites))
            return shortcut

        return decorate

    def find(self, op: Op, dtype: DType, spare: Set[int]) -> Callable[..., Any] | None:
        """Return the shortcut for a node whose operands at the positions `spare` may be overwritten."""
        for shortcut in self._shortcuts.get(op.key, ()):
            if dtype in shortcut.dtypes and (shortcut.overwrites is None or shortcut.overwrites in spare):
                return shortcut.function
        return None
