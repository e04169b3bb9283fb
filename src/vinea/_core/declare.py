"""The decorators that declare ops."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from vinea._core import dtypes as groups
from vinea._core.dtypes import DType, DTypes
from vinea._core.entry import make_entry, unconverted
from vinea._core.op import OPS, Op, op_of
from vinea._core.samples import Sample

Function = TypeVar("Function", bound=Callable[..., Any])


def op(
    *,
    dtypes: DTypes,
    samples: Sequence[Sample],
    name: str | None = None,
    lift: Callable[[DType], DType] | None = None,
    widens_half: bool | None = None,
    elementwise: bool = False,
) -> Callable[[Function], Function]:
    """Declare a composite op. The decorated function is its body, and receives `vn.Array` operands.

    Args:
        dtypes: The dtypes that the promoted operands may have.
        samples: Calls that the tests run on every backend.
        name: Its name in graphs and files, if not the function's.
        lift: Maps the promoted dtype to the one computed in. An op on floating dtypes alone lifts
            integers to float32 by default.
        widens_half: Whether the body sees half precision as float32, and its float32 results are
            rounded back. The default for an op on floating dtypes alone.
        elementwise: Whether each result depends only on the broadcast operands at its own position.
    """

    def decorate(body: Function) -> Function:
        widens = dtypes <= groups.FLOATING if widens_half is None else widens_half
        declared = Op(
            name or body.__name__, body, False, dtypes, _lift(dtypes, lift), samples, widens, elementwise
        )
        return cast(Function, _register(declared))

    return decorate


def primitive(
    *,
    dtypes: DTypes,
    samples: Sequence[Sample],
    name: str | None = None,
    lift: Callable[[DType], DType] | None = None,
    elementwise: bool = False,
    data_dependent: bool = False,
    has_effect: bool = False,
) -> Callable[[Function], Function]:
    """Declare an op with a kernel on every backend. The decorated function is its shape rule.

    The rule receives a `Spec` for each operand, refuses bad input, and returns the results' specs.
    `data_dependent` says that a result's size depends on values, and `has_effect` that the op must
    run even if nothing uses it. The other options are those of `op`.
    """

    def decorate(rule: Function) -> Function:
        declared = Op(
            name or rule.__name__,
            rule,
            True,
            dtypes,
            _lift(dtypes, lift),
            samples,
            elementwise=elementwise,
            data_dependent=data_dependent,
            has_effect=has_effect,
        )
        return cast(Function, _register(declared))

    return decorate


def fronts(entry: Callable[..., Any]) -> Callable[[Function], Function]:
    """Declare a plain function as the public face of an op, for options that concern `vn.Array` identity."""

    def decorate(function: Function) -> Function:
        function.op = op_of(entry)  # type: ignore[attr-defined]
        return unconverted(function)

    return decorate


def _lift(dtypes: DTypes, lift: Callable[[DType], DType] | None) -> Callable[[DType], DType] | None:
    return groups.floating_of if lift is None and dtypes <= groups.FLOATING else lift


def _register(declared: Op) -> Callable[..., Any]:
    if declared.name in OPS:
        raise ValueError(f"an op named {declared.name!r} already exists")
    OPS[declared.name] = declared
    declared.entry = make_entry(declared)
    return declared.entry
