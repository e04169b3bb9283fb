"""The tape: it notes the ops on tracked arrays as they run, and then takes gradients back through them."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from vinea._autodiff import control
from vinea._autodiff.copies import Constants
from vinea._autodiff.table import CONSTANT, EXPANSIONS, RULES, Rule
from vinea._core import routes
from vinea._core.dtypes import COMPLEX, FLOATING, HALF, INTEGRAL, float32
from vinea._core.op import Op, map_results
from vinea._core.scope import Scope
from vinea._core.tracking import Recorder, Tracked, owner_of, recording_tapes, track
from vinea._core.wrapper import unwrap, wrap
from vinea._ops import reductions
from vinea._ops.casting import cast
from vinea._ops.comparison import where
from vinea._ops.complex_numbers import real_part
from vinea._ops.creation import full
from vinea._ops.shaping import stretched, with_shape
from vinea._ops.slicing import concatenate, narrow
from vinea._shapes import proved, same_size
from vinea.errors import UnsupportedError

#: Takes a gradient or None for each result, and which inputs need one. Returns one or None for each input.
Pull = Callable[[list[Any], list[bool]], Sequence[Any]]


class _Entry(NamedTuple):
    inputs: list[Tracked | None]
    results: list[int | None]
    pull: Pull


class Tape(Recorder):
    """Records one differentiation. Gradients are computed with ops, so an earlier tape records those.

    Attributes:
        may_refuse: Whether a rule that it has noted might raise for some values of the gradient.
    """

    def __init__(self) -> None:
        super().__init__()
        self.may_refuse = False
        self.constants = Constants()
        self._entries: list[_Entry] = []
        self._slots = itertools.count()
        self._made_integers: str | None = None
        self._expects_zeros = False
        for outer in recording_tapes():
            # A derivative is often constant, though integers went into it.
            assert isinstance(outer, Tape)
            outer._expects_zeros = True

    def watch(self, value: Any) -> Tracked:
        return track(value, self, next(self._slots))

    def tracks(self, value: Any) -> bool:
        return isinstance(value, Tracked) and value.tape is self

    def strip(self, value: Any) -> Any:
        """Return a payload as earlier tapes see it."""
        return value.value if self.tracks(value) else value

    def record(self, inputs: Sequence[Any], results: Sequence[Any], pull: Pull) -> list[Any]:
        """Note that `results` came from `inputs`, and return them with the floating ones tracked."""
        tracked = [self.watch(x) if owner_of(x).dtype_of(x) in FLOATING else x for x in results]
        slots = [x.slot if self.tracks(x) else None for x in tracked]
        self._entries.append(_Entry([x if self.tracks(x) else None for x in inputs], slots, pull))
        return tracked

    def apply(self, op: Op, args: tuple[Any, ...]) -> Any:
        inputs = op.operand_values(args)
        rule = RULES.get(op)
        if rule is not None and rule.when is not None and not rule.when(*op.map_operands(wrap, args)):
            rule = None
        if rule is None and not op.is_primitive and op not in CONSTANT:
            return _expand(op, args, next(x for x in inputs if self.tracks(x)))
        bare = op.map_operands(self.strip, args)
        returned = map_results(unwrap, op.call(op.entry, bare))
        results = list(returned) if isinstance(returned, tuple) else [returned]
        found = {owner_of(x).dtype_of(x) for x in results}
        if not found & FLOATING:
            self._made_integers = op.name if found & INTEGRAL else self._made_integers
            return returned
        if op in CONSTANT:
            self._expects_zeros = True
            return returned
        self.may_refuse |= rule is not None and rule.refuses
        kept = op.map_operands(lambda x: x.value if self.tracks(x) else self.constants.kept(x), args)
        tracked = iter(self.record(inputs, results, partial(_pull, op, rule, kept, returned)))
        return map_results(lambda _: next(tracked), returned)

    def control(self, primitive: Any, args: Sequence[Any]) -> Sequence[Any]:
        return control.run_tracked(primitive, args, Tape)

    def require_a_path(self, outputs: Sequence[Any]) -> None:
        """Refuse results that the arguments reach only as integers: their gradient is absent, not zero."""
        if self._made_integers and not self._expects_zeros and not any(map(self.tracks, outputs)):
            raise UnsupportedError(
                f"the result depends on the arguments only through the integers of {self._made_integers}, "
                "which have no gradient. If zeros are what you want, take vn.stop_gradient of its operand."
            )

    def gradients(
        self, outputs: Sequence[Any], seeds: Sequence[Any], inputs: Sequence[Tracked], *, keep: bool = False
    ) -> list[Any]:
        """Return the gradient of each input, or None if it is zero. Without `keep`, the tape is used up."""
        found: dict[int | None, Any] = {}

        def add(x: Tracked, gradient: Any) -> None:
            gradient = _fitted(gradient, x)
            found[x.slot] = found[x.slot] + gradient if x.slot in found else gradient

        for output, seed in zip(outputs, seeds, strict=True):
            if seed is not None and self.tracks(output):
                add(output, seed)
        entries = list(self._entries) if keep else self._entries
        while entries:
            entry = entries.pop()
            given = [found.pop(slot, None) for slot in entry.results]
            if any([gradient is not None for gradient in given]):
                pulled = entry.pull(given, [x is not None for x in entry.inputs])
                for x, gradient in zip(entry.inputs, pulled, strict=True):
                    if x is not None and gradient is not None:
                        add(x, gradient)
        return [found.get(x.slot) for x in inputs]


def _expand(op: Op, args: tuple[Any, ...], like: Tracked) -> Any:
    if op not in EXPANSIONS:
        return routes.run_body(op, args, owner_of(like))
    with Scope(owner_of(like), like):
        return map_results(unwrap, EXPANSIONS[op](*op.map_operands(wrap, args)))


def _pull(
    op: Op, rule: Rule | None, args: tuple[Any, ...], returned: Any, given: list[Any], needed: list[bool]
) -> list[Any]:
    if rule is None:
        raise UnsupportedError(f"{op.name} has no gradient; use vn.stop_gradient or vn.custom_vjp around it")

    def prepared(x: Any) -> Any:
        # A rule of several steps would round half precision at each.
        array = None if x is None else wrap(unwrap(x))
        return cast(array, float32) if op.widens_half and array is not None and array.dtype in HALF else array

    gradient = tuple(map(prepared, given)) if isinstance(returned, tuple) else prepared(given[0])
    parts = rule.function(gradient, map_results(prepared, returned), *op.map_operands(prepared, args))
    flat = []
    for parameter, part in zip(op.operands, parts if isinstance(parts, tuple) else (parts,), strict=True):
        if isinstance(args[parameter.position], tuple):
            flat += part
        elif args[parameter.position] is not None:
            flat.append(part)
    return [
        None if not wanted else part() if callable(part) else part
        for part, wanted in zip(flat, needed, strict=True)
    ]


def _fitted(gradient: Any, x: Tracked) -> Any:
    """Return a gradient with the shape and dtype of `x`, summed over the axes along which `x` was broadcast."""
    if gradient.dtype in COMPLEX and x.dtype not in COMPLEX:
        gradient = real_part(gradient)
    shape = gradient.shape
    extra = max(len(shape) - x.ndim, 0)
    axes, unsure = list(range(extra)), []
    for axis in range(-min(len(shape), x.ndim), 0):
        if not same_size(shape[axis], x.shape[axis]) and not proved(shape[axis] == x.shape[axis]):
            if proved(x.shape[axis] == 1):
                axes.append(len(shape) + axis)
            elif not same_size(shape[axis], 1):
                unsure.append(axis)
    if axes:
        gradient = reductions.sum(gradient, axis=tuple(axes), keepdims=True)
        gradient = with_shape(gradient, gradient.shape[extra:])
    for axis in unsure:
        gradient = _sum_if_broadcast(gradient, gradient.ndim + axis, x.shape[axis])
    return cast(stretched(gradient, x.shape), x.dtype)


def _sum_if_broadcast(gradient: Any, axis: int, size: Any) -> Any:
    """Handle a symbolic size that is 1 in some calls, and that of `gradient` in the others."""
    total = reductions.sum(gradient, axis=axis, keepdims=True)
    return where(full((), size) == 1, total, narrow(concatenate([gradient, total], axis), axis, 0, size))
