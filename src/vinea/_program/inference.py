"""`vn.infer`: the shapes, dtypes and layouts of a function's results, with no data and no framework."""

from collections.abc import Callable, Sequence
from typing import Any

from vinea._core import routes
from vinea._core.backend import NumpyArray, SymbolicBackend
from vinea._core.dtypes import DType
from vinea._core.nest import leaves, map_nest
from vinea._core.op import Op, map_results
from vinea._core.region import Region
from vinea._core.registry import backend_of, register_array_type
from vinea._core.scope import ACTIVE_TRACES, Scope
from vinea._core.spec import Spec
from vinea._core.wrapper import unwrap, wrap
from vinea._graph.tracer import user_line
from vinea._ops.control_nodes import in_region
from vinea._ops.layouts import LAYOUT_RULES, VIEWS_BY_BODY
from vinea._program.refusal import refusal
from vinea._shapes import ShapeEnv, roots


def infer(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Return a `Spec` for each array that `function` would return, given specs or arrays as arguments.

    A view has the strides and offset that it would have within its input's memory, and any other
    result is contiguous.

    Raises:
        ConstraintError: If the answer is not the same expression at every size that the dims allow.

    >>> n = vn.Dim("n")
    >>> vn.infer(lambda x: x[1:, ::2], vn.Spec((n + 1, 6), "float32"))
    Spec((n, 3), float32, strides=(6, 2), offset=6)
    """
    specs = map_nest(_as_spec, (args, kwargs))
    names = [
        root.name
        for spec in leaves(specs)
        if isinstance(spec, Spec)
        for size in spec.shape
        for root in roots(size)
    ]
    args, kwargs = map_nest(lambda leaf: wrap(_laid_out(leaf)) if isinstance(leaf, Spec) else leaf, specs)
    ACTIVE_TRACES.append(_LAYOUTS)
    try:
        with ShapeEnv(locate=user_line, reserved=names) as env, Scope(_LAYOUTS):
            results = map_nest(_as_spec, function(*args, **kwargs))
    finally:
        ACTIVE_TRACES.remove(_LAYOUTS)
    if env.violations:
        raise refusal(env.violations)
    return results


class _LaidOut(Spec):
    """A spec whose layout the ops follow. Shape inference elsewhere leaves layouts out, and costs less."""

    __slots__ = ()


class _LayoutBackend(SymbolicBackend):
    name = "abstract"

    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        if op.name in VIEWS_BY_BODY:
            return routes.run_body(op, args, self)
        try:
            results = routes.infer(op, routes.specs_of(op, args, self))
        except routes.DataDependent:
            return map_results(_contiguous, routes.run_body(op, args, self))
        layout = LAYOUT_RULES[op.name](results, *args) if op.name in LAYOUT_RULES else None
        return (
            map_results(_contiguous, results)
            if layout is None
            else _LaidOut(results.shape, results.dtype, *layout)
        )

    def region(self, function: Callable[..., Sequence[Any]], specs: Sequence[Spec]) -> Region:
        with in_region():
            return Region(function(*map(_contiguous, specs)))

    def from_numpy(self, array: NumpyArray, device: str | None = None, *, copy: bool | None = None) -> Spec:
        return _LaidOut(array.shape, array.dtype)

    def scalar(self, value: Any, dtype: DType, like: Any) -> Spec:
        return _LaidOut((), dtype)


_LAYOUTS = _LayoutBackend()
register_array_type(_LaidOut, _LAYOUTS)


def _as_spec(leaf: Any) -> Any:
    bare = unwrap(leaf)
    backend = backend_of(bare)
    if backend is None:
        return leaf
    spec = backend.spec_of(bare)
    return Spec(spec.shape, spec.dtype, spec.strides, spec.offset)


def _laid_out(spec: Spec) -> Spec:
    return _LaidOut(spec.shape, spec.dtype, spec.strides, spec.offset)


def _contiguous(spec: Spec) -> Spec:
    return _LaidOut(spec.shape, spec.dtype)
