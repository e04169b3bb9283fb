"""An op's declaration: its parameters, its dtype rule, its samples, and its body or shape rule."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from vinea._core.dtypes import DType, DTypes
from vinea._core.parameters import COMPUTE_DTYPE, DEVICE, Normalizer, Operand
from vinea._core.samples import Sample

#: Every op of Vinea's own, by the name that graphs and files use.
OPS: dict[str, "Op"] = {}


@dataclass(frozen=True)
class Parameter:
    """One parameter of an op. Dispatch passes arguments by position, in the order declared."""

    name: str
    position: int
    keyword_only: bool
    optional: bool
    operand: Operand | None
    normalizer: Normalizer | None


@dataclass(eq=False)
class Op:
    """One operation. See `declare.op` and `declare.primitive` for the options."""

    name: str
    #: A composite's body, or a primitive's shape rule.
    function: Callable[..., Any]
    is_primitive: bool
    dtypes: DTypes
    lift: Callable[[DType], DType] | None
    samples: Sequence[Sample]
    widens_half: bool = False
    elementwise: bool = False
    data_dependent: bool = False
    has_effect: bool = False
    #: For a user's op, a key that no other definition has, even under the same name.
    user_key: str | None = None
    #: For a form of a user's op, that its floating arrays differ in dtype. No kernel is written for that.
    mixes_dtypes: bool = False
    #: For a user's op, its forms: one for each choice of the parameters that hold arrays.
    forms: dict[str, "Op"] = field(init=False, default_factory=dict)
    #: The generated public function.
    entry: Callable[..., Any] = field(init=False)
    #: Routes by the operands' types and dtypes.
    routes: dict[Any, Callable[..., Any]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        #: What its kernels are filed under.
        self.key = "" if self.mixes_dtypes else self.user_key or self.name
        self.signature = inspect.signature(self.function)
        self.parameters = tuple(
            _parameter(position, declared)
            for position, declared in enumerate(self.signature.parameters.values())
        )
        self.operands = tuple(parameter for parameter in self.parameters if parameter.operand)
        self.has_sequence = any(item.operand and item.operand.sequence for item in self.operands)
        self.attributes = tuple(parameter for parameter in self.parameters if not parameter.operand)
        self.normalized = tuple(parameter for parameter in self.parameters if parameter.normalizer)
        self.keywords = tuple(parameter.name for parameter in self.parameters if parameter.keyword_only)
        self.dtype_position = self._position_of(COMPUTE_DTYPE)
        self.device_position = self._position_of(DEVICE)
        returned = self.signature.return_annotation
        #: The named tuple that the results come in, if there is one.
        self.result_class = returned if isinstance(returned, type) and hasattr(returned, "_fields") else None
        self.forget_routes()

    def forget_routes(self) -> None:
        self.routes.clear()
        #: The parts of the key that was last used, and then its route.
        self.recent: tuple[Any, ...] = (None,) * (
            2 * len(self.operands) + (self.dtype_position is not None) + 1
        )

    def _position_of(self, normalizer: Normalizer) -> int | None:
        return next((item.position for item in self.parameters if item.normalizer is normalizer), None)

    def call(self, function: Callable[..., Any], args: Sequence[Any]) -> Any:
        """Call a function that has this op's signature, given every argument in order."""
        split = len(args) - len(self.keywords)
        return function(*args[:split], **dict(zip(self.keywords, args[split:], strict=True)))

    def map_operands(self, function: Callable[[Any], Any], args: Sequence[Any]) -> tuple[Any, ...]:
        """Return the arguments with `function` applied to each operand that is present."""
        mapped = list(args)
        for parameter in self.operands:
            mapped[parameter.position] = map_operand(function, parameter, args[parameter.position])
        return tuple(mapped)

    def operand_values(self, args: Sequence[Any]) -> list[Any]:
        found: list[Any] = []
        self.map_operands(found.append, args)
        return found

    def __repr__(self) -> str:
        return f"Op({self.name})"


def map_operand(function: Callable[[Any], Any], parameter: Parameter, value: Any) -> Any:
    """Apply `function` to an operand, or to each of a sequence of them."""
    if value is None and parameter.optional:
        return None
    if parameter.operand is not None and parameter.operand.sequence and isinstance(value, (tuple, list)):
        return tuple([function(item) for item in value])
    return function(value)


def map_results(function: Callable[[Any], Any], results: Any) -> Any:
    """Apply `function` to an op's result, or to each of a tuple of them."""
    if not isinstance(results, tuple):
        return function(results)
    items = [function(item) for item in results]
    return tuple(items) if type(results) is tuple else type(results)(*items)


def op_of(function: Callable[..., Any]) -> Op:
    """Return the op that a public function enters."""
    op = getattr(function, "op", None)
    if not isinstance(op, Op):
        raise TypeError(f"{function!r} is not a Vinea op")
    return op


def _parameter(position: int, declared: inspect.Parameter) -> Parameter:
    if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
        raise TypeError(f"an op takes a fixed set of parameters; pass {declared.name} as a sequence")
    annotation, optional = declared.annotation, False
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        optional = type(None) in annotation.__args__
        annotation = annotation.__args__[0]
    marker = getattr(annotation, "__metadata__", (None,))[0]
    return Parameter(
        declared.name,
        position,
        declared.kind is declared.KEYWORD_ONLY,
        optional,
        marker if isinstance(marker, Operand) else None,
        marker if isinstance(marker, Normalizer) else None,
    )
