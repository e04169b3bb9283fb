"""Example calls in which some arrays take whichever dtype is being asked about."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes
from vinea._core.dtypes import DType
from vinea._core.entry import public_parameters
from vinea._core.nest import leaves, map_nest
from vinea._core.op import Op
from vinea._core.registry import backend_of
from vinea._core.samples import Given, Random, Sample, Tested
from vinea._core.scalars import scalar_dtype
from vinea._core.spec import Spec
from vinea._core.wrapper import unwrap
from vinea._ops import control
from vinea._ops.conversion import to_numpy
from vinea._program.templates import is_array
from vinea.errors import ArgumentError

_SHAPES = [(4, 4), (4,), (4, 4, 4), (4, 4, 4, 4), (), (3, 3), (2, 2), (4, 4, 4, 4, 4)]
_BY_NAME: dict[str, Any] = {"dtype": Tested, "device": "cpu", "backend": "numpy", "axis": 0, "shape": (4, 4)}
_BY_ANNOTATION: dict[str, Any] = {"int": 1, "float": 1.0, "bool": True}
_ROW = Given(np.ones(2))
#: The functions of Vinea's that take functions, which no guess would find.
KNOWN_CALLS: dict[Any, Sample] = {
    control.cond: Sample(Given(True, dtypes.bool_), lambda x: x, lambda x: x, (_ROW,)),
    control.while_loop: Sample(lambda count, x: count < 1, lambda count, x: (count + 1, x), (0, _ROW)),
    control.scan: Sample(lambda carry, x: (x, carry), Given(1), _ROW),
}


def split_example(example: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return `example=` as positional and keyword arguments."""
    if is_array(example):
        return (example,), {}
    if isinstance(example, Mapping) and all(isinstance(name, str) for name in example):
        return (), dict(example)
    if not isinstance(example, (tuple, list)):
        raise ArgumentError(
            f"an example is a tuple of arguments, a dict of them by name, or one array; not {type(example).__name__}"
        )
    return tuple(example), {}


def leading_dtypes(found: Sequence[DType]) -> list[DType]:
    """Return the dtypes that a question is about: the floating ones, or if there are none, the first."""
    return [dtype for dtype in found if dtype in dtypes.FLOATING] or list(found[:1])


def sample_of(args: Sequence[Any], kwargs: Mapping[str, Any], op: Op | None = None) -> Sample:
    """Return a call as a sample whose leading arrays vary. Those of one of Vinea's ops are its promoted operands."""
    arrays = [leaf for leaf in leaves((args, kwargs)) if is_array(leaf)]
    leading = leading_dtypes([_dtype_of(array) for array in arrays])
    promoted = _promoted_names(op)
    names = _public_names(op)

    def convert(value: Any, name: str | None) -> Any:
        def stand_for(leaf: Any) -> Any:
            if not is_array(leaf):
                return Tested if isinstance(leaf, DType) and not arrays else leaf
            varies = name in promoted if promoted else _dtype_of(leaf) in leading
            fixed = None if varies else _dtype_of(leaf)
            if isinstance(unwrap(leaf), Spec):
                # Zero is an index into anything.
                low, high = (0, 0) if fixed in dtypes.INTEGRAL else (1, 2)
                return Random(leaf.shape, low, high, fixed)
            return Given(to_numpy(leaf), fixed)

        changes = any(is_array(leaf) or isinstance(leaf, DType) for leaf in leaves(value))
        return map_nest(stand_for, value) if changes else value

    sample = Sample(
        *[convert(value, names[at] if at < len(names) else None) for at, value in enumerate(args)]
    )
    sample.kwargs = {name: convert(value, name) for name, value in kwargs.items()}
    return sample


def samples_of(op: Op) -> list[Sample]:
    """Return an op's valid samples, those that involve the dtype being asked about, the plainest first."""
    if op.user_key is not None:
        return [sample_of(*split_example(example)) for example in op.samples]
    valid = [sample for sample in op.samples if sample.error is None]
    varying = [sample for sample in valid if any(map(_varies, leaves((sample.args, sample.kwargs))))]
    # A scalar operand may promote the arrays, and so hide their dtype from the op.
    places = [item.position for item in op.operands]
    varying.sort(
        key=lambda sample: any(scalar_dtype(sample.args[at]) for at in places if at < len(sample.args))
    )
    return varying or [sample_of(*sample.draw(dtypes.float32)) for sample in valid[:1]]


def guesses(function: Callable[..., Any], first: Any, *, lists: bool) -> Iterator[Sample]:
    """Yield simple calls that `function` may take. `first` is its first argument, if that is known.

    With `lists`, one argument of each is a list of arrays.
    """
    try:
        declared = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        declared = [inspect.Parameter("x", inspect.Parameter.POSITIONAL_ONLY)]
    needed = [item for item in declared if item.default is item.empty and item.kind is not item.VAR_KEYWORD]
    plain = [_plain_value(item) for item in needed]
    open_places = [place for place, value in enumerate(plain) if value is None and (place or first is None)]
    if not open_places and first is None:
        creates = [item for item in declared if item.name == "dtype" and item not in needed]
        needed, plain = needed + creates, plain + [Tested] * len(creates)
    shapes = [*([] if first is None else [first.shape]), *_weight_shapes(function), *_SHAPES]
    for shape in list(dict.fromkeys(shapes))[: None if open_places else 1]:
        # Positive definite if it is square, and valid for most functions otherwise.
        array = Given(np.ones(shape) + (np.eye(*shape[-2:]) if len(shape) > 1 else 0))
        values = [array if value is None else value for value in plain]
        if first is not None:
            values[0] = sample_of([first], {}).args[0]
        others = [Given(np.zeros(shape), dtypes.int64), Given(np.ones(shape), dtypes.bool_), 1]
        changes: list[tuple[list[int], Any]] = [([], None)]
        if lists:
            changes = [([place], [array, array]) for place in open_places]
        elif len(open_places) + (first is not None) > 1:
            changes += [([place], other) for other in others for place in open_places[::-1]]
            changes += [(open_places[1:], 1)] if len(open_places) > 2 else []
        for places, other in changes:
            yield _call_of(needed, [other if at in places else item for at, item in enumerate(values)])


def _call_of(parameters: Sequence[inspect.Parameter], values: Sequence[Any]) -> Sample:
    pairs = list(zip(parameters, values, strict=True))
    named = [
        item.name for item in parameters if item.kind is item.KEYWORD_ONLY or item.default is not item.empty
    ]
    sample = Sample(*[value for item, value in pairs if item.name not in named])
    sample.kwargs = {item.name: value for item, value in pairs if item.name in named}
    return sample


def _plain_value(parameter: inspect.Parameter) -> Any:
    """Return a value for a parameter that is clearly no array, or None."""
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    by_annotation = _BY_ANNOTATION.get(annotation) if isinstance(annotation, str) else None
    return _BY_NAME.get(parameter.name, by_annotation)


def _weight_shapes(function: Any) -> list[tuple[int, ...]]:
    """Return shapes that may suit a layer, going by the sizes of the arrays that it holds."""
    held = leaves(list(getattr(getattr(function, "__self__", function), "__dict__", {}).values()))
    sizes = [size for array in filter(is_array, held) for size in array.shape[::-1] if isinstance(size, int)]
    return [(2, size, *rest) for size in list(dict.fromkeys(sizes))[:4] for rest in ((), (8,), (8, 8))]


def _promoted_names(op: Op | None) -> list[str]:
    names = _public_names(op)
    return [
        names[item.position]
        for item in (op.operands if op else ())
        if item.operand and item.operand.accepts is None
    ]


def _public_names(op: Op | None) -> list[str]:
    return [parameter.name for parameter in public_parameters(op)] if op else []


def _varies(leaf: Any) -> bool:
    return leaf is Tested or (isinstance(leaf, (Random, Given)) and leaf.dtype is None)


def _dtype_of(array: Any) -> DType:
    owner = backend_of(unwrap(array))
    assert owner is not None
    return owner.dtype_of(unwrap(array))
