"""Brings a call's arguments to the form that kernels take: operands in one dtype, and canonical attributes.

`prepared` does it for any call. `specialized` writes the same steps as straight-line code, for the cache.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from vinea._core import routes
from vinea._core.backend import Backend, Framework
from vinea._core.dtypes import DType
from vinea._core.generated import factory
from vinea._core.op import Op, Parameter, map_operand
from vinea._core.registry import backend_of
from vinea._core.routes import Route
from vinea._core.scalars import fit_scalar, scalar_dtype
from vinea._core.scope import current_scope

_KEPT_SCALARS = 64


def prepared(op: Op, args: Sequence[Any], dtype: DType, backend: Backend, run: Route) -> Route:
    """Return a route that prepares arguments of the same types as `args`, and calls `run`."""
    conversions = _conversions(op, args, dtype, backend)
    if not conversions and not op.normalized:
        return run

    def route(*args: Any) -> Any:
        changed = list(args)
        if conversions:
            like = first_array(op.operand_values(args), backend)
            for parameter, target in conversions:
                convert = _converter(target, backend, like)
                changed[parameter.position] = map_operand(convert, parameter, args[parameter.position])
        _normalize(op, changed, dtype, backend)
        return run(*changed)

    return route


def specialized(op: Op, args: Sequence[Any], dtype: DType, backend: Backend, run: Route) -> Route:
    """Return what `prepared` does, without its loops. Where `run` only explains a kernel, that is called."""
    if not isinstance(backend, Framework):
        return prepared(op, args, dtype, backend, run)
    conversions = _conversions(op, args, dtype, backend)
    function: Route = getattr(run, "unexplained", run)
    if not conversions and not op.normalized:
        return function
    helpers: dict[str, Any] = {"function": function, "dtype": dtype}
    if not op.has_sequence:
        like = next(item.position for item in op.operands if backend_of(args[item.position]) is backend)
        lines = [f"like = a{like}"] if conversions else []
    elif len(op.operands) == 1 and all([_is_ready(x, dtype, backend) for x in op.operand_values(args)]):
        lines, conversions = ["a{0} = tuple(a{0})".format(op.operands[0].position)], []
    else:
        return prepared(op, args, dtype, backend, run)
    for parameter, target in conversions:
        name = f"a{parameter.position}"
        helpers[f"convert_{name}"] = _quick_converter(op, args[parameter.position], target, backend)
        lines.append(f"{name} = convert_{name}({name}, like)")
    if op.normalized:
        lines.append(f"ndim = {_rank(op, args, backend)}")
    for parameter in op.normalized:
        name = f"a{parameter.position}"
        if parameter.position == op.dtype_position:
            lines.append(f"{name} = dtype")
        elif parameter.normalizer is not None:
            helpers[f"normalize_{name}"] = parameter.normalizer.function
            usual = [f"{result} if {test} else " for test, result in parameter.normalizer.usual]
            condition = f"if {name} is not None: " if parameter.optional else ""
            lines.append(f"{condition}{name} = {''.join(usual).format(name)}normalize_{name}({name}, ndim)")
    if op.device_position is not None:
        helpers["checked"] = backend.check_device
        lines.append(
            f"if a{op.device_position} is not None: a{op.device_position} = checked(a{op.device_position})"
        )
    names = ", ".join([f"a{parameter.position}" for parameter in op.parameters])
    if function is run:
        lines.append(f"return function({names})")
    else:
        helpers["explain"] = lambda *args: routes.raise_if_refused(op, args, backend)
        lines += [f"try: return function({names})", f"except Exception: explain({names}); raise"]
    body = "".join([f"        {line}\n" for line in lines])
    source = f"def make({', '.join(helpers)}):\n    def route({names}):\n{body}    return route\n"
    return factory(source)(**helpers)  # type: ignore[no-any-return]


def _rank(op: Op, args: Sequence[Any], backend: Backend) -> str:
    """Return the quickest expression for the rank that the normalisers are given."""
    position = op.operands[0].position
    first = args[position]
    if first is None or not any([item.normalizer and item.normalizer.uses_rank for item in op.normalized]):
        return "0"
    if op.has_sequence:
        return f"len(a{position}[0].shape)"
    has_ndim = backend_of(first) is backend and backend.is_concrete(first) and hasattr(first, "ndim")
    return f"a{position}.ndim" if has_ndim else f"len(a{position}.shape)"


def _is_ready(value: Any, dtype: DType, backend: Backend) -> bool:
    return backend_of(value) is backend and backend.dtype_of(value) is dtype


def is_foreign(value: Any, backend: Backend) -> bool:
    """Whether `value` is an array that `backend` must adopt before it computes with it."""
    owner = backend_of(value)
    if owner is None:
        return False
    if backend.tracks and owner is not backend:
        backend = backend.base
    return owner is not backend or not backend.is_plain(value)


def first_array(values: Sequence[Any], backend: Backend) -> Any:
    """Return the first of `values` that is an array of `backend`, or None."""
    for value in values:
        if backend_of(value) is backend and not is_foreign(value, backend):
            return value
    return None


def creation_device(backend: Backend, device: str | None) -> str | None:
    """Return the device to create on: the one asked for, else the scope's. A trace has none."""
    backend = backend.base if backend.tracks else backend
    if not isinstance(backend, Framework):
        return None
    if device is not None:
        return backend.check_device(device)
    scope = current_scope()
    return scope.creation_device() if scope is not None and scope.backend is backend else None


def _conversions(
    op: Op, args: Sequence[Any], dtype: DType, backend: Backend
) -> list[tuple[Parameter, DType | None]]:
    """Return the operands to convert, each with its new dtype, or None to keep its own."""
    return [
        (parameter, dtype if parameter.operand and parameter.operand.accepts is None else None)
        for parameter in op.operands
        if _needs_conversion(parameter, args[parameter.position], dtype, backend)
    ]


def _needs_conversion(parameter: Parameter, value: Any, dtype: DType, backend: Backend) -> bool:
    if value is None or parameter.operand is None:
        return False
    if parameter.operand.sequence or backend_of(value) is None:
        return True
    return parameter.operand.accepts is None and backend.dtype_of(value) is not dtype


def _converter(dtype: DType | None, backend: Backend, like: Any) -> Callable[[Any], Any]:
    return lambda value: _converted(value, dtype, backend, like)


def _converted(value: Any, dtype: DType | None, backend: Backend, like: Any) -> Any:
    """Make an operand an array of `dtype`, or of its own dtype for None."""
    own = scalar_dtype(value)
    if own is not None:
        target = backend.narrow(dtype or own)
        return backend.scalar(fit_scalar(value, target), target, like)
    return value if dtype is None else routes.cast(value, dtype, backend)


def _quick_converter(
    op: Op, example: Any, dtype: DType | None, backend: Framework
) -> Callable[[Any, Any], Any]:
    """Return a converter for values of one type. Making a 0-d array can take longer than the op does."""
    # Only an elementwise op is sure not to hand its operand back, for the caller to write to.
    if not op.elementwise or dtype is None or type(example) not in (bool, int, float):
        return lambda value, like: _converted(value, dtype, backend, like)
    kept: dict[Any, Any] = {}
    may_narrow = not backend.always_has_float64 and dtype in routes.WIDE

    def convert(value: Any, like: Any) -> Any:
        if not backend.shares_scalars(like) or (may_narrow and backend.narrow(dtype) is not dtype):
            return _converted(value, dtype, backend, like)
        key = value or (math.copysign(1, value),)  # The two zeros are equal.
        scalar = kept.get(key)
        if scalar is None:
            scalar = _converted(value, dtype, backend, like)
            if backend.is_lasting(scalar):
                if len(kept) >= _KEPT_SCALARS:
                    kept.clear()
                kept[key] = scalar
        return scalar

    return convert


def _normalize(op: Op, args: list[Any], dtype: DType, backend: Backend) -> None:
    first = args[op.operands[0].position] if op.operands else None
    if isinstance(first, tuple):
        first = first[0] if first else None
    ndim = 0 if first is None else len(first.shape)
    for parameter in op.normalized:
        value = args[parameter.position]
        if parameter.normalizer is not None and (value is not None or not parameter.optional):
            args[parameter.position] = parameter.normalizer.function(value, ndim)
    if op.dtype_position is not None:
        args[op.dtype_position] = dtype
    if op.device_position is not None and (args[op.device_position] is not None or not op.operands):
        args[op.device_position] = creation_device(backend, args[op.device_position])
