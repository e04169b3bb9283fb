"""A function's body while it is being written. Each step runs on the reference at once, at every point.

So a step sees its operands' real shapes and values, and needs no shape rule of its own.
"""

import re
from dataclasses import dataclass

import numpy as np

from tests.fuzz import plain

#: What the reference raises for a step that is not valid.
INVALID = (ValueError, TypeError, IndexError, ArithmeticError, RuntimeError)
#: Each kind of step, with how often it is drawn. It writes an expression, or lines that assign to `$`.
STEPS = {}

_LARGEST_VALUE = 500
_MOST_ELEMENTS = 20_000
_MOST_AXES = 6


def step(weight, *, may_fail=False):
    """Register a kind of step. One that `may_fail` is now and then kept where only some points allow it."""

    def register(function):
        function.may_fail = may_fail
        STEPS[function] = weight
        return function

    return register


def draw(seed, shape, dtype):
    """Return small values with many ties and zeros. Floats are quarters, which every dtype holds."""
    numbers = np.random.default_rng(seed).integers(-6, 7, shape)
    by_kind = {"b": numbers > 0, "u": abs(numbers), "i": numbers, "f": numbers / 4}
    return np.asarray(by_kind[plain.kind(np.dtype(dtype))]).astype(dtype)


def plain_scope():
    return {"vn": plain.vn, "np": np, "draw": draw, "weight": lambda _, array: array}


class Rejected(ValueError):
    """A step found no operands, or its result is of no use."""


@dataclass(eq=False)
class Variable:
    """An array in a program.

    Attributes:
        tolerance: 0 if every backend must give these very values. Only such arrays are compared,
            sorted or rounded, where the last bit would decide.
        scale: The largest magnitude among the rounded values that it came from.
        from_data: Whether a size of it may depend on data.
    """

    name: str
    dtype: np.dtype
    ndim: int
    text: str = ""
    operands: tuple = ()
    tolerance: float = 0
    scale: float = 1
    from_data: bool = False

    def __str__(self):
        return self.name

    @property
    def kind(self):
        return plain.kind(self.dtype)


class Block:
    """Holds the names that are in reach, and their values at each point. The first point is the example."""

    def __init__(self, random, scopes, dtypes, weights, numbers, depth=0):
        self.random, self.scopes, self.dtypes, self.weights = random, scopes, dtypes, weights
        self.numbers, self.depth = numbers, depth
        self.variables, self.steps = [], []

    def inner(self, condition="True"):
        """Return the block of a branch or a loop body, at the points where it runs."""
        scopes = [dict(scope) for scope in self.scopes if eval(condition, scope)]
        if not scopes:
            raise Rejected
        block = Block(self.random, scopes, self.dtypes, self.weights, self.numbers, self.depth + 1)
        block.variables = list(self.variables)
        return block

    def parameter(self, values, **traits):
        name = f"v{next(self.numbers)}"
        for scope, value in zip(self.scopes, values, strict=True):
            scope[name] = value
        self.variables.append(Variable(name, values[0].dtype, values[0].ndim, **traits))
        return self.variables[-1]

    def grow(self, count):
        wanted = len(self.steps) + count
        for kind in self.random.choices(list(self.weights), list(self.weights.values()), k=count * 8):
            if len(self.steps) >= wanted:
                break
            try:
                self.add(kind(self), may_fail=kind.may_fail and not self.depth and self.chance(0.1))
            except Rejected:
                continue

    def add(self, text, *, may_fail=False):
        name = f"v{next(self.numbers)}"
        text = text.replace("$", name) if "$" in text else f"{name} = {text}"
        code, passed = compile(text, "<step>", "exec"), []
        plain.RUN.roundings.clear()
        for scope in self.scopes:
            try:
                with np.errstate(all="ignore"):
                    exec(code, scope)
                passed.append(scope)
            except INVALID:
                if not (may_fail and passed):
                    raise Rejected from None
        values = [np.asarray(scope[name]) for scope in passed]
        largest = np.max([np.abs(value.astype("float64")).max(initial=0) for value in values])
        if not largest <= _LARGEST_VALUE or max(value.size for value in values) > _MOST_ELEMENTS:
            raise Rejected
        if values[0].ndim > _MOST_AXES or (not any(value.size for value in values) and self.chance(0.9)):
            raise Rejected
        self.scopes = passed
        mentioned = set(re.findall(r"\bv\d+\b", text))
        operands = tuple(x for x in self.variables if x.name in mentioned)
        result = Variable(name, values[0].dtype, values[0].ndim, text, operands)
        result.from_data = "# sized by data" in text or any(x.from_data for x in operands)
        inexact = [*plain.RUN.roundings, *[(x.tolerance, x.scale) for x in operands if x.tolerance]]
        if inexact and result.kind == "f":
            result.tolerance = max(plain.TOLERANCE[result.dtype.name], *[pair[0] for pair in inexact])
            result.scale = max(1, largest, *[pair[1] for pair in inexact])
        self.variables.append(result)
        self.steps.append(result)
        return result

    def chance(self, probability):
        return self.random.random() < probability

    def one(self, *options):
        return self.random.choice(options)

    def pick(self, kinds="biuf", *, ranks=range(9), exact=False, where=lambda x: True):
        """Return a variable, most often the latest that fits."""
        fitting = [
            x
            for x in self.variables
            if x.kind in kinds and x.ndim in ranks and not (exact and x.tolerance) and where(x)
        ]
        if not fitting:
            raise Rejected
        return fitting[-1] if self.chance(0.6) else self.one(*fitting)

    def with_axis(self, kinds="biuf", **conditions):
        x = self.pick(kinds, ranks=range(1, 9), **conditions)
        return x, self.random.randrange(-x.ndim, x.ndim)

    def sizes(self, x):
        """Return, for each axis, its size at each point."""
        return list(zip(*[scope[x.name].shape for scope in self.scopes], strict=True))

    def fixed(self, x, axis):
        """Return the size of an axis if it is the same at every point, or else None."""
        sizes = set(self.sizes(x)[axis])
        return sizes.pop() if len(sizes) == 1 and not x.from_data else None

    def size(self):
        x, axis = self.with_axis()
        return f"{x}.shape[{axis}]"

    def dtype(self, kinds="biuf"):
        return self.one(*[name for name in self.dtypes if plain.kind(np.dtype(name)) in kinds])

    def constant(self, shape, dtype):
        array = f"draw({self.random.randrange(100)}, {tuple(shape)}, '{dtype}')"
        if plain.kind(np.dtype(dtype)) == "f" and self.chance(0.4):
            return f"weight('w{next(self.numbers)}', {array})"
        return f"vn.asarray({array})"

    def broadcasts(self, x, y):
        """Whether two variables broadcast, and in the same way at every point."""
        pairs = zip(self.sizes(x)[::-1], self.sizes(y)[::-1], strict=False)
        return all(
            mine == theirs or 1 in (self.fixed(x, -axis), self.fixed(y, -axis))
            for axis, (mine, theirs) in enumerate(pairs, 1)
        )

    def partner(self, x, kinds="biuf", *, exact=False):
        """Return a variable, a constant, a number or a size that broadcasts against `x`."""
        if self.chance(0.6):
            options = [y for y in self.variables if y.kind in kinds and not (exact and y.tolerance)]
            if options := [y for y in options if y is not x and self.broadcasts(x, y)]:
                return self.one(*options)
        if "i" in kinds and self.chance(0.4):
            return self.one(0, 1, 2, 3, self.size(), *([0.5, -1.25, 1.0] if "f" in kinds else []))
        shape = [self.one(1, *[self.fixed(x, axis) or 1] * 3) for axis in range(x.ndim)]
        dtype = x.dtype if x.kind in kinds and self.chance(0.7) else self.dtype(kinds)
        return self.constant([*[1] * self.chance(0.05), *shape[self.random.randint(0, x.ndim) :]], dtype)
