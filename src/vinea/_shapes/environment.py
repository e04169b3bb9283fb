"""The environment of a trace: the example's sizes, the facts so far, and the guards that it has recorded."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar, Token
from dataclasses import dataclass
from typing import Any

from vinea._shapes.conditions import all_of, any_of, compare, sym_not
from vinea._shapes.expressions import Condition, Dim, Size, SymBool, SymInt
from vinea._shapes.floats import Symbolic
from vinea._shapes.polynomials import bounds
from vinea._shapes.prover import always, prove, root_names, split_facts
from vinea._shapes.traversal import evaluate, roots
from vinea.errors import ConstraintError, ShapeError, VineaError

_current: ContextVar[ShapeEnv | None] = ContextVar("vinea_shape_env", default=None)


@dataclass(frozen=True, eq=False)
class Guard:
    """A condition that the traced program relies on, and that was not proved."""

    condition: Condition
    reason: str
    location: str | None
    counterexample: dict[str, int] | None = None


class ShapeEnv:
    """Answers questions about sizes during one trace. Enter it with `with`; an inner one stands alone.

    Args:
        examples: The example's size for each root that has one.
        locate: Returns the user's source line. Called only when something is recorded.
        facts: Conditions already known to hold.
        trusting: Let `require` pass unproved, to trace again a program that was already accepted.
        reserved: More names that `new_size` must avoid, such as those of dims without an example.
        apart: No size that is made here leaves, so it need not use up a name of an outer environment's.

    Attributes:
        violations: Guards that fail somewhere in the dims' ranges.
        checks: Guards that must be checked at run time.
        data_dependent: The roots made by `new_size`.
        region_facts: By the name of a size that a region finds, what holds inside that region alone.
    """

    def __init__(
        self,
        examples: Mapping[str, int] | None = None,
        locate: Callable[[], str | None] = lambda: None,
        *,
        facts: Iterable[Condition] = (),
        trusting: bool = False,
        reserved: Iterable[str] = (),
        apart: bool = False,
    ) -> None:
        self.examples = dict(examples or {})
        self.locate = locate
        self.facts: list[Condition] = [fact for fact in facts if fact is not True]
        self.trusting = trusting
        self._apart = apart
        self.violations: list[Guard] = []
        self.checks: list[Guard] = []
        self.data_dependent: list[Dim] = []
        self.region_facts: dict[str, list[Condition]] = {}
        self._names = {*self.examples, *reserved}.union(*map(root_names, self.facts))
        self._from_data: set[str] = set()
        self._recorded: set[object] = set()
        self._branch: list[Condition] = []
        self._inside: list[Condition] = []
        self._tokens: list[Token[ShapeEnv | None]] = []

    def __enter__(self) -> ShapeEnv:
        if not self._apart and (outer := _current.get()):
            # Shared, so that sizes made inside and outside never have one name.
            outer._names |= self._names
            outer._from_data |= self._from_data
            self._names, self._from_data = outer._names, outer._from_data
        self._tokens.append(_current.set(self))
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._tokens.pop())

    def new_size(self, min: int = 0, max: Size | None = None) -> Dim:
        """Return a fresh root for a size that depends on data, such as the length of `nonzero`."""
        if max is not None and min > 0:
            # Otherwise the new fact would quietly narrow the roots of `max`.
            require(max >= min, lambda: f"A size of at least {min} cannot be at most {max}.")
        self._names.update(root.name for root in roots(max))
        numbered = (f"u{number}" for number in itertools.count(len(self.data_dependent)))
        name = next(name for name in numbered if name not in self._names)
        high = None if max is None else bounds(max)[1]
        size = Dim(name, min=min, max=high if isinstance(high, int) and high < 2**63 else None)
        self._names.add(name)
        self._from_data.add(name)
        self.data_dependent.append(size)
        if isinstance(max, SymInt):
            self.facts.append(self.in_branch(compare("le", size, max)))
        return size

    def assume(self, condition: Condition, reason: str) -> None:
        """Take a condition as a fact from here on, and have it checked at run time."""
        claim = self.in_branch(condition)
        if self._proved(condition):
            return
        if self._is_false(claim):
            where = (
                f" at the example's sizes ({self._example_text(claim)})"
                if self._value(claim) is False
                else ""
            )
            problem = (
                f"{condition} is false{where}" if isinstance(claim, SymBool) else "the condition is false"
            )
            raise ConstraintError(f"{reason}: {problem}.", location=self.locate())
        self._keep(self.checks, Guard(claim, reason, self.locate()))

    @contextmanager
    def assuming(self, condition: Condition) -> Iterator[None]:
        """Trace a branch that runs only where `condition` holds. Guards inside become implications."""
        self._branch.append(condition)
        try:
            yield
        finally:
            self._branch.pop()

    @contextmanager
    def region(self, sizes: Iterable[str] = ()) -> Iterator[None]:
        """Trace a branch or a loop body. `sizes` are those that it found when it was first traced.

        It may never run, so what is known of its own sizes ends with it: `1 <= u0 <= n` says nothing
        of `n` outside.
        """
        outer, first = self._inside, len(self.data_dependent)
        self._inside = outer + [fact for name in sizes for fact in self.region_facts.get(name, ())]
        try:
            yield
        finally:
            self._inside = outer
            if found := {size.name for size in self.data_dependent[first:]}:
                self.facts[:] = [fact for fact in self.facts if found.isdisjoint(root_names(fact))]

    def _known(self) -> list[Condition]:
        return self.facts + self._branch + self._inside

    def _proved(self, condition: Condition) -> bool:
        # Most conditions need no facts, and that answer stays memoised as facts pile up.
        if always(condition):
            return True
        known = self._known()
        return bool(known) and always(condition, known)

    def in_branch(self, condition: Condition) -> Condition:
        """Return the condition that this one holds wherever the branch that is being traced runs."""
        return any_of([sym_not(all_of(self._branch)), condition])

    def _value(self, expression: object) -> Any:
        try:
            return evaluate(expression, self.examples)
        except (KeyError, ZeroDivisionError):
            return None

    def _example_text(self, condition: Condition) -> str:
        return describe_sizes(
            {name: self.examples[name] for name in root_names(condition) & set(self.examples)}
        )

    def _is_false(self, claim: Condition) -> bool:
        """Say whether a claim fails at the example's sizes, or at all sizes."""
        value = self._value(claim)
        return always(sym_not(claim), self.facts) if value is None else not value

    def _counterexample(self, condition: Condition, facts: list[Condition]) -> dict[str, int] | None:
        return prove(condition, split_facts(condition, facts)[0]).counterexample

    def _keep(self, guards: list[Guard], guard: Guard) -> None:
        key = guard.condition.key if isinstance(guard.condition, SymBool) else guard.condition
        if key not in self._recorded:
            self._recorded.add(key)
            self._names |= root_names(guard.condition)
            self.facts.append(guard.condition)
            guards.append(guard)

    def _record(self, condition: Condition, reason: str, implied: Condition = True) -> None:
        claim = self.in_branch(condition)
        sizes = (
            self._counterexample(claim, self.facts) if self._from_data.isdisjoint(root_names(claim)) else None
        )
        if sizes is not None and implied is not True:
            sizes = self._counterexample(any_of([claim, implied]), self.facts) or sizes
        if sizes is None:
            # Looking for a counterexample tries harder, and may have ended in a proof.
            if not self._proved(claim):
                self._keep(self.checks, Guard(claim, reason, self.locate()))
        else:
            sizes = {name: size for name, size in sizes.items() if name not in self._from_data}
            self._keep(self.violations, Guard(claim, reason, self.locate(), sizes))

    def _undecided(self, question: str, condition: Condition) -> ConstraintError:
        """Build the error for a question that neither a proof nor the example answers."""
        fails = self._counterexample(condition, self._known())
        passes = self._counterexample(sym_not(condition), self._known())
        sides = [f"{word} at {describe_sizes(at)}" for word, at in (("true", passes), ("false", fails)) if at]
        text = f"{question}, but {condition} is {' and '.join(sides) or 'neither proved nor refuted'}."
        if from_data := sorted(self._from_data & root_names(condition)):
            text += (
                f" The value of {', '.join(from_data)} depends on data."
                " State what you know with vn.check(...), or keep both branches with vn.cond(...)."
            )
        else:
            text += " There are no example sizes to follow. Narrow the dims, or give arrays as examples."
        location = self.locate()
        return ConstraintError(
            text if location is None else f"{text}\n  at {location}", counterexample=fails, location=location
        )


def describe_sizes(sizes: Mapping[str, int]) -> str:
    """Return text such as `m = 2, n = 1`."""
    return ", ".join(f"{name} = {size}" for name, size in sorted(sizes.items()))


def current_env() -> ShapeEnv | None:
    """Return the innermost environment that has been entered."""
    return _current.get()


def proved(condition: Condition) -> bool:
    """Return True only if the condition holds at every size, given the current facts. Records nothing."""
    if not isinstance(condition, SymBool):
        return bool(condition)
    env = _current.get()
    return always(condition) if env is None else env._proved(condition)


def same_size(a: Size, b: Size) -> bool:
    """Return True only if two sizes are always equal."""
    if not isinstance(a, SymInt) and not isinstance(b, SymInt):
        return bool(a == b)
    return a is b or proved(a == b)


def require(
    condition: Condition,
    message: Callable[[], str],
    error: type[VineaError] = ShapeError,
    *,
    implied: Condition = True,
) -> None:
    """Demand a condition of a shape rule: raise if it is false, and record a guard unless it is proved.

    A rule that demands more than the op needs gives the need as `implied`. A counterexample breaks that too.
    """
    if not isinstance(condition, SymBool):
        if not condition:
            raise error(message())
        return
    env = _current.get()
    if (env is not None and env.trusting) or proved(condition):
        return
    scope = env or ShapeEnv()
    if scope._is_false(scope.in_branch(condition)):
        raise error(message())
    if env is None:
        sizes = prove(condition).counterexample
        status = f"is false at {describe_sizes(sizes)}" if sizes else "could not be proved"
        raise ConstraintError(f"{message()} This needs {condition}, which {status}.", counterexample=sizes)
    env._record(condition, message(), implied)


def example_value(expression: object) -> Any:
    """Return the value at the example's sizes, or None if a root has no example."""
    if not isinstance(expression, Symbolic):
        return expression
    env = _current.get()
    return None if env is None else env._value(expression)


def nonzero(divisor: Size) -> Size:
    """Return the divisor, having required that it is not zero."""
    if isinstance(divisor, SymInt):
        require(divisor != 0, lambda: f"A size is divided by {divisor}, which must not be zero.")
    elif divisor == 0:
        raise ZeroDivisionError("a size was divided by zero")
    return divisor


def decide(condition: SymBool) -> bool:
    """Answer Python's `if`: by proof, or else by following the example and recording a guard."""
    if proved(condition):
        return True
    if proved(sym_not(condition)):
        return False
    env = _current.get() or ShapeEnv()
    value = env._value(condition)
    if value is None:
        raise env._undecided("Python needed one answer to a condition on sizes", condition)
    env._record(condition if value else sym_not(condition), f"Python branched on whether {condition}.")
    return bool(value)


def specialize(size: SymInt) -> int:
    """Answer Python's `int()`: with the example's value, and a guard that the size always has it."""
    env = _current.get() or ShapeEnv()
    example = value = env._value(size)
    if value is None:
        # The facts may leave one value only. If so, any sizes that satisfy them show it.
        some = prove(False, env._known()).counterexample or {}
        value = ShapeEnv({root.name: root.min for root in roots(size)} | some)._value(size) or 0
    fixed = compare("eq", size, value)
    if not env._proved(fixed):
        question = f"Python needed a concrete value for {size}"
        if example is None:
            raise env._undecided(question, fixed)
        env._record(fixed, f"{question}, as int(), len(), range(), math's functions and look-ups do.")
    return int(value)
