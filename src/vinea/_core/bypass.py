"""Bypasses: quick ways through the usual eager calls of an op, where its route would be slow."""

from collections.abc import Callable
from typing import Any, TypeVar

from vinea._core import dtypes as groups
from vinea._core.dtypes import DType, DTypes
from vinea._core.op import Op, op_of

Function = TypeVar("Function", bound=Callable[..., Any])


class BypassTable:
    """The bypasses of one backend.

    A bypass takes a kernel's arguments, which nothing has checked, and returns the op's result. It
    returns None or raises for any call that it is unsure of or that the op refuses, and the usual route
    then answers. Graphs never use one, so their passes still see the op's body and its checks.
    """

    def __init__(self) -> None:
        self._functions: dict[tuple[Op, DType], Callable[..., Any]] = {}

    def register(
        self, function: Callable[..., Any], *, dtypes: DTypes = groups.ALL
    ) -> Callable[[Function], Function]:
        """Return a decorator that registers a bypass for the op `function`, in these promoted dtypes."""
        op = op_of(function)

        def decorate(bypass: Function) -> Function:
            self._functions.update({(op, dtype): bypass for dtype in dtypes & op.dtypes})
            return bypass

        return decorate

    def of(self, op: Op, dtype: DType) -> Callable[..., Any] | None:
        return self._functions.get((op, dtype))
