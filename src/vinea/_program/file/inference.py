"""Puts a node from a file through the rules that a traced call goes through."""

from collections.abc import Sequence
from typing import Any

from vinea._core import routes
from vinea._core.op import Op, Parameter, map_results
from vinea._core.parameters import as_size
from vinea._core.region import Region
from vinea._core.scalars import fit_scalar, scalar_dtype
from vinea._core.spec import Spec, show_type
from vinea._graph.graph import Location
from vinea._graph.tracer import TRACER, Builder
from vinea._ops.control_nodes import region_facts
from vinea._program.file import limits
from vinea._program.file.fields import shown
from vinea._shapes import Condition, Dim, ShapeEnv, Size, SymBool, require, structural_key, substitute
from vinea.errors import ArgumentError


class NamingEnv(ShapeEnv):
    """Gives each size that depends on data the name that the file has for it. Its range is the rule's."""

    #: The names for the sizes that the current node has yet to define.
    next_names: Sequence[str] = ()

    def new_size(self, min: int = 0, max: Size | None = None) -> Dim:
        if not self.next_names:
            raise ArgumentError("a size that depends on data has no name")
        name, *self.next_names = self.next_names
        first_fact = len(self.facts)
        fresh = super().new_size(min, max)
        named = self.data_dependent[-1] = Dim(name, min=fresh.min, max=fresh.max)
        self.facts[first_fact:] = [substitute(fact, {fresh.name: named}) for fact in self.facts[first_fact:]]
        self._names.add(name)
        self._from_data.add(name)
        return named


def is_region(op: Op, parameter: Parameter) -> bool:
    return op.signature.parameters[parameter.name].annotation is Region


def region_context(op: Op, args: Sequence[Any]) -> tuple[list[Spec], tuple[Condition, ...]]:
    """Return what a node hands to its regions, and what is known inside each. Shape rules see neither."""
    inputs = []
    if op.name in ("while_loop", "scan"):
        inputs += [value.spec for value in args[0]]
    if op.name == "scan":
        as_size(args[2])
        inputs += [Spec(value.shape[1:], value.dtype) for value in args[1]]
    if op.name == "cond_on_sizes" and not isinstance(args[0], Condition):
        raise ArgumentError(f"{shown(args[0])} is not a condition")
    return inputs, region_facts(op, args)


def infer_results(op: Op, args: tuple[Any, ...]) -> Any:
    """Return the specs of a node's results, or raise if kernels could not trust its canonical arguments."""
    _check_unnormalized(op, args)
    if op.is_primitive:
        return routes.infer(op, op.map_operands(lambda value: value.spec, args))
    steps = 0

    def expand(inner: Op, inner_args: tuple[Any, ...]) -> Any:
        # A body may loop over a window, so a huge one would take for ever.
        nonlocal steps
        steps += inner.is_primitive
        limits.BODY_STEPS.check(steps)
        _check_unnormalized(inner, inner_args)
        return None if inner.is_primitive else routes.run_body(inner, inner_args, TRACER)

    with Builder(expand) as scratch:
        scratch.location = Location()
        results = scratch.call(op, op.map_operands(lambda value: scratch.input(value.spec), args))
    return map_results(lambda value: value.spec, results)


def require_declared(inferred: Sequence[Spec], declared: Sequence[Spec]) -> None:
    """Demand that a node gives what the file says it does. Sizes may be written differently."""

    def mismatch() -> str:
        found, wanted = (
            ", ".join(show_type(spec.shape, spec.dtype) for spec in specs) or "nothing"
            for specs in (inferred, declared)
        )
        return f"it gives {found}, but the file says {wanted}"

    require(len(inferred) == len(declared), mismatch)
    for mine, theirs in zip(inferred, declared, strict=True):
        require(mine.dtype is theirs.dtype and mine.ndim == theirs.ndim, mismatch)
        for size, other in zip(mine.shape, theirs.shape, strict=True):
            if structural_key(size) != structural_key(other):
                require(size == other, mismatch)


def _is_truth(value: Any, op: Op) -> bool:
    """A body only tests a flag, so None will do. A primitive's goes to the framework as it is."""
    if value is None:
        return not op.is_primitive
    return isinstance(value, SymBool) or (isinstance(value, int) and value in (0, 1))


def _check_unnormalized(op: Op, args: tuple[Any, ...]) -> None:
    """Check the attributes that dispatch takes on trust from Vinea's own code."""
    for parameter in op.attributes:
        value = args[parameter.position]
        is_flag = op.signature.parameters[parameter.name].annotation in (bool, bool | None)
        if is_flag and not _is_truth(value, op):
            raise ArgumentError(f"{parameter.name} must be true or false, not {shown(value)}")
    if op.name == "fill":
        _, value, dtype, _ = args
        if scalar_dtype(value) is None:
            raise ArgumentError(f"value must be a number, not {shown(value)}")
        fit_scalar(value, dtype)
