"""A program's declared input shapes, and the check of real inputs against them."""

from collections.abc import Iterable, Mapping, Sequence

from vinea._shapes.conditions import compare
from vinea._shapes.environment import Guard
from vinea._shapes.expressions import Condition, Dim, Size, SymInt
from vinea._shapes.planning import Axis, Step, plan
from vinea._shapes.sampling import sample_sizes
from vinea._shapes.traversal import distinct_roots, evaluate, roots
from vinea.errors import InputError


class InputShapes:
    """Solves the roots from the shapes of real inputs.

    Args:
        shapes: Each argument's name and declared shape.

    Attributes:
        dims: The roots, in order of appearance.
        facts: What holds because no axis is negative, such as `n <= 10` for an axis of `10 - n`.

    Raises:
        ConstraintError: If a root cannot be solved, or two different dims have one name.
    """

    def __init__(self, shapes: Sequence[tuple[str, tuple[Size, ...]]]) -> None:
        self.shapes = tuple((name, tuple(shape)) for name, shape in shapes)
        axes = [
            Axis(argument, position, size)
            for argument, (_, shape) in enumerate(self.shapes)
            for position, size in enumerate(shape)
        ]
        self.dims: tuple[Dim, ...] = distinct_roots(axis.size for axis in axes)
        signs = (compare("ge", axis.size, 0) for axis in axes if isinstance(axis.size, SymInt))
        self.facts: tuple[Condition, ...] = tuple(sign for sign in signs if sign is not True)
        self._steps = {step.dim.name: step for step in plan(axes, self.dims)}

        # Flat tuples, because `solve` runs on every call of a program.
        self._ranks = [len(shape) for _, shape in self.shapes]
        self._static = [axis for axis in axes if not isinstance(axis.size, SymInt)]
        self._bare: list[tuple[str, int, int, float, float]] = []
        self._derived: list[Step] = []
        used = set()
        for name, step in self._steps.items():
            source = step.weights[0][1] if len(step.weights) == 1 else None
            if source is not None:
                used.add(source[:2])
            if source is not None and isinstance(source.size, Dim):
                self._bare.append((name, source.argument, source.position, *step.dim.bounds))
            else:
                self._derived.append(step)
        self._dependent = [axis for axis in axes if isinstance(axis.size, SymInt) and axis[:2] not in used]

    @property
    def steps(self) -> list[Step]:
        """How each root is found, in an order in which they can run."""
        return list(self._steps.values())

    def solve(self, actual: Sequence[Sequence[int]]) -> dict[str, int]:
        """Return each root's value, or raise InputError if the shapes do not fit the declared ones."""
        if list(map(len, actual)) != self._ranks:
            raise self._wrong_rank(actual)
        for argument, position, size in self._static:
            if actual[argument][position] != size:
                raise InputError(f"{self._found(actual, argument, position)}, but must have {size}")
        values: dict[str, int] = {}
        for name, argument, position, low, high in self._bare:
            value = values[name] = actual[argument][position]
            if not low <= value <= high:
                raise InputError(
                    f"{self._found(actual, argument, position)}, but {_limit(self._steps[name].dim, value)}"
                )
        for step in self._derived:
            measured = 0
            for weight, (argument, position, _) in step.weights:
                measured += weight * actual[argument][position]
            solved = step.solve(measured, values)
            low, high = step.dim.bounds
            if solved is None or not low <= solved <= high:
                raise self._unsolved(actual, step, solved, values)
            values[step.dim.name] = solved
        for argument, position, size in self._dependent:
            if actual[argument][position] != evaluate(size, values):
                sources = self._sources(roots(size), values)
                expected = (
                    sources
                    if isinstance(size, Dim)
                    else f"{size} = {evaluate(size, values)}, since {sources}"
                )
                raise InputError(f"{self._found(actual, argument, position)}, but {expected}")
        return values

    def sample_sizes(
        self, example: Mapping[str, int], checks: Iterable[Condition | Guard], count: int
    ) -> list[dict[str, int]]:
        """Return up to `count` valid sizes other than the example's: the smallest, then some modest ones."""
        conditions = [check.condition if isinstance(check, Guard) else check for check in checks]
        return sample_sizes(self.dims, example, [*self.facts, *conditions], count)

    def _found(self, actual: Sequence[Sequence[int]], argument: int, position: int) -> str:
        return f"{self.shapes[argument][0]} has {actual[argument][position]} on axis {position}"

    def _sources(self, dims: Iterable[Dim], values: Mapping[str, int]) -> str:
        """Say where some roots' values came from."""
        wanted = {dim.name for dim in dims}
        clauses = []
        for name, step in self._steps.items():
            if name in wanted and name in values:
                owners = list(dict.fromkeys(self.shapes[axis.argument][0] for _, axis in step.weights))
                subject = f"{' and '.join(owners)} {'have' if len(owners) > 1 else 'has'} " if owners else ""
                clauses.append(f"{subject}{name} = {values[name]}")
        return " and ".join(clauses)

    def _wrong_rank(self, actual: Sequence[Sequence[int]]) -> InputError:
        if len(actual) != len(self.shapes):
            return InputError(f"Got {len(actual)} arrays, but the program takes {len(self.shapes)}")
        name, declared, shape = next(
            (name, declared, shape)
            for (name, declared), shape in zip(self.shapes, actual, strict=True)
            if len(declared) != len(shape)
        )
        axes = ", ".join(map(str, declared)) + ("," if len(declared) == 1 else "")
        found = f"{name} has shape {tuple(shape)}, of rank {len(shape)}"
        return InputError(f"{found}, but must have rank {len(declared)}: ({axes})")

    def _unsolved(
        self, actual: Sequence[Sequence[int]], step: Step, solved: int | None, values: Mapping[str, int]
    ) -> InputError:
        axes = [axis for _, axis in step.weights]
        found = " and ".join(self._found(actual, axis.argument, axis.position) for axis in axes)
        equations = " and ".join(f"{axis.size} = {actual[axis.argument][axis.position]}" for axis in axes)
        sources = self._sources((dim for axis in axes for dim in roots(axis.size)), values)
        since = f", since {sources}" if sources else ""
        name = step.dim.name
        if solved is None:
            scope = " in its range" if step.scale is None else ""
            return InputError(f"{found}, but no whole {name}{scope} gives {equations}{since}")
        return InputError(
            f"{found}, but {_limit(step.dim, solved)}, and {equations} needs {name} = {solved}{since}"
        )


def _limit(dim: Dim, value: int) -> str:
    return f"{dim.name} is at least {dim.min}" if value < dim.min else f"{dim.name} is at most {dim.max}"
