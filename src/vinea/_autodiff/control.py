"""Gradients of `cond`, `while_loop` and `scan`.

Where Python can read the predicate it drives, and the tape sees ordinary ops. Elsewhere each function becomes
a graph, which runs again inside a branch or a loop that goes backwards.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from vinea._autodiff.lifting import Flat, Lifted
from vinea._core.backend import SymbolicBackend
from vinea._core.dtypes import FLOATING, int32
from vinea._core.op import op_of
from vinea._core.registry import creation_backend
from vinea._core.tracking import Tracked, current, owner_of
from vinea._core.wrapper import unwrap, wrap
from vinea._ops import control_nodes as nodes
from vinea._ops.control import region_inputs, run, run_untracked, scan, while_loop
from vinea._ops.creation import zeros, zeros_like
from vinea._ops.repeating import unstack
from vinea._ops.slicing import stack
from vinea._shapes import proved

if TYPE_CHECKING:
    from vinea._autodiff.tape import Tape

NewTape = Callable[[], "Tape"]


def run_tracked(primitive: Any, args: Sequence[Any], new_tape: NewTape) -> Sequence[Any]:
    """Run a primitive of control flow while a tape records."""
    eager = not isinstance(creation_backend(), SymbolicBackend)
    flow: _Flow
    if primitive is nodes.loop:
        carry, test, step = args
        while eager and _are_concrete(pred := test(*carry)):
            if not wrap(pred[0]):
                return tuple(carry)
            carry = step(*carry)
        flow = _Loop(carry, test, step)
    elif primitive is nodes.scan_rows:
        carry, xs, length, _, step = args
        if eager and length > 0 and _are_concrete([*carry, *xs]):
            return _unrolled(carry, xs, length, step)
        flow = _Scan(carry, xs, length, step)
    else:
        pred, if_true, if_false = args
        if eager and _are_concrete([pred]):
            return tuple(if_true() if wrap(pred) else if_false())
        flow = _Branch(primitive, pred, if_true, if_false)
    flow.new_tape = new_tape
    return flow.run(flow.inputs)


def _are_concrete(arrays: Sequence[Any]) -> bool:
    return all([owner_of(x).is_concrete(x) for x in arrays])


def _unrolled(carry: Sequence[Any], xs: Sequence[Any], length: int, step: Flat) -> tuple[Any, ...]:
    columns, steps = [unstack(x) for x in xs], []
    for position in range(length):
        results = step(*carry, *[column[position] for column in columns])
        carry = results[: len(carry)]
        steps.append(results[len(carry) :])
    return (*carry, *[stack(column) for column in zip(*steps, strict=True)])


class _Flow(ABC):
    """Control flow as a function of its `inputs`: its operands, and then what its regions read."""

    inputs: list[Any]
    new_tape: NewTape

    @abstractmethod
    def forward(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """Return the results for inputs that no tape tracks."""

    @abstractmethod
    def backward(self, inputs: Sequence[Any], given: list[Any], needed: list[bool]) -> Sequence[Any]:
        """Return a gradient or None for each input, given one or None for each result."""

    def run(self, inputs: Sequence[Any]) -> Sequence[Any]:
        inputs = [current(x) for x in inputs]
        tapes = [x.tape for x in inputs if isinstance(x, Tracked)]
        if not tapes:
            return [unwrap(x) for x in self.forward(inputs)]
        tape: Any = max(tapes, key=lambda tape: tape.level)
        # Which rules its regions need is not known until the gradient is taken.
        tape.may_refuse = True
        bare = [tape.strip(tape.constants.kept(x)) for x in inputs]
        return tuple(tape.record(inputs, self.run(bare), lambda *pull: self.backward(bare, *pull)))

    def pull(
        self, function: Flat, arrays: Sequence[Any], given: Sequence[Any], needed: Sequence[bool]
    ) -> list[Any]:
        """Return the gradients of those of `arrays` that need one, with zeros where none arrives."""
        tape = self.new_tape()
        with tape:
            pairs = zip([current(unwrap(x)) for x in arrays], needed, strict=True)
            inputs = [tape.watch(x) if wanted else x for x, wanted in pairs]
            outputs = function(*inputs)
        watched = _chosen(inputs, needed)
        found = zip(watched, tape.gradients(outputs, given, watched), strict=True)
        return [zeros_like(wrap(x.value)) if gradient is None else gradient for x, gradient in found]


class _Branch(_Flow):
    def __init__(self, primitive: Any, pred: Any, *functions: Flat) -> None:
        self._primitive, self._pred, self._branches = primitive, pred, []
        for function, fact in zip(functions, nodes.region_facts(op_of(primitive), [pred]), strict=True):
            with nodes.assuming(fact):
                self._branches.append(Lifted(function, []))
        self.inputs = [x for branch in self._branches for x in branch.captured]

    def _functions(self) -> list[Flat]:
        first, second = self._branches
        count = len(first.captured)
        return [lambda *arrays: first(*arrays[:count]), lambda *arrays: second(*arrays[count:])]

    def forward(self, inputs: Sequence[Any]) -> Sequence[Any]:
        branches = [lambda function=function: function(*inputs) for function in self._functions()]
        return run_untracked(self._primitive, [self._pred, *branches])  # type: ignore[no-any-return]

    def backward(self, inputs: Sequence[Any], given: list[Any], needed: list[bool]) -> Sequence[Any]:
        branches = [
            lambda function=function: tuple(map(unwrap, self.pull(function, inputs, given, needed)))
            for function in self._functions()
        ]
        return _spread([wrap(unwrap(x)) for x in run(self._primitive, [self._pred, *branches])], needed)


class _Scan(_Flow):
    """Going back, it runs forwards once more to keep each step's carry."""

    def __init__(self, carry: Sequence[Any], xs: Sequence[Any], length: Any, step: Flat) -> None:
        self._step = Lifted(step, region_inputs(nodes.scan_rows, [carry, xs]))
        self._length, self._count, self._own = length, len(carry), len(carry) + len(xs)
        self.inputs = [*carry, *xs, *self._step.captured]

    def _split(self, items: Sequence[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        return list(items[: self._count]), list(items[self._count : self._own]), list(items[self._own :])

    def forward(self, inputs: Sequence[Any]) -> Sequence[Any]:
        carry, xs, read = self._split(inputs)
        args = [tuple(carry), tuple(xs), self._length, None, lambda *own: self._step(*own, *read)]
        return run_untracked(nodes.scan_rows, args)  # type: ignore[no-any-return]

    def backward(self, inputs: Sequence[Any], given: list[Any], needed: list[bool]) -> Sequence[Any]:
        if proved(self._length == 0):
            return [*given[: self._count], *[None] * (len(inputs) - self._count)]
        carry, xs, read = self._split([wrap(x) for x in inputs])
        floating = [x.dtype in FLOATING for x in carry]
        _, of_rows, of_read = self._split(needed)

        def onwards(state: list[Any], rows: list[Any]) -> tuple[list[Any], list[Any]]:
            results = self._step(*map(unwrap, (*state, *rows, *read)))
            return [wrap(x) for x in results[: self._count]], state

        def back(sums: Any, saved: Any) -> tuple[Any, list[Any]]:
            (later, totals), (state, rows, of_results) = sums, saved
            seeds = [*_spread(later, floating), *of_results]
            found = self.pull(self._step, [*state, *rows, *read], seeds, [*floating, *of_rows, *of_read])
            end = len(later) + sum(of_rows)
            return (found[: len(later)], _added(totals, found[end:])), found[len(later) : end]

        _, states = scan(onwards, carry, xs, length=self._length)
        start = (_or_zeros(given, carry, floating), [zeros_like(x) for x in _chosen(read, of_read)])
        saved = (states, xs, given[self._count :])
        (first, totals), rows = scan(back, start, saved, length=self._length, reverse=True)
        return _spread([*first, *rows, *totals], [*floating, *of_rows, *of_read])


class _Loop(_Flow):
    """Nothing of a size unknown beforehand can be kept, so each step back finds its carry from the start."""

    def __init__(self, carry: Sequence[Any], test: Flat, step: Flat) -> None:
        specs = region_inputs(nodes.loop, [carry])
        self._test, self._step = Lifted(test, specs), Lifted(step, specs)
        self._count, self._used = len(carry), len(carry) + len(self._step.captured)
        self.inputs = [*carry, *self._step.captured, *self._test.captured]

    def forward(self, inputs: Sequence[Any]) -> Sequence[Any]:
        read, tested = inputs[self._count : self._used], inputs[self._used :]
        functions = [lambda *own: self._test(*own, *tested), lambda *own: self._step(*own, *read)]
        return run_untracked(nodes.loop, [tuple(inputs[: self._count]), *functions])  # type: ignore[no-any-return]

    def backward(self, inputs: Sequence[Any], given: list[Any], needed: list[bool]) -> Sequence[Any]:
        carry = [wrap(x) for x in inputs[: self._count]]
        read, tested = inputs[self._count : self._used], inputs[self._used :]
        floating, of_read = [x.dtype in FLOATING for x in carry], needed[self._count : self._used]

        def advanced(test: Callable[[Any, list[Any]], Any]) -> Any:
            def step(count: Any, state: list[Any]) -> tuple[Any, list[Any]]:
                return count + 1, [wrap(x) for x in self._step(*map(unwrap, state), *read)]

            return while_loop(test, step, (zeros((), dtype=int32), carry))

        def back(left: Any, later: list[Any], totals: list[Any]) -> tuple[Any, list[Any], list[Any]]:
            _, state = advanced(lambda count, _: count < left - 1)
            found = self.pull(self._step, [*state, *read], _spread(later, floating), [*floating, *of_read])
            return left - 1, found[: len(later)], _added(totals, found[len(later) :])

        steps, _ = advanced(lambda _, state: wrap(self._test(*map(unwrap, state), *tested)[0]))
        start = (_or_zeros(given, carry, floating), [zeros_like(wrap(x)) for x in _chosen(read, of_read)])
        _, first, totals = while_loop(lambda left, *_: left > 0, back, (steps, *start))
        return [*_spread([*first, *totals], [*floating, *of_read]), *[None] * len(tested)]


def _chosen(items: Sequence[Any], mask: Sequence[bool]) -> list[Any]:
    return [item for item, wanted in zip(items, mask, strict=True) if wanted]


def _spread(items: Any, mask: Sequence[bool]) -> list[Any]:
    """Undo `_chosen`, with None for what it left out."""
    remaining = iter(items)
    return [next(remaining) if wanted else None for wanted in mask]


def _or_zeros(given: Sequence[Any], carry: Sequence[Any], floating: Sequence[bool]) -> list[Any]:
    pairs = _chosen(list(zip(given, carry, strict=False)), floating)
    return [zeros_like(x) if gradient is None else gradient for gradient, x in pairs]


def _added(totals: Sequence[Any], terms: Sequence[Any]) -> list[Any]:
    return [total + term for total, term in zip(totals, terms, strict=True)]
