"""Calling a ufunc, with its options, and its methods `reduce`, `accumulate`, `outer` and `at`."""

from collections.abc import Callable
from typing import Any

import numpy as np

import vinea as vn
from vinea._core import dtypes
from vinea._core.parameters import as_axis
from vinea._core.registry import backend_of
from vinea._core.scalars import scalar_dtype
from vinea._core.wrapper import unwrap, wrap
from vinea._numpy import reductions, ufuncs
from vinea._numpy.operands import Operands, converted, require_target, truth, uncovered, write_out
from vinea._ops.methods import numpy_dtype
from vinea._ops.reductions import accumulate
from vinea._ops.shaping import stretched
from vinea._ops.slicing import narrow
from vinea._shapes import require
from vinea.errors import DTypeError

Step = Callable[..., Any]

_REDUCTIONS: dict[str, Step] = {
    "add": reductions.total,
    "multiply": reductions.product,
    "maximum": reductions.largest,
    "minimum": reductions.smallest,
}
_MODES = {"add": "add", "multiply": "multiply", "maximum": "max", "minimum": "min"}
_LOGICAL = ("logical_and", "logical_or", "logical_xor")
# The order of these does not matter, so a long axis takes few steps.
_ASSOCIATIVE = (
    *_LOGICAL,
    *(
        "bitwise_and",
        "bitwise_or",
        "bitwise_xor",
        "fmax",
        "fmin",
        "hypot",
        "logaddexp",
        "logaddexp2",
        "gcd",
        "lcm",
    ),
)
_OPTIONS = {
    "__call__": ("dtype", "where", "casting", "axis"),
    "outer": ("dtype", "where", "casting"),
    "reduce": ("dtype", "where", "axis", "keepdims", "initial"),
    "accumulate": ("dtype", "axis"),
    "at": (),
}


def run_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    if any([_is_another_librarys(value) for value in inputs]):
        return NotImplemented
    step, name = ufuncs.find(ufunc), ufunc.__name__
    if method not in _OPTIONS:
        raise uncovered(f"{name}.{method}")
    scope = Operands((inputs, options))
    outs = options.pop("out", None) or (None,) * (ufunc.nout if method in ("__call__", "outer") else 1)
    options = {key: value for key, value in options.items() if key not in ("order", "subok")}
    for key in options:
        if key not in _OPTIONS[method]:
            raise uncovered(f"the argument {key} of {name}")
    if options.get("dtype") is not None:
        options["dtype"] = numpy_dtype(options["dtype"])
    with scope:
        if method == "at":
            return _at(name, inputs[0], inputs[1], [scope.operand(value) for value in inputs[2:]])
        if "where" in options:
            options["where"] = None if options["where"] is True else truth(scope.array(options["where"]))
        if method == "reduce":
            results = [_reduce(ufunc, step, scope.array(inputs[0]), **options)]
        elif method == "accumulate":
            results = [_accumulate(name, step, scope.array(inputs[0]), **options)]
        else:
            operands = [scope.operand(value) for value in inputs]
            if method == "outer":
                first, second = scope.arrays(operands)
                operands = [vn.reshape(first, (*first.shape, *[1] * second.ndim)), second]
            elif all([scalar_dtype(value) is not None for value in operands]):
                operands = scope.arrays(operands)
            results = _call(name, step, operands, outs, **options)
        results = write_out([wrap(x.native) for x in results], outs, options.get("casting", "same_kind"))
    return results[0] if len(results) == 1 else tuple(results)


def _is_another_librarys(value: Any) -> bool:
    return hasattr(value, "__array_ufunc__") and backend_of(unwrap(value)) is None


def _call(
    name: str,
    step: Step,
    operands: list[Any],
    outs: tuple[Any, ...],
    dtype: Any = None,
    where: Any = None,
    casting: str = "same_kind",
    **options: Any,
) -> list[Any]:
    if dtype is not None and not (dtype is dtypes.bool_ and name not in ("add", "multiply")):
        operands = [
            vn.full((), x, dtype=vn.result_type(dtype, x)) if scalar_dtype(x) else x for x in operands
        ]
        operands = [converted(x, dtype, casting) for x in operands]
    result = step(*operands, **options)
    results = list(result) if isinstance(result, tuple) else [result]
    for place, (result, out) in enumerate(zip(results, outs, strict=True)):
        if dtype is not None and result.dtype is not result._backend.narrow(dtype):
            raise DTypeError(f"{name} gives {result.dtype} here, so dtype cannot be {dtype}")
        if out is not None:
            require_target(out, "out")
            result = converted(result, out.dtype, casting)
        if where is not None:
            # Without `out`, NumPy leaves whatever was in memory.
            result = vn.where(where, result, vn.zeros((), dtype=result.dtype) if out is None else out)
        is_elementwise = name not in ("matmul", "vecdot", "matvec", "vecmat")
        results[place] = stretched(result, out.shape) if out is not None and is_elementwise else result
    return results


def _reduce(
    ufunc: np.ufunc,
    step: Step,
    x: Any,
    axis: Any = 0,
    dtype: Any = None,
    keepdims: bool = False,
    **options: Any,
) -> Any:
    name = ufunc.__name__
    axis = None if x.ndim == 0 and axis in (0, -1) else axis
    if name in ("add", "multiply"):
        return _REDUCTIONS[name](x, axis, dtype, keepdims, **options)
    x = truth(x) if name in _LOGICAL else converted(x, dtype)
    if name in _REDUCTIONS:
        return _REDUCTIONS[name](x, axis, keepdims, **options)
    if name not in _ASSOCIATIVE:
        raise uncovered(f"{name}.reduce")
    x = ufuncs.floating(x) if name in ("hypot", "logaddexp", "logaddexp2") else x
    initial, where = options.get("initial"), options.get("where")
    if name in ("logical_and", "logical_or"):
        found = (reductions.every if name == "logical_and" else reductions.some)(x, axis, keepdims, where)
        return found if initial is None else step(found, initial)
    identity = ufunc.identity
    if identity == -1 and x.dtype not in dtypes.SIGNED:
        identity = True if x.dtype is dtypes.bool_ else dtypes.INTEGER_RANGE[x.dtype][1]
    rows, shape = reductions.merged(x, axis, keepdims, where, initial if identity is None else identity)
    rows = reductions.starting_with(rows, identity if initial is None else initial)
    require(rows.shape[-1] > 0, lambda: f"{name} has no identity, so it cannot reduce no elements")
    while (size := int(rows.shape[-1])) > 1:
        half = size // 2
        rows = vn.concat([step(rows[..., :half], rows[..., half : 2 * half]), rows[..., 2 * half :]], axis=-1)
    return vn.reshape(rows, shape)


def _accumulate(name: str, step: Step, x: Any, axis: int = 0, dtype: Any = None) -> Any:
    axis = as_axis(axis, x.ndim)
    if name in ("add", "multiply"):
        return (vn.cumulative_sum if name == "add" else vn.cumulative_prod)(x, axis=axis, dtype=dtype)
    x = truth(x) if name in _LOGICAL else converted(x, dtype)
    if x.dtype is dtypes.bool_ and name in ("logical_and", "logical_or", "maximum", "minimum"):
        return truth(
            accumulate(
                vn.astype(x, dtypes.int32), axis, "max" if name[-2:] == "or" or name == "maximum" else "min"
            )
        )
    if name in _MODES:
        return accumulate(x, axis, _MODES[name])
    if name not in _ASSOCIATIVE:
        raise uncovered(f"{name}.accumulate")
    x = ufuncs.floating(x) if name in ("hypot", "logaddexp", "logaddexp2") else x
    size, reach = int(x.shape[axis]), 1
    while reach < size:
        later = step(narrow(x, axis, 0, size - reach), narrow(x, axis, reach, size))
        x, reach = vn.concat([narrow(x, axis, 0, reach), later], axis=axis), 2 * reach
    return x


def _at(name: str, x: Any, index: Any, values: list[Any]) -> None:
    if name == "subtract":
        name, values = "add", [-vn.asarray(values[0], dtype=vn.result_type(x, values[0]))]
    if name not in _MODES:
        raise uncovered(f"{name}.at")
    require_target(x, f"the first argument of {name}.at")
    x[...] = getattr(vn.at(x)[index], _MODES[name])(values[0])
