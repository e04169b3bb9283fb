"""The Python operators of `vn.Array`."""

from collections.abc import Callable
from typing import Any

from vinea._core.registry import backend_of
from vinea._core.scalars import scalar_dtype
from vinea._core.scope import Scope
from vinea._core.wrapper import Wrapper
from vinea._ops import arithmetic, bitwise, comparison, products
from vinea._ops.indexing import stored_as
from vinea._ops.rules import require_shape

Method = Callable[[Any, Any], Any]

# Methods close over an op's name and find it here: Dynamo cannot follow an op in a method's closure.
OPS: dict[str, Method] = {}


def _listed(op: Method) -> str:
    OPS[op.__name__] = op
    return op.__name__


def is_operand(value: Any) -> bool:
    return (
        isinstance(value, (Wrapper, float, int))
        or scalar_dtype(value) is not None
        or backend_of(value) is not None
    )


def _forward(op: Method) -> Method:
    name = _listed(op)
    return lambda self, other: OPS[name](self, other) if is_operand(other) else NotImplemented


def _equality(op: Method) -> Method:
    name = _listed(op)

    # Python would answer a list with a plain False, so let the op refuse it.
    def method(self: Any, other: Any) -> Any:
        return (
            OPS[name](self, other)
            if is_operand(other) or isinstance(other, (list, tuple))
            else NotImplemented
        )

    return method


def _arithmetic(op: Method) -> tuple[Method, Method, Method]:
    """Return an operator's forward, reflected and in-place methods."""
    name = _listed(op)

    def reflected(self: Any, other: Any) -> Any:
        return OPS[name](other, self) if is_operand(other) else NotImplemented

    def in_place(self: Any, other: Any) -> Any:
        if not is_operand(other):
            return NotImplemented
        result = OPS[name](self, other)
        require_shape("the result of an in-place operator", result, self.shape)
        with Scope(result._backend):
            self._rebind(stored_as(result, self.dtype).native)
        return self

    return _forward(op), reflected, in_place


class Operators(Wrapper):
    """Each operator calls its op. An in-place one rebinds the array, whose shape and dtype cannot change."""

    __slots__ = ()

    __add__, __radd__, __iadd__ = _arithmetic(arithmetic.add)
    __sub__, __rsub__, __isub__ = _arithmetic(arithmetic.subtract)
    __mul__, __rmul__, __imul__ = _arithmetic(arithmetic.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(arithmetic.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(arithmetic.floor_divide)
    __mod__, __rmod__, __imod__ = _arithmetic(arithmetic.remainder)
    __pow__, __rpow__, __ipow__ = _arithmetic(arithmetic.pow)
    __matmul__, __rmatmul__, __imatmul__ = _arithmetic(products.matmul)
    __and__, __rand__, __iand__ = _arithmetic(bitwise.bitwise_and)
    __or__, __ror__, __ior__ = _arithmetic(bitwise.bitwise_or)
    __xor__, __rxor__, __ixor__ = _arithmetic(bitwise.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(bitwise.bitwise_left_shift)
    __rshift__, __rrshift__, __irshift__ = _arithmetic(bitwise.bitwise_right_shift)

    __eq__ = _equality(comparison.equal)
    __ne__ = _equality(comparison.not_equal)
    __lt__ = _forward(comparison.less)
    __le__ = _forward(comparison.less_equal)
    __gt__ = _forward(comparison.greater)
    __ge__ = _forward(comparison.greater_equal)
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: Any) -> Any:
        return (self // other, self % other) if is_operand(other) else NotImplemented

    def __rdivmod__(self, other: Any) -> Any:
        return (other // self, other % self) if is_operand(other) else NotImplemented

    def __neg__(self) -> Any:
        return arithmetic.negative(self)

    def __pos__(self) -> Any:
        return arithmetic.positive(self)

    def __abs__(self) -> Any:
        return arithmetic.abs(self)

    def __invert__(self) -> Any:
        return bitwise.bitwise_invert(self)
