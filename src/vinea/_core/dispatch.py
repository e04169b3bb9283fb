"""From a call to a route: unwrap, choose the backend, promote, normalise, then hand over.

`resolve` looks only at the operands' types and dtypes, so its result can be cached by them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vinea._core import dtypes, routes
from vinea._core.backend import Backend, Framework, SymbolicBackend
from vinea._core.dtypes import DType, as_dtype
from vinea._core.mapping import first_tree, map_call
from vinea._core.nest import leaves
from vinea._core.op import Op, Parameter, map_results
from vinea._core.preparation import first_array, is_foreign, prepared, specialized
from vinea._core.registry import backend_of, creation_backend
from vinea._core.routes import Route
from vinea._core.scalars import result_dtype, scalar_dtype
from vinea._core.scope import compiling, current_scope
from vinea._core.spec import show_shape, show_type
from vinea._core.tracking import current
from vinea._core.wrapper import Wrapper, unwrap, wrap
from vinea._shapes import SymBool, SymFloat, SymInt
from vinea.errors import BackendError, ConstraintError, DTypeError, ShapeError, VineaError


def call(op: Op, args: tuple[Any, ...], out: Any = None) -> Any:
    """Run `op` without the cache: for `out=`, during a trace, and under `torch.compile`."""
    try:
        operands = op.operand_values(args)
        if first_tree(operands) is not None:
            return _mapped(op, args, out)
        wrapped = any([isinstance(value, Wrapper) for value in operands])
        bare = op.map_operands(unwrap, args) if wrapped else args
        traced = _tracing_backend(op, bare)
        if traced is not None:
            bare = op.map_operands(lambda value: adopt(value, traced, None), bare)
        results = _resolve_bare(op, bare, traced)(*bare)
        if wrapped or traced is not None or _common_backend(op, bare) is None:
            results = map_results(wrap, results)
        return results if out is None else _write_out(results, out)
    except Exception as error:
        explain_failure(error, op, args)
        raise


def resolve(op: Op, args: tuple[Any, ...]) -> Route:
    """Return the route for every call whose bare operands have the types and dtypes of these.

    That is `call` itself for a Container, and where no operand is an array: the scope then picks the backend.
    """
    operands = op.operand_values(args)
    if first_tree(operands) is not None or any([isinstance(value, Wrapper) for value in operands]):
        return call
    backend = common_backend(operands)
    return call if backend is None else _resolve_bare(op, args, backend, specialized)


def fail(error: Exception, op: Op, route: Route | None, args: tuple[Any, ...]) -> None:
    """Explain the failure of a cached route. If that was a bare kernel, raise the shape rule's error."""
    bare = op.map_operands(unwrap, args)
    backend = None if route is None else _common_backend(op, bare)
    try:
        if isinstance(backend, Framework) and route in [item.function for item in backend.kernels.of(op)]:
            routes.raise_if_refused(op, bare, backend)
    except VineaError as refusal:
        explain_failure(refusal, op, args)
        raise
    explain_failure(error, op, args)


def explain_failure(error: Exception, op: Op, args: Sequence[Any]) -> None:
    """Put the op and its operands' types at the front of a Vinea error. The outermost op has the last word."""
    if compiling() or not isinstance(error, VineaError) or isinstance(error, ConstraintError):
        return
    reason = vars(error).setdefault("_reason", str(error))
    error.args = (f"{op.name}({', '.join(_describe(value) for value in op.operand_values(args))}): {reason}",)


def adopt(value: Any, backend: Backend, like: Any) -> Any:
    """Bring a NumPy array to `backend`, or any array into a trace. Scalars stay as they are."""
    if backend.tracks:
        backend, like = backend.base, backend.untracked(like)
    value = current(value)
    owner = backend_of(value)
    if isinstance(value, (np.ndarray, np.generic)) and owner is not None:
        device = None if like is None else backend.creation_device(like)
        return backend.from_numpy(native_order(value), device)
    if owner is None or owner is backend or (owner.tracks and owner.base is backend):
        return value
    return backend.capture(value, owner)


def native_order(value: Any) -> Any:
    """Return a NumPy scalar, subclass or byte-swapped array as the plain array that `from_numpy` takes."""
    array = np.asarray(value)
    return array if compiling() or array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def common_backend(values: Sequence[Any]) -> Backend | None:
    """Return the backend that bare values are computed on together, or None if none is an array."""
    chosen: Backend | None = None
    clash = None
    trackers = []
    for value in values:
        owner = backend_of(value)
        if owner is not None and owner.tracks:
            trackers.append(owner)
            owner = owner.base
        if owner is None or owner is chosen:
            continue
        if chosen is None or owner.priority > chosen.priority:
            chosen = owner
        elif owner.priority == chosen.priority:
            clash = owner
    if clash is not None and isinstance(chosen, Framework):
        raise BackendError(
            f"these are arrays of both {chosen.name} and {clash.name}; "
            f"move one with vn.to_backend(x, {chosen.name!r})"
        )
    for tracker in trackers:
        if tracker.base is chosen:
            return tracker
    return chosen


def _common_backend(op: Op, args: Sequence[Any]) -> Backend | None:
    return common_backend(op.operand_values(args))


def _tracing_backend(op: Op, args: Sequence[Any]) -> Backend | None:
    """Return the trace in progress if only a symbolic size, and no operand, ties this call to it."""
    scope = current_scope()
    if scope is None or not isinstance(scope.backend, SymbolicBackend):
        return None
    common = _common_backend(op, args)
    if common is not None and isinstance(common.base, SymbolicBackend):
        return None
    symbolic = any([isinstance(leaf, (SymInt, SymBool, SymFloat)) for leaf in leaves(args)])
    return scope.backend if symbolic else None


def _mapped(op: Op, args: tuple[Any, ...], out: Any = None) -> Any:
    return call_on_leaves(lambda *found: op.call(op.entry, found), args, out)


def call_on_leaves(function: Route, args: tuple[Any, ...], out: Any) -> Any:
    """Map an op over the Containers among its arguments."""
    if out is None:
        return map_call(function, args)
    if first_tree([out]) is None:
        raise DTypeError("out must be a Container of vn.Array objects, since an operand is a Container")
    # Every result first, so that a leaf of `out` may also be an operand at another path.
    map_call(_write_out, (map_call(function, args), out))
    return out


def _resolve_bare(
    op: Op, args: tuple[Any, ...], backend: Backend | None = None, prepare: Callable[..., Route] = prepared
) -> Route:
    backend = backend or _common_backend(op, args) or creation_backend()
    if any([is_foreign(value, backend) for value in op.operand_values(args)]):
        return _adopting(op, backend)
    dtype = _compute_dtype(op, args, backend)
    return prepare(op, args, dtype, backend, routes.route(op, dtype, backend))


def _adopting(op: Op, backend: Backend) -> Route:
    def route(*args: Any) -> Any:
        like = first_array(op.operand_values(args), backend)
        adopted = op.map_operands(lambda value: adopt(value, backend, like), args)
        return op.call(op.entry, adopted)

    return route


def _compute_dtype(op: Op, args: Sequence[Any], backend: Backend) -> DType:
    """Check the operands' dtypes, and return the one that the promoted operands are brought to."""
    arrays: list[DType] = []
    scalars: list[DType] = []
    kept: list[DType] = []
    for parameter in op.operands:
        for value in _items(parameter, args[parameter.position]):
            is_array = backend_of(value) is not None
            dtype = backend.dtype_of(value) if is_array else scalar_dtype(value)
            if dtype is None:
                raise DTypeError(
                    f"{parameter.name} must be an array or a Python scalar, not {type(value).__name__}; "
                    "convert it with vn.asarray"
                )
            accepts = parameter.operand.accepts if parameter.operand else None
            if accepts is not None and dtype not in accepts:
                raise DTypeError(f"{parameter.name} cannot be {dtype}; it takes {dtypes.listed(accepts)}")
            (kept if accepts is not None else arrays if is_array else scalars).append(dtype)
    if op.dtype_position is not None and args[op.dtype_position] is not None:
        promoted = as_dtype(args[op.dtype_position])
    else:
        promoted = result_dtype(arrays, scalars) or (kept[0] if kept else dtypes.float32)
        promoted = promoted if op.lift is None else op.lift(promoted)
    if promoted not in op.dtypes:
        raise DTypeError(
            f"{promoted} is not supported; convert with astype to one of {dtypes.listed(op.dtypes)}"
        )
    return promoted


def _items(parameter: Parameter, value: Any) -> Sequence[Any]:
    if value is None and parameter.optional:
        return ()
    if parameter.operand is None or not parameter.operand.sequence:
        return (value,)
    if not isinstance(value, (tuple, list)):
        raise DTypeError(f"{parameter.name} must be a list or tuple of arrays, not {type(value).__name__}")
    return value


def _write_out(results: Any, out: Any) -> Any:
    """Rebind `out` to the results, all of them or none."""
    several = isinstance(results, tuple)
    values = list(results) if several else [results]
    targets = list(out) if isinstance(out, tuple) else [out]
    if len(targets) != len(values) or not all([isinstance(target, Wrapper) for target in targets]):
        wanted = f"a tuple of {len(values)} vn.Array objects" if several else "a vn.Array"
        raise DTypeError(f"out must be {wanted}: Vinea never writes to a framework's own array")
    payloads = [_fit_out(unwrap(value), target.native) for value, target in zip(values, targets, strict=True)]
    for target, payload in zip(targets, payloads, strict=True):
        target._rebind(payload)
    if not several:
        return targets[0]
    return tuple(targets) if type(results) is tuple else type(results)(*targets)


def _fit_out(value: Any, target: Any) -> Any:
    backend = common_backend([value, target])
    owner = backend_of(target)
    assert backend is not None and owner is not None
    if isinstance(backend.base, Framework) and backend.base is not owner.base:
        raise BackendError(
            f"the result is on {backend.name} but out is on {owner.name}; move it with vn.to_backend"
        )
    value = adopt(value, backend, target)
    shape, wanted = backend.shape_of(value), owner.shape_of(target)
    if shape != wanted:
        raise ShapeError(f"the result has shape {show_shape(shape)}, but out has {show_shape(wanted)}")
    dtype, stored = backend.dtype_of(value), owner.dtype_of(target)
    if not dtypes.casts_exactly(dtype, stored):
        raise DTypeError(
            f"the result is {dtype}, which an out of {stored} cannot hold; convert it with astype"
        )
    return routes.cast(value, stored, backend)


def _describe(value: Any) -> str:
    value = unwrap(value)
    try:
        backend = backend_of(value)
        if backend is None:
            return repr(value) if scalar_dtype(value) is not None else type(value).__name__
        return show_type(backend.shape_of(value), backend.dtype_of(value))
    except VineaError:
        return type(value).__name__
